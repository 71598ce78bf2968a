//! What cudalink needs to know of a client crate.

use crate::helper::catalog::LibrarySpec;
use crate::helper::config::Needs;
use crate::helper::discover::Selection;
use crate::helper::gpu::Gpu;
use crate::helper::host::{Host, files};
use crate::loader::Object;
use crate::run_time_load::RunTimeLoad;
use anyhow::Result;
use cargo_metadata::Package;
use cudalink_build::Version;
use std::ffi::OsString;
use std::fmt::Debug;
use std::path::Path;

/// A client starts out as absent, and learns from [`Client::read`] how a project uses it. Every
/// method is called on absent clients too.
pub trait Client: Debug {
    /// The names of its packages that bear on CUDA.
    fn package_names(&self) -> &'static [&'static str];

    /// Takes in one package's build. A workspace has several.
    fn read(&mut self, build: &Build<'_>);

    /// The libraries, the compiler and the CUDA releases that it needs.
    fn needs(&self) -> Result<Needs>;

    /// Whether it limits the CUDA releases, so that it counts even for libraries named by hand.
    fn limits_cuda_release(&self) -> bool {
        false
    }

    /// The release of a library that it is written for.
    fn expected_release(&self) -> Option<ExpectedRelease> {
        None
    }

    /// Whether its build script looks for CUDA, and so needs the variables of `env`.
    fn searches_by_itself(&self) -> bool {
        false
    }

    /// Whether its users can fall back to the CPU, if only the program starts without a driver.
    fn wants_lazy_driver(&self) -> bool {
        false
    }

    /// The variables that point its build script at what was chosen.
    fn variables(&self, _chosen: &Chosen<'_>) -> Result<Vec<Variable>> {
        Ok(Vec::new())
    }

    /// What `init` should tell the user, given what it wrote into the manifest.
    fn advice(&self, _written: &Needs) -> Vec<String> {
        Vec::new()
    }

    /// What a file that was built with it opens at run time.
    fn run_time_loads(&self, _file: &BuiltFile<'_>) -> Vec<RunTimeLoad> {
        Vec::new()
    }

    /// The same for a file whose build is not known, as far as the file's content tells.
    fn run_time_loads_by_content(&self, _file: &BuiltFile<'_>) -> Vec<RunTimeLoad> {
        Vec::new()
    }

    /// Whether the program asks for a part that a library opens only on request.
    fn uses_part(&self, _stem: &str) -> Option<bool> {
        None
    }
}

/// A package and everything that is linked into it.
#[derive(Debug)]
pub struct Build<'a> {
    /// The package itself comes first.
    pub crates: Vec<Crate<'a>>,
    /// Whether it has been built. Until then, only the sources can tell what is used.
    pub is_finished: bool,
}

impl<'a> Build<'a> {
    pub fn crates_named(&self, name: &str) -> impl Iterator<Item = &Crate<'a>> {
        self.crates.iter().filter(move |it| it.package.name.as_str() == name)
    }
}

#[derive(Debug)]
pub struct Crate<'a> {
    pub package: &'a Package,
    /// The features that are on.
    pub features: Vec<&'a str>,
    /// What its build script set with `rustc-env`, once that has run.
    pub build_variables: &'a [(String, String)],
}

impl Crate<'_> {
    pub fn has_feature(&self, name: &str) -> bool {
        self.features.contains(&name)
    }

    pub fn dir(&self) -> &Path {
        files::dir_of(self.package.manifest_path.as_ref())
    }
}

/// What `env` points build scripts at.
#[derive(Debug)]
pub struct Chosen<'a> {
    pub host: &'a Host,
    pub selection: &'a Selection,
    pub gpu: Option<Gpu>,
}

/// An environment variable's name and value.
pub type Variable = (&'static str, OsString);

/// A program or library, as far as a client's run-time loads depend on it.
#[derive(Debug)]
pub struct BuiltFile<'a> {
    pub object: &'a Object,
    /// What it puts before a file name to open a file beside itself, such as `$ORIGIN/`.
    pub own_dir: OsString,
    /// The libraries that it links, or is known to open anyway.
    pub libraries: Vec<&'static LibrarySpec>,
}

#[derive(Clone, Copy, Debug)]
pub struct ExpectedRelease {
    pub package_name: &'static str,
    pub library: &'static LibrarySpec,
    pub version: Version,
}

impl ExpectedRelease {
    /// A warning, unless `found` has the expected major and minor.
    pub fn mismatch(&self, found: Version) -> Option<String> {
        let Self { package_name, library, version } = self;
        let name = library.name;
        (version.truncated(2) != found.truncated(2))
            .then(|| format!("{package_name} expects {name} {version}, and this is {name} {found}"))
    }
}
