//! The cache of dependency graphs. A *memo* is a file in the store that holds one graph, and is
//! valid while all inputs of that graph keep their content. A memo that cannot be read or written
//! only costs time, so those errors are ignored.
//!
//! The inputs are the flags, the variables and the configuration that cargo and rustc read,
//! cargo's version, the manifests and the lock, and the files that cargo discovers by their names.

use super::config;
use super::flags::{CargoFlags, program};
use super::graph::{DevDependencies, package_dir};
use crate::helper::host::Host;
use crate::helper::manifest::workspace;
use crate::helper::store::Store;
use crate::helper::util::files;
use crate::util::sharing;
use crate::util::text::stable_hash;
use anyhow::{Context, Result};
use cargo_metadata::Metadata;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

const FORMAT: u32 = 2;

/// The files that cargo treats as targets even if the manifest does not list them. See
/// <https://doc.rust-lang.org/cargo/reference/cargo-targets.html#target-auto-discovery>.
const TARGET_FILES: [&str; 3] = ["build.rs", "src/lib.rs", "src/main.rs"];
/// The directories in which cargo discovers further targets.
const TARGET_DIRS: [&str; 4] = ["src/bin", "examples", "tests", "benches"];

/// The cache entry for the graph of one command line in one directory.
#[derive(Debug)]
pub struct Memo {
    /// The store (`CUDALINK_HOME`), or `None` if its location is unknown.
    store: Option<Store>,
    /// The name of the memo's file in the store.
    name: String,
    /// The flags, cargo's version and the variables, as text. These inputs are known without the
    /// graph.
    settings: String,
    /// Every path from which cargo reads its configuration, or would if the file existed.
    config_files: Vec<PathBuf>,
    /// The time just before cargo was asked for the graph.
    started: SystemTime,
}

/// The content of a memo's file. `T` is [`Metadata`], or a reference to it for writing.
#[derive(Debug, Deserialize, Serialize)]
struct StoredMemo<T> {
    format: u32,
    /// The hash of all inputs.
    inputs: String,
    metadata: T,
}

impl Memo {
    /// Locates the cache entry for the graph that these flags describe.
    pub fn new(flags: &CargoFlags, dev: DevDependencies) -> Result<Self> {
        let host = config::host(flags, None)?;
        let here = env::current_dir()?;
        let key = format!(
            "{here:?} {:?} {:?} {:?} {:?} {} {dev:?}",
            flags.manifest()?,
            flags.workspace,
            flags.features,
            flags.config,
            host.platform.triple
        );
        let name = format!("{}.json", stable_hash(&key));

        let version =
            Command::new(program()).arg("--version").output().context("cannot run cargo")?;
        let version = String::from_utf8_lossy(&version.stdout);
        Ok(Self {
            store: Store::locate(&host),
            name,
            settings: format!("{key} {version} {}", toolchain_variables()),
            config_files: [config::possible_files(&here), config::read(flags)?.files].concat(),
            started: SystemTime::now(),
        })
    }

    /// Returns the cached graph, if none of its inputs has changed.
    pub fn recall(&self) -> Option<Metadata> {
        let text = files::read_text(&self.store.as_ref()?.memos_dir().join(&self.name)).ok()?;
        let stored: StoredMemo<Metadata> = serde_json::from_str(&text).ok()?;
        let is_current =
            stored.format == FORMAT && stored.inputs == self.hash_inputs(&stored.metadata)?;
        is_current.then_some(stored.metadata)
    }

    /// Caches a graph, unless a file was edited while cargo was reading it.
    pub fn store(&self, metadata: &Metadata) {
        let (Some(store), Some(inputs)) = (&self.store, self.hash_inputs(metadata)) else { return };
        if self.editable_inputs(metadata).iter().any(|path| self.was_edited_since_start(path)) {
            return;
        }

        let file = store.memos_dir().join(&self.name);
        if let Ok(json) = serde_json::to_vec(&StoredMemo { format: FORMAT, inputs, metadata })
            && files::write(&file, json).is_ok()
        {
            sharing::share(store, &file);
        }
    }

    /// Hashes every input of a graph. The result is `None` if the workspace cannot be read.
    fn hash_inputs(&self, metadata: &Metadata) -> Option<String> {
        let root = metadata.workspace_root.as_std_path();
        let mut inputs = self.settings.clone();

        for path in self.editable_inputs(metadata).into_iter().chain([root.join("Cargo.lock")]) {
            let content = fs_err::read(&path).map(stable_hash).map_err(|cause| cause.kind());
            inputs += &format!("\n{path:?} {content:?}");
        }

        // Include the manifests that `members` matches now, because a glob there may match a new
        // directory.
        for pattern in workspace::member_patterns(root).ok()? {
            inputs += &format!("\n{:?}", member_manifests(root, &pattern)?);
        }

        for package in &metadata.packages {
            let dir = package_dir(package);
            match package.source {
                None => inputs += &format!("\n{:?}", discovered_targets(dir)),
                // `Cargo.lock` already pins the content of a fetched package. So record only
                // whether its directory still exists, because cargo may delete it.
                Some(_) => inputs += &format!("\n{}", dir.exists()),
            }
        }
        Some(stable_hash(inputs))
    }

    /// Lists the manifests and configuration files that affect a graph, whether or not they exist.
    /// Any manifest above a local package may be the root of that package's workspace.
    fn editable_inputs(&self, metadata: &Metadata) -> BTreeSet<PathBuf> {
        let local = metadata.packages.iter().filter(|package| package.source.is_none());
        let dirs = local.map(package_dir).chain([metadata.workspace_root.as_std_path()]);
        let manifests = dirs.flat_map(Path::ancestors).map(|dir| dir.join("Cargo.toml"));
        manifests.chain(self.config_files.iter().cloned()).collect()
    }

    fn was_edited_since_start(&self, path: &Path) -> bool {
        let modified = path.metadata().and_then(|metadata| metadata.modified());
        modified.is_ok_and(|time| (self.started..=SystemTime::now()).contains(&time))
    }
}

/// Lists the manifests that one entry of a workspace's `members` matches. The result is `None` if
/// the entry is no valid glob, or a path is not UTF-8.
fn member_manifests(root: &Path, member_pattern: &Path) -> Option<Vec<PathBuf>> {
    let escaped_root = PathBuf::from(glob::Pattern::escape(root.to_str()?));
    let pattern = escaped_root.join(member_pattern).join("Cargo.toml");
    Some(glob::glob(pattern.to_str()?).ok()?.flatten().collect())
}

/// Formats the variables that configure cargo, rustc and rustup. `CARGO_MAKEFLAGS` is left out,
/// because it describes make's jobserver, which differs in each run.
fn toolchain_variables() -> String {
    let variables = Host::process_variables().into_iter().filter(|(name, _)| {
        let name = name.to_string_lossy();
        (name.starts_with("CARGO") || name.starts_with("RUST")) && name != "CARGO_MAKEFLAGS"
    });
    format!("{:?}", variables.sorted().collect_vec())
}

/// Lists the files in a package that cargo discovers as targets.
fn discovered_targets(package_dir: &Path) -> Vec<PathBuf> {
    let mut paths = TARGET_FILES.map(|name| package_dir.join(name)).to_vec();
    for dir in TARGET_DIRS.map(|name| package_dir.join(name)) {
        for name in files::names_in(&dir).into_iter().flatten().sorted() {
            let path = dir.join(&name);
            paths.push(if name.ends_with(".rs") { path } else { path.join("main.rs") });
        }
    }
    paths.retain(|path| path.is_file());
    paths
}
