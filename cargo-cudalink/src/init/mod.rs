//! `init`: adding the helper to an existing crate. Every change is worked out before any is made.

mod build_script;
mod edits;
mod feature;
mod source;
mod table;

pub use edits::Edits;
pub use source::HelperSource;

use crate::cargo::graph::dir_of;
use crate::cargo::{CargoFlags, Graph, config};
use crate::clients::Clients;
use crate::error::Failure;
use crate::helper::discover::{Selection, sources};
use crate::helper::host::files;
use crate::requirements::ProjectRequirements;
use anyhow::{Context, Result};
use cargo_metadata::Package;
use edits::table_at;
use feature::{graph_with_cuda, only_package};
use std::path::{Path, PathBuf};
use toml_edit::{InlineTable, value};

pub fn plan(flags: &CargoFlags, source: &HelperSource, is_dry_run: bool) -> Result<Edits> {
    let manifest = flags.manifest()?.context(Failure::new(
        "there is no Cargo.toml here or above",
        "run it in the crate that builds the program",
    ))?;
    // Reading the graph makes cargo write the lock file.
    let locks = manifest.ancestors().skip(1).map(|dir| dir.join("Cargo.lock"));
    let locks: Vec<_> = locks.map(|lock| (std::fs::read(&lock).ok(), lock)).collect();
    let edits = work_out(flags, source);
    for (before, lock) in locks.iter().filter(|_| is_dry_run || edits.is_err()) {
        match (before, std::fs::read(lock).ok()) {
            (None, Some(_)) => std::fs::remove_file(lock)?,
            (Some(before), now) if now.as_ref() != Some(before) => files::write(lock, before)?,
            _ => {}
        }
    }
    edits
}

fn work_out(flags: &CargoFlags, source: &HelperSource) -> Result<Edits> {
    let (graph, feature) = graph_with_cuda(flags)?;
    let package = only_package(&graph, flags)?;
    let dir = dir_of(package);
    let mut edits = Edits::default();
    let mut wish = ProjectRequirements::of(&graph, flags, package)?;
    let pyproject = maturin_project(package);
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

/// The `pyproject.toml` from which maturin builds this package as an extension.
fn maturin_project(package: &Package) -> Option<PathBuf> {
    package.targets.iter().find(|target| target.is_cdylib())?;
    let places = dir_of(package).ancestors().take(3);
    let path = places.map(|dir| dir.join("pyproject.toml")).find(|path| path.is_file())?;
    let document: toml_edit::DocumentMut = files::read_text(&path).ok()?.parse().ok()?;
    let named = || document.get("tool")?.get("maturin")?.get("manifest-path")?.as_str();
    let is_this = named().is_none_or(|manifest| {
        files::real(&files::dir_of(&path).join(manifest))
            == files::real(package.manifest_path.as_ref())
    });
    (is_this && document.get("build-system")?.get("build-backend")?.as_str()? == "maturin")
        .then_some(path)
}

/// A crate from a registry cannot see the project, so the project's environment is named for all.
fn pin_environment(
    graph: &Graph,
    wish: &ProjectRequirements,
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
    // pip builds an extension in an environment of its own, which a pin would override. The block
    // that `env` prints has its own pin, and a second would make the file invalid.
    let may_pin = wish.host.setting("CUDALINK_ROOT").is_none()
        && !has_own_search(&wish.clients)
        && wish.needs.rpath != Some(cudalink_build::Rpath::Wheel);
    let Some(relative) = environment
        .as_deref()
        .and_then(|dir| dir.strip_prefix(root).ok()?.to_str())
        .filter(|_| may_pin)
    else {
        return Ok(());
    };
    edits.toml(&config_file(root), |config, log| {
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

fn config_file(root: &Path) -> PathBuf {
    config::file_in(&root.join(".cargo")).unwrap_or_else(|| root.join(".cargo").join("config.toml"))
}

/// Forces these variables in the workspace's cargo configuration, whose path is returned.
pub fn set_in_config(flags: &CargoFlags, settings: &[(&str, String)]) -> Result<PathBuf> {
    let file = config_file(Graph::read(flags)?.metadata.workspace_root.as_ref());
    let mut edits = Edits::default();
    edits.toml(&file, |config, log| {
        for (name, text) in settings {
            let entry = [("value", toml_edit::Value::from(text)), ("force", true.into())];
            table_at(config, &["env"])?.insert(name, value(InlineTable::from_iter(entry)));
            log.push(format!("set {name}"));
        }
        Ok(())
    })?;
    edits.apply().map(|()| file)
}

/// Whether dependencies look for CUDA by themselves, and so need the settings of `env`.
fn has_own_search(clients: &Clients) -> bool {
    clients.torch.is_some()
        || clients.cudarc.as_ref().is_some_and(|cudarc| cudarc.is_linked || cudarc.cuda.is_none())
}

fn advise(wish: &ProjectRequirements, notes: &mut Vec<String>) {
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
    if has_own_search(clients) {
        let gpu = if clients.needs_nvcc { " --gpu sm_80" } else { "" };
        notes.push(format!(
            "dependencies look for CUDA by themselves; run `cargo cudalink env --write{gpu}`"
        ));
    }
    if wish.needs.rpath == Some(cudalink_build::Rpath::Wheel) {
        notes.push("list NVIDIA's wheels in pyproject.toml, under both `dependencies` and `build-system.requires`".to_owned());
    }
    if clients.ort.is_some_and(|ort| ort.is_dynamic) {
        notes.push("the wheel has no plain libonnxruntime.so, so call `ort::init_from(env!(\"CUDALINK_LIB_ONNXRUNTIME\"))`".to_owned());
    }
}
