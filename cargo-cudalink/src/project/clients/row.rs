//! [`Row`], which describes a simple client crate as data, without detection code of its own.

use super::build::{Build, Crate};
use super::facts::ClientFacts;
use super::kernel_builders;
use crate::helper::catalog;
use crate::helper::manifest::{LibraryRequest, LinkMode, Tool};
use crate::helper::needs::Needs;
use anyhow::Result;

/// A client crate that always needs the same things. Write one as `Row { ..., ..Row::EMPTY }`.
#[derive(Debug)]
pub struct Row {
    /// The packages that use CUDA. Any one of them in a build is enough.
    pub packages: &'static [&'static str],
    pub uses_cuda: UsesCuda,
    /// The CUDA releases that the client accepts, such as `>=13`. Empty means any.
    pub cuda: &'static str,
    /// The libraries that the client links.
    pub link: &'static [&'static str],
    /// The libraries that the client opens with `dlopen`.
    pub load: &'static [&'static str],
    /// The tools that the client needs to build: `nvcc`, or toolkit components such as `headers`.
    pub tools: &'static [&'static str],
    /// Whether the packages keep their compiled kernels when the toolkit or the list of GPUs
    /// changes. See [`BuildQuirks::caching_packages`](super::BuildQuirks).
    pub caches_kernels: bool,
    // The rest are copied to the `BuildQuirks` fields of the same names.
    pub searches_by_itself: bool,
    pub links_from_fixed_dirs: bool,
}

/// The cargo features under which a package uses CUDA.
#[derive(Debug)]
pub enum UsesCuda {
    Always,
    WithFeature(&'static str),
    WithoutFeature(&'static str),
}

impl UsesCuda {
    fn holds_for(&self, krate: &Crate<'_>) -> bool {
        match self {
            Self::Always => true,
            Self::WithFeature(feature) => krate.has_feature(feature),
            Self::WithoutFeature(feature) => !krate.has_feature(feature),
        }
    }
}

impl Row {
    /// A row with no needs and no quirks.
    pub const EMPTY: Self = Self {
        packages: &[],
        uses_cuda: UsesCuda::Always,
        cuda: "",
        link: &[],
        load: &[],
        tools: &[],
        caches_kernels: false,
        searches_by_itself: false,
        links_from_fixed_dirs: false,
    };

    /// Returns the crates of `build` that this row describes, and that have CUDA turned on.
    pub fn crates_in<'b>(&self, build: &'b Build<'b>) -> Vec<&'b Crate<'b>> {
        let named = self.packages.iter().flat_map(|name| build.crates_named(name));
        named.filter(|krate| self.uses_cuda.holds_for(krate)).collect()
    }

    /// Returns the row's facts, if `build` uses CUDA through one of its packages.
    pub fn detect(&self, build: &Build<'_>) -> Result<Option<ClientFacts>> {
        let crates = self.crates_in(build);
        if crates.is_empty() {
            return Ok(None);
        }

        let mut facts = ClientFacts { needs: self.needs()?, ..ClientFacts::default() };
        facts.quirks.searches_by_itself = self.searches_by_itself;
        facts.quirks.links_from_fixed_dirs = self.links_from_fixed_dirs;
        for krate in crates {
            facts.quirks.runs_nvcc_from_path |= kernel_builders::runs_nvcc_from_path(krate);
            if self.caches_kernels {
                facts.quirks.caching_packages.push(krate.name().to_owned());
            }
        }
        Ok(Some(facts))
    }

    /// Returns the libraries, tools and CUDA releases that the row names. Fails if a name is
    /// unknown.
    pub fn needs(&self) -> Result<Needs> {
        let mut needs = Needs::default();
        for name in self.link {
            needs.add(LibraryRequest::new(catalog::lookup(name)?, LinkMode::Link))?;
        }
        for name in self.load {
            needs.add(LibraryRequest::new(catalog::lookup(name)?, LinkMode::Load))?;
        }
        for name in self.tools {
            needs.add_tool(Tool::parse(name)?);
        }
        needs.cuda = self.cuda.parse()?;
        Ok(needs)
    }
}
