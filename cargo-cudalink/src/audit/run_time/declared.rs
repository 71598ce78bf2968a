//! Run-time loads that someone has written down.

use crate::audit::Case;
use crate::audit::contents::notes::{self, Priority};
use crate::helper::catalog;
use crate::helper::text::push_unique;
use crate::loader::ObjectId;
use crate::run_time_load::RunTimeLoad;
use anyhow::Result;
use std::ffi::OsString;

pub fn by_notes(case: &Case<'_>, opener: ObjectId) -> Result<Vec<RunTimeLoad>> {
    let loaded = &case.process.objects[opener];
    let mut declared = Vec::new();
    for entry in notes::declared_loads(&loaded.object.binary).map_err(anyhow::Error::msg)? {
        push_unique(&mut declared, entry);
    }
    // The system's libraries declare many extras, and the user can do nothing about those.
    let is_the_systems = case.is_from_system(opener);
    let load = |entry: notes::Declared| RunTimeLoad {
        is_required: entry.priority == Priority::Required,
        is_quiet: entry.priority != Priority::Required && is_the_systems
            || entry.priority == Priority::Suggested
                && !entry.soname.iter().any(|name| crate::audit::is_driver(name)),
        names: entry.soname.into_iter().map(OsString::from).collect(),
        reason: Some("its .note.dlopen says so".to_owned()),
        ..RunTimeLoad::default()
    };
    Ok(declared.into_iter().map(load).collect())
}

/// `--load`.
pub fn by_policy(case: &Case<'_>) -> Vec<RunTimeLoad> {
    let load = |name: &String| RunTimeLoad {
        names: file_names(case, name, case.process.root().pe().is_some()),
        is_required: true,
        reason: Some("--load names it".to_owned()),
        ..RunTimeLoad::default()
    };
    case.subject.policy.load.iter().map(load).collect()
}

/// A file name is taken as it is. A link name such as `nvrtc` stands for its sonames, newest first.
fn file_names(case: &Case<'_>, name: &str, is_dll: bool) -> Vec<OsString> {
    let Some(spec) = catalog::lookup(name).ok().filter(|_| !name.contains('.')) else {
        return vec![name.into()];
    };
    let in_process =
        case.with_stem("cudart").next().and_then(|index| spec.abi_in(case.own_name(index)?.abi()?));
    let abis = in_process
        .map_or_else(|| spec.known_abis().iter().rev().copied().collect(), |abi| vec![abi]);
    abis.into_iter().map(Some).chain([None]).map(|abi| spec.file_name(abi, is_dll).into()).collect()
}
