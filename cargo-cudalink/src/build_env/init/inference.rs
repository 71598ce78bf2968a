//! Works out what a package's `[package.metadata.cudalink]` must name.
//!
//! What a crate's table names reaches every crate that depends on it. So each library and tool is
//! written once, in the lowest crate that needs it.

use crate::helper::catalog::CUDART;
use crate::helper::needs::Needs;
use crate::project::ProjectRequirements;
use crate::project::cargo::{DevDependencies, Graph, ResolvedPackage};
use crate::project::clients::Clients;
use anyhow::Result;
use cargo_metadata::{Package, PackageId};
use cudalink_build::Requirement;
use rustc_hash::FxHashMap;

/// What `init` has planned to write into the tables of some members.
pub type PlannedTables = FxHashMap<PackageId, Vec<PlannedTable>>;

/// What one member's table will name for some of its features.
#[derive(Debug)]
pub struct PlannedTable {
    pub needs: Needs,
    /// The features of which one must be on for the table to apply. It is empty if the table always
    /// applies.
    pub features: Vec<String>,
}

/// What a package's build needs, and who provides it.
#[derive(Debug, Default)]
pub struct Inference {
    /// What the package's own table must name.
    pub own: Needs,
    /// The dependencies whose tables name the rest.
    pub providers: Vec<String>,
}

/// Works out what the table of `package` must name.
///
/// With `must_link_everything`, that includes what its dependencies name. This is for a package
/// that needs an rpath of its own.
pub fn infer(
    graph: &Graph,
    package: &Package,
    requirements: &ProjectRequirements,
    planned: &PlannedTables,
    must_link_everything: bool,
) -> Result<Inference> {
    let mut own = needs_of_clients(graph, package)?;
    let mut providers = Vec::new();

    for dependency in graph.closure(package, DevDependencies::Excluded).iter().skip(1) {
        let provided = provided_by(graph, requirements, dependency, planned)?;
        if provided.is_empty() {
            continue;
        }
        if must_link_everything {
            own.merge(provided)?;
        } else {
            remove(&mut own, &provided);
            providers.push(dependency.package.name.to_string());
        }
    }
    Ok(Inference { own, providers })
}

/// Returns what the crates that cudalink recognises need. The package's own sources are searched
/// even if it has a table, because they may have gained a library since.
fn needs_of_clients(graph: &Graph, package: &Package) -> Result<Needs> {
    let mut build = graph.planned_build(package)?;
    if let Some(own) = build.crates.first_mut()
        && own.declares_libraries
    {
        (own.declares_libraries, own.scans) = (false, None);
    }
    let clients = Clients::detect(&build)?;
    let mut needs = clients.needs()?;

    // As under `cargo cudalink build`, another crate gets the shared library in place of an archive
    // that wheels lack.
    if !clients.quirks().archive_users.iter().any(|name| *name == *package.name) {
        for request in needs.requests.iter_mut().filter(|request| *request.spec != CUDART) {
            request.statically = false;
        }
    }
    Ok(needs)
}

/// Returns what the table of a dependency names in this build, once `init` has edited it.
fn provided_by(
    graph: &Graph,
    requirements: &ProjectRequirements,
    dependency: &ResolvedPackage<'_>,
    planned: &PlannedTables,
) -> Result<Needs> {
    let mut provided = Needs::default();
    if dependency.has_table() {
        let settings = graph.build_settings(dependency.package)?;
        let has_feature = |name: &str| dependency.has_feature(name);
        provided =
            Needs::from_settings(&settings, &requirements.host, has_feature)?.unwrap_or_default();
    }

    for table in planned.get(&dependency.package.id).into_iter().flatten() {
        let mut features = table.features.iter();
        if table.features.is_empty() || features.any(|name| dependency.has_feature(name)) {
            provided.merge(table.needs.clone())?;
        }
    }
    Ok(provided)
}

/// Takes out of `needs` the libraries and tools that `named` has too.
pub fn remove(needs: &mut Needs, named: &Needs) {
    needs.requests.retain(|request| named.requests.iter().all(|other| other.spec != request.spec));
    needs.nvcc &= !named.nvcc;
    needs.run_time_files.retain(|component| !named.run_time_files.contains(component));
    needs.components.retain(|component| {
        !named.components.contains(component) || needs.run_time_files.contains(component)
    });
    if needs.is_empty() {
        needs.cuda = Requirement::default();
    }
}
