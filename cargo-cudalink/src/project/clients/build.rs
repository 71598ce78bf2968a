//! The crates of a build, among which client crates are detected.

use super::facts::ClientFacts;
use crate::helper::catalog::LibrarySpec;
use crate::helper::manifest::{LibraryRequest, LinkMode};
use crate::helper::needs::Needs;
use crate::helper::util::files;
use crate::project::source_files;
use anyhow::Result;
use cargo_metadata::Package;
use std::cell::RefCell;
use std::path::Path;

/// A package and the crates that are linked into it.
#[derive(Debug)]
pub struct Build<'a> {
    /// The package itself comes first.
    pub crates: Vec<Crate<'a>>,
    /// Whether cargo has built the package. Before that, the libraries in use can only be guessed
    /// from source files.
    pub is_finished: bool,
}

impl<'a> Build<'a> {
    /// Returns the crates with this package name. A build may have several versions of a package.
    pub fn crates_named(&self, name: &str) -> impl Iterator<Item = &Crate<'a>> {
        self.crates.iter().filter(move |krate| krate.name() == name)
    }

    /// Whether the build has any version of a package.
    pub fn has_crate(&self, name: &str) -> bool {
        self.crates_named(name).next().is_some()
    }
}

/// A package, as it is configured in one build.
#[derive(Debug)]
pub struct Crate<'a> {
    pub package: &'a Package,
    /// The enabled features.
    pub features: Vec<&'a str>,
    /// Whether the package's cudalink table names its libraries, so that none need be guessed.
    pub declares_libraries: bool,
    /// The package names of the build script's dependencies.
    pub build_dependencies: Vec<&'a str>,
    /// The variables that the build script set with `rustc-env`. Empty until the script has run.
    pub build_variables: &'a [(String, String)],
    /// What earlier builds of the same graph have found in the package's sources.
    pub scans: Option<&'a SourceScans>,
}

/// The results of searching one package's sources, each with the features that were on. Many members
/// of a workspace may depend on one package, and its sources are then read only once.
#[derive(Debug, Default)]
pub struct SourceScans(RefCell<Vec<(Vec<String>, Vec<ClientFacts>)>>);

impl Crate<'_> {
    /// Returns what `scan` finds in the crate's sources, from an earlier call if there was one.
    pub(super) fn scan_once(
        &self,
        scan: impl FnOnce() -> Result<Vec<ClientFacts>>,
    ) -> Result<Vec<ClientFacts>> {
        let Some(SourceScans(earlier)) = self.scans else { return scan() };
        if let Some((_, found)) = earlier.borrow().iter().find(|(on, _)| *on == self.features) {
            return Ok(found.clone());
        }

        let found = scan()?;
        let features = self.features.iter().map(|feature| feature.to_string()).collect();
        earlier.borrow_mut().push((features, found.clone()));
        Ok(found)
    }

    /// Returns the package name.
    pub fn name(&self) -> &str {
        &self.package.name
    }

    /// Whether a feature is enabled.
    pub fn has_feature(&self, name: &str) -> bool {
        self.features.contains(&name)
    }

    /// Whether the build script depends on a package.
    pub fn builds_with(&self, name: &str) -> bool {
        self.build_dependencies.contains(&name)
    }

    /// Returns the directory of the crate's manifest.
    pub fn dir(&self) -> &Path {
        files::dir_of(self.package.manifest_path.as_ref())
    }

    /// Whether the crate is the user's own, rather than from a registry or a git repository.
    pub fn is_local(&self) -> bool {
        self.package.source.is_none()
    }

    /// Returns the source of the build script, followed by the files that it brings in with `mod` and
    /// `include!`. The text is empty if there is no script to read.
    pub fn build_script(&self) -> String {
        let script = self.package.targets.iter().find(|target| target.is_custom_build());
        script
            .map_or_else(String::new, |script| source_files::with_modules(script.src_path.as_ref()))
    }

    /// Whether a feature with a name like `cuda` is enabled. Returns `None` if the package defines
    /// no such feature.
    pub fn has_cuda_on(&self) -> Option<bool> {
        let defines_cuda_feature = self.package.features.keys().any(|name| is_cuda_feature(name));
        defines_cuda_feature.then(|| self.features.iter().any(|name| is_cuda_feature(name)))
    }

    /// Whether the crate's sources are worth searching for uses of CUDA: the crate is the user's
    /// own, has a CUDA feature enabled, or has `cu` in its name. Other crates are skipped, because
    /// they may hold thousands of files, or a C++ project's optional CUDA code that they never
    /// enable.
    pub fn may_have_cuda_sources(&self) -> bool {
        self.is_local() || self.has_cuda_on() == Some(true) || self.name().contains("cu")
    }

    /// Adds `specs`, which were guessed from the crate's sources, to `needs` as libraries to link.
    /// Does nothing if the crate's cudalink table names its libraries.
    pub fn add_guesses(&self, specs: &[&'static LibrarySpec], needs: &mut Needs) -> Result<()> {
        if self.declares_libraries {
            return Ok(());
        }
        for spec in specs {
            needs.add(LibraryRequest::new(spec, LinkMode::Link))?;
        }
        Ok(())
    }
}

/// Whether a feature's name suggests that it turns CUDA on, as `cuda` and `with-gpu` do.
fn is_cuda_feature(name: &str) -> bool {
    name.split(['-', '_']).any(|word| matches!(word, "cuda" | "gpu" | "nvidia"))
}
