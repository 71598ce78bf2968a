//! `missing-version` and `missing-symbol`: one finding for each library at fault.

use super::symbol_causes;
use crate::audit::contents::cxx::demangle;
use crate::audit::{Case, Finding, Level, cudnn, is_driver, is_libc};
use crate::helper::host::files::name_of;
use crate::helper::link::driver_functions::is_function_name;
use crate::helper::text::push_unique;
use crate::loader::binding::Unbound;
use crate::loader::{GroupId, LoaderKind, ObjectId, RequestKind};
use crate::text::some_of;
use std::collections::BTreeMap;

/// What some objects need of one library, or of none in particular.
#[derive(Debug, Default)]
struct Shortfall {
    users: Vec<ObjectId>,
    versions: Vec<String>,
    symbols: Vec<String>,
}

/// The library at fault, where that is known; otherwise the object that lacks the symbols.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Culprit {
    Library(ObjectId),
    Unknown(ObjectId),
}

pub fn check(case: &Case<'_>, is_cudnn_mixed: bool) -> Vec<Finding> {
    let process = &case.process;
    let mut shortfalls: BTreeMap<Culprit, Shortfall> = BTreeMap::new();
    for index in process.object_ids() {
        if is_cudnn_mixed && case.own_name(index).is_some_and(cudnn::is_cudnn) {
            continue;
        }
        let culprit = |library: Option<&std::ffi::OsString>| {
            library
                .and_then(|name| process.resolved(index, name))
                .map_or(Culprit::Unknown(index), Culprit::Library)
        };
        for unmet in process.unmet_versions(index) {
            let shortfall = shortfalls.entry(culprit(Some(&unmet.library))).or_default();
            push_unique(&mut shortfall.users, index);
            push_unique(&mut shortfall.versions, unmet.version);
        }
        let unbound = process.unbound_symbols(index);
        let absent = if unbound.is_empty() { Absent::default() } else { Absent::from(case, index) };
        for symbol in unbound {
            let culprit = culprit(symbol.library.as_ref());
            let is_from_absent =
                case.failures().any(|request| Some(&request.name) == symbol.library.as_ref());
            if !is_excused(case, &symbol)
                && (matches!(culprit, Culprit::Library(_))
                    || !(is_from_absent || absent.may_have(&symbol.name)))
            {
                let shortfall = shortfalls.entry(culprit).or_default();
                push_unique(&mut shortfall.users, index);
                shortfall.symbols.push(symbol.name);
            }
        }
    }
    shortfalls.into_iter().map(|(culprit, shortfall)| describe(case, culprit, shortfall)).collect()
}

/// What did not load, and may be where a symbol is.
#[derive(Debug, Default)]
struct Absent {
    driver: bool,
    other: bool,
}

impl Absent {
    fn from(case: &Case<'_>, index: ObjectId) -> Self {
        let groups: Vec<GroupId> =
            case.process.ancestry(case.process.objects[index].group).collect();
        // The linker gave a version to each symbol that a program takes from glibc.
        let is_linked_whole = index == ObjectId::ROOT
            && case.process.root().is_executable()
            && case.process.loader_kind() == LoaderKind::Glibc;
        let names = || {
            case.failures()
                .filter(|request| {
                    groups.contains(&request.group)
                        && !(is_linked_whole && is_libc(&name_of(request.name.as_ref())))
                })
                .map(|request| is_driver(&request.name.to_string_lossy()))
        };
        Self {
            driver: names().any(|is_driver| is_driver),
            other: names().any(|is_driver| !is_driver),
        }
    }

    fn may_have(&self, symbol: &str) -> bool {
        self.other
            || (self.driver
                && ["cu", "cuvid", "nvml", "Nv"]
                    .iter()
                    .any(|prefix| is_function_name(symbol, prefix)))
    }
}

/// An extension's undefined symbols come from the program that loads it.
fn is_excused(case: &Case<'_>, symbol: &Unbound) -> bool {
    let (root, file) = (case.process.root(), case.process.name_of(ObjectId::ROOT));
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| symbol.name.starts_with(prefix));
    let has_entry = |prefixes: &[&str]| {
        root.exported_names()
            .iter()
            .any(|name| prefixes.iter().any(|prefix| name.starts_with(prefix.as_bytes())))
    };
    let is_pythons = starts(&["Py", "_Py"]) && {
        let is_in_torch = || case.with_stem("torch_python").next().is_some();
        ["python", ".abi3.", ".pypy"].iter().any(|mark| file.contains(mark))
            || is_in_torch()
            || has_entry(&["PyInit_", "PyModExport_"])
    };
    let is_nodes = starts(&["napi_", "node_", "uv_", "_ZN2v8", "_ZNK2v8", "_ZN4node"])
        && (file.ends_with(".node")
            || has_entry(&["napi_register_module_v", "node_register_module_v"]));
    let is_allowed = |pattern: &glob::Pattern| {
        pattern.matches(&symbol.name) || pattern.matches(&demangle(symbol.name.as_bytes()))
    };
    (!root.is_executable() && (is_pythons || is_nodes))
        || case.subject.policy.allow_undefined.iter().any(is_allowed)
}

fn describe(case: &Case<'_>, culprit: Culprit, mut shortfall: Shortfall) -> Finding {
    let process = &case.process;
    shortfall.symbols.sort();
    shortfall.symbols.dedup();
    let Shortfall { users, versions, symbols } = &shortfall;
    let level = users
        .iter()
        .map(|user| case.severity(process.objects[*user].group))
        .min()
        .unwrap_or(Level::Error);
    let needing = some_of(users.iter().map(|user| process.name_of(*user)), 3);
    let listed = some_of(symbols.iter().map(|symbol| demangle(symbol.as_bytes())), 3);
    let library = match culprit {
        Culprit::Library(library) => Some(library),
        Culprit::Unknown(_) => None,
    };
    let finding = match library {
        Some(library) if !versions.is_empty() => {
            let message = format!(
                "{} lacks version {}, needed by {needing}",
                case.display_path(library),
                some_of(versions, 4)
            );
            let finding =
                case.finding(&super::MISSING_VERSION, users[0], &process.name_of(library), message);
            symbol_causes::of_versions(case, library, versions, finding)
        }
        None if !versions.is_empty() => {
            let message = format!(
                "{needing} needs version {} of a library that it does not load",
                some_of(versions, 4)
            );
            case.finding(&super::MISSING_VERSION, users[0], &needing, message)
                .help("link it again: its dependencies were renamed after linking")
        }
        Some(library) => {
            let message =
                format!("{} lacks {listed}, needed by {needing}", case.display_path(library));
            symbol_causes::of_symbols(
                case,
                Some(library),
                symbols,
                case.finding(&super::MISSING_SYMBOL, users[0], &process.name_of(library), message),
            )
        }
        None => {
            let message = format!("no library that loads has {listed}, needed by {needing}");
            let name = if let [only] = &symbols[..] { only } else { &needing };
            symbol_causes::of_symbols(
                case,
                None,
                symbols,
                case.finding(&super::MISSING_SYMBOL, users[0], name, message),
            )
        }
    };
    let is_cudnns = |index: &ObjectId| case.own_name(*index).is_some_and(cudnn::is_cudnn);
    if users.iter().all(is_cudnns) && library.as_ref().is_some_and(is_cudnns) {
        // Some parts do not record their release, but their private interface changes with it.
        let message = format!("cuDNN's parts are from different releases: {}", finding.message);
        return case
            .finding(&super::MIXED_VERSIONS, users[0], &needing, message)
            .note(format!("{needing} is {}", case.display_path(users[0])));
    }
    // What a delay import lacks matters only if the call is ever made.
    let is_delayed = library
        .and_then(|library| process.objects[library].request)
        .is_some_and(|request| process.requests[request].kind == RequestKind::Delayed);
    finding.level(if is_delayed { Level::Warning } else { level })
}
