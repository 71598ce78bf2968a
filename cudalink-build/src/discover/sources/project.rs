//! The project's own environments, which count though they are not activated.

use super::{conda, python};
use crate::discover::Installation;
use crate::host::Host;
use std::path::{Path, PathBuf};

/// The `.venv` and `.pixi/envs/default` of the package and of the projects around it.
pub fn project_environments(host: &Host) -> Vec<PathBuf> {
    let home = host.unwatched_var("HOME").map(Path::new);
    let mut environments = Vec::new();
    for dir in host.project_dir.ancestors() {
        let is_own = dir == host.project_dir;
        if !is_own && Some(dir) == home {
            break;
        }
        let has = |name: &str| dir.join(name).exists();
        if is_own || ["Cargo.toml", "pyproject.toml", "pixi.toml", ".git"].into_iter().any(has) {
            environments
                .extend([dir.join(".venv"), dir.join(".pixi").join("envs").join("default")]);
        }
        if has(".git") {
            break;
        }
    }
    environments.retain(|dir| host.is_dir(dir));
    environments
}

pub fn local(host: &Host) -> Vec<Installation> {
    let open = |dir: &PathBuf| match dir.join("conda-meta").is_dir() || !dir.ends_with(".venv") {
        true => conda::environment(host, "the project's environment", dir),
        false => python::venv(host, "the project's .venv", dir),
    };
    project_environments(host).iter().flat_map(open).collect()
}
