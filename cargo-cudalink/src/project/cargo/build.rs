//! Runs `cargo build`, and learns from cargo's messages what was built.

use super::facts::{BuildFacts, BuildMessages};
use super::flags::{BuildFlags, CargoFlags, Verbosity};
use super::graph::{DevDependencies, Graph, depends_on_helper};
use super::owners::is_shared_library;
use crate::util::error::Failure;
use anyhow::{Context, Result, bail};
use cargo_metadata::{Artifact, Message};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::io::BufReader;
use std::path::PathBuf;
use std::process::Stdio;
use std::rc::Rc;

/// An executable or a shared library that cargo built.
#[derive(Debug)]
pub struct BuildProduct {
    pub path: PathBuf,
    /// The facts about the package that the file belongs to.
    pub facts: Rc<BuildFacts>,
}

/// Runs `cargo build`, and returns every executable and shared library of the selected packages,
/// sorted by path.
pub fn build(flags: &CargoFlags, build_flags: &BuildFlags) -> Result<Vec<BuildProduct>> {
    if flags.manifest()?.is_none() {
        let help = "run it in a project, or name the files";
        bail!(Failure::new("there is no Cargo.toml here or above", help));
    }

    let messages = run_cargo_build(flags, build_flags)?;
    let mut products = selected_products(&messages, flags, build_flags)?;
    if products.is_empty() {
        let help = "for a library crate, add --all-targets to cover its tests and examples";
        bail!(Failure::new("the build made no executable or cdylib", help));
    }

    products.sort_by(|a, b| a.path.cmp(&b.path));
    products.dedup_by(|a, b| a.path == b.path);
    Ok(products)
}

/// Runs `cargo build`, and collects its JSON messages. Cargo prints its own progress and errors.
fn run_cargo_build(flags: &CargoFlags, build_flags: &BuildFlags) -> Result<BuildMessages> {
    let mut command = flags.build_command(build_flags);
    command.arg("--message-format=json-render-diagnostics").stdout(Stdio::piped());
    let mut cargo = command.spawn().context("cannot run cargo")?;
    let output = BufReader::new(cargo.stdout.take().context("cargo has no output")?);

    let mut messages = BuildMessages::default();
    for message in Message::parse_stream(output) {
        messages.add(message?);
    }

    if !cargo.wait()?.success() {
        const PROBLEM: &str = "the build failed";
        match advice_after_failure(flags) {
            Some(help) => bail!(Failure::new(PROBLEM, help)),
            None => bail!(PROBLEM),
        }
    }
    Ok(messages)
}

/// Picks the files of the selected packages out of cargo's messages, and gathers the [`BuildFacts`]
/// for each file.
fn selected_products(
    messages: &BuildMessages,
    flags: &CargoFlags,
    build_flags: &BuildFlags,
) -> Result<Vec<BuildProduct>> {
    let graph = Graph::read(flags)?;
    let selected = graph.selected(flags)?;

    // Gather the facts once for each package, and a second time for its tests and examples, which
    // also link the dev-dependencies.
    let mut facts_cache = FxHashMap::default();
    let mut products = Vec::new();
    for artifact in &messages.artifacts {
        let Some(package) = selected.iter().find(|package| package.id == artifact.package_id)
        else {
            continue;
        };
        let dev = if artifact.profile.test || artifact.target.is_example() {
            DevDependencies::Included
        } else {
            DevDependencies::Excluded
        };

        for path in loadable_files(artifact) {
            let key = (&package.id, dev);
            if let Entry::Vacant(entry) = facts_cache.entry(key) {
                let facts = BuildFacts::gather(&graph, messages, package, dev, build_flags)?;
                entry.insert(Rc::new(facts));
            }
            products.push(BuildProduct { path, facts: Rc::clone(&facts_cache[&key]) });
        }
    }
    Ok(products)
}

/// Suggests what to do if a build failed because of CUDA.
///
/// Returns `None` if the project cannot be read, so that this second error does not hide the
/// failure of the build.
fn advice_after_failure(flags: &CargoFlags) -> Option<String> {
    let quiet_flags =
        flags.clone().with_verbosity(&Verbosity { quiet: true, ..Verbosity::default() });
    let metadata = quiet_flags.metadata_command(&[]).exec().ok()?;

    let help = "if it lacks CUDA, run `cargo cudalink build` and give this command the program's \
                path, or set the project up with `cargo cudalink init`";
    (!metadata.packages.iter().any(depends_on_helper)).then(|| help.to_owned())
}

/// Lists the executable and the shared libraries among an artifact's files.
fn loadable_files(artifact: &Artifact) -> Vec<PathBuf> {
    // Build scripts and procedural macros are never shipped, and a macro's tests load the
    // compiler's own libraries.
    let target = &artifact.target;
    if target.is_custom_build() || target.is_proc_macro() {
        return Vec::new();
    }

    let mut paths: Vec<PathBuf> = artifact.executable.iter().map(PathBuf::from).collect();
    if is_shared_library(target) {
        for file in &artifact.filenames {
            if matches!(file.extension(), Some("so" | "dll" | "dylib")) {
                paths.push(file.into());
            }
        }
    }
    paths
}
