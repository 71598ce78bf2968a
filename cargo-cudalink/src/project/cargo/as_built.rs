//! The dependency graph of one build.
//!
//! `cargo metadata` describes every build of a workspace at once. It unifies the features of all
//! members and all kinds of targets, and includes an optional dependency that a feature only
//! mentions as `dep?/feature`. `cargo tree` resolves features as a build does, so its output is
//! used to trim the graph.

use super::flags::CargoFlags;
use super::graph::{DevDependencies, Graph};
use super::memo::Memo;
use super::metadata::{Stderr, read_metadata};
use anyhow::{Context, Result, ensure};
use cargo_metadata::Metadata;
use rustc_hash::{FxHashMap, FxHashSet};
use std::process::Stdio;

/// The enabled features of each package in a build, by the package's name and version.
type FeaturesByPackage = FxHashMap<(String, String), FxHashSet<String>>;

/// Asks cargo for the graph of the build that the flags describe.
pub(super) fn read_as_built(flags: &CargoFlags, dev: DevDependencies) -> Result<Graph> {
    let mut metadata = read_metadata(&flags.with_qualified_features(), Stderr::Shown)?;
    trim_to_build(&mut metadata, &run_cargo_tree(flags, dev)?);
    Graph::new(metadata)
}

/// Returns the same graph as [`read_as_built`], from the cache if none of its inputs has changed.
/// Without the cache, asking cargo would take longer than a no-op build.
pub fn recall_as_built(flags: &CargoFlags, dev: DevDependencies) -> Result<Graph> {
    let memo = Memo::new(flags, dev)?;
    if let Some(metadata) = memo.recall() {
        return Graph::new(metadata);
    }

    let graph = read_as_built(flags, dev)?;
    memo.store(&graph.metadata);
    Ok(graph)
}

/// Asks `cargo tree` which packages the build has, and with which features.
fn run_cargo_tree(flags: &CargoFlags, dev: DevDependencies) -> Result<FeaturesByPackage> {
    let edges = match dev {
        DevDependencies::Included => "normal,build,dev",
        DevDependencies::Excluded => "normal,build",
    };
    let mut command = flags.command("tree");
    command.args(["--edges", edges, "--prefix", "none", "--format", "{f}|{p}"]);

    let output = command.stderr(Stdio::inherit()).output().context("cannot run cargo")?;
    ensure!(output.status.success(), "`cargo tree` failed");
    Ok(parse_tree(&String::from_utf8_lossy(&output.stdout)))
}

/// Parses the output of `cargo tree`, whose lines read like `default,std|libc v0.2.1 (*)`.
fn parse_tree(output: &str) -> FeaturesByPackage {
    let mut features = FeaturesByPackage::default();
    for (feature_list, package) in output.lines().filter_map(|line| line.split_once('|')) {
        let mut words = package.split(' ');
        if let (Some(name), Some(version)) = (words.next(), words.next()) {
            let key = (name.to_owned(), version.trim_start_matches('v').to_owned());
            features.entry(key).or_default().extend(feature_list.split(',').map(str::to_owned));
        }
    }
    features
}

/// Removes the packages, features and dependencies that the build does not have.
fn trim_to_build(metadata: &mut Metadata, features: &FeaturesByPackage) {
    let mut built = FxHashMap::default();
    for package in &metadata.packages {
        let key = (package.name.to_string(), package.version.to_string());
        if let Some(enabled) = features.get(&key) {
            built.insert(package.id.clone(), enabled);
        }
    }

    // A member stays listed even if it is not built, because flags such as `--exclude` may name it.
    let members = &metadata.workspace_members;
    metadata
        .packages
        .retain(|package| built.contains_key(&package.id) || members.contains(&package.id));

    let Some(resolve) = &mut metadata.resolve else { return };
    resolve.nodes.retain(|node| built.contains_key(&node.id));
    for node in &mut resolve.nodes {
        node.features.retain(|feature| built[&node.id].contains(feature.as_str()));
        node.deps.retain(|dependency| built.contains_key(&dependency.pkg));
        node.dependencies.retain(|id| built.contains_key(id));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_features_of_a_package_that_is_built_twice_are_joined() {
        let features = parse_tree("|app v0.1.0 (/a b|c)\n\na|dep v1.0.0\nb,c|dep v1.0.0 (*)\n");

        assert!(features.contains_key(&("app".into(), "0.1.0".into())));
        assert_eq!(features[&("dep".into(), "1.0.0".into())].len(), 3);
    }
}
