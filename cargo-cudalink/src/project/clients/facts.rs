//! What detection finds out about one client crate.

use super::built_file::BuiltFile;
use super::cudarc::Cudarc;
use super::ort::Ort;
use super::quirks::BuildQuirks;
use crate::helper::catalog::{Component, LibrarySpec};
use crate::helper::needs::Needs;
use crate::loader::Object;
use crate::project::dlopen::Dlopen;
use cudalink_build::Version;

/// How a build, or a built file, uses one client crate.
#[derive(Clone, Debug, Default)]
pub struct ClientFacts {
    /// The libraries, tools and CUDA releases to install for the client.
    pub needs: Needs,
    /// Whether `needs` were only read from a crate's sources, and so may be too many or too few.
    pub is_guess: bool,
    pub quirks: BuildQuirks,
    /// Whether the client limits the CUDA release. Such a client still applies when the command
    /// line names the libraries, whereas other clients are then ignored.
    pub limits_cuda_release: bool,
    pub expected_release: Option<ExpectedRelease>,
    /// A note that `init` prints.
    pub advice: Option<&'static str>,
    /// A function that returns the client's `dlopen` call in a built file, or `None` if the file
    /// lacks the code that makes the call.
    pub dlopen: Option<fn(&BuiltFile<'_>) -> Option<Dlopen>>,
    /// A function that returns the toolkit file that the client looks for at run time, or `None` if
    /// the built file lacks the code that looks for it.
    pub run_time_file: Option<fn(&Object) -> Option<RunTimeFile>>,
    /// cudarc's configuration, on which its variable, advice and `dlopen` calls depend.
    pub cudarc: Option<Cudarc>,
    /// ort's configuration, on which its variables and `dlopen` calls depend.
    pub ort: Option<Ort>,
}

/// The driver functions that a client looks up together at its first call. The client fails if the
/// driver lacks any of them.
#[derive(Debug)]
pub struct DriverLookup {
    pub package_name: &'static str,
    /// Strings from the built file, which include the names of those functions.
    pub names: Vec<String>,
    /// The CUDA release that the client is built for. The client does not look up functions from
    /// later releases, so such names in `names` come from other code in the file.
    pub cuda: Option<Version>,
    /// What the user can do if the driver is too old.
    pub help: &'static str,
}

/// A part of the toolkit, other than a library, that a client looks for while the program runs.
#[derive(Clone, Copy, Debug)]
pub struct RunTimeFile {
    pub package_name: &'static str,
    pub component: &'static Component,
    /// The toolkit directories that the client tries if [`Component::root_variable`] is not set.
    pub usual_roots: &'static [&'static str],
}

/// The release of a library that a client is written for.
#[derive(Clone, Copy, Debug)]
pub struct ExpectedRelease {
    pub package_name: &'static str,
    pub library: &'static LibrarySpec,
    pub version: Version,
}

impl ExpectedRelease {
    /// Returns a warning, unless `found` has the expected major and minor version.
    pub fn mismatch(&self, found: Version) -> Option<String> {
        let Self { package_name, library, version } = self;
        let name = library.name;
        (version.truncated(2) != found.truncated(2))
            .then(|| format!("{package_name} expects {name} {version}, and this is {name} {found}"))
    }
}
