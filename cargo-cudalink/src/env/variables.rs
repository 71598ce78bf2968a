//! The variables that build scripts read.

use super::setting::{Setting, list_setting, setting};
use super::toolkit_view::toolkit_view;
use crate::clients::Chosen;
use crate::helper::discover::{Layout, Selection};
use crate::helper::gpu::Gpu;
use crate::helper::host::Host;
use crate::helper::text::unique;
use crate::requirements::ProjectRequirements;
use anyhow::Result;

pub fn for_build_scripts(
    requirements: &ProjectRequirements,
    selection: &Selection,
    gpu: Option<Gpu>,
) -> Result<Vec<Setting>> {
    let host = &requirements.host;
    let mut settings = Vec::new();

    let roots = unique(selection.installations().flat_map(|it| it.roots_to_name()).cloned());
    if !roots.is_empty() {
        settings.push(list_setting("CUDALINK_ROOT", &roots)?);
    }

    if let Some(toolkit) = &selection.installation {
        let has_everything =
            toolkit.layout == Layout::Prefix && toolkit.roots.len() == 1 && roots.len() == 1;
        let home =
            if has_everything { toolkit.root().to_owned() } else { toolkit_view(host, selection)? };
        for name in toolkit_variables(host) {
            settings.push(setting(name, &home)?);
        }
    }
    if let Some(nvcc) = &selection.nvcc {
        settings.push(setting("NVCC", nvcc)?);
    }

    for (name, value) in requirements.clients.variables(&Chosen { host, selection, gpu })? {
        settings.push(setting(name, value)?);
    }
    Ok(settings)
}

/// Some build scripts link from each of these that is set, so a stale one must not be left
/// standing.
fn toolkit_variables(host: &Host) -> Vec<&'static str> {
    let mut names = vec!["CUDA_HOME"];
    // On Windows this is the one that NVIDIA's installer sets, and that build scripts expect.
    if host.target.is_windows() || host.var("CUDA_PATH").is_some() {
        names.push("CUDA_PATH");
    }
    names.extend(
        ["CUDA_ROOT", "CUDA_TOOLKIT_ROOT_DIR"].into_iter().filter(|it| host.var(it).is_some()),
    );
    names
}
