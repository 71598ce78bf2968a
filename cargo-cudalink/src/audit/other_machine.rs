//! What another machine can be expected to have, when it gets an archive or a Debian package.

use super::case::Case;
use super::vendor::is_cuda_library;
use crate::helper::util::files::{dir_of, name_of};
use crate::loader::{Request, Via};
use crate::util::limits;
use crate::vfs::MountKind;
use itertools::Itertools;
use std::path::{Component, Path, PathBuf};

/// The directories of the system's own packages.
const SYSTEM_DIRS: [&str; 12] = [
    "/lib",
    "/lib32",
    "/lib64",
    "/bin",
    "/sbin",
    "/usr/lib",
    "/usr/lib32",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/bin",
    "/usr/sbin",
    "/usr/share",
];

/// The starts of the paths at which NVIDIA's installers and Linux distributions put CUDA.
const CUDA_PREFIXES: [&str; 5] =
    ["/usr/local/cuda/", "/usr/local/cuda-", "/opt/cuda/", "/opt/nvidia/", "/usr/local/nvidia/"];

/// The directories into which `make install` puts libraries.
const LOCAL_DIRS: [&str; 2] = ["/usr/local/lib", "/usr/local/lib64"];

/// Whose a file is, as seen from the machine that gets the archive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    /// The archive has the file.
    Shipped,
    /// The sysroot or one of the package's dependencies has the file, or it is a library of the
    /// system that is no part of CUDA.
    Provided,
    /// The other machine may or may not have installed the file there.
    Standard,
    /// Only this machine has the file there.
    Private,
}

/// Whether a case is for an ELF file in an archive or a package. `--portable` has stricter rules.
pub fn is_shipped_in_archive(case: &Case<'_>) -> bool {
    case.subject.mount().is_some_and(|mount| mount.kind != MountKind::Root)
        && case.process.root().elf().is_some()
        && !case.subject.policy.portable
}

impl Place {
    /// Classifies the file that the loader opens at `path`.
    pub fn from_path(case: &Case<'_>, path: &Path) -> Self {
        let files = case.process.files();
        let real = files.real(path);
        if files.mount_of(&real).is_some_and(|mount| mount.kind != MountKind::Root) {
            return Self::Shipped;
        }

        let deb = case.subject.deb.as_ref();
        if files.sysroot().is_some_and(|root| real.starts_with(root))
            || deb.is_some_and(|deb| deb.dependency_has(files, &real))
        {
            return Self::Provided;
        }

        // A symlink in the archive goes along, so what counts is where it leads.
        let named = if files.mount_of(path).is_some() {
            outside_target(case, path)
        } else {
            path.to_owned()
        };
        Self::from_name(&named, is_cuda_library(&name_of(path)))
    }

    fn from_name(path: &Path, is_cuda: bool) -> Self {
        let text = path.to_string_lossy();
        if SYSTEM_DIRS.iter().any(|dir| path.starts_with(dir)) {
            if is_cuda { Self::Standard } else { Self::Provided }
        } else if CUDA_PREFIXES.iter().any(|prefix| text.starts_with(prefix))
            || LOCAL_DIRS.iter().any(|dir| dir_of(path) == Path::new(dir))
        {
            Self::Standard
        } else {
            Self::Private
        }
    }
}

/// Follows the symlinks of the archive from `link`, and returns the first path that is not one.
fn outside_target(case: &Case<'_>, link: &Path) -> PathBuf {
    let files = case.process.files();
    let mut path = link.to_owned();
    for _ in 0..limits::SYMLINKS {
        let Some(target) = files.mount_of(&path).and(files.link_target(&path)) else { break };
        path = files.real(dir_of(&path)).join(target);
    }
    if path.components().contains(&Component::ParentDir) { files.in_real_dir(&path) } else { path }
}

/// Returns the standard place in which a failed request looks for a CUDA library, by an rpath, a
/// symlink or the library's own name. This machine lacks it there, but another may have it.
pub fn standard_place_for(case: &Case<'_>, request: &Request) -> Option<PathBuf> {
    let name = Path::new(&request.name);
    if !is_shipped_in_archive(case)
        || case.process.files().sysroot().is_some()
        || !is_cuda_library(&name_of(name))
    {
        return None;
    }

    let searched = case.process.searched(request).into_iter();
    let own_dirs = searched.filter(|place| matches!(place.via, Via::Rpath | Via::Runpath));
    let mut paths =
        own_dirs.map(|place| outside_target(case, &place.dir.join(name))).chain([name.to_owned()]);
    paths.find(|path| Place::from_name(path, true) == Place::Standard)
}
