//! Reports what a file in an archive or a Debian package loads from outside it.

use super::not_checked::NOT_CHECKED;
use super::portable::{self, NOT_PORTABLE};
use super::rule::Rule;
use crate::audit::advice::PACK_A_BUNDLE;
use crate::audit::case::Case;
use crate::audit::finding::{Finding, Level};
use crate::audit::other_machine::{Place, is_shipped_in_archive};
use crate::audit::run_time;
use crate::audit::vendor::is_driver;
use crate::helper::util::text::unique;
use crate::loader::{LoadOptions, ObjectId};
use crate::util::text::{display_path, some_of};
use anyhow::Result;
use std::path::PathBuf;

pub static RULE: Rule = Rule::new(&[], check);

fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    if !is_shipped_in_archive(case) {
        return Ok(Vec::new());
    }
    if Place::from_path(case, &case.subject.path) == Place::Private {
        return Ok(portable::symlink_out_of_dir(case).into_iter().collect());
    }

    // Load again without this machine's own files, because the search may go on to other copies.
    let mut options = LoadOptions::default();
    let mut reloaded = None;
    while add_private_files(reloaded.as_ref().unwrap_or(case), &mut options.deleted) {
        reloaded = Some(run_time::load(case.subject, &options)?);
    }
    let elsewhere = reloaded.as_ref().unwrap_or(case);

    let mut findings = Vec::new();
    for id in outside_libraries(case, Place::Private) {
        let name = case.process.first_request_for(id).map(|request| &request.name);
        if elsewhere.faults().any(|request| Some(&request.name) == name) {
            findings.push(only_here(case, id));
        }
    }
    if let Some(loader) = case.process.root().interpreter()
        && Place::from_path(case, loader.as_ref()) == Place::Private
    {
        findings.extend(portable::unusual_loader(case));
    }
    findings.extend(relies_on_standard_places(elsewhere));
    Ok(findings)
}

/// Adds the real paths of the libraries that only this machine has. Returns whether any is new.
fn add_private_files(case: &Case<'_>, paths: &mut Vec<PathBuf>) -> bool {
    let count_before = paths.len();
    let files = case.process.files();
    for id in outside_libraries(case, Place::Private) {
        let path = files.real(&case.process.objects[id].path);
        if !paths.contains(&path) {
            paths.push(path);
        }
    }
    paths.len() > count_before
}

/// Lists the libraries in the given kind of place that the archive's own files ask for.
fn outside_libraries(case: &Case<'_>, wanted: Place) -> Vec<ObjectId> {
    let place_of = |id: ObjectId| match Place::from_path(case, &case.process.objects[id].path) {
        // Another machine's ld.so.cache may lead to a copy of its own.
        Place::Private if case.is_from_system(id) => Place::Standard,
        place => place,
    };
    let is_asked_by_archive = |id| {
        case.process.requester_of(id).is_some_and(|requester| place_of(requester) == Place::Shipped)
    };
    let is_loader = |id: ObjectId| {
        case.process.root().interpreter().is_some_and(|path| case.process.objects[id].path == path)
    };

    let libraries = case
        .process
        .library_ids()
        .filter(|id| !is_driver(&case.process.name_of(*id)) && !is_loader(*id));
    libraries.filter(|id| place_of(*id) == wanted && is_asked_by_archive(*id)).collect()
}

fn only_here(case: &Case<'_>, id: ObjectId) -> Finding {
    let loaded = &case.process.objects[id];
    let (name, path) =
        (case.process.name_of(id), display_path(case.process.files().real(&loaded.path)));
    let message = format!(
        "{name} loads from {path}, which stays behind when the archive goes to another machine"
    );
    case.finding(&NOT_PORTABLE, id, message).level(case.severity(loaded.group)).help(PACK_A_BUNDLE)
}

/// Warns of the libraries that the other machine must have installed itself.
fn relies_on_standard_places(case: &Case<'_>) -> Option<Finding> {
    let mut libraries: Vec<(String, PathBuf, Level)> = Vec::new();
    for id in outside_libraries(case, Place::Standard) {
        let loaded = &case.process.objects[id];
        libraries.push((
            case.process.name_of(id).into_owned(),
            loaded.path.clone(),
            case.severity(loaded.group),
        ));
    }
    for request in case.failures() {
        if let Some(path) = case.standard_places.get(&request.name) {
            libraries.push((
                request.name.to_string_lossy().into_owned(),
                path.clone(),
                case.severity(request.group),
            ));
        }
    }
    let (first, _, level) = libraries.iter().min_by_key(|(.., level)| *level)?;

    let paths = some_of(unique(libraries.iter().map(|(_, path, _)| display_path(path))), 6);
    let message =
        format!("cannot tell whether another machine has what the archive relies on: {paths}");
    let provide = if case.subject.deb.is_some() {
        "depend on the package that has it"
    } else {
        "pass `--sysroot` with an image of that machine"
    };
    let finding = case.finding_about(first, &NOT_CHECKED, ObjectId::ROOT, message);
    Some(finding.level((*level).max(Level::Warning)).help(format!("{provide}, or {PACK_A_BUNDLE}")))
}
