//! `missing-export` and `duplicate-symbol`.

use crate::audit::contents::cxx::demangle;
use crate::audit::{Case, Finding, Level, is_system_library, is_vendor_file};
use crate::loader::{Name, ObjectId};
use crate::text::some_of;
use std::collections::BTreeMap;

/// Every object has its own.
const FROM_LINKER: [&[u8]; 7] =
    [b"_init", b"_fini", b"_end", b"_edata", b"__bss_start", b"_etext", b"__etext"];

pub fn across_package(cases: &[Case<'_>], findings: &mut [Vec<Finding>]) {
    for (family, findings) in super::families(cases, findings) {
        let is_exported = |symbol: &str| {
            family.iter().any(|case| case.members().any(|object| object.exports(symbol)))
        };
        // A library is the likelier place for an export.
        let case =
            family.iter().find(|case| !case.process.root().is_executable()).unwrap_or(&family[0]);
        for symbol in
            case.subject.policy.require_symbol.iter().filter(|symbol| !is_exported(symbol))
        {
            let message =
                format!("{} does not export {symbol}", case.process.name_of(ObjectId::ROOT));
            findings.push(case.finding(&super::MISSING_EXPORT, ObjectId::ROOT, symbol, message));
        }
    }
}

pub fn duplicates(case: &Case<'_>) -> Vec<Finding> {
    let (process, root) = (&case.process, case.process.root());
    let Some(elf) = root.elf().filter(|_| !is_vendor_file(&case.subject.path)) else {
        return Vec::new();
    };
    // Replacing `malloc` or `operator new` is a feature, and weak symbols are meant to be defined many times.
    let libraries: Vec<ObjectId> = process
        .library_ids()
        .filter(|index| !is_system_library(&process.name_of(*index)))
        .collect();
    let copies: rustc_hash::FxHashSet<u64> =
        root.copied_symbols().filter_map(|index| Some(elf.symbol(index)?.value)).collect();
    let is_strong =
        |symbol: &crate::helper::binary::Symbol| symbol.is_global() && !symbol.is_absolute();
    let mut shared: BTreeMap<ObjectId, Vec<&[u8]>> = BTreeMap::new();
    for (_, name, _) in elf.exports().filter(|(_, name, symbol)| {
        is_strong(symbol) && !copies.contains(&symbol.value) && !FROM_LINKER.contains(name)
    }) {
        let hashed = Name::new(name);
        let definer = libraries.iter().find(|index| {
            process.objects[**index]
                .object
                .find_export(hashed, |_, symbol| is_strong(symbol))
                .is_some()
        });
        definer.into_iter().for_each(|library| shared.entry(*library).or_default().push(name));
    }
    let describe = |(library, names): (ObjectId, Vec<&[u8]>)| {
        let library_name = process.name_of(library);
        let message = format!(
            "{} and {library_name} both define {}",
            process.name_of(ObjectId::ROOT),
            some_of(names.into_iter().map(demangle), 3)
        );
        case.finding(&super::DUPLICATE_SYMBOL, library, &library_name, message)
            .level(Level::Warning)
    };
    shared.into_iter().map(describe).collect()
}
