//! What NVIDIA's container runtime changes in an image's files before the entry point starts.

use crate::audit::is_stub;
use crate::audit::vendor::is_driver;
use crate::helper::catalog::FileName;
use crate::helper::catalog::releases::LOWEST_DRIVER_BRANCH;
use crate::helper::host::FileSource;
use crate::helper::util::files::name_of;
use crate::loader::{CacheSource, Files, ldconfig};
use crate::vfs::image::Image;
use std::path::{Path, PathBuf};

/// The directories into which the runtime mounts the driver's libraries.
pub const DRIVER_DIRS: [&str; 4] =
    ["/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64", "/usr/lib"];

/// Removes what the host's driver replaces: the empty files that `docker commit` leaves where the
/// driver was mounted, and the symlinks to those or to a stub. `ldconfig` points such a symlink at
/// the host's library.
pub fn remove_placeholders(image: &mut Image) {
    let files = Files::new(image.storage_as_root());
    let mut leftovers: Vec<PathBuf> = Vec::new();
    for dir in DRIVER_DIRS.map(|dir| files.real(&files.rooted(dir.as_ref()))) {
        let paths = files
            .names_in(&dir)
            .into_iter()
            .filter(|name| is_driver(name))
            .map(|name| dir.join(name));
        leftovers.extend(paths.filter(|path| {
            is_placeholder(&files, &files.real(path)) || is_link_to_stub(&files, path)
        }));
    }

    drop(files);
    for path in leftovers {
        image.remove_file(&path);
    }
}

/// Whether a file is empty, and named after a driver's version as `libcuda.so.550.54.14` is.
fn is_placeholder(files: &Files, path: &Path) -> bool {
    let branch = FileName::parse(&name_of(path)).and_then(|name| name.abi());
    branch >= Some(LOWEST_DRIVER_BRANCH) && files.size(path) == Some(0)
}

/// Whether `path` is a symlink such as `libcuda.so.1` that leads to a link-time stub.
fn is_link_to_stub(files: &Files, path: &Path) -> bool {
    name_of(path).contains(".so.")
        && files.link_target(path).is_some()
        && files.object(path).is_some_and(|object| is_stub(&object))
}

/// Returns the loader's cache once the runtime has run `ldconfig`. There are two if its modes
/// differ: without `/etc/ld.so.conf`, only CDI mode reads `/etc/ld.so.conf.d`.
///
/// See `internal/ldconfig` in <https://github.com/NVIDIA/nvidia-container-toolkit>, and
/// `src/nvc_ldcache.c` in <https://github.com/NVIDIA/libnvidia-container>.
pub fn caches(image: &Image) -> Vec<CacheSource> {
    let files = Files::new(image.storage_as_root());
    let in_hook_mode = CacheSource::Ldconfig { extra_dirs: Vec::new() };

    let extra_dirs = ldconfig::dirs_in(&files, "/etc/ld.so.conf.d/*.conf");
    if extra_dirs.is_empty() || files.exists(&files.rooted(ldconfig::CONFIG.as_ref())) {
        return vec![in_hook_mode];
    }
    vec![CacheSource::Ldconfig { extra_dirs }, in_hook_mode]
}
