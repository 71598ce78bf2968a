//! Decides how a built file gets at its libraries, and which of them it must therefore name itself.
//!
//! Cargo gives a build script's rpath only to the script's own package. A program that merely
//! depends on that package has none. What does reach it are the package's `-l` options and the
//! directories in which the linker looks them up. So a package with dependents offers *pinned*
//! libraries there: stubs whose soname is the library's absolute path.
//!
//! A program that calls `setup()` itself is not affected. Its own directory comes first, and has
//! the real libraries under the same names.

use super::package::CargoPackage;
use super::paths::is_system_dir;
use crate::discover::{Companion, Reach};
use crate::host::Host;
use crate::manifest::{BuildingWorkspace, Rpath};
use crate::needs::Needs;
use crate::util::files;
use std::path::Path;

/// The variable by which `cargo cudalink exec` says that it gives every program an rpath.
pub const HAS_RPATH_VARIABLE: &str = "CUDALINK_EXEC_SETS_RPATH";

/// How the files that link a package find its libraries.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum LookupMode {
    /// By soname, through a `DT_RPATH` that the libraries inherit.
    #[default]
    Rpath,
    /// By soname, through a `DT_RUNPATH`, which libraries do not inherit. zig writes nothing else.
    Runpath,
    /// By absolute path, unless the loader finds the library by itself.
    ForDependents,
    /// By absolute path, as `rpath = "pinned"` asks.
    Pinned,
}

impl LookupMode {
    /// Decides the mode for a package.
    pub(super) fn choose(host: &Host, package: &CargoPackage, needs: &Needs) -> Self {
        if needs.rpath == Some(Rpath::Pinned) {
            Self::Pinned
        } else if needs.rpath.is_none() && has_dependents_without_rpath(host, package) {
            Self::ForDependents
        } else if package.is_linked_by_zig {
            Self::Runpath
        } else {
            Self::Rpath
        }
    }

    /// Whether the built file needs the absolute path of `library`.
    pub(super) fn needs_path_of(self, library: &Path) -> bool {
        match self {
            Self::Rpath | Self::Runpath => false,
            Self::ForDependents => !is_found_by_loader(library),
            Self::Pinned => true,
        }
    }

    /// Whether the library that asks for `companion` would fail to find it at run time.
    /// `is_in_shared_library` says that the built file is one, and `is_opened` that the built file
    /// opens the companion's library with `dlopen`.
    pub(super) fn is_out_of_reach(
        self,
        companion: &Companion,
        is_in_shared_library: bool,
        is_opened: bool,
    ) -> bool {
        match companion.reach {
            Reach::Own => false,
            _ if is_system_dir(files::dir_of(&companion.path)) => false,
            _ if self == Self::ForDependents => self.needs_path_of(&companion.path),
            _ if self != Self::Rpath => true,
            Reach::Inherited if !is_opened => false,
            // The library needs the executable's rpath, which a shared library cannot set.
            Reach::Inherited | Reach::Executable => is_in_shared_library,
            Reach::Blocked => true,
        }
    }
}

/// Whether a program on this machine may link `package`, and get no rpath.
fn has_dependents_without_rpath(host: &Host, package: &CargoPackage) -> bool {
    if !package.has_rust_library
        || host.platform.is_foreign()
        || host.var(HAS_RPATH_VARIABLE).is_some()
    {
        return false;
    }

    match BuildingWorkspace::candidates(host).next() {
        Some(workspace) if !workspace.has_dependents() => {
            host.disk.watch(&workspace.root.join("Cargo.lock"));
            false
        }
        // If the workspace is unknown, as under `cargo install`, pins are safe: they work in the
        // package's own programs too.
        _ => true,
    }
}

/// Whether the loader finds exactly this file by its name, with no rpath.
fn is_found_by_loader(library: &Path) -> bool {
    // A system without the cache, such as NixOS, has listed nothing.
    is_system_dir(files::dir_of(library))
        || std::fs::read("/etc/ld.so.cache").is_ok_and(|cache| is_only_copy_in(&cache, library))
}

/// Whether the loader's `cache` lists `library`, and no other file of its name. The cache holds each
/// path as a string: see <https://man7.org/linux/man-pages/man8/ldconfig.8.html>.
fn is_only_copy_in(cache: &[u8], library: &Path) -> bool {
    let ending = format!("/{}", files::name_of(library));
    let strings = cache.split(|byte| *byte == 0).filter_map(|bytes| str::from_utf8(bytes).ok());
    let copies: Vec<&str> = strings.filter(|text| text.ends_with(&ending)).collect();
    !copies.is_empty()
        && copies.iter().all(|copy| files::real(copy.as_ref()) == files::real(library))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_must_list_this_file_and_no_namesake() {
        let library = Path::new("/cuda-13.5/libcudart.so.13");
        for (cache, is_found) in [
            ("libcudart.so.13\0/cuda-13.5/libcudart.so.13\0/cuda-12/libcudart.so.12\0", true),
            ("libcudart.so.13\0/cuda-13.0/libcudart.so.13\0/cuda-13.5/libcudart.so.13\0", false),
            ("libcudart.so.13\0", false),
        ] {
            assert_eq!(is_only_copy_in(cache.as_bytes(), library), is_found, "{cache:?}");
        }
    }
}
