//! `init`: adding the helper to an existing crate. Every change is worked out before any is made.

mod build_script;
mod edits;
mod source;
mod table;

pub use edits::Edits;
pub use source::HelperSource;

use super::graph::dir_of;
use super::{CargoFlags, Graph, Wish, cargo_config};
use crate::helper::discover::{Selection, sources};
use crate::helper::host::files;
use anyhow::{Context, Result, bail};
use cargo_metadata::Package;
use edits::table_at;
use std::path::{Path, PathBuf};
use toml_edit::{InlineTable, value};

pub fn plan(flags: &CargoFlags, source: &HelperSource, is_dry_run: bool) -> Result<Edits> {
    let manifest = flags.manifest()?.context(
        "there is no Cargo.toml here or above\nhelp: run it in the crate that builds the program",
    )?;
    // Reading the graph makes cargo write a lock file where there is none.
    let absent_locks: Vec<PathBuf> = manifest
        .ancestors()
        .skip(1)
        .map(|dir| dir.join("Cargo.lock"))
        .filter(|lock| !lock.exists())
        .collect();
    let edits = work_out(flags, source);
    if is_dry_run || edits.is_err() {
        absent_locks.iter().for_each(|lock| _ = std::fs::remove_file(lock));
    }
    edits
}

fn work_out(flags: &CargoFlags, source: &HelperSource) -> Result<Edits> {
    let (graph, feature) = graph_with_cuda(flags)?;
    let package = only_package(&graph, flags)?;
    let dir = dir_of(package);
    let mut edits = Edits::default();
    let mut wish = Wish::of(&graph, flags, package)?;
    let pyproject = maturin_project(dir);
    edits.toml(package.manifest_path.as_ref(), |manifest, log| {
        source.add_to(manifest, dir, log)?;
        table::fill(
            manifest,
            &graph,
            package,
            &mut wish,
            feature.as_deref(),
            pyproject.is_some(),
            log,
        )
    })?;
    build_script::add_call(package, &mut edits)?;
    if let Some(pyproject) = pyproject {
        edits.toml(&pyproject, |document, log| {
            let maturin = table_at(document, &["tool", "maturin"])?;
            if !matches!(maturin.get("auditwheel").and_then(|mode| mode.as_str()), Some("warn" | "skip")) {
                maturin.insert("auditwheel", value("warn"));
                log.push("set `auditwheel = \"warn\"`, so that maturin leaves NVIDIA's libraries in their own wheels".to_owned());
            }
            Ok(())
        })?;
    }
    match wish.select() {
        Ok(selection) => {
            edits.notes.extend(wish.warnings(&selection));
            pin_environment(&graph, &wish, &selection, &mut edits)?;
        }
        Err(_) if wish.needs.is_empty() => {}
        Err(_) => edits.notes.push(format!(
            "{} cannot be found yet; run `cargo cudalink install`",
            wish.needs.summary()
        )),
    }
    advise(&wish, &mut edits.notes);
    Ok(edits)
}

fn only_package<'g>(graph: &'g Graph, flags: &CargoFlags) -> Result<&'g Package> {
    match graph.selected(flags)?[..] {
        [package] => Ok(package),
        ref several => bail!(
            "this workspace has {} packages\nhelp: name the one that builds the program with -p",
            several.len()
        ),
    }
}

/// The graph in which CUDA is used, and the feature that it takes, if the default ones leave it out.
fn graph_with_cuda(flags: &CargoFlags) -> Result<(Graph, Option<String>)> {
    let uses_cuda = |graph: &Graph| {
        Ok::<_, anyhow::Error>(!graph.clients(only_package(graph, flags)?).needs()?.is_empty())
    };
    let mut plain = flags.clone();
    plain.features.features.clear();
    let graph = Graph::read(&plain)?;
    let declared = &only_package(&graph, flags)?.features;
    let guess =
        ["cuda", "gpu"].into_iter().map(str::to_owned).find(|name| declared.contains_key(name));
    let mut switched = flags.clone();
    let feature = match &flags.features.features[..] {
        [] if !uses_cuda(&graph)? => {
            guess.inspect(|name| switched.features.features.push(name.clone()))
        }
        [] => None,
        [only] if !uses_cuda(&graph)? && declared.contains_key(only) => Some(only.clone()),
        _ => return Ok((Graph::read(flags)?, None)),
    };
    Ok(if feature.is_some() { (Graph::read(&switched)?, feature) } else { (graph, None) })
}

fn maturin_project(dir: &Path) -> Option<PathBuf> {
    let path = dir
        .ancestors()
        .take(3)
        .map(|dir| dir.join("pyproject.toml"))
        .find(|path| path.is_file())?;
    let document: toml_edit::DocumentMut = files::read_text(&path).ok()?.parse().ok()?;
    (document.get("build-system")?.get("build-backend")?.as_str()? == "maturin").then_some(path)
}

/// A crate from a registry cannot see the project, so the project's environment is named for all.
fn pin_environment(
    graph: &Graph,
    wish: &Wish,
    selection: &Selection,
    edits: &mut Edits,
) -> Result<()> {
    let root = graph.metadata.workspace_root.as_std_path();
    let installations = || {
        selection
            .installation
            .iter()
            .chain(selection.libraries.iter().map(|chosen| &chosen.found.installation))
    };
    let has_all = |dir: &PathBuf| {
        installations().next().is_some()
            && installations().all(|installation| installation.root().starts_with(dir))
    };
    let environment = sources::project_environments(&wish.host).into_iter().find(has_all);
    // pip builds an extension in an environment of its own, which a pin would override.
    let may_pin = wish.host.setting("CUDALINK_ROOT").is_none()
        && wish.needs.rpath != Some(cudalink_build::Rpath::Wheel);
    let Some(relative) = environment
        .as_deref()
        .and_then(|dir| dir.strip_prefix(root).ok()?.to_str())
        .filter(|_| may_pin)
    else {
        return Ok(());
    };
    let file = cargo_config::file_in(&root.join(".cargo"))
        .unwrap_or_else(|| root.join(".cargo").join("config.toml"));
    edits.toml(&file, |config, log| {
        let env = table_at(config, &["env"])?;
        if !env.contains_key("CUDALINK_ROOT") {
            env.insert(
                "CUDALINK_ROOT",
                value(InlineTable::from_iter([
                    ("value", toml_edit::Value::from(relative)),
                    ("relative", true.into()),
                ])),
            );
            log.push(format!("set CUDALINK_ROOT to {relative}, so that every crate uses it"));
        }
        Ok(())
    })
}

fn advise(wish: &Wish, notes: &mut Vec<String>) {
    let clients = &wish.clients;
    let unused: Vec<&str> = clients
        .cudarc
        .iter()
        .flat_map(|cudarc| &cudarc.unused)
        .map(|module| module.library)
        .collect();
    let unused: Vec<&str> = unused
        .into_iter()
        .filter(|name| {
            *name != "cuda" && !wish.needs.requests.iter().any(|request| request.spec.name == *name)
        })
        .collect();
    if !unused.is_empty() {
        notes.push(format!("left out {}: cudarc has the features, but no source uses them; the audit will tell if that changes", unused.join(", ")));
    }
    let has_own_search = clients.torch.is_some()
        || clients.cudarc.as_ref().is_some_and(|cudarc| cudarc.is_linked || cudarc.cuda.is_none());
    if has_own_search {
        let gpu = if clients.needs_nvcc { " --gpu sm_80" } else { "" };
        notes.push(format!("dependencies look for CUDA by themselves; add the output of `cargo cudalink env --format cargo{gpu}` to .cargo/config.toml"));
    }
    if clients.ort.is_some_and(|ort| ort.is_dynamic) {
        notes.push("the wheel has no plain libonnxruntime.so, so call `ort::init_from(env!(\"CUDALINK_LIB_ONNXRUNTIME\"))`".to_owned());
    }
}
