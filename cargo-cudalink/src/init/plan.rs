//! The steps of `init`.

use super::feature::{graph_with_cuda, only_package};
use super::source::HelperSource;
use super::{build_script, environment, inference, maturin, table};
use crate::cargo::{CargoFlags, package_dir};
use crate::edits::Edits;
use crate::error::Failure;
use crate::helper::host::files;
use crate::requirements::ProjectRequirements;
use anyhow::{Result, bail};
use cudalink_build::Rpath;
use std::fs;
use std::path::{Path, PathBuf};

pub fn plan(flags: &CargoFlags, source: &HelperSource, is_dry_run: bool) -> Result<Edits> {
    let Some(manifest) = flags.manifest()? else {
        let help = "run it in the crate that builds the program";
        bail!(Failure::new("there is no Cargo.toml here or above", help));
    };

    // Reading the graph makes cargo write the lock file, which is a change too.
    let lock_files = LockFiles::above(&manifest);
    let edits = work_out(flags, source);
    if is_dry_run || edits.is_err() {
        lock_files.restore()?;
    }
    edits
}

fn work_out(flags: &CargoFlags, source: &HelperSource) -> Result<Edits> {
    let (graph, feature) = graph_with_cuda(flags)?;
    let package = only_package(&graph, flags)?;
    let mut requirements = ProjectRequirements::of_package(&graph, flags, package)?;
    let pyproject = maturin::project_of(package);

    let mut entries = Vec::new();
    if !table::says_what_is_needed(package) {
        let needs = inference::needs_of(&graph, package, &requirements)?;
        entries = table::entries_for(&needs, &requirements.clients, feature.as_deref());
        requirements.needs.merge(needs)?;
    }
    if pyproject.is_some() {
        entries.push(("rpath", "wheel".into()));
        requirements.needs.rpath = Some(Rpath::Wheel);
    }

    let mut edits = Edits::default();
    edits.toml(package.manifest_path.as_ref(), |manifest, log| {
        source.add_to(manifest, package_dir(package), log)?;
        table::add_missing(entries, package, manifest, log)
    })?;
    build_script::add_call(package, &mut edits)?;
    if let Some(pyproject) = pyproject {
        maturin::keep_libraries_out(&pyproject, &mut edits)?;
    }

    if let Ok(selection) = requirements.select() {
        edits.notes.extend(requirements.warnings(&selection));
        environment::pin(
            graph.metadata.workspace_root.as_ref(),
            &requirements,
            &selection,
            &mut edits,
        )?;
    } else if !requirements.needs.is_empty() {
        let wanted = requirements.needs.summary();
        edits.notes.push(format!("{wanted} cannot be found yet; run `cargo cudalink install`"));
    }
    edits.notes.extend(next_steps(&requirements));
    Ok(edits)
}

fn next_steps(ProjectRequirements { needs, clients, .. }: &ProjectRequirements) -> Vec<String> {
    let mut notes = clients.advice(needs);
    if clients.search_by_themselves() {
        let gpu = if clients.compile_kernels() { " --gpu sm_80" } else { "" };
        notes.push(format!(
            "dependencies look for CUDA by themselves; run `cargo cudalink env --write{gpu}`"
        ));
    }
    if needs.rpath == Some(Rpath::Wheel) {
        let note = "list NVIDIA's wheels in pyproject.toml, under both `dependencies` and \
                    `build-system.requires`";
        notes.push(note.to_owned());
    }
    notes
}

/// Every place where the workspace's `Cargo.lock` may be, with what it held.
#[derive(Debug)]
struct LockFiles(Vec<(PathBuf, Option<Vec<u8>>)>);

impl LockFiles {
    fn above(manifest: &Path) -> Self {
        let paths = manifest.ancestors().skip(1).map(|dir| dir.join("Cargo.lock"));
        Self(paths.map(|path| (path.clone(), fs::read(path).ok())).collect())
    }

    fn restore(self) -> Result<()> {
        for (path, before) in self.0 {
            if fs::read(&path).ok() == before {
                continue;
            }
            match before {
                Some(content) => files::write(&path, content)?,
                None => fs::remove_file(path)?,
            }
        }
        Ok(())
    }
}
