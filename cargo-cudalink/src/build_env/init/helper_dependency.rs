//! Adds the build dependency on the helper to a package, so that it costs no more than it must.
//!
//! The dependency is optional if CUDA is behind a feature, and compiles kernels only if the package
//! has some. In a workspace, its source is written once, under `[workspace.dependencies]`.

use super::build_dependency;
use super::source::HelperSource;
use crate::project::cargo::{Graph, HELPER, package_dir};
use crate::util::edits::{Edits, Log, push_like_last, table_at};
use anyhow::{Context, Result};
use cargo_metadata::semver::Version;
use cargo_metadata::{DependencyKind, Package};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Value};

/// The helper's feature that compiles kernels.
const KERNELS: &str = "kernels";

/// How a package is to depend on the helper.
#[derive(Debug)]
pub struct HelperUse<'a> {
    pub package: &'a Package,
    /// The features that turn the helper on. With none, the dependency is not optional.
    pub features: &'a [String],
    pub has_kernels: bool,
}

impl HelperUse<'_> {
    /// Plans to add the dependency. An existing one changes only if a flag names a source, or if it
    /// cannot compile the package's kernels.
    pub fn plan(&self, graph: &Graph, source: &HelperSource, edits: &mut Edits) -> Result<()> {
        let root = graph.metadata.workspace_root.as_std_path();
        let is_shared = graph.metadata.workspace_members.len() > 1;
        let own_dir = package_dir(self.package);

        let mut takes_from_workspace = false;
        edits.toml(self.package.manifest_path.as_ref(), |manifest, log| {
            if build_dependency::entries_in(manifest).is_empty() {
                let is_shared = is_shared || has_workspace_dependencies(manifest);
                let dependency = match build_dependency::other_entries_in(manifest).first() {
                    // Cargo insists on one source for all kinds of dependency.
                    Some(other) => build_dependency::source_of(other),
                    None if is_shared => [("workspace", true)].into_iter().collect(),
                    None => without_default_features(source.dependency(own_dir)?),
                };
                self.add(manifest, dependency, log)?;
            } else if self.lacks_feature_for_kernels() {
                add_feature_for_kernels(manifest, log)?;
            }

            let entries = build_dependency::entries_in(manifest);
            takes_from_workspace = entries.iter().any(|entry| is_from_workspace(entry));
            if takes_from_workspace { Ok(()) } else { source.update(manifest, own_dir, log) }
        })?;

        if takes_from_workspace {
            edits.toml(&root.join("Cargo.toml"), |manifest, log| {
                let dependencies = table_at(manifest, &["workspace", "dependencies"])?;
                if let Some(entry) = dependencies.get_mut(HELPER) {
                    return source.update_in_workspace(entry, root, log);
                }
                let dependency = without_default_features(source.dependency(root)?);
                log.push(format!("added {HELPER} = {dependency} to [workspace.dependencies]"));
                dependencies.insert(HELPER, dependency.into());
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Adds the dependency from `source` to the package's manifest, and to its features.
    fn add(&self, manifest: &mut DocumentMut, source: Value, log: &mut Log) -> Result<()> {
        let mut dependency = as_table(source);
        if self.has_kernels {
            dependency.insert("features", [KERNELS].into_iter().collect::<Array>().into());
        }
        if !self.features.is_empty() {
            dependency.insert("optional", true.into());
        }
        dependency.fmt();
        log.push(format!("added the build dependency {HELPER} = {dependency}"));
        build_dependency::add(manifest, dependency.into())?;

        for feature in self.features {
            // The feature of an optional dependency need not be written out yet.
            let implied = self.package.features.get(feature).into_iter().flatten();
            let features = table_at(manifest, &["features"])?;
            let list = features.entry(feature).or_insert(implied.collect::<Array>().into());
            let list = list.as_array_mut().with_context(|| format!("`{feature}` is not a list"))?;
            push_like_last(list, format!("dep:{HELPER}").into());
            log.push(format!("added dep:{HELPER} to the feature `{feature}`"));
        }
        Ok(())
    }

    /// Whether the package has kernels, and a dependency on the helper that leaves their feature out.
    fn lacks_feature_for_kernels(&self) -> bool {
        self.has_kernels
            && self.package.dependencies.iter().any(|dependency| {
                dependency.name == HELPER
                    && dependency.kind == DependencyKind::Build
                    && !dependency.uses_default_features
                    && !dependency.features.iter().any(|feature| feature == KERNELS)
            })
    }

    /// Returns a warning if the package promises to build with an older Rust than the helper does.
    pub fn warning_on_rust_version(&self) -> Option<String> {
        let needed = env!("CARGO_PKG_RUST_VERSION");
        let declared = self.package.rust_version.as_ref()?;
        if *declared >= Version::parse(&format!("{needed}.0")).ok()? {
            return None;
        }

        let consequence = match self.features {
            [] => "raise it".to_owned(),
            features => {
                format!("that holds only without the feature `{}`", features.join("` or `"))
            }
        };
        Some(format!(
            "{HELPER} needs Rust {needed}, and the `rust-version` of {} is {}.{}; {consequence}",
            self.package.name, declared.major, declared.minor
        ))
    }
}

fn add_feature_for_kernels(manifest: &mut DocumentMut, log: &mut Log) -> Result<()> {
    for entry in build_dependency::entries_in(manifest) {
        let table =
            entry.as_table_like_mut().with_context(|| format!("`{HELPER}` is not a table"))?;
        let features = table.entry("features").or_insert(Array::new().into());
        push_like_last(
            features.as_array_mut().context("`features` is not a list")?,
            KERNELS.into(),
        );
        if let Some(inline) = entry.as_inline_table_mut() {
            inline.fmt();
        }
    }
    log.push(format!("turned on the feature `{KERNELS}` of {HELPER}"));
    Ok(())
}

fn has_workspace_dependencies(manifest: &DocumentMut) -> bool {
    manifest.get("workspace").is_some_and(|workspace| workspace.get("dependencies").is_some())
}

fn is_from_workspace(entry: &Item) -> bool {
    entry.get("workspace").and_then(Item::as_bool) == Some(true)
}

fn without_default_features(source: Value) -> Value {
    let mut dependency = as_table(source);
    dependency.insert("default-features", false.into());
    dependency.fmt();
    dependency.into()
}

/// Writes a dependency of the form `"1.0"` as `{ version = "1.0" }`.
fn as_table(dependency: Value) -> InlineTable {
    match dependency {
        Value::InlineTable(table) => table,
        version => [("version", version)].into_iter().collect(),
    }
}
