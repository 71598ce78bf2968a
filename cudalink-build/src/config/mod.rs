//! What the user asks for: the builder, and the manifest table that fills one in.

mod kernels;
mod library;
mod manifest;
mod needs;
pub mod table;
pub mod tree;

pub use kernels::{Context, Kernels, Output};
pub use library::Library;
pub use manifest::TABLE_KEYS;
pub use needs::{LibraryRequest, LinkMode, Needs};

use crate::error::Result;
use crate::host::Host;

/// How the driver library, `libcuda`, is linked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Driver {
    /// Like any library: the program does not start on a machine without a driver.
    #[default]
    Linked,
    /// Opened at the first call. Without a driver, calls return a CUDA error.
    Lazy,
}

/// How the built file finds its libraries.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rpath {
    /// Through the directories where they are now. The default, except in cross builds.
    Absolute,
    /// Through the system's own search, as distribution packages do.
    None,
    /// By absolute file names, which reach dependents that have no build script.
    Pinned,
    /// Relative to a Python extension, in NVIDIA's wheels installed beside it.
    Wheel,
    /// Through these entries, such as `$ORIGIN/../lib`.
    List(Vec<String>),
}

/// The settings of `[package.metadata.cudalink]`, as a builder.
///
/// Mistakes in the arguments are reported by [`probe`](Self::probe) and [`emit`](Self::emit).
///
/// ```no_run
/// # fn main() -> Result<(), cudalink_build::Error> {
/// let cuda = cudalink_build::Config::new().cuda_version("12").link("cudart").probe()?;
/// for dir in cuda.include_dirs() {
///     eprintln!("headers in {}", dir.display());
/// }
/// cuda.emit()?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Default)]
pub struct Config {
    cuda_version: Option<String>,
    libraries: Vec<(LinkMode, Library)>,
    feature: Option<String>,
    optional: bool,
    driver: Option<Driver>,
    rpath: Option<Rpath>,
    kernels: Option<Kernels>,
}

impl Config {
    /// Asks for nothing yet, and ignores the manifest's table.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts from the table in the manifest of the package that is being built.
    pub fn from_manifest() -> Result<Self> {
        Self::from_manifest_at(&Host::of_build_script().project_dir.join("Cargo.toml"))
    }

    /// The CUDA releases that will do: `12`, `12.9` or `>=12, <14`. The default is any.
    pub fn cuda_version(&mut self, requirement: &str) -> &mut Self {
        self.cuda_version = Some(requirement.to_owned());
        self
    }

    /// Links a library: `"cudart"`, `"cudnn >=9.1"` or a [`Library`].
    pub fn link(&mut self, library: impl Into<Library>) -> &mut Self {
        self.libraries.push((LinkMode::Link, library.into()));
        self
    }

    /// Makes a library findable for code that opens it at run time, without linking it.
    pub fn load(&mut self, library: impl Into<Library>) -> &mut Self {
        self.libraries.push((LinkMode::Load, library.into()));
        self
    }

    /// Does nothing unless this cargo feature is on.
    pub fn feature(&mut self, feature: &str) -> &mut Self {
        self.feature = Some(feature.to_owned());
        self
    }

    /// Lets [`emit`](Self::emit) warn and build on when CUDA is absent, leaving `cfg(cudalink)` unset.
    pub fn optional(&mut self, optional: bool) -> &mut Self {
        self.optional = optional;
        self
    }

    /// Chooses how the driver is linked.
    pub fn driver(&mut self, driver: Driver) -> &mut Self {
        self.driver = Some(driver);
        self
    }

    /// Chooses how the built file finds its libraries.
    pub fn rpath(&mut self, rpath: Rpath) -> &mut Self {
        self.rpath = Some(rpath);
        self
    }

    /// Compiles kernels too, with the nvcc of the installation that is linked.
    pub fn kernels(&mut self, kernels: Kernels) -> &mut Self {
        self.kernels = Some(kernels);
        self
    }
}

impl Rpath {
    /// A mode's name, or entries separated by colons.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        if text.contains(['/', '$']) {
            return Ok(Self::List(text.trim().split(':').map(str::to_owned).collect()));
        }
        let modes = [
            ("absolute", Self::Absolute),
            ("none", Self::None),
            ("pinned", Self::Pinned),
            ("wheel", Self::Wheel),
        ];
        crate::text::choose("rpath mode", text, &modes)
    }
}
