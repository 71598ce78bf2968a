//! Reports exports of the artifact that override those of a library that it loads.

use super::rule::Rule;
use crate::audit::case::Case;
use crate::audit::code::Code;
use crate::audit::contents::cxx::demangle;
use crate::audit::finding::{Finding, Level};
use crate::audit::vendor::is_system_library;
use crate::helper::binary::{DynamicSymbols, HashedName, Symbol};
use crate::loader::ObjectId;
use crate::util::text::some_of;
use anyhow::Result;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

pub static RULE: Rule = Rule::new(&[&DUPLICATE_SYMBOL], check);

pub static DUPLICATE_SYMBOL: Code = Code {
    number: 13,
    name: "duplicate-symbol",
    level: "warning",
    summary: "An export of the artifact is also defined by a library that it loads.",
    explanation: "The first definition wins for every caller, that library included. This often \
        means that a library is linked both statically and dynamically.",
    fix: "Rename or hide the export, or link the library one way only.",
};

/// The symbols that the linker defines in every object.
const FROM_LINKER: [&[u8]; 7] =
    [b"_init", b"_fini", b"_end", b"_edata", b"__bss_start", b"_etext", b"__etext"];

fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    let process = &case.process;
    let Some(own_symbols) = process.root().symbols() else { return Ok(Vec::new()) };
    if case.subject.is_vendors() {
        return Ok(Vec::new());
    }

    // Leave out the system's libraries: programs replace `malloc` and `operator new` on purpose.
    let libraries: Vec<(ObjectId, DynamicSymbols<'_>)> = process
        .library_ids()
        .filter(|id| !is_system_library(&process.name_of(*id)))
        .filter_map(|id| Some((id, process.objects[id].object.symbols()?)))
        .collect();
    if libraries.is_empty() {
        return Ok(Vec::new());
    }

    let mut duplicates: BTreeMap<ObjectId, Vec<&[u8]>> = BTreeMap::new();
    for name in own_definitions(&own_symbols) {
        if let Some(library) = first_definer(&libraries, name) {
            duplicates.entry(library).or_default().push(name);
        }
    }
    if !duplicates.is_empty() && case.subject.is_someone_elses() {
        return Ok(Vec::new());
    }
    Ok(duplicates.iter().map(|(library, names)| both_define(case, *library, names)).collect())
}

/// Lists the strong symbols that the artifact's own code defines.
///
/// A program also exports each library variable for which it has a copy relocation, along with that
/// variable's aliases. Those exports are recognised by their address, and left out.
fn own_definitions<'a>(symbols: &DynamicSymbols<'a>) -> Vec<&'a [u8]> {
    let copied_addresses: FxHashSet<u64> =
        symbols.copies().map(|symbol| symbol.entry.st_value).collect();

    symbols
        .exports()
        .filter(|symbol| is_strong(symbol) && !copied_addresses.contains(&symbol.entry.st_value))
        .map(|symbol| symbol.name())
        .filter(|name| !FROM_LINKER.contains(name))
        .collect()
}

/// Finds the first of `libraries` that has a strong definition of a symbol.
fn first_definer(libraries: &[(ObjectId, DynamicSymbols<'_>)], name: &[u8]) -> Option<ObjectId> {
    let name = HashedName::new(name);
    let (id, _) =
        libraries.iter().find(|(_, symbols)| symbols.find_export(name, is_strong).is_some())?;
    Some(*id)
}

/// Whether a symbol is meant to have one definition. A weak symbol may have many.
fn is_strong(symbol: &Symbol<'_>) -> bool {
    symbol.is_global() && !symbol.is_absolute()
}

fn both_define(case: &Case<'_>, id: ObjectId, names: &[&[u8]]) -> Finding {
    let (artifact, library) = (case.process.name_of(ObjectId::ROOT), case.process.name_of(id));
    let names = some_of(names.iter().copied().map(demangle), 3);
    let message = format!("{artifact} and {library} both define {names}");
    case.finding(&DUPLICATE_SYMBOL, id, message).level(Level::Warning)
}
