//! What a search chose, as data.

use crate::config::{Config, Needs};
use crate::discover::{self, Selection, include_dirs};
use crate::error::Result;
use crate::host::Host;
use crate::text::push_unique;
use crate::{Version, catalog, receipt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The libraries, headers and compiler that [`Config::probe`] chose.
pub struct Probe {
    pub(crate) host: Arc<Host>,
    /// `None` if the feature is off.
    pub(crate) needs: Option<Needs>,
    /// `None` if no library is needed, or the build is only for the documentation.
    pub(crate) selection: Option<Selection>,
    pub(crate) is_for_docs: bool,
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
    pub(crate) fn search(config: &Config, host: Arc<Host>) -> Result<Self> {
        let needs = Self::needs(config, &host)?;
        Self::search_for(needs, host)
    }

    pub(crate) fn needs(config: &Config, host: &Host) -> Result<Option<Needs>> {
        let Some(mut needs) = config.needs(host, &|feature| host.has_feature(feature))? else {
            return Ok(None);
        };
        receipt::inherit(host, &mut needs)?;
        Ok(Some(needs))
    }

    /// One that has chosen nothing.
    pub(crate) fn without_cuda(needs: Option<Needs>, host: Arc<Host>) -> Self {
        let is_for_docs = needs.is_some() && host.var("DOCS_RS").is_some();
        Self {
            host,
            needs,
            selection: None,
            is_for_docs,
            libraries: Vec::new(),
            include_dirs: Vec::new(),
            library_dirs: Vec::new(),
        }
    }

    pub(crate) fn search_for(needs: Option<Needs>, host: Arc<Host>) -> Result<Self> {
        let mut probe = Self::without_cuda(needs, host);
        let Some(needs) =
            probe.needs.as_ref().filter(|needs| !needs.is_empty() && !probe.is_for_docs)
        else {
            return Ok(probe);
        };
        let selection = discover::search(&probe.host, needs)?.into_selection(&probe.host, needs)?;
        for found in selection.libraries.iter().map(|chosen| &chosen.found) {
            push_unique(&mut probe.library_dirs, found.dir().to_owned());
            probe.libraries.push(FoundLibrary {
                name: found.spec.name,
                path: found.path.clone(),
                version: found.version,
                source: found.installation.source.name(),
                origin: found.installation.origin.clone(),
            });
        }
        probe.include_dirs = include_dirs(&probe.host, &selection);
        probe.selection = Some(selection);
        Ok(probe)
    }

    /// The CUDA release, such as 12.9, if anything that was asked for tells it.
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

    /// The chosen libraries. The driver is not among them: it belongs to the machine that runs.
    pub fn libraries(&self) -> &[FoundLibrary] {
        &self.libraries
    }

    /// One chosen library, by its link name.
    pub fn library(&self, name: &str) -> Option<&FoundLibrary> {
        let spec = catalog::lookup(name).ok()?;
        self.libraries.iter().find(|library| library.name == spec.name)
    }
}

impl std::fmt::Debug for Probe {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (f.debug_struct("Probe").field("cuda_version", &self.cuda_version()))
            .field("libraries", &self.libraries)
            .field("include_dirs", &self.include_dirs)
            .field("nvcc", &self.nvcc())
            .finish()
    }
}

impl FoundLibrary {
    /// Its link name, such as `cudart`.
    pub fn name(&self) -> &str {
        self.name
    }

    /// The shared library, or the archive if it is linked statically.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its own version, if anything tells it.
    pub fn version(&self) -> Option<Version> {
        self.version
    }

    /// The kind of place that it is from: `conda`, `wheel`, `system` or `installed`.
    pub fn source(&self) -> &str {
        self.source
    }

    /// What led the search there, for people to read: `VIRTUAL_ENV`, `pkg-config`.
    pub fn origin(&self) -> &str {
        &self.origin
    }
}
