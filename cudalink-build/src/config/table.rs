//! The shape of cudalink's table in `Cargo.toml`, for serde.
//!
//! Values keep their position in the file, so that an error can name the line. A key that is left
//! out is `None`, because the workspace's table may then give it.

use crate::toml_file::{Entries, Spanned, TextOr};
use serde::Deserialize;
use serde::de::IgnoredAny;
use std::path::PathBuf;

/// The keys of [`Table`].
pub const TABLE_KEYS: [&str; 13] = [
    "cuda-version",
    "link",
    "load",
    "tools",
    "run-time-files",
    "gpus",
    "min-driver",
    "feature",
    "optional",
    "driver",
    "rpath",
    "kernels",
    "audit",
];

pub type Text = Spanned<String>;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct PackageManifest {
    pub package: Section<Option<Table>>,
    features: Entries<IgnoredAny>,
    dependencies: Dependencies,
    build_dependencies: Dependencies,
    target: Entries<PlatformDependencies>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct WorkspaceManifest {
    pub workspace: Section<Table>,
}

/// The audit's own list of GPUs and its driver. The command reads and checks the rest.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct AuditManifest {
    pub package: Section<AuditHolder>,
    pub workspace: Section<AuditHolder>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct AuditHolder {
    pub audit: AuditTable,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct AuditTable {
    pub gpu: Vec<String>,
    pub gpus: Vec<String>,
    pub driver: Vec<String>,
}

/// `[package]` or `[workspace]`.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Section<T: Default> {
    pub metadata: Metadata<T>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Metadata<T: Default> {
    pub cudalink: T,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct PlatformDependencies {
    dependencies: Dependencies,
    build_dependencies: Dependencies,
}

type Dependencies = Entries<TextOr<Dependency>>;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Dependency {
    optional: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Table {
    pub cuda_version: Option<Text>,
    pub link: Option<Vec<LibraryEntry>>,
    pub load: Option<Vec<LibraryEntry>>,
    pub tools: Option<Vec<Text>>,
    pub run_time_files: Option<Vec<Text>>,
    pub gpus: Option<Vec<Text>>,
    pub min_driver: Option<Text>,
    pub feature: Option<Text>,
    pub optional: Option<bool>,
    pub driver: Option<Text>,
    pub rpath: Option<Spanned<TextOr<Vec<String>>>>,
    pub kernels: Option<Spanned<KernelsTable>>,
    #[serde(rename = "audit")]
    _audit: IgnoredAny,
}

pub type LibraryEntry = Spanned<TextOr<LibraryTable>>;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LibraryTable {
    pub name: String,
    pub version: Option<Text>,
    pub feature: Option<Text>,
    #[serde(default, rename = "static")]
    pub statically: bool,
    #[serde(default)]
    pub keep: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct KernelsTable {
    pub sources: Option<Vec<PathBuf>>,
    pub gpus: Option<Vec<String>>,
    pub instantiate: Option<Vec<String>>,
    pub context: Option<Text>,
    pub output: Option<Text>,
    pub include: Option<Vec<PathBuf>>,
    pub defines: Option<Vec<TextOr<Entries<String>>>>,
    pub flags: Option<Vec<String>>,
    pub cpu_flags: Option<Vec<String>>,
    pub debug: Option<bool>,
    pub device_link: Option<bool>,
}

impl PackageManifest {
    /// The declared features, and the optional dependencies, each of which implies a feature.
    pub fn feature_names(&self) -> Vec<&str> {
        let mut names: Vec<&str> = self.features.iter().map(|(name, _)| name).collect();
        for (name, dependency) in self.all_dependencies() {
            if matches!(dependency, TextOr::Other(Dependency { optional: true })) {
                names.push(name);
            }
        }
        names
    }

    /// Whether it has a table of its own, or depends on this crate.
    pub fn mentions_cudalink(&self) -> bool {
        self.package.metadata.cudalink.is_some()
            || self.all_dependencies().any(|(name, _)| name == env!("CARGO_PKG_NAME"))
    }

    fn all_dependencies(&self) -> impl Iterator<Item = (&str, &TextOr<Dependency>)> {
        let mut tables = Vec::new();
        for (_, platform) in self.target.iter() {
            tables.extend([&platform.dependencies, &platform.build_dependencies]);
        }
        tables.extend([&self.dependencies, &self.build_dependencies]);
        tables.into_iter().flat_map(Entries::iter)
    }
}
