//! The cargo feature, if any, behind which a package uses CUDA.

use crate::cargo::{CargoFlags, Graph};
use crate::error::Failure;
use anyhow::{Result, bail};
use cargo_metadata::Package;

pub fn only_package<'g>(graph: &'g Graph, flags: &CargoFlags) -> Result<&'g Package> {
    match graph.selected(flags)?[..] {
        [package] => Ok(package),
        ref several => bail!(Failure::new(
            format!("this workspace has {} packages", several.len()),
            "name the one that builds the program with -p"
        )),
    }
}

/// The graph in which CUDA is used, and the feature without which it is not.
pub fn graph_with_cuda(flags: &CargoFlags) -> Result<(Graph, Option<String>)> {
    let graph = Graph::read(flags)?;
    let package = only_package(&graph, flags)?;
    let with = |mut flags: CargoFlags, feature: Option<&str>| {
        flags
            .features
            .features
            .extend(feature.map(|feature| format!("{}/{feature}", package.name)));
        Graph::read(&flags)
    };
    let is_enough = |feature: Option<&str>| {
        let mut bare = CargoFlags { features: Default::default(), ..flags.clone() };
        (bare.features.no_default_features, bare.verbosity.quiet) = (true, true);
        bare.verbosity.verbose = 0;
        let needs = with(bare, feature).and_then(|graph| graph.clients(package).needs());
        needs.is_ok_and(|needs| !needs.is_empty())
    };
    if package.features.is_empty() || is_enough(None) {
        return Ok((graph, None));
    }
    let named = flags.features.features.iter().map(String::as_str).chain(["cuda", "gpu"]);
    let mut likely: Vec<&str> = named.filter(|name| package.features.contains_key(*name)).collect();
    // Where code links CUDA by hand, the graph shows nothing, and only the name tells.
    let by_name = likely.first().copied();
    // Of the others, one that only turns a dependency on comes before those that build on it.
    let reaches_out = |enabled: &[String]| {
        enabled.iter().any(|name| {
            name.contains([':', '/'])
                || package.dependencies.iter().any(|dependency| dependency.name == *name)
        })
    };
    let mut others: Vec<_> = package
        .features
        .iter()
        .filter(|(name, enabled)| *name != "default" && reaches_out(enabled))
        .collect();
    others
        .sort_by_key(|(_, enabled)| enabled.iter().any(|name| package.features.contains_key(name)));
    likely.extend(others.into_iter().map(|(name, _)| name.as_str()));
    let feature = likely.into_iter().find(|feature| is_enough(Some(feature))).or(by_name);
    Ok((with(flags.clone(), feature)?, feature.map(str::to_owned)))
}
