//! Run-time loads that someone has written down.

use super::Load;
use crate::audit::Case;
use crate::binary::notes::{self, Priority};
use crate::helper::catalog;
use crate::helper::text::push_new;
use anyhow::Result;
use std::ffi::OsString;

pub fn by_notes(case: &Case<'_>, opener: usize) -> Result<Vec<Load>> {
    let loaded = &case.process.objects[opener];
    let mut declared = Vec::new();
    for entry in loaded
        .object
        .elf()
        .map(notes::declared_loads)
        .transpose()
        .map_err(anyhow::Error::msg)?
        .unwrap_or_default()
    {
        push_new(&mut declared, entry);
    }
    // The system's libraries declare many extras, and the user can do nothing about those.
    let is_the_systems = case.is_from_system(opener);
    let load = |entry: notes::Declared| Load {
        is_required: entry.priority == Priority::Required,
        is_quiet: entry.priority != Priority::Required && is_the_systems
            || entry.priority == Priority::Suggested
                && !entry.soname.iter().any(|name| crate::audit::is_driver(name)),
        names: entry.soname.into_iter().map(OsString::from).collect(),
        reason: Some("its .note.dlopen says so".to_owned()),
        ..Load::default()
    };
    Ok(declared.into_iter().map(load).collect())
}

/// `--load`, and on Windows, which has no notes, the `load` list of the build's receipts.
pub fn by_policy(case: &Case<'_>) -> Vec<Load> {
    let is_dll = case.process.root().pe().is_some();
    let receipts = case.subject.facts.iter().flat_map(|facts| &facts.receipts).filter(|_| is_dll);
    let recorded = receipts
        .flat_map(|receipt| &receipt.libraries)
        .filter(|entry| !entry.linked)
        .filter_map(|entry| entry.path.as_ref()?.file_name());
    let recorded = recorded.map(|name| (vec![name.to_owned()], "it is in the build's `load` list"));
    let named = case
        .subject
        .policy
        .load
        .iter()
        .map(|name| (file_names(case, name, is_dll), "--load names it"));
    let load = |(names, reason): (_, &str)| Load {
        names,
        is_required: true,
        reason: Some(reason.to_owned()),
        ..Load::default()
    };
    recorded.chain(named).map(load).collect()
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
