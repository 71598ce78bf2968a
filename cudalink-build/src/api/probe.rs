//! [`Probe`], the result of a search for CUDA.

use crate::catalog;
use crate::discover::{self, Selection};
use crate::emit::{self, Directives};
use crate::host::Host;
use crate::needs::Needs;
use crate::util::error::Result;
use crate::util::text::unique;
use crate::util::version::Version;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The libraries, headers and compiler that [`Config::setup`](crate::Config::setup) or
/// [`Config::probe`](crate::Config::probe) chose.
pub struct Probe {
    host: Arc<Host>,
    /// What the build asks for, or `None` if the cargo feature that enables CUDA is off.
    needs: Option<Needs>,
    /// What the search chose, or `None` if there was no search or optional CUDA is absent.
    selection: Option<Selection>,
    /// Whether CUDA is absent, and the package is compiled as if it were there.
    is_only_checked: bool,
    libraries: Vec<FoundLibrary>,
    include_dirs: Vec<PathBuf>,
    library_dirs: Vec<PathBuf>,
}

/// One chosen library.
#[derive(Clone, Debug)]
pub struct FoundLibrary {
    name: &'static str,
    path: PathBuf,
    version: Option<Version>,
    source: &'static str,
    origin: String,
}

impl Probe {
    /// Runs the search, unless nothing is needed or the build is for docs.rs.
    pub(crate) fn search(host: Arc<Host>, needs: Option<Needs>) -> Result<Self> {
        let selection = match &needs {
            Some(needs) if !emit::is_for_docs(&host) && !needs.is_empty() => {
                Some(discover::select(&host, needs)?)
            }
            _ => None,
        };
        Ok(Self::new(host, needs, selection))
    }

    /// Wraps the outcome of a search.
    pub(crate) fn new(host: Arc<Host>, needs: Option<Needs>, selection: Option<Selection>) -> Self {
        let mut libraries = Vec::new();
        let mut include_dirs = Vec::new();
        let mut library_dirs = Vec::new();

        if let Some(selection) = &selection {
            for found in selection.found() {
                libraries.push(FoundLibrary {
                    name: found.spec.name,
                    path: found.path.clone(),
                    version: found.version,
                    source: found.installation.source.name(),
                    origin: found.installation.origin.clone(),
                });
            }
            include_dirs = selection.include_dirs(&host);
            library_dirs = unique(selection.found().map(|found| found.dir().to_owned()));
        }
        let is_only_checked = needs.is_some() && emit::is_for_docs(&host);
        Self { host, needs, selection, is_only_checked, libraries, include_dirs, library_dirs }
    }

    /// Makes the result for a package that is checked or documented without CUDA.
    pub(crate) fn for_checking(host: Arc<Host>, needs: Needs) -> Self {
        Self { is_only_checked: true, ..Self::new(host, Some(needs), None) }
    }

    /// Tells cargo to link the chosen libraries, to set the search path, and when to rerun the
    /// build script.
    pub fn emit(&self) -> Result<()> {
        self.emit_after(Directives::default())
    }

    /// Like [`emit`](Self::emit), but first prints the `directives` that the caller has collected.
    pub(crate) fn emit_after(&self, directives: Directives) -> Result<()> {
        let Self { host, needs, selection, is_only_checked, .. } = self;
        emit::outcome(directives, host, needs.as_ref(), selection.as_ref(), *is_only_checked)
    }

    /// Whether the search found CUDA. This is false if the cargo feature that enables CUDA is off,
    /// if nothing was asked for, if `optional` CUDA is absent, on docs.rs, and if
    /// `CUDALINK_CHECK_ONLY` makes up for absent CUDA.
    pub fn is_found(&self) -> bool {
        self.selection.is_some()
    }

    /// The CUDA release, such as 12.9, if it can be determined from the chosen libraries.
    pub fn cuda_version(&self) -> Option<Version> {
        self.selection.as_ref()?.cuda
    }

    /// Directories with the chosen libraries' headers. Runtime-only installations have none.
    pub fn include_dirs(&self) -> &[PathBuf] {
        &self.include_dirs
    }

    /// Directories that hold the chosen libraries.
    pub fn library_dirs(&self) -> &[PathBuf] {
        &self.library_dirs
    }

    /// The chosen installation's compiler, if it has one.
    pub fn nvcc(&self) -> Option<&Path> {
        self.selection.as_ref()?.nvcc.as_deref()
    }

    /// The chosen libraries. The driver is not among them: it belongs to the machine that runs the
    /// program.
    pub fn libraries(&self) -> &[FoundLibrary] {
        &self.libraries
    }

    /// One chosen library, by its link name.
    pub fn library(&self, name: &str) -> Option<&FoundLibrary> {
        let spec = catalog::by_typed_name(name)?;
        self.libraries.iter().find(|library| library.name == spec.name)
    }
}

impl fmt::Debug for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Probe")
            .field("cuda_version", &self.cuda_version())
            .field("libraries", &self.libraries)
            .field("include_dirs", &self.include_dirs)
            .field("nvcc", &self.nvcc())
            .finish()
    }
}

impl FoundLibrary {
    /// The library's link name, such as `cudart`.
    pub fn name(&self) -> &str {
        self.name
    }

    /// The shared library, or the archive if it is linked statically.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The library's own version, if it can be determined from its package or its files.
    pub fn version(&self) -> Option<Version> {
        self.version
    }

    /// The kind of installation that the library is from: `conda`, `wheel`, `system` or
    /// `installed`.
    pub fn source(&self) -> &str {
        self.source
    }

    /// How the search found the installation, such as `VIRTUAL_ENV` or `pkg-config`. The text is
    /// meant for people to read.
    pub fn origin(&self) -> &str {
        &self.origin
    }
}
