//! Building with cargo, and learning from its messages what was built and how.

use super::{BuildFlags, CargoFlags, Graph};
use crate::clients::Clients;
use crate::error::Failure;
use crate::helper::host::files;
use crate::helper::receipt::Receipt;
use anyhow::{Context, Result, ensure};
use cargo_metadata::{Artifact, BuildScript, Message, PackageId};
use cudalink_build::Version;
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::rc::Rc;

#[derive(Debug)]
pub struct Built {
    pub path: PathBuf,
    pub facts: Rc<BuildFacts>,
}

/// What the build of one package tells about its artifacts.
#[derive(Debug, Default)]
pub struct BuildFacts {
    pub package: String,
    pub manifest: PathBuf,
    /// Whether every member of its workspace was built too.
    pub is_whole_workspace: bool,
    pub build_dirs: Vec<PathBuf>,
    /// Its own receipt, if it has one, comes first.
    pub receipts: Vec<Receipt>,
    /// Each search path entry that a dependency asked for, with that dependency's name.
    pub dependency_rpaths: Vec<(String, PathBuf)>,
    pub link_dirs: Vec<PathBuf>,
    pub clients: Clients,
}

#[derive(Debug, Default)]
struct Messages {
    artifacts: Vec<Artifact>,
    features: FxHashMap<PackageId, Vec<String>>,
    scripts: FxHashMap<PackageId, BuildScript>,
}

/// Builds, and returns every executable and cdylib of the selected packages.
pub fn build(flags: &CargoFlags, build: &BuildFlags) -> Result<Vec<Built>> {
    ensure!(
        flags.manifest()?.is_some(),
        Failure::new(
            "there is no Cargo.toml here or above",
            "run it in a project, or name the files"
        )
    );
    let messages = run(flags, build)?;
    let graph = Graph::read(flags)?;
    let selected = graph.selected(flags)?;
    let mut facts: FxHashMap<(&PackageId, bool), Rc<BuildFacts>> = FxHashMap::default();
    let mut built = Vec::new();
    for artifact in messages
        .artifacts
        .iter()
        .filter(|artifact| selected.iter().any(|package| package.id == artifact.package_id))
    {
        let with_dev = artifact.profile.test || artifact.target.is_example();
        for path in outputs(artifact) {
            let facts = match facts.entry((&artifact.package_id, with_dev)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    new.insert(Rc::new(gather(&graph, &messages, artifact, with_dev, build)?))
                }
            };
            built.push(Built { path, facts: facts.clone() });
        }
    }
    built.sort_by(|a, b| a.path.cmp(&b.path));
    built.dedup_by(|a, b| a.path == b.path);
    ensure!(
        !built.is_empty(),
        Failure::new(
            "the build made no executable or cdylib",
            "for a library crate, add --all-targets to cover its tests and examples"
        )
    );
    Ok(built)
}

fn run(flags: &CargoFlags, build: &BuildFlags) -> Result<Messages> {
    let mut command = flags.build_command(build);
    let mut cargo = command
        .arg("--message-format=json-render-diagnostics")
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot run cargo")?;
    let mut messages = Messages::default();
    for message in
        Message::parse_stream(BufReader::new(cargo.stdout.take().context("cargo has no output")?))
    {
        match message? {
            Message::CompilerArtifact(artifact) => {
                messages
                    .features
                    .entry(artifact.package_id.clone())
                    .or_default()
                    .extend(artifact.features.clone());
                messages.artifacts.push(artifact);
            }
            Message::BuildScriptExecuted(script) => {
                _ = messages.scripts.insert(script.package_id.clone(), script)
            }
            _ => {}
        }
    }
    ensure!(cargo.wait()?.success(), "the build failed");
    Ok(messages)
}

fn outputs(artifact: &Artifact) -> Vec<PathBuf> {
    let target = &artifact.target;
    // A procedural macro's tests load the compiler's own libraries, and are never shipped.
    if target.is_custom_build() || target.is_proc_macro() {
        return Vec::new();
    }
    let is_cdylib = target.crate_types.contains(&cargo_metadata::CrateType::CDyLib);
    let libraries = artifact
        .filenames
        .iter()
        .filter(|file| is_cdylib && matches!(file.extension(), Some("so" | "dll" | "dylib")));
    artifact.executable.iter().chain(libraries).map(PathBuf::from).collect()
}

fn gather(
    graph: &Graph,
    messages: &Messages,
    artifact: &Artifact,
    with_dev: bool,
    build: &BuildFlags,
) -> Result<BuildFacts> {
    let mut closure = graph.closure(&artifact.package_id, with_dev);
    closure.retain(|(package, _)| messages.features.contains_key(&package.id));
    let metadata = &graph.metadata;
    let configured = [Some(&metadata.target_directory), metadata.build_directory.as_ref()]
        .into_iter()
        .flatten()
        .map(PathBuf::from);
    let mut facts = BuildFacts {
        package: closure.first().map(|(package, _)| package.name.to_string()).unwrap_or_default(),
        manifest: artifact.manifest_path.clone().into(),
        is_whole_workspace: metadata
            .workspace_members
            .iter()
            .all(|member| messages.features.contains_key(member)),
        build_dirs: build
            .target_dir
            .iter()
            .cloned()
            .chain(configured)
            .map(|dir| files::real(&dir))
            .collect(),
        clients: Clients::of(
            closure.iter().map(|(package, _)| (*package, messages.features[&package.id].clone())),
        ),
        ..BuildFacts::default()
    };
    for (package, script) in closure
        .iter()
        .filter_map(|(package, _)| Some((package, messages.scripts.get(&package.id)?)))
    {
        let out_dir = script.out_dir.as_std_path();
        let receipt = Receipt::path_in(out_dir);
        let printed = printed_by(out_dir);
        // A receipt outlives the build script that wrote it.
        if receipt.is_file() && printed.as_ref().is_none_or(|text| text.contains("cfg=cudalink")) {
            facts.receipts.push(Receipt::read(&receipt)?);
        }
        let without_kind =
            |path: &str| PathBuf::from(path.split_once('=').map_or(path, |(_, dir)| dir));
        facts.link_dirs.extend(script.linked_paths.iter().map(|path| without_kind(path.as_str())));
        if package.id != artifact.package_id {
            facts.dependency_rpaths.extend(
                rpaths(&printed.unwrap_or_default())
                    .into_iter()
                    .map(|dir| (package.name.to_string(), dir)),
            );
        }
        let built_for = script
            .env
            .iter()
            .find(|(name, _)| package.name.as_str() == "cudarc" && name == "CUDA_MAJOR_VERSION");
        if let (Some(cudarc), Some((_, major))) = (&mut facts.clients.cudarc, built_for) {
            cudarc.cuda = Version::exact(major);
        }
    }
    Ok(facts)
}

/// What a build script printed. Cargo's messages leave out its linker arguments.
fn printed_by(out_dir: &Path) -> Option<String> {
    ["output", "run/stdout", "stdout"]
        .iter()
        .find_map(|name| files::read_text(&files::dir_of(out_dir).join(name)).ok())
}

fn rpaths(printed: &str) -> Vec<PathBuf> {
    let directives = printed
        .lines()
        .filter_map(|line| line.strip_prefix("cargo:")?.trim_start_matches(':').split_once('='));
    let arguments =
        directives.filter(|(key, _)| key.starts_with("rustc-link-arg")).map(|(_, value)| value);
    let words: Vec<&str> = arguments
        .flat_map(|argument| {
            argument.strip_prefix("-Wl,").map_or(vec![argument], |list| list.split(',').collect())
        })
        .filter(|word| *word != "-Xlinker")
        .collect();
    let list_at = |at: usize| match words[at].trim_start_matches('-').strip_prefix("rpath")? {
        "" => words.get(at + 1).copied(),
        rest => rest.strip_prefix('='),
    };
    (0..words.len())
        .filter_map(list_at)
        .flat_map(|list| list.split(':'))
        .map(PathBuf::from)
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_spelling_of_an_rpath() {
        let printed = "cargo:rustc-link-arg=-Wl,-rpath,/a:/b\ncargo::rustc-link-arg-bins=-Wl,--rpath=/c\n\
            cargo::rustc-link-arg=-Xlinker\ncargo::rustc-link-arg=-rpath\ncargo::rustc-link-arg=-Xlinker\ncargo::rustc-link-arg=/d,e\n\
            cargo:rustc-link-arg=-Wl,-rpath-link,/no\ncargo:warning=-Wl,-rpath,/no\n";
        assert_eq!(
            super::rpaths(printed),
            ["/a", "/b", "/c", "/d,e"].map(std::path::PathBuf::from)
        );
    }
}
