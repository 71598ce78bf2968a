//! Finds the `cudalink.lock` that applies to a package.

use super::layout::Store;
use super::lock::{FILE_NAME, VARIABLE};
use crate::host::Host;
use crate::manifest::{BuildingWorkspace, workspace};
use crate::util::error::Result;
use crate::util::files;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// Finds the lock that applies to the host's package, if there is one.
///
/// The lock of the workspace that is being built comes first, then that of the package's own
/// workspace, and last the one that [`VARIABLE`] names.
pub fn find_lock(host: &Host) -> Result<Option<PathBuf>> {
    let mut own_root = None;
    let mut member_path = None;
    // Ignore the lock inside a crate that cargo has fetched. As with Cargo.lock, it is only for
    // that crate's own developers.
    if let Some(package_dir) = workspace::package_around(&host.project_dir)
        && !workspace::is_fetched(package_dir)
    {
        let root = workspace::root_of(package_dir)?;
        member_path = package_dir.strip_prefix(&root).ok();
        own_root = Some(root);
    }

    let building_root = building_workspace(host, member_path);
    if let Some(root) = &building_root
        && own_root.as_deref().map(files::real) != Some(files::real(root))
    {
        rerun_for_other_workspaces(host, root);
    }

    for root in building_root.iter().chain(&own_root) {
        let lock = root.join(FILE_NAME);
        if exists_and_watch(host, &lock) {
            return Ok(Some(lock));
        }
    }
    Ok(host.path(VARIABLE).filter(|lock| exists_and_watch(host, lock)))
}

/// Makes cargo run a dependency's build script again when another workspace than the one at `root`
/// builds it.
///
/// Workspaces that share a target directory also share the script's result, and only a variable can
/// tell cargo that the lock is now another one. [`VARIABLE`] does that best. Without it, `PWD`
/// does, at the price of a rerun after each `cd`. So `PWD` is watched only where it can matter: in
/// a target directory outside the workspace, on a machine that has installed sets.
fn rerun_for_other_workspaces(host: &Host, root: &Path) {
    let out_dir = Path::new(host.unwatched_var("OUT_DIR").unwrap_or_default());
    if host.var(VARIABLE).is_some() || files::real(out_dir).starts_with(files::real(root)) {
        return;
    }
    if Store::locate(host).is_some_and(|store| host.disk.is_dir(&store.sets_dir())) {
        host.watch_var("PWD");
    }
}

fn exists_and_watch(host: &Host, path: &Path) -> bool {
    host.disk.watch(path);
    path.exists()
}

/// Finds the root of the workspace that the host's package is being built for, unless that is the
/// package's own.
///
/// `member_path` is the package's directory, relative to the root of its own workspace.
fn building_workspace(host: &Host, member_path: Option<&Path>) -> Option<PathBuf> {
    let package = host.unwatched_var("CARGO_PKG_NAME")?;

    // Skip a root that has its own copy of the package at `member_path`. That may be a second
    // checkout of the package's workspace, which lists the package but is not being built.
    let mut roots = BuildingWorkspace::candidates(host).map(|workspace| workspace.root);
    roots.find(|root| {
        member_path.is_none_or(|path| !names_package(&root.join(path).join("Cargo.toml"), package))
    })
}

/// Whether a `Cargo.toml` exists and has a package of this name.
fn names_package(file: &Path, package: &OsStr) -> bool {
    let entry = format!("name = \"{}\"", package.display());
    files::read_text(file).is_ok_and(|text| text.contains(&entry))
}
