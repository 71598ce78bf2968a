//! Runs the user's own package tools: uv or pip for wheels, and micromamba, pixi, mamba or conda
//! for conda-forge.
//!
//! Each is a [`PackageTool`], which first chooses packages for a [`PackageList`], and then fetches
//! exactly those. A tool keeps the user's settings for reaching an index: mirrors, proxies and
//! credentials. It does not get the settings that are meant for the user's own environments.

mod conda;
mod conda_records;
mod conda_reports;
mod conda_specs;
mod pip;
mod pip_settings;
mod unavailable;
mod uv;
mod uv_settings;
pub mod wheel_reports;
mod wheels;

pub use conda::CondaTool;
pub use conda_records::LICENCES_DIR;
pub use conda_specs::MatchSpec;
pub use unavailable::Unavailable;

use super::StagedDir;
use super::install::PackageQuery;
use crate::helper::host::Host;
use crate::helper::store::lock::{LockedPackage, PackageSource};
use anyhow::Result;

/// What every run of a tool is told.
#[derive(Clone, Copy, Debug)]
pub struct ToolContext<'a> {
    /// The environment to run the tool in, and the platform to get packages for.
    pub host: &'a Host,
    /// Whether the tool may use only its cache.
    pub is_offline: bool,
    /// Whether the tool's progress is hidden.
    pub is_quiet: bool,
}

/// The packages that a tool is asked about.
#[derive(Clone, Copy, Debug)]
pub enum PackageList<'a> {
    /// Whichever packages answer a query.
    Query(&'a PackageQuery),
    /// Exactly these packages.
    Exactly(&'a [LockedPackage]),
}

/// A package that a tool has chosen.
#[derive(Clone, Debug)]
pub struct Offer {
    /// The package. Its hash is empty if the tool tells that only after fetching.
    pub package: LockedPackage,
    /// The size of the download, if the index tells it.
    pub bytes: Option<u64>,
}

/// A program that chooses and fetches packages.
pub trait PackageTool {
    /// Chooses the packages for a query. Fails with [`Unavailable`] if the index answers that no
    /// packages fit.
    fn resolve(&self, query: &PackageQuery) -> Result<Vec<Offer>>;

    /// Says what would be fetched. Returns `None` if the tool could tell only by downloading it.
    fn preview(&self, list: PackageList<'_>) -> Result<Option<Vec<Offer>>>;

    /// Installs exactly these packages into a staged directory, and returns them with the hashes
    /// that their files were checked against. Fails if a file has another hash than its package.
    fn fetch(&self, packages: &[LockedPackage], staged: &StagedDir) -> Result<Vec<LockedPackage>>;
}

/// What a tool must be able to do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ToolJob {
    FetchLocked,
    Resolve,
}

/// Finds the tool for packages from `source`.
pub fn find(
    context: ToolContext<'_>,
    source: PackageSource,
    job: ToolJob,
) -> Result<Box<dyn PackageTool + '_>> {
    match source {
        PackageSource::Wheels => wheels::find_tool(context, job),
        PackageSource::Conda => Ok(Box::new(CondaTool::find(context)?)),
    }
}

/// Words what a tool is asked for, as in `cuda-toolkit==12.9.* nvidia-cuda-runtime-cu12`. The
/// packages that the query keeps are left out.
pub fn describe(host: &Host, query: &PackageQuery) -> Result<Vec<String>> {
    Ok(match query.source {
        PackageSource::Wheels => query.wheel_requirements(),
        PackageSource::Conda => {
            conda_specs::wanted(host, query)?.iter().map(ToString::to_string).collect()
        }
    })
}

impl<'a> PackageList<'a> {
    /// The packages whose versions are fixed.
    fn pinned(self) -> &'a [LockedPackage] {
        match self {
            Self::Query(query) => &query.kept,
            Self::Exactly(packages) => packages,
        }
    }
}
