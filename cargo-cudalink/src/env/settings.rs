//! `env`: the variables that point other crates' build scripts at the chosen installation.

use super::toolkit_view::toolkit_view;
use crate::error::Failure;
use crate::helper::catalog::{self, Role};
use crate::helper::config::{LibraryRequest, LinkMode};
use crate::helper::discover::{Layout, Selection};
use crate::helper::gpu::Gpu;
use crate::helper::host::files;
use crate::helper::link::search_path::{is_system_dir, ordered_dirs};
use crate::helper::text::push_unique;
use crate::requirements::ProjectRequirements;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

pub type Settings = Vec<(&'static str, String)>;

fn text(path: &Path) -> Result<String> {
    path.to_str()
        .map(str::to_owned)
        .with_context(|| format!("cannot print {}: it is not UTF-8", path.display()))
}

fn list(name: &str, dirs: &[PathBuf]) -> Result<String> {
    let joined = std::env::join_paths(dirs).with_context(|| {
        format!("cannot write {name}: a directory has the list's separator in its name")
    })?;
    text(joined.as_ref())
}

pub fn for_build_scripts(
    wish: &ProjectRequirements,
    selection: &Selection,
    gpu: Option<Gpu>,
) -> Result<Settings> {
    let mut settings = Settings::new();
    let mut roots = Vec::new();
    let installations = selection
        .installation
        .iter()
        .chain(selection.libraries.iter().map(|chosen| &chosen.found.installation));
    installations
        .flat_map(|installation| installation.roots_to_name())
        .for_each(|root| push_unique(&mut roots, root.clone()));
    if !roots.is_empty() {
        settings.push(("CUDALINK_ROOT", list("CUDALINK_ROOT", &roots)?));
    }
    if let Some(toolkit) = &selection.installation {
        let is_whole =
            toolkit.layout == Layout::Prefix && roots.len() == 1 && toolkit.roots.len() == 1;
        let home = text(&if is_whole {
            toolkit.root().to_owned()
        } else {
            toolkit_view(&wish.host, selection)?
        })?;
        // cudarc links from each of these that is set, so a stale one must not be left standing.
        let others = ["CUDA_PATH", "CUDA_ROOT", "CUDA_TOOLKIT_ROOT_DIR"].into_iter();
        let stale = others.filter(|name| {
            wish.host.var(name).is_some() || (*name == "CUDA_PATH" && wish.host.target.is_windows())
        });
        settings.extend(["CUDA_HOME"].into_iter().chain(stale).map(|name| (name, home.clone())));
    }
    if let Some(nvcc) = &selection.nvcc {
        settings.push(("NVCC", text(nvcc)?));
    }
    if let Some(cuda) = selection.cuda {
        let cudarc = wish.clients.cudarc.clone().unwrap_or_default();
        let setting = cudarc.setting_for(cuda).with_context(|| {
            Failure::new(
                format!("the locked cudarc does not support CUDA {cuda}"),
                "set `cuda-version`, or update cudarc",
            )
        })?;
        // A version feature has settled it already, but a stale variable would outrank that.
        let is_stale = wish.host.var("CUDARC_CUDA_VERSION").is_some();
        let setting = cudarc
            .cuda
            .map_or(Some(setting), |fixed| cudarc.setting_for(fixed).filter(|_| is_stale));
        settings.extend(setting.map(|setting| ("CUDARC_CUDA_VERSION", setting)));
    }
    settings.extend(gpu.map(|gpu| ("CUDA_COMPUTE_CAP", gpu.number.to_string())));
    if let Some(torch) = selection.library("torch") {
        settings.push(("LIBTORCH", text(files::dir_of(torch.found.dir()))?));
    }
    Ok(settings)
}

/// The directories that a program which cannot be relinked needs on its library path.
pub fn library_dirs(wish: &ProjectRequirements, selection: &Selection) -> Vec<PathBuf> {
    let mut libraries = selection.files();
    // Such a program may use more than anyone has named, so all of the wheels count.
    for wheels in
        selection.installation.iter().filter(|installation| installation.layout == Layout::Wheels)
    {
        let others = catalog::libraries()
            .filter(|spec| spec.role != Role::Driver && selection.library(spec.name).is_none());
        let found = others.filter_map(|spec| {
            wheels
                .find(
                    &wish.host,
                    &LibraryRequest::new(spec, LinkMode::Load),
                    selection.cuda.map(|cuda| cuda.major()),
                )
                .ok()
        });
        found.for_each(|found| push_unique(&mut libraries, found.path));
    }
    let mut dirs = ordered_dirs(&libraries, &mut Vec::new());
    dirs.retain(|dir| !is_system_dir(dir));
    dirs
}

/// Puts `dirs` before what the variable has now, so that running it twice changes nothing.
pub fn library_path(
    wish: &ProjectRequirements,
    dirs: &[PathBuf],
) -> Result<(&'static str, String)> {
    let name = if wish.host.target.is_windows() { "PATH" } else { "LD_LIBRARY_PATH" };
    let mut all = dirs.to_vec();
    wish.host
        .path_list(name)
        .into_iter()
        .filter(|dir| crate::audit::is_users_library_dir(dir))
        .for_each(|dir| push_unique(&mut all, dir));
    Ok((name, list(name, &all)?))
}
