//! `build-dir-path`, for what cargo built.

use crate::audit::{Case, Finding, Level};
use crate::helper::host::files;
use crate::loader::{LoadOptions, ObjectId};
use crate::text::display_path;
use anyhow::Result;
use std::path::{Path, PathBuf};

pub fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    let (process, files) = (&case.process, case.process.files());
    let mut findings = Vec::new();
    for dir in build_dirs(case) {
        let is_inside = |index: ObjectId| {
            let loaded = &process.objects[index];
            !case.is_from_system(index)
                && (files.real(&loaded.origin).starts_with(&dir)
                    || files.real(&loaded.path).starts_with(&dir))
        };
        // What such a library finds beside itself goes with it, and is the same fault.
        let requester = |index: ObjectId| process.requester_of(index).unwrap_or(ObjectId::ROOT);
        let first: Vec<ObjectId> = process
            .library_ids()
            .filter(|index| {
                is_inside(*index)
                    && (requester(*index) == ObjectId::ROOT || !is_inside(requester(*index)))
            })
            .collect();
        if first.is_empty() {
            continue;
        }
        let cleaned = Case::load(
            case.subject,
            &LoadOptions { deleted_dir: Some(dir.clone()), ..LoadOptions::default() },
        )?;
        for index in first {
            let name = process.name_of(index);
            let by_origin = case.found_via(index).is_some_and(|(_, by_origin)| by_origin);
            let is_self_contained = by_origin
                && case.subject.dir.as_ref().is_some_and(|audited| {
                    files.real(&process.objects[index].path).starts_with(files.real(audited))
                });
            if is_self_contained
                || cleaned.process.library_ids().any(|other| cleaned.process.name_of(other) == name)
            {
                continue;
            }
            let message = format!(
                "{name} resolves only inside the build directory, at {}",
                case.display_path(index)
            );
            let (level, note) = match by_origin {
                true => (Level::Warning, "it is found relative to the program, and `cargo install` copies only the program".to_owned()),
                false => (case.severity(process.objects[index].group), format!("`cargo clean` deletes {}", display_path(&dir))),
            };
            findings.push(
                case.finding(&super::BUILD_DIR_PATH, index, &name, message).level(level).note(note),
            );
        }
    }
    Ok(findings)
}

fn build_dirs(case: &Case<'_>) -> Vec<PathBuf> {
    let mut dirs =
        case.subject.facts.as_ref().map(|facts| facts.build_dirs.clone()).unwrap_or_default();
    if dirs.is_empty() && case.subject.wheel.is_none() {
        // A copy of the file elsewhere still points into the directory that it was built in.
        let process = &case.process;
        let own = process.objects[ObjectId::ROOT].origin.ancestors().find(|dir| is_cargos(dir));
        let pointed_at = process.own_search_dirs(ObjectId::ROOT).iter().filter_map(|place| {
            let profile = place
                .dir
                .ancestors()
                .take(5)
                .find(|dir| ["debug", "release"].iter().any(|name| dir.ends_with(name)))?;
            profile.ancestors().skip(1).take(2).find(|dir| is_cargos(dir))
        });
        dirs.extend(own.into_iter().chain(pointed_at).map(files::real));
    }
    dirs.dedup();
    dirs
}

fn is_cargos(dir: &Path) -> bool {
    files::read_text(&dir.join("CACHEDIR.TAG")).is_ok_and(|tag| tag.contains("cargo"))
}
