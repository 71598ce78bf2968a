//! Works out the build of one member from the graph of all builds, without running cargo again.
//!
//! Cargo can describe a member's own build, but only one member and one choice of features in each
//! run. So for a large workspace it is asked once, for the graph with every feature on, and its
//! [rules for features] are applied here.
//!
//! [rules for features]: https://doc.rust-lang.org/cargo/reference/features.html

use super::flags::CargoFlags;
use super::graph::{Graph, ResolvedPackage};
use super::metadata::{Stderr, read_metadata};
use anyhow::Result;
use cargo_metadata::{Dependency, DependencyKind, Node, NodeDep, Package, PackageId};
use rustc_hash::{FxHashMap, FxHashSet};

/// The graph of a workspace with every feature of every member on. Each build is a part of it.
#[derive(Debug)]
pub struct AllBuilds {
    pub graph: Graph,
}

/// One step of turning things on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Step<'g> {
    /// The package is built.
    Package,
    /// A word in a list of features applies: `name`, `dep:name`, `name/other` or `name?/other`.
    Feature(&'g str),
    /// The dependency with this name in the package's manifest is built.
    Dependency(&'g str),
}

/// What has been turned on so far.
#[derive(Debug)]
struct Resolver<'g> {
    graph: &'g Graph,
    done: FxHashSet<(&'g PackageId, Step<'g>)>,
    pending: Vec<(&'g PackageId, Step<'g>)>,
    /// The features that `name?/other` asks of a dependency which may yet be turned on.
    if_built: FxHashMap<(&'g PackageId, &'g str), Vec<&'g str>>,
    /// The dependencies of each package that are built.
    edges: FxHashMap<&'g PackageId, Vec<&'g NodeDep>>,
}

impl AllBuilds {
    /// Runs `cargo metadata`. If cargo cannot describe the workspace with all features, as when an
    /// optional dependency was never fetched and there is no network, only the features in `flags`
    /// and the default ones are known.
    pub fn read(flags: &CargoFlags) -> Result<Self> {
        let as_given = flags.with_qualified_features();
        let mut with_all = as_given.clone();
        with_all.features.all_features = true;

        let metadata = read_metadata(&with_all, Stderr::Hidden)
            .or_else(|_| read_metadata(&as_given, Stderr::Shown))?;
        Ok(Self { graph: Graph::new(metadata)? })
    }

    /// Returns the graph of the build of `member` alone, with just these `features` on. `default`
    /// is one like any other. Dev-dependencies are left out.
    pub fn build_of<'g>(&'g self, member: &'g Package, features: &[&'g str]) -> Graph {
        let mut resolver = Resolver {
            graph: &self.graph,
            done: FxHashSet::default(),
            pending: vec![(&member.id, Step::Package)],
            if_built: FxHashMap::default(),
            edges: FxHashMap::default(),
        };
        resolver.pending.extend(features.iter().map(|word| (&member.id, Step::Feature(word))));

        while let Some((id, step)) = resolver.pending.pop() {
            if resolver.done.insert((id, step))
                && let Some(package) = self.graph.resolved_by_id(id)
            {
                resolver.take_step(package, step);
            }
        }
        self.graph.with_nodes(resolver.nodes())
    }
}

impl<'g> Resolver<'g> {
    fn take_step(&mut self, resolved: ResolvedPackage<'g>, step: Step<'g>) {
        let id = &resolved.package.id;
        match step {
            Step::Package => {
                self.edges.entry(id).or_default();
                for dependency in dependencies(resolved.package).filter(|own| !own.optional) {
                    self.add_dependency(resolved, dependency);
                }
            }
            Step::Dependency(name) => {
                for dependency in dependencies_named(resolved.package, name) {
                    self.add_dependency(resolved, dependency);
                }
                for feature in self.if_built.remove(&(id, name)).into_iter().flatten() {
                    self.ask_of_dependency(resolved, name, feature);
                }
            }
            Step::Feature(word) => self.apply_feature(resolved, word),
        }
    }

    fn apply_feature(&mut self, resolved: ResolvedPackage<'g>, word: &'g str) {
        let (package, id) = (resolved.package, &resolved.package.id);
        if let Some(name) = word.strip_prefix("dep:") {
            self.pending.push((id, Step::Dependency(name)));
        } else if let Some((name, feature)) = word.split_once("?/") {
            if self.done.contains(&(id, Step::Dependency(name))) {
                self.ask_of_dependency(resolved, name, feature);
            } else {
                self.if_built.entry((id, name)).or_default().push(feature);
            }
        } else if let Some((name, feature)) = word.split_once('/') {
            // This also turns on the feature that an optional dependency is named after.
            if dependencies_named(package, name).any(|dependency| dependency.optional) {
                self.pending.push((id, Step::Feature(name)));
            }
            self.pending.push((id, Step::Dependency(name)));
            self.ask_of_dependency(resolved, name, feature);
        } else if let Some(implied) = package.features.get(word) {
            self.pending.extend(implied.iter().map(|word| (id, Step::Feature(word))));
        }
    }

    /// Turns a dependency on, with the features that the manifest asks of it.
    fn add_dependency(&mut self, resolved: ResolvedPackage<'g>, dependency: &'g Dependency) {
        let Some(edge) = self.edge_for(resolved, dependency) else { return };
        let edges = self.edges.entry(&resolved.package.id).or_default();
        if !edges.iter().any(|known| known.pkg == edge.pkg) {
            edges.push(edge);
        }

        self.pending.push((&edge.pkg, Step::Package));
        let default = dependency.uses_default_features.then_some("default");
        let features = dependency.features.iter().map(String::as_str).chain(default);
        self.pending.extend(features.map(|word| (&edge.pkg, Step::Feature(word))));
    }

    /// Turns on a feature of the dependency that the manifest calls `name`.
    fn ask_of_dependency(&mut self, resolved: ResolvedPackage<'g>, name: &str, feature: &'g str) {
        for dependency in dependencies_named(resolved.package, name) {
            if let Some(edge) = self.edge_for(resolved, dependency) {
                self.pending.push((&edge.pkg, Step::Feature(feature)));
            }
        }
    }

    /// Finds what cargo resolved a dependency to. Returns `None` if it is for another platform.
    fn edge_for(
        &self,
        resolved: ResolvedPackage<'g>,
        dependency: &Dependency,
    ) -> Option<&'g NodeDep> {
        resolved.node.deps.iter().find(|edge| {
            let mut kinds = edge.dep_kinds.iter();
            kinds.any(|info| info.kind == dependency.kind && info.target == dependency.target)
                && self
                    .graph
                    .resolved_by_id(&edge.pkg)
                    .is_some_and(|other| is_meant_by(dependency, other.package))
        })
    }

    /// Describes each package that is built, as cargo would.
    fn nodes(&self) -> FxHashMap<PackageId, Node> {
        let mut nodes = FxHashMap::default();
        for (&id, edges) in &self.edges {
            let Some(resolved) = self.graph.resolved_by_id(id) else { continue };
            let mut node = resolved.node.clone();
            node.features.retain(|feature| self.done.contains(&(id, Step::Feature(feature))));
            node.deps.retain(|edge| edges.iter().any(|built| built.pkg == edge.pkg));
            node.dependencies = node.deps.iter().map(|edge| edge.pkg.clone()).collect();
            nodes.insert(id.clone(), node);
        }
        nodes
    }
}

/// Whether a dependency in a manifest means this package. Without a requirement on the version, as
/// for a path, it also means a pre-release.
fn is_meant_by(dependency: &Dependency, package: &Package) -> bool {
    *package.name == dependency.name
        && (dependency.req.comparators.is_empty() || dependency.req.matches(&package.version))
}

/// Yields a package's dependencies, but for its dev-dependencies.
fn dependencies(package: &Package) -> impl Iterator<Item = &Dependency> {
    package.dependencies.iter().filter(|dependency| dependency.kind != DependencyKind::Development)
}

/// Yields the dependencies that a package's manifest calls `name`. There may be one for each
/// platform, and one for the build script.
fn dependencies_named<'p>(
    package: &'p Package,
    name: &str,
) -> impl Iterator<Item = &'p Dependency> {
    dependencies(package).filter(move |own| own.rename.as_ref().unwrap_or(&own.name) == name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::helper::util::files;
    use crate::project::cargo::{DevDependencies, as_built::read_as_built};

    const MANIFESTS: [(&str, &str); 5] = [
        (
            "app",
            "[dependencies]\nmid = { path = '../mid', default-features = false }\n\
            renamed = { package = 'leaf', path = '../leaf', optional = true }\n\
            [target.'cfg(any())'.dependencies]\nelse = { path = '../else' }\n\
            [dev-dependencies]\nleaf2 = { path = '../leaf2', features = ['b'] }\n\
            [features]\ndefault = ['weak']\nweak = ['renamed?/b', 'mid/maybe']\n\
            strong = ['renamed/b']\nlate = ['mid/tool']",
        ),
        (
            "mid",
            "[build-dependencies]\nleaf2 = { path = '../leaf2', optional = true }\n\
            [features]\ndefault = ['tool']\nmaybe = ['leaf2?/b']\ntool = ['dep:leaf2']",
        ),
        ("leaf", "[features]\ndefault = ['a']\na = []\nb = []"),
        ("leaf2", "[features]\nb = []"),
        ("else", "[dependencies]\nmid = { path = '../mid' }"),
    ];

    fn describe(graph: &Graph) -> Vec<String> {
        let packages = graph.everything().into_iter();
        packages.map(|own| format!("{} {:?}", own.package.name, own.features())).collect()
    }

    #[test]
    fn each_build_is_as_cargo_resolves_it() {
        let dir = tempfile::tempdir().unwrap();
        let manifest = dir.path().join("Cargo.toml");
        files::write(&manifest, "[workspace]\nmembers = ['crates/*']\nresolver = '3'").unwrap();
        for (name, rest) in MANIFESTS {
            let package = dir.path().join("crates").join(name);
            let text = format!("[package]\nname = '{name}'\nedition = '2024'\n{rest}");
            files::write(&package.join("Cargo.toml"), text).unwrap();
            files::write(&package.join("src/lib.rs"), "").unwrap();
        }

        let flags = CargoFlags { manifest_path: Some(manifest), ..CargoFlags::default() };
        let all = AllBuilds::read(&flags).unwrap();
        let app = all.graph.members().into_iter().find(|member| *member.name == "app").unwrap();
        for features in [
            &[][..],
            &["default"],
            &["strong"],
            &["weak", "late"],
            &["renamed", "weak"],
            &["late", "weak"],
        ] {
            let mut for_cargo = flags.for_packages(&["app"]);
            for_cargo.features.no_default_features = true;
            for_cargo.features.features = features.iter().map(|name| name.to_string()).collect();

            let expected = read_as_built(&for_cargo, DevDependencies::Excluded).unwrap();
            assert_eq!(describe(&all.build_of(app, features)), describe(&expected), "{features:?}");
        }
    }
}
