//! The set of libraries that a search chose.

use super::driver::DriverSource;
use super::installation::Installation;
use super::layout;
use super::lookup::LocatedLibrary;
use crate::catalog::{self, LibrarySpec};
use crate::host::Host;
use crate::manifest::LibraryRequest;
use crate::needs::{Limit, Needs, Target};
use crate::util::text::unique;
use crate::util::version::Version;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// One coherent set of libraries, with nvcc if that was needed.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// The installation that the toolkit's libraries are from. This is `None` only if the build
    /// needs nothing but the driver, and no toolkit was chosen.
    pub installation: Option<Arc<Installation>>,
    pub cuda: Option<Version>,
    pub libraries: Vec<ChosenLibrary>,
    /// The driver's libraries that were asked for, each with what to link it against.
    pub drivers: Vec<(LibraryRequest, DriverSource)>,
    pub companions: Vec<Companion>,
    pub nvcc: Option<PathBuf>,
    pub warnings: Vec<String>,
}

/// A requested library, and the file that was found for it.
#[derive(Clone, Debug)]
pub struct ChosenLibrary {
    pub request: LibraryRequest,
    pub found: LocatedLibrary,
}

/// A library that was not asked for, but that a chosen library links or opens.
#[derive(Clone, Debug)]
pub struct Companion {
    pub path: PathBuf,
    /// The libraries that link or open the companion. There is at least one.
    pub requesters: Vec<PathBuf>,
    /// The worst [`Reach`] among all libraries that link or open the companion.
    pub reach: Reach,
}

/// Says whose rpath a library needs in order to find a companion. The variants go from best to
/// worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// The library's own rpath is enough.
    Own,
    /// The library needs the `DT_RPATH` of the file that links the library.
    Inherited,
    /// The library needs the executable's `DT_RPATH`, the only one that a `dlopen`ed object
    /// inherits.
    Executable,
    /// No other file's rpath helps. The library has a `DT_RUNPATH`, which turns inheritance off.
    Blocked,
}

impl Selection {
    /// The major of the chosen CUDA release: the 12 of 12.9.
    pub fn cuda_major(&self) -> Option<u32> {
        self.cuda.map(|release| release.major())
    }

    /// Every chosen library, the toolkit's first.
    pub fn found(&self) -> impl Iterator<Item = &LocatedLibrary> {
        self.libraries.iter().map(|chosen| &chosen.found)
    }

    /// The file that was chosen for a library.
    pub fn library(&self, spec: &LibrarySpec) -> Option<&LocatedLibrary> {
        self.found().find(|found| found.spec == spec)
    }

    /// Lists the limits of `target` that the chosen versions break.
    pub fn broken_limits(&self, target: &Target, needs: &Needs) -> Vec<Limit> {
        let Some(cuda) = self.cuda else { return Vec::new() };
        target.broken_limits(needs, cuda, |spec| self.library(spec)?.version)
    }

    /// Warns that the user's active environment was passed over, if `replaced` used that
    /// environment. `replaced` is the earlier selection, which was discarded because it broke the
    /// limit `broken`.
    pub fn explain_replacing(&mut self, replaced: &Self, broken: &Limit) {
        if replaced.installations().any(|installation| installation.is_active) {
            self.warnings.push(format!(
                "the active environment does not suit the target: {}",
                broken.reason
            ));
        }
    }

    /// The toolkit's installation, and then each library's installation. The list may have
    /// duplicates.
    pub fn installations(&self) -> impl Iterator<Item = &Arc<Installation>> {
        self.installation.iter().chain(self.found().map(|found| &found.installation))
    }

    /// The chosen libraries that are not linked statically.
    pub fn shared_libraries(&self) -> impl Iterator<Item = &ChosenLibrary> {
        self.libraries.iter().filter(|chosen| !chosen.request.statically)
    }

    /// Lists the companions that `library` loads, directly or through other companions.
    pub fn companions_of(&self, library: &Path) -> Vec<&Companion> {
        let mut reached = vec![library];
        let mut companions = Vec::new();
        while let Some(next) = self.companions.iter().find(|companion| {
            !reached.contains(&companion.path.as_path())
                && companion.requesters.iter().any(|path| reached.contains(&path.as_path()))
        }) {
            reached.push(&next.path);
            companions.push(next);
        }
        companions
    }

    /// Every shared library that a program loads from this choice.
    pub fn files(&self) -> Vec<PathBuf> {
        let chosen = self.shared_libraries().map(|chosen| &chosen.found.path);
        let companions = self.companions.iter().map(|companion| &companion.path);
        unique(chosen.chain(companions).cloned())
    }

    /// The directories with the headers of all chosen libraries. The directories of cudart's and
    /// the driver's headers are always added, because the other libraries' headers include them.
    pub fn include_dirs(&self, host: &Host) -> Vec<PathBuf> {
        let major = self.cuda_major();
        let mut dirs = Vec::new();

        for found in self.found() {
            if let Some(dir) = layout::header_dir(host, &found.installation, found.spec, major) {
                let extra = found.spec.extra_include_dir.map(|subdir| dir.join(subdir));
                dirs.push(dir);
                dirs.extend(extra.filter(|extra| extra.is_dir()));
            }
        }

        if let Some(toolkit) = &self.installation {
            let linked_drivers = self.drivers.iter().map(|(request, _)| request.spec);
            for spec in [&catalog::CUDART, &catalog::DRIVER].into_iter().chain(linked_drivers) {
                if let Some(dir) = layout::header_dir(host, toolkit, spec, major) {
                    let extra = layout::extra_header_dirs(host, toolkit, &dir);
                    dirs.push(dir);
                    dirs.extend(extra);
                }
            }
        }
        unique(dirs)
    }
}
