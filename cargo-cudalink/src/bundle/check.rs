//! Checking a written bundle: it must pass as portable, and load all that the originals load.

use super::plan::{Bundle, PlacedArtifact};
use crate::audit::{self, Exception, Policy, Report, Subject, rules};
use crate::fix::report_if_broken;
use crate::helper::host::files::name_of;
use crate::inputs::{Inputs, directory, file};
use crate::loader::LoadOptions;
use anyhow::{Context, Result};
use glob::Pattern;
use std::path::{Path, PathBuf};
use std::rc::Rc;

#[derive(Debug)]
pub struct Checked {
    pub report: Report,
    /// Each artifact's place, with a library that was shipped for it and that it does not reach.
    pub unreached: Vec<(String, String)>,
    pub warnings: Vec<String>,
}

/// Those of `places` that are programs, and load as things are.
pub fn programs_that_load(bundle: &Bundle<'_>, dir: &Path, places: &[String]) -> Vec<PathBuf> {
    let Some(model) = bundle.artifacts.first().map(|it| &it.artifact.target) else {
        return Vec::new();
    };
    let model = Subject { policy: Rc::default(), ..model.clone() };

    let paths =
        places.iter().filter(|place| place.starts_with("bin/")).map(|place| dir.join(place));
    let is_program =
        |path: &PathBuf| file::open_like(&model, path).is_ok_and(|it| it.object.is_executable());
    paths
        .filter(is_program)
        .filter(|path| matches!(report_if_broken(path, &model), Ok(None)))
        .collect()
}

/// `neighbours` are the programs of earlier runs that must still load.
pub fn check(bundle: &Bundle<'_>, dir: &Path, neighbours: &[PathBuf]) -> Result<Checked> {
    let first = &bundle.artifacts.first().context("there is nothing to bundle")?.artifact.target;
    let mut inputs = Inputs::new(first.installations.clone());
    let mut unreached = Vec::new();

    for placed in &bundle.artifacts {
        let (target, path) = (&placed.artifact.target, dir.join(&placed.place));
        let machine = Rc::new(target.machine.afresh());
        directory::add_one_member(&mut inputs, machine, dir, &path, policy_for(bundle, target)?)?;
        unreached.extend(
            unreached_libraries(placed, &path)?.into_iter().map(|it| (placed.place.clone(), it)),
        );
    }
    for path in neighbours {
        let machine = Rc::new(first.machine.afresh());
        directory::add_one_member(&mut inputs, machine, dir, path, Policy::default())?;
    }
    Ok(Checked { report: inputs.audit()?, unreached, warnings: Vec::new() })
}

fn policy_for(bundle: &Bundle<'_>, target: &Subject) -> Result<Policy> {
    let mut policy = Policy { portable: true, ..target.policy.for_loading() };

    for code in [&rules::MISSING_LIBRARY, &rules::MISSING_DLOPEN, &rules::NOT_PORTABLE] {
        let excluded = bundle.wishes.excluded.iter();
        policy.allow.extend(excluded.map(|name| Exception::implied(code, name, "--exclude")));
    }
    for name in &bundle.never_opened {
        // The name that is reported may have fewer numbers than the one that was found.
        let any_release =
            format!("{}*", Pattern::escape(name.split_inclusive(".so").next().unwrap_or(name)));
        for code in [&rules::MISSING_DLOPEN, &rules::NOT_PORTABLE] {
            policy.allow.push(Exception::implied(
                code,
                &Pattern::new(&any_release)?,
                "it is never opened",
            ));
        }
    }
    Ok(policy)
}

/// The audit takes a file by itself, and says nothing of an optional library that is absent. This
/// loads the copy with all that was known of the original.
fn unreached_libraries(placed: &PlacedArtifact<'_>, copy: &Path) -> Result<Vec<String>> {
    let original = &placed.artifact.target;
    let copy = Subject {
        facts: original.facts.clone(),
        opens_what_it_names: true,
        ..file::open_like(original, copy)?
    };
    let process = audit::load_without_preloads(&copy, &LoadOptions::default())?.process;

    let is_reached = |name: &str| {
        let mut met = process.requests.iter().filter(|request| request.found().is_some());
        met.any(|request| name_of(request.name.as_ref()) == name)
    };
    let names =
        placed.libraries.iter().map(|(id, _)| placed.case.process.name_of(*id).into_owned());
    Ok(names.filter(|name| !is_reached(name)).collect())
}
