//! Searches for a copy of a library that the loader does not find.

use crate::audit::case::Case;
use crate::audit::contents::stub::is_stub;
use crate::audit::vendor::is_driver;
use crate::helper::discover::driver::NIX_DRIVER_DIR;
use crate::helper::util::files::dir_of;
use crate::loader::{LoaderKind, ObjectId, Request, RequestKind};
use crate::project::cargo::build_outputs::link_dirs;
use crate::util::library_path;
use itertools::Itertools;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// The directories where libraries usually are, relative to the program's directory.
const USUAL_PLACES: [&str; 3] = ["lib", "../lib", "deps"];

/// Lists the directories that may have a missing library, the likeliest first. These are
/// [`own_dirs`], the caller's library path, the artifact's Python package, and cargo's link
/// directories.
pub fn nearby_dirs(case: &Case<'_>) -> Vec<PathBuf> {
    let mut dirs = own_dirs(case);

    let is_windows = case.process.loader_kind() == LoaderKind::Windows;
    dirs.extend(library_path::callers_dirs(is_windows));

    if let Some(package) = case.python_package() {
        dirs.extend(package.nearby_libraries().iter().map(|library| dir_of(library).to_owned()));
    }

    // If the audit did not run the build itself, read the link directories from the output that
    // build scripts left in the target directory. That is needed only if a library is missing.
    if case.subject.facts.is_none() && case.faults().next().is_some() {
        dirs.extend(link_dirs(&case.subject.path));
    }

    dirs.into_iter().unique().collect()
}

/// Lists the directories in which the build or the artifact's author may have put a library.
pub fn own_dirs(case: &Case<'_>) -> Vec<PathBuf> {
    let process = &case.process;
    let mut dirs: Vec<PathBuf> = Vec::new();

    if let Some(facts) = &case.subject.facts {
        let chosen = facts.chosen_libraries().filter_map(|entry| entry.path.as_deref());
        dirs.extend(chosen.map(|path| dir_of(path).to_owned()));
        dirs.extend(facts.dependency_rpaths.iter().map(|(_, dir)| dir.clone()));
        dirs.extend_from_slice(&facts.link_dirs);
    }

    for (id, loaded) in process.objects_with_ids() {
        if !case.is_from_system(id) {
            dirs.extend(loaded.search_dirs.iter().map(|place| place.dir.clone()));
            dirs.push(loaded.origin().to_owned());
        }
    }

    let artifact_dir = process.objects[ObjectId::ROOT].origin();
    dirs.extend(USUAL_PLACES.map(|place| artifact_dir.join(place)));
    dirs
}

/// Returns NixOS's driver directory, if `name` is a driver library in it and the artifact is to run
/// on this machine. The loader searches that directory only if an rpath names it.
pub fn unsearched_driver_dir(case: &Case<'_>, name: &OsStr) -> Option<PathBuf> {
    let subject = case.subject;
    let files = case.process.files();
    let runs_here = files.storage.is_plain() && subject.wheel.is_none() && !subject.policy.portable;
    if !runs_here || !is_driver(&name.to_string_lossy()) {
        return None;
    }

    let dir = subject.installations.system_root().join(NIX_DRIVER_DIR);
    (files.is_dir(&dir) && is_usable(case, &dir.join(name))).then_some(dir)
}

/// Finds the first usable file in `dirs` that has the requested name. For a `dlopen`, the file may
/// have any of the names that the call tries.
pub fn find(case: &Case<'_>, request: &Request, dirs: &[PathBuf]) -> Option<PathBuf> {
    let mut names = vec![&request.name];
    if request.kind == RequestKind::Opened
        && let Some(dlopen) = case.dlopen_behind(request)
    {
        names.extend(&dlopen.names);
    }

    dirs.iter()
        .flat_map(|dir| names.iter().filter_map(|name| path_in(case, dir, name)))
        .find(|path| is_usable(case, path))
}

/// Returns the path that the library `name` would have in `dir`. Windows ignores case, so a DLL is
/// looked up among the directory's entries.
fn path_in(case: &Case<'_>, dir: &Path, name: &OsStr) -> Option<PathBuf> {
    if case.process.loader_kind() != LoaderKind::Windows {
        return Some(dir.join(Path::new(name).file_name()?));
    }
    let entries = case.process.files().list(dir);
    let entry = entries.iter().find(|entry| entry.eq_ignore_ascii_case(name))?;
    Some(dir.join(entry))
}

/// Whether a file is a binary for the artifact's platform, and not a link-time stub.
pub fn is_usable(case: &Case<'_>, path: &Path) -> bool {
    let Some(object) = case.process.files().object(path) else { return false };
    object.binary.platform() == case.process.root().binary.platform() && !is_stub(&object)
}
