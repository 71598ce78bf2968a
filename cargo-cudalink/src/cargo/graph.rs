//! The dependency graph.

use super::{CargoFlags, config};
use crate::clients::Clients;
use crate::helper::host::files;
use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::{DependencyKind, Metadata, MetadataCommand, Node, Package, PackageId};
use rustc_hash::{FxHashMap, FxHashSet};
use std::path::Path;
use std::process::Stdio;

#[derive(Debug)]
pub struct Graph {
    pub metadata: Metadata,
    /// Each package's place in the lists of packages and of nodes.
    places: FxHashMap<PackageId, (usize, usize)>,
}

impl Graph {
    pub fn read(flags: &CargoFlags) -> Result<Self> {
        let target = config::host(flags, None)?.target;
        let mut command = flags.command("metadata");
        command
            .args(["--format-version", "1", "--filter-platform", &target.triple])
            .stderr(Stdio::inherit());
        let output = command.output().context("cannot run cargo")?;
        ensure!(output.status.success(), "`cargo metadata` failed");
        let metadata = MetadataCommand::parse(String::from_utf8_lossy(&output.stdout))?;
        let packages: FxHashMap<_, _> =
            metadata.packages.iter().enumerate().map(|(at, package)| (&package.id, at)).collect();
        let nodes = metadata.resolve.iter().flat_map(|resolve| &resolve.nodes).enumerate();
        let places = nodes
            .filter_map(|(at, node)| Some((node.id.clone(), (*packages.get(&node.id)?, at))))
            .collect();
        Ok(Self { metadata, places })
    }

    pub fn get(&self, id: &PackageId) -> Option<(&Package, &Node)> {
        let (package, node) = self.places.get(id)?;
        Some((&self.metadata.packages[*package], &self.metadata.resolve.as_ref()?.nodes[*node]))
    }

    /// The packages that the flags select.
    pub fn selected(&self, flags: &CargoFlags) -> Result<Vec<&Package>> {
        let members = self.metadata.workspace_packages();
        let matches = |spec: &String, package: &Package| {
            glob::Pattern::new(spec.split('@').next().unwrap_or(spec))
                .is_ok_and(|pattern| pattern.matches(&package.name))
        };
        let wanted = &flags.workspace;
        if let Some(spec) =
            wanted.package.iter().find(|spec| !members.iter().any(|package| matches(spec, package)))
        {
            bail!(crate::helper::text::unknown_name(
                "package",
                spec,
                &members.iter().map(|p| p.name.as_str()).collect::<Vec<_>>()
            ));
        }
        let is_selected = |package: &&Package| match wanted.workspace || wanted.all {
            true => !wanted.exclude.iter().any(|spec| matches(spec, package)),
            false if wanted.package.is_empty() => {
                self.metadata.workspace_default_members.contains(&package.id)
            }
            false => wanted.package.iter().any(|spec| matches(spec, package)),
        };
        Ok(members.iter().copied().filter(is_selected).collect())
    }

    /// A package and everything that is linked into it, itself first.
    pub fn closure(&self, id: &PackageId, with_dev: bool) -> Vec<(&Package, &Node)> {
        let mut found = Vec::from_iter(self.get(id));
        let (mut seen, mut next) = (FxHashSet::from_iter([id]), 0);
        while let Some(&(_, node)) = found.get(next) {
            let is_linked = |kind| {
                kind == DependencyKind::Normal
                    || (with_dev && next == 0 && kind == DependencyKind::Development)
            };
            let linked = node.deps.iter().filter(|dep| {
                dep.dep_kinds.iter().any(|info| is_linked(info.kind)) && seen.insert(&dep.pkg)
            });
            found.extend(
                linked
                    .filter_map(|dep| self.get(&dep.pkg))
                    .filter(|(package, _)| !package.targets.iter().any(|t| t.is_proc_macro())),
            );
            next += 1;
        }
        found
    }

    pub fn clients(&self, package: &Package) -> Clients {
        let closure = self.closure(&package.id, false);
        let mut clients =
            Clients::of(closure.iter().map(|(package, node)| (*package, features(node))));
        let users = closure.iter().filter(|(user, _)| {
            user.id == package.id
                || user.dependencies.iter().any(|dependency| dependency.name == "cudarc")
        });
        clients.keep_used(&users.map(|(user, _)| dir_of(user)).collect::<Vec<_>>());
        clients
    }
}

pub fn dir_of(package: &Package) -> &Path {
    files::dir_of(package.manifest_path.as_ref())
}

fn features(node: &Node) -> Vec<String> {
    node.features.iter().map(|feature| feature.to_string()).collect()
}
