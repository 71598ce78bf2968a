//! Recognises and inspects the entries that `env --write` has put in cargo's `[env]` table.

use super::setting::Setting;
use crate::helper::discover::sources::ROOT_VARIABLE;
use crate::helper::host::cargo_config::{CargoConfig, EnvEntry};
use crate::helper::host::{Host, project_links};
use crate::helper::needs::OTHER_GPU_VARIABLES;
use crate::helper::store::Store;
use crate::helper::util::files;
use crate::project::cargo::{CargoFlags, config};
use crate::provision::generated;
use crate::util::path_list;
use anyhow::Result;
use cudalink_build::Version;
use itertools::Itertools;
use std::path::{Path, PathBuf};

/// The entry whose value lists the names of all other entries that `env --write` has written.
pub const LIST_VARIABLE: &str = "CUDALINK_WRITTEN";

const TOOLKIT_VARIABLE: &str = "CUDA_HOME";

/// The variables that are assumed to be cudalink's if they have `force = true` and the `[env]`
/// table has no [`LIST_VARIABLE`]. Such a table was written by release 0.1.0, or was pasted from
/// the output of `env --format cargo`.
const IN_UNLISTED_BLOCK: [&str; 17] = [
    ROOT_VARIABLE,
    TOOLKIT_VARIABLE,
    "CUDA_PATH",
    "CUDA_ROOT",
    "CUDA_TOOLKIT_ROOT_DIR",
    "CUDA_TOOLKIT_PATH",
    "CUDA_INSTALL_DIR",
    "CUDA_INCLUDE_PATH",
    "CUDA_LIB_PATH",
    "CUDA_LIBRARY_PATH",
    "CUDAToolkit_ROOT",
    "CUDACXX",
    "NVCC",
    "CUDARC_CUDA_VERSION",
    "CUDALINK_EXTRA_RPATH",
    "LIBTORCH",
    "ORT_LIB_PATH",
];

/// Returns the names of the entries in `config` that cudalink has written.
pub fn own_names(config: &CargoConfig) -> Vec<String> {
    if let Some(list) = config.entry(LIST_VARIABLE).and_then(EnvEntry::value) {
        return list.to_string_lossy().split_whitespace().map(str::to_owned).collect();
    }

    let has_unlisted_block =
        is_forced(config, ROOT_VARIABLE) && is_forced(config, TOOLKIT_VARIABLE);
    if !has_unlisted_block {
        return Vec::new();
    }
    IN_UNLISTED_BLOCK
        .into_iter()
        .filter(|name| is_forced(config, name))
        .map(str::to_owned)
        .collect()
}

fn is_forced(config: &CargoConfig, name: &str) -> bool {
    config.entry(name).is_some_and(EnvEntry::is_forced)
}

/// Returns the GPU variables of other tools, such as `CUDAARCHS`, that `env --write` has stored.
///
/// `install` ignores these variables. Their values were derived from the CUDA release in use when
/// they were written, so obeying them would tie the project to that release.
pub fn derived_gpu_variables(flags: &CargoFlags) -> Result<Vec<String>> {
    let mut names = own_names(&config::read(flags)?);
    names.retain(|name| OTHER_GPU_VARIABLES.contains(&name.as_str()));
    Ok(names)
}

/// Whether a path in the `[env]` table goes through a `.cudalink` link that is missing on this
/// machine, as in a fresh clone, or that leads to a damaged view or shim.
pub fn has_broken_links(config: &CargoConfig, host: &Host) -> bool {
    let is_damaged = |link: &Path| match (Store::locate(host), link.read_link()) {
        (Some(store), Ok(target)) => generated::is_in_damaged_dir(&store, &target),
        _ => false,
    };
    let mut links = config.env.iter().filter_map(project_link_in).unique();
    links.any(|link| !link.exists() || is_damaged(&link))
}

/// Returns the CUDA release that the stored settings point at, which the directory of their links
/// is named after.
pub fn stored_release(config: &CargoConfig) -> Option<Version> {
    let link = config.env.iter().find_map(project_link_in)?;
    Version::exact(files::name_of(files::dir_of(&link)).strip_prefix("cuda-")?)
}

/// Returns the names of the `settings` that build scripts will not see, because cargo's
/// configuration overrides them with `force = true`.
pub fn outranked_settings(
    config: &CargoConfig,
    host: &Host,
    settings: &[Setting],
) -> Vec<&'static str> {
    let mut names = Vec::new();
    let mut has_compared_link = false;
    for (name, value) in settings {
        let Some(entry) = config.entry(name).filter(|entry| entry.is_forced()) else { continue };
        // The links are written together, so comparing the first is enough.
        let is_link = project_link_in(entry).is_some() && *name != ROOT_VARIABLE;
        if !(is_link && has_compared_link) && conflicts_with(entry, host, name, value) {
            names.push(*name);
        }
        has_compared_link |= is_link;
    }
    names
}

/// Whether `entry`, which sets the variable `name`, is known to mean something other than `value`.
fn conflicts_with(entry: &EnvEntry, host: &Host, name: &str, value: &str) -> bool {
    let Some(link) = project_link_in(entry) else {
        // Compare the values directly, except for `PATH`, which differs between shells even when
        // they use the same toolkit.
        return name != "PATH" && entry.value().is_some_and(|forced| forced != value);
    };

    // On Windows the link may be a copied directory. Its source is unknown, so assume no conflict.
    if link.is_dir() && !link.is_symlink() {
        return false;
    }

    let chosen = path_list::split(Some(value.as_ref()));
    let target = host.behind_project_link(&link);
    name != ROOT_VARIABLE && chosen.first().is_some_and(|path| !path.starts_with(target))
}

/// Returns the link in `.cudalink` that the first path of an entry goes through, if there is one.
fn project_link_in(entry: &EnvEntry) -> Option<PathBuf> {
    let paths = path_list::split(entry.value().as_deref());
    project_links::link_in(paths.first()?).map(Path::to_owned)
}
