//! `unsafe-search-path`.

use crate::audit::{Case, Finding, Level, is_vendor_file};
use crate::loader::{LoaderKind, ObjectId, tokens};
use crate::text::lossy;

pub fn check(case: &Case<'_>) -> Vec<Finding> {
    let process = &case.process;
    // musl skips empty entries.
    let is_unsafe = |entry: &&[u8]| {
        tokens::is_relative(entry)
            && (process.loader_kind() != LoaderKind::Musl || !entry.is_empty())
    };
    let finding = |index: ObjectId| {
        let loaded = &process.objects[index];
        let entry = loaded.object.search_path().find(is_unsafe)?;
        let what = if entry.is_empty() {
            "an empty entry".to_owned()
        } else {
            format!("the relative entry `{}`", lossy(entry))
        };
        let name = process.name_of(index);
        let finding = case.finding(
            &super::UNSAFE_SEARCH_PATH,
            index,
            &name,
            format!("{name} has {what} in its search path, so the working directory is searched"),
        );
        let is_shipped = index == ObjectId::ROOT
            || case.subject.dir.as_ref().is_some_and(|dir| {
                process.files().real(&loaded.path).starts_with(process.files().real(dir))
            });
        Some(match is_shipped && !is_vendor_file(&loaded.path) {
            true => finding,
            false => finding.level(Level::Note).help("it is not your file; start the program from a directory that others cannot write to"),
        })
    };
    process.object_ids().filter_map(finding).collect()
}
