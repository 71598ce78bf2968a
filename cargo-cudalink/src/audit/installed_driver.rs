//! The NVIDIA driver of the machine or the root that an artifact is audited on.
//!
//! An image has none of its own, because the container runtime injects the host's.

use super::advice::copies::{is_usable, unsearched_driver_dir};
use super::case::Case;
use crate::helper::catalog::releases::LOWEST_DRIVER_BRANCH;
use crate::helper::catalog::{self, DRIVER, FileName, Role};
use crate::helper::discover::driver::special_dirs;
use crate::helper::host::nvidia_smi::WSL_DRIVER_DIR;
use crate::helper::util::files::dir_of;
use crate::helper::util::platform::Platform;
use crate::loader::ObjectId;
use crate::util::library_path;
use std::ffi::OsStr;
use std::path::PathBuf;

/// Why a request misses a library of the driver that is installed.
#[derive(Debug)]
pub enum Unreached {
    /// The request is for a name such as `libcuda.so`, and the loader finds only the soname, at
    /// this path.
    OnlySoname(PathBuf),
    /// The library is in NixOS's directory, which only an rpath leads to.
    InNixDir(PathBuf),
    /// The library is in this directory of the caller's `LD_LIBRARY_PATH`.
    OnShellsPath(PathBuf),
    /// The library is in this directory, which the loader does not search.
    Elsewhere(PathBuf),
}

impl Unreached {
    /// Finds the installed library that a failed request by `opener` for `name` is meant for.
    pub fn detect(case: &Case<'_>, opener: ObjectId, name: &OsStr) -> Option<Self> {
        let soname = soname_for(case, name);
        if soname != name.to_string_lossy()
            && let Some(path) = case.process.peek(opener, soname.as_ref())
            && is_usable(case, &path)
        {
            return Some(Self::OnlySoname(path));
        }
        if let Some(dir) = unsearched_driver_dir(case, name) {
            return Some(Self::InNixDir(dir));
        }

        let has_it = |dir: &PathBuf| is_usable(case, &dir.join(&soname));
        if is_on_this_machine(case)
            && let Some(dir) = library_path::callers_dirs(cfg!(windows)).into_iter().find(has_it)
        {
            return Some(Self::OnShellsPath(dir));
        }
        let root = root(case)?;
        let (_, arch) = case.process.root().binary.platform();
        let dirs = special_dirs(&Platform::new(arch.name(), "linux"));
        dirs.iter().map(|dir| root.join(dir)).find(has_it).map(Self::Elsewhere)
    }
}

/// Whether a library of the driver is installed, and a request for `name` misses it through a fault
/// that the artifact's author can mend.
pub fn is_out_of_reach(case: &Case<'_>, opener: ObjectId, name: &OsStr) -> bool {
    let unreached = Unreached::detect(case, opener, name);
    matches!(unreached, Some(Unreached::OnlySoname(_) | Unreached::InNixDir(_)))
}

/// Returns the directory of the driver's main library, if there is a driver.
pub fn dir(case: &Case<'_>) -> Option<PathBuf> {
    if let Some(path) = found_by_loader(case) {
        return Some(dir_of(&path).to_owned());
    }
    match Unreached::detect(case, ObjectId::ROOT, main_soname(case).as_ref())? {
        Unreached::OnlySoname(path) => Some(dir_of(&path).to_owned()),
        Unreached::InNixDir(dir) | Unreached::OnShellsPath(dir) | Unreached::Elsewhere(dir) => {
            Some(dir)
        }
    }
}

/// Returns the copy of the driver that Windows provides, if the machine or root is one of WSL.
pub fn wsl_library(case: &Case<'_>) -> Option<PathBuf> {
    let path = root(case)?.join(WSL_DRIVER_DIR).join(main_soname(case));
    is_usable(case, &path).then_some(path)
}

/// Finds the branch of the driver, such as 550. Returns `None` if there is no driver, or if a root
/// does not show its version. An error says why this machine's driver could not be asked.
pub fn branch<'s>(case: &Case<'s>) -> Result<Option<u32>, &'s str> {
    if root(case).is_none() {
        return Ok(None);
    }

    // Under WSL, a version in a file's name is that of a Linux driver, which cannot reach the GPU.
    let files = case.process.files();
    if wsl_library(case).is_none()
        && let Some(dir) = dir(case)
        && let Some(name) = FileName::from_path(&files.real(&dir.join(main_soname(case))))
        && let Some(branch) = name.abi().filter(|branch| *branch >= LOWEST_DRIVER_BRANCH)
    {
        return Ok(Some(branch));
    }

    if is_on_this_machine(case) { case.subject.installations.driver_branch() } else { Ok(None) }
}

/// Returns the driver's main library as the artifact's own search finds it.
pub fn found_by_loader(case: &Case<'_>) -> Option<PathBuf> {
    let path = case.process.peek(ObjectId::ROOT, main_soname(case).as_ref())?;
    is_usable(case, &path).then_some(path)
}

/// Returns the root of the system that the artifact starts on. Returns `None` for an image, and for
/// an artifact that is built for another kind of system than this one.
fn root(case: &Case<'_>) -> Option<PathBuf> {
    if is_on_this_machine(case) {
        return Some(case.subject.installations.system_root());
    }
    if case.process.environment().is_container() {
        return None;
    }
    case.process.files().sysroot().map(PathBuf::from)
}

/// Whether the artifact is judged as it would start on the machine that runs the audit.
pub fn is_on_this_machine(case: &Case<'_>) -> bool {
    let native = Platform::native();
    case.process.files().sysroot().is_none()
        && !case.process.is_foreign_system()
        && case.process.root().binary.platform() == (native.os, native.arch)
}

fn main_soname(case: &Case<'_>) -> String {
    DRIVER.driver_file_name(case.process.root().pe().is_some())
}

/// Returns `libcuda.so.1` for `libcuda.so`. A name that the catalog does not know stays as it is.
fn soname_for(case: &Case<'_>, name: &OsStr) -> String {
    let name = name.to_string_lossy();
    match catalog::identify(&name) {
        Some(library) if library.role == Role::Driver => {
            library.driver_file_name(case.process.root().pe().is_some())
        }
        _ => name.into_owned(),
    }
}
