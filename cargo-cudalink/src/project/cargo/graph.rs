//! The dependency graph of a workspace, and the *tables* of its packages. A table is
//! `[package.metadata.cudalink]` or `[workspace.metadata.cudalink]`.

use super::flags::CargoFlags;
use super::package_spec::{is_named, members_named};
use crate::helper::manifest::{BuildSettings, Manifest};
use crate::helper::util::files;
use crate::project::clients::{Build, Crate, SourceScans};
use anyhow::Result;
use cargo_metadata::{DependencyKind, Metadata, Node, NodeDep, Package, PackageId};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::OnceCell;
use std::path::Path;
use std::rc::Rc;

/// The helper's package name.
pub const HELPER: &str = "cudalink-build";

/// The packages of a build and their dependencies, as `cargo metadata` describes them.
#[derive(Debug)]
pub struct Graph {
    /// The output of `cargo metadata`.
    pub metadata: Rc<Metadata>,
    /// What is known of each package in `metadata`. The graphs of one workspace's builds share it.
    index: Rc<FxHashMap<PackageId, IndexEntry>>,
    /// The features and dependencies of each package that is part of the build.
    nodes: FxHashMap<PackageId, Node>,
}

/// What holds for a package in every build.
#[derive(Debug)]
struct IndexEntry {
    /// The package's position in `metadata.packages`.
    position: usize,
    is_member: bool,
    /// If a cudalink table applies to the package, its manifest, which is read on first use.
    manifest: Option<OnceCell<Manifest>>,
    scans: SourceScans,
}

/// A package, with the features and dependencies that it has in this build.
#[derive(Clone, Copy, Debug)]
pub struct ResolvedPackage<'g> {
    pub package: &'g Package,
    pub(super) node: &'g Node,
    has_table: bool,
}

impl<'g> ResolvedPackage<'g> {
    /// Returns the enabled features.
    pub fn features(&self) -> Vec<&'g str> {
        self.node.features.iter().map(|feature| feature.as_str()).collect()
    }

    /// Whether a feature is enabled.
    pub fn has_feature(&self, name: &str) -> bool {
        self.features().contains(&name)
    }

    /// Whether the package has `[package.metadata.cudalink]`, of its own or from its workspace.
    pub fn has_table(&self) -> bool {
        self.has_table
    }

    /// Whether every feature that the package defines is enabled.
    fn has_all_features(&self) -> bool {
        self.node.features.len() == self.package.features.len()
    }

    /// Yields the direct dependencies of the package's build script.
    fn build_dependencies(&self) -> impl Iterator<Item = &'g PackageId> + use<'g> {
        let dependencies = self.node.deps.iter();
        dependencies
            .filter(|dependency| has_kind(dependency, DependencyKind::Build))
            .map(|dependency| &dependency.pkg)
    }
}

/// Returns the directory of a package's manifest.
pub fn package_dir(package: &Package) -> &Path {
    files::dir_of(package.manifest_path.as_ref())
}

/// Whether a build uses dev-dependencies, as tests, examples and benchmarks do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DevDependencies {
    Included,
    Excluded,
}

impl Graph {
    /// Wraps cargo's description, and works out which packages a cudalink table applies to.
    pub fn new(metadata: Metadata) -> Result<Self> {
        let members: FxHashSet<&PackageId> = metadata.workspace_members.iter().collect();
        let inheriting: FxHashSet<&PackageId> =
            members_under_workspace_table(&metadata)?.iter().map(|member| &member.id).collect();

        let mut index = FxHashMap::default();
        for (position, package) in metadata.packages.iter().enumerate() {
            let has_table =
                has_cudalink_table(&package.metadata) || inheriting.contains(&package.id);
            let (is_member, manifest) =
                (members.contains(&package.id), has_table.then(OnceCell::new));
            index.insert(
                package.id.clone(),
                IndexEntry { position, is_member, manifest, scans: SourceScans::default() },
            );
        }

        let nodes = metadata.resolve.iter().flat_map(|resolve| &resolve.nodes);
        let nodes = nodes.map(|node| (node.id.clone(), node.clone())).collect();
        Ok(Self { metadata: metadata.into(), index: index.into(), nodes })
    }

    /// Returns the graph of another build of the same workspace, which has these `nodes`.
    pub(super) fn with_nodes(&self, nodes: FxHashMap<PackageId, Node>) -> Self {
        Self { metadata: Rc::clone(&self.metadata), index: Rc::clone(&self.index), nodes }
    }

    /// Reads a package's manifest, if a cudalink table applies to the package.
    pub fn manifest(&self, package: &Package) -> Result<Option<&Manifest>> {
        let entry = self.index.get(&package.id);
        let Some(cell) = entry.and_then(|entry| entry.manifest.as_ref()) else { return Ok(None) };
        if cell.get().is_none() {
            let manifest = Manifest::read(package_dir(package))?;
            cell.get_or_init(|| manifest);
        }
        Ok(cell.get())
    }

    /// Returns the settings in a package's tables, or the defaults if no table applies.
    pub fn build_settings(&self, package: &Package) -> Result<BuildSettings> {
        match self.manifest(package)? {
            Some(manifest) => Ok(manifest.build_settings()?),
            None => Ok(BuildSettings::default()),
        }
    }

    /// Whether a package's tables name its libraries, so that none need be guessed.
    pub fn declares_libraries(&self, package: &Package) -> Result<bool> {
        Ok(self.manifest(package)?.is_some_and(Manifest::declares_libraries))
    }

    /// Whether there are `packages`, and the table of each names its libraries.
    pub fn all_declare_libraries(&self, packages: &[&Package]) -> Result<bool> {
        for package in packages {
            if !self.declares_libraries(package)? {
                return Ok(false);
            }
        }
        Ok(!packages.is_empty())
    }

    /// Returns the CUDA releases and the target that the workspace's table sets, if there is such a
    /// table.
    pub fn workspace_limits(&self) -> Result<Option<BuildSettings>> {
        if !has_cudalink_table(&self.metadata.workspace_metadata) {
            return Ok(None);
        }
        let manifest = Manifest::read(self.metadata.workspace_root.as_ref())?;
        Ok(Some(manifest.without_package_table().limits_only()?))
    }

    /// Whether a package is a member of the workspace.
    pub fn is_member(&self, package: &Package) -> bool {
        self.index.get(&package.id).is_some_and(|entry| entry.is_member)
    }

    /// Whether the flags select every member, with all of its features.
    pub fn selects_everything(&self, flags: &CargoFlags) -> Result<bool> {
        let selected = self.selected(flags)?;
        if selected.len() != self.metadata.workspace_members.len() {
            return Ok(false);
        }

        let mut resolved = selected.iter().map(|member| self.resolved(member));
        Ok(resolved.all(|member| member.is_some_and(|member| member.has_all_features())))
    }

    /// Returns the members that the flags select. `-p` and `--exclude` take globs, as in cargo.
    pub fn selected(&self, flags: &CargoFlags) -> Result<Vec<&Package>> {
        let mut members = self.members();
        let named = members_named(&flags.workspace.package, &members)?;

        if flags.selects_workspace() {
            members.retain(|member| !is_named(&flags.workspace.exclude, member));
        } else if named.is_empty() {
            members.retain(|member| self.metadata.workspace_default_members.contains(&member.id));
        } else {
            members = named;
        }
        Ok(members)
    }

    /// Returns `root`, followed by every package that is linked into it, nearest first.
    ///
    /// `dev` applies only to the dev-dependencies of `root` itself. Procedural macros and the
    /// dependencies of build scripts are not linked, so they are left out.
    pub fn closure(&self, root: &Package, dev: DevDependencies) -> Vec<ResolvedPackage<'_>> {
        let Some(resolved_root) = self.resolved(root) else { return Vec::new() };
        let mut seen = FxHashSet::default();
        seen.insert(&root.id);

        // This is a breadth-first search, with `found[next..]` as its queue.
        let mut found = vec![resolved_root];
        let mut next = 0;
        while let Some(&ResolvedPackage { package, node, .. }) = found.get(next) {
            let links_dev_dependencies = dev == DevDependencies::Included && package.id == root.id;
            for dependency in &node.deps {
                let is_linked = has_kind(dependency, DependencyKind::Normal)
                    || (links_dev_dependencies
                        && has_kind(dependency, DependencyKind::Development));
                if is_linked
                    && seen.insert(&dependency.pkg)
                    && let Some(resolved) = self.resolved_by_id(&dependency.pkg)
                    && !is_proc_macro(resolved.package)
                {
                    found.push(resolved);
                }
            }
            next += 1;
        }
        found
    }

    /// Describes `root` and all that would be linked into it, for the detection of client crates.
    pub fn planned_build(&self, root: &Package) -> Result<Build<'_>> {
        self.build_of(&self.closure(root, DevDependencies::Excluded))
    }

    /// Describes packages that are not built yet, for the detection of client crates.
    pub fn build_of<'g>(&'g self, packages: &[ResolvedPackage<'g>]) -> Result<Build<'g>> {
        let mut crates = Vec::new();
        for resolved in packages {
            let build_dependencies = resolved
                .build_dependencies()
                .filter_map(|id| self.resolved_by_id(id))
                .map(|dependency| dependency.package.name.as_str());
            crates.push(Crate {
                package: resolved.package,
                features: resolved.features(),
                declares_libraries: self.declares_libraries(resolved.package)?,
                build_dependencies: build_dependencies.collect(),
                build_variables: &[],
                scans: self.index.get(&resolved.package.id).map(|entry| &entry.scans),
            });
        }
        Ok(Build { crates, is_finished: false })
    }

    /// Returns the members of the workspace that are part of the build.
    pub fn built_members(&self) -> Vec<&Package> {
        let mut members = self.members();
        members.retain(|member| self.nodes.contains_key(&member.id));
        members
    }

    /// Returns all members of the workspace.
    pub fn members(&self) -> Vec<&Package> {
        self.metadata.packages.iter().filter(|package| self.is_member(package)).collect()
    }

    /// Whether a package has the helper as an optional dependency, and this build leaves it out.
    pub fn is_helper_turned_off(&self, resolved: &ResolvedPackage<'_>) -> bool {
        let mut declared = resolved.package.dependencies.iter();
        let mut used = resolved.build_dependencies().filter_map(|id| self.resolved_by_id(id));
        declared.any(|dependency| dependency.name == HELPER && dependency.optional)
            && !used.any(|dependency| *dependency.package.name == HELPER)
    }

    /// Returns every package that is part of the build, the user's own first.
    pub fn everything(&self) -> Vec<ResolvedPackage<'_>> {
        let mut packages = self.nodes.keys().filter_map(|id| self.resolved_by_id(id)).collect_vec();
        packages.sort_by_key(|resolved| (resolved.package.source.is_some(), &resolved.package.id));
        packages
    }

    /// Returns the packages that are linked into build scripts and procedural macros, and the
    /// macros themselves.
    pub fn build_tools(&self) -> Vec<ResolvedPackage<'_>> {
        let all = self.everything();
        let build_dependencies: FxHashSet<&PackageId> =
            all.iter().flat_map(ResolvedPackage::build_dependencies).collect();

        let mut tools = Vec::new();
        for ResolvedPackage { package, .. } in &all {
            if build_dependencies.contains(&package.id) || is_proc_macro(package) {
                tools.extend(self.closure(package, DevDependencies::Excluded));
            }
        }
        tools.sort_by_key(|tool| &tool.package.id);
        tools.dedup_by_key(|tool| &tool.package.id);
        tools
    }

    /// Returns a package with its features and dependencies, or `None` if the build does not have
    /// it.
    pub fn resolved(&self, package: &Package) -> Option<ResolvedPackage<'_>> {
        self.resolved_by_id(&package.id)
    }

    /// Whether the build has `package`, with `feature` on.
    pub fn has_feature(&self, package: &Package, feature: &str) -> bool {
        self.resolved(package).is_some_and(|resolved| resolved.has_feature(feature))
    }

    /// Works like [`resolved`](Self::resolved), for a package's ID.
    pub(super) fn resolved_by_id(&self, id: &PackageId) -> Option<ResolvedPackage<'_>> {
        let (node, entry) = (self.nodes.get(id)?, self.index.get(id)?);
        let package = &self.metadata.packages[entry.position];
        Some(ResolvedPackage { package, node, has_table: entry.manifest.is_some() })
    }
}

/// Returns the members that `[workspace.metadata.cudalink]` applies to.
///
/// Those are the members that have a table of their own or depend on cudalink-build. If there is no
/// such member, and the workspace's table names something to install, that table applies to all
/// members.
fn members_under_workspace_table(metadata: &Metadata) -> Result<Vec<&Package>> {
    if !has_cudalink_table(&metadata.workspace_metadata) {
        return Ok(Vec::new());
    }

    let members = metadata.workspace_packages();
    let users = members.iter().copied().filter(|member| uses_cudalink(member)).collect_vec();
    if users.is_empty()
        && Manifest::read(metadata.workspace_root.as_ref())?.workspace_asks_for_cuda()
    {
        return Ok(members);
    }
    Ok(users)
}

/// Whether the `metadata` of a package or a workspace has a `cudalink` table. [`Manifest`] reads
/// the table's content.
fn has_cudalink_table(metadata: &serde_json::Value) -> bool {
    metadata.get("cudalink").is_some()
}

fn uses_cudalink(package: &Package) -> bool {
    has_cudalink_table(&package.metadata) || depends_on_helper(package)
}

/// Whether a package's manifest lists `cudalink-build`, even as an optional dependency.
pub fn depends_on_helper(package: &Package) -> bool {
    package.dependencies.iter().any(|dependency| dependency.name == HELPER)
}

fn is_proc_macro(package: &Package) -> bool {
    package.targets.iter().any(|target| target.is_proc_macro())
}

fn has_kind(dependency: &NodeDep, kind: DependencyKind) -> bool {
    dependency.dep_kinds.iter().any(|info| info.kind == kind)
}
