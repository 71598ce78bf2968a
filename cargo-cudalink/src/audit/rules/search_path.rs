//! Reports entries of an rpath or runpath that depend on the working directory.

use super::rule::Rule;
use crate::audit::case::Case;
use crate::audit::code::Code;
use crate::audit::finding::{Finding, Level};
use crate::loader::{LoaderKind, ObjectId, tokens};
use crate::util::text::lossy;
use anyhow::Result;

pub static RULE: Rule = Rule::new(&[&UNSAFE_SEARCH_PATH], check);

pub static UNSAFE_SEARCH_PATH: Code = Code {
    number: 8,
    name: "unsafe-search-path",
    level: "error in the artifact; a warning in an installed package; a note in others' libraries",
    summary: "The working directory is searched for libraries.",
    explanation: "An empty or relative entry lets whoever controls the working directory choose \
        the code that runs. The audit finds nothing through such an entry.",
    fix: "Start each entry with `/` or `$ORIGIN`, and remove stray colons. `cargo cudalink fix` \
        drops such entries.",
};

const NOT_YOURS: &str =
    "it is not your file; start the program from a directory that others cannot write to";

fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    Ok(case.process.object_ids().filter_map(|id| check_object(case, id)).collect())
}

fn check_object(case: &Case<'_>, id: ObjectId) -> Option<Finding> {
    let loaded = &case.process.objects[id];
    let loader = case.process.loader_kind();
    let entry = loaded.object.search_path().find(|entry| uses_working_dir(entry, loader))?;

    let what = match entry {
        [] => "an empty entry".to_owned(),
        _ => format!("the relative entry `{}`", lossy(entry)),
    };
    let name = case.process.name_of(id);
    let message =
        format!("{name} has {what} in its search path, so the working directory is searched");
    let finding = case.finding(&UNSAFE_SEARCH_PATH, id, message);

    let is_shipped = loaded.is_root() || case.subject.ships_with(&loaded.path);
    if !is_shipped || case.is_vendors(id) {
        return Some(finding.for_information().help(NOT_YOURS));
    }
    // Only warn for an installed package. It works despite the entry, and is not the user's own.
    if case.subject.is_someone_elses() {
        return Some(finding.level(Level::Warning).help(NOT_YOURS));
    }
    Some(finding)
}

/// Whether a loader resolves an entry against the working directory. glibc treats an empty entry as
/// the working directory, whereas musl skips an empty entry.
fn uses_working_dir(entry: &[u8], loader: LoaderKind) -> bool {
    if entry.is_empty() { loader != LoaderKind::Musl } else { tokens::is_relative(entry) }
}
