//! Reports libraries that load only for as long as cargo's build directory exists.

use super::rule::Rule;
use crate::audit::case::Case;
use crate::audit::code::Code;
use crate::audit::finding::{Finding, Level};
use crate::audit::other_machine::is_shipped_in_archive;
use crate::audit::run_time;
use crate::helper::util::files;
use crate::loader::{LoadOptions, ObjectId};
use crate::util::text::display_path;
use anyhow::Result;
use itertools::Itertools;
use std::path::{Path, PathBuf};

pub static RULE: Rule = Rule::new(&[&BUILD_DIR_PATH], check);

pub static BUILD_DIR_PATH: Code = Code {
    number: 7,
    name: "build-dir-path",
    level: "error; a warning through `$ORIGIN`",
    summary: "A library resolves only inside the build directory.",
    explanation: "`cargo clean` or `cargo install` then breaks the program. In a wheel, any \
        absolute directory on the search path belongs to the build machine.",
    fix: "Link the library where it is installed, or ship it with `cargo cudalink bundle`. For a \
        wheel, set `rpath = \"wheel\"`.",
};

/// How many directories are tried as the profile's, from a library's own directory upwards. Six
/// reach from `lib` to `debug` in `debug/build/<package>/<hash>/out/lib`.
const LEVELS_SEARCHED_FOR_PROFILE: usize = 6;
/// How far above the profile's directory the build directory can be: one level for `target/debug`,
/// and two for `target/<triple>/debug`.
const LEVELS_ABOVE_PROFILE: usize = 2;

fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    // Nobody runs `cargo clean` in a finished image, and the rule in `left_behind` judges an archive.
    if case.subject.is_in_image() || is_shipped_in_archive(case) {
        return Ok(Vec::new());
    }

    let mut findings = Vec::new();
    for dir in build_dirs(case).iter().unique() {
        findings.extend(check_build_dir(case, dir)?);
    }
    Ok(findings)
}

/// Loads the artifact again as if `dir` were deleted, and reports the libraries that are then lost.
fn check_build_dir(case: &Case<'_>, dir: &Path) -> Result<Vec<Finding>> {
    let libraries = outermost_libraries_in(case, dir);
    if libraries.is_empty() {
        return Ok(Vec::new());
    }

    let options = LoadOptions { deleted: vec![dir.to_owned()], ..LoadOptions::default() };
    let cleaned = run_time::load(case.subject, &options)?.process;

    let mut findings = Vec::new();
    for id in libraries {
        let name = case.process.name_of(id);
        let still_loads = cleaned.library_ids().any(|other| cleaned.name_of(other) == name);
        let is_shipped =
            case.is_found_by_origin(id) && case.subject.ships_with(&case.process.objects[id].path);
        if !still_loads && !is_shipped {
            findings.push(only_in_build_dir(case, id, dir));
        }
    }
    Ok(findings)
}

/// Lists the libraries that load from `dir`. A library is left out if its requester is also a
/// library in `dir`, because the finding about the requester covers both.
fn outermost_libraries_in(case: &Case<'_>, dir: &Path) -> Vec<ObjectId> {
    let mut libraries = Vec::new();
    for id in case.process.library_ids().filter(|id| is_library_in(case, *id, dir)) {
        let requester = case.process.requester_of(id);
        if !requester.is_some_and(|requester| is_library_in(case, requester, dir)) {
            libraries.push(id);
        }
    }
    libraries
}

/// Whether an object is a library in `dir`, or a symlink to a library in `dir`. The artifact itself
/// and the system's libraries are excluded.
fn is_library_in(case: &Case<'_>, id: ObjectId, dir: &Path) -> bool {
    let loaded = &case.process.objects[id];
    if loaded.is_root() || case.is_from_system(id) {
        return false;
    }
    let files = case.process.files();
    files.real(loaded.origin()).starts_with(dir) || files.real(&loaded.path).starts_with(dir)
}

fn only_in_build_dir(case: &Case<'_>, id: ObjectId, dir: &Path) -> Finding {
    let (name, path) = (case.process.name_of(id), case.display_path(id));
    let message = format!("{name} resolves only inside the build directory, at {path}");
    let finding = case.finding(&BUILD_DIR_PATH, id, message);

    if case.is_found_by_origin(id) {
        let note =
            "it is found relative to the program, and `cargo install` copies only the program";
        return finding.level(Level::Warning).note(note);
    }
    let level = case.severity(case.process.objects[id].group);
    finding.level(level).note(format!("`cargo clean` deletes {}", display_path(dir)))
}

/// Lists the build directories that the artifact may depend on, possibly with repeats.
fn build_dirs(case: &Case<'_>) -> Vec<PathBuf> {
    if let Some(facts) = &case.subject.facts {
        return facts.build_dirs.clone();
    }
    // The rule in `wheels` reports every absolute path in a wheel.
    if case.subject.wheel.is_some() {
        return Vec::new();
    }

    // Look above the artifact, which may still be where cargo put it. Also look above each rpath
    // entry, because an artifact that was copied elsewhere keeps its rpath.
    let origin = case.process.objects[ObjectId::ROOT].origin();
    let around_artifact = origin.ancestors().find(|dir| is_build_dir(dir));
    let on_search_path = case.search_dirs().iter().filter_map(|place| build_dir_above(&place.dir));
    around_artifact.into_iter().chain(on_search_path).map(files::real).collect()
}

/// Finds the build directory that contains `path`: `target` for `target/debug/build/<package>/out`.
fn build_dir_above(path: &Path) -> Option<&Path> {
    let profile_dir = path
        .ancestors()
        .take(LEVELS_SEARCHED_FOR_PROFILE)
        .find(|dir| dir.ends_with("debug") || dir.ends_with("release"))?;
    profile_dir.ancestors().skip(1).take(LEVELS_ABOVE_PROFILE).find(|dir| is_build_dir(dir))
}

/// Whether a directory has the `CACHEDIR.TAG` that cargo writes into its build directories. A read
/// error gives `false`, because it usually means that there is no such file.
fn is_build_dir(dir: &Path) -> bool {
    files::read_text(&dir.join("CACHEDIR.TAG")).is_ok_and(|tag| tag.contains("cargo"))
}
