//! The cargo feature, if any, behind which a package uses CUDA.

use crate::cargo::{CargoFlags, Graph, Verbosity};
use crate::clients::Clients;
use crate::error::Failure;
use anyhow::{Result, bail};
use cargo_metadata::Package;

const USUAL_NAMES: [&str; 2] = ["cuda", "gpu"];

pub fn only_package<'g>(graph: &'g Graph, flags: &CargoFlags) -> Result<&'g Package> {
    match graph.selected(flags)?.as_slice() {
        [package] => Ok(package),
        several => bail!(Failure::new(
            format!("this workspace has {} packages", several.len()),
            "name the one that builds the program with -p"
        )),
    }
}

/// The graph in which CUDA is used, and the feature without which it is not.
pub fn graph_with_cuda(flags: &CargoFlags) -> Result<(Graph, Option<String>)> {
    let graph = Graph::read(flags)?;
    let package = only_package(&graph, flags)?;
    let Some(feature) = cuda_feature(package, flags).map(str::to_owned) else {
        return Ok((graph, None));
    };
    Ok((Graph::read(&flags.clone().with_feature(&package.name, &feature))?, Some(feature)))
}

fn cuda_feature<'a>(package: &'a Package, flags: &'a CargoFlags) -> Option<&'a str> {
    if package.features.is_empty() || uses_cuda_with_only(None, package, flags) {
        return None;
    }

    let named = flags.features.features.iter().map(String::as_str).chain(USUAL_NAMES);
    let named = Vec::from_iter(named.filter(|name| package.features.contains_key(*name)));
    let mut candidates = named.iter().copied().chain(features_that_reach_dependencies(package));

    // Where code links CUDA by hand, the graph shows nothing, and only the name tells.
    let found = candidates.find(|feature| uses_cuda_with_only(Some(feature), package, flags));
    found.or(named.first().copied())
}

/// One that only turns a dependency on comes before those that build on other features.
fn features_that_reach_dependencies(package: &Package) -> Vec<&str> {
    let names_dependency = |entry: &String| {
        entry.contains([':', '/']) || package.dependencies.iter().any(|it| it.name == *entry)
    };

    let mut features = Vec::from_iter(&package.features);
    features.retain(|(name, entries)| *name != "default" && entries.iter().any(names_dependency));
    features.sort_by_key(|(_, entries)| entries.iter().any(|it| package.features.contains_key(it)));
    features.into_iter().map(|(name, _)| name.as_str()).collect()
}

fn uses_cuda_with_only(feature: Option<&str>, package: &Package, flags: &CargoFlags) -> bool {
    let verbosity = Verbosity { quiet: true, verbose: 0, ..flags.verbosity };
    let mut trial = CargoFlags { features: Default::default(), verbosity, ..flags.clone() };
    trial.features.no_default_features = true;
    if let Some(feature) = feature {
        trial = trial.with_feature(&package.name, feature);
    }

    let needs =
        Graph::read(&trial).and_then(|graph| Clients::of(&graph.planned_build(package)).needs());
    needs.is_ok_and(|needs| !needs.is_empty())
}
