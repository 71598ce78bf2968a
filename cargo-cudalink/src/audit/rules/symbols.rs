//! Reports symbols and symbol versions that are not bound, with one finding for each library at
//! fault.

use super::mixed_versions::{self, MIXED_VERSIONS};
use super::rule::Rule;
use super::symbol_causes;
use super::symbol_providers::{AbsentLibraries, comes_from_host_program};
use crate::audit::case::Case;
use crate::audit::code::Code;
use crate::audit::contents::cxx::demangle;
use crate::audit::finding::{Finding, Level};
use crate::audit::parts;
use crate::helper::util::text::push_unique;
use crate::loader::{Binder, ObjectId, RequestKind};
use crate::util::text::some_of;
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;

pub static RULE: Rule = Rule::new(&[&MISSING_SYMBOL, &MISSING_VERSION], check);

pub static MISSING_SYMBOL: Code = Code {
    number: 2,
    name: "missing-symbol",
    level: "error",
    summary: "A library that resolves lacks a symbol.",
    explanation: "Symbols are judged as with `LD_BIND_NOW=1`. Usually the library that loads is \
        older than the one that was linked, or the two sides disagree on the `std::string` ABI. \
        Python's and Node's own symbols in their extensions are accepted.",
    fix: "Load the release that was linked, or a newer one. If the program that loads the library \
        provides the symbol, pass `--allow-undefined GLOB`.",
};

pub static MISSING_VERSION: Code = Code {
    number: 3,
    name: "missing-version",
    level: "error",
    summary: "A library that resolves lacks a symbol version.",
    explanation: "The loader takes the first file of the right name and does not look for a better \
        one, so an old copy early on the search path hides a newer one.",
    fix: "Update or remove the old copy, or build against the oldest release that must be \
        supported.",
};

/// The object that a missing symbol or version is blamed on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Culprit {
    /// The library that defined the symbol or version at link time, as it is loaded now.
    Library(ObjectId),
    /// The object that needs the symbol or version. It is blamed if the defining library is unknown
    /// or is not loaded.
    Importer(ObjectId),
}

/// The missing symbols and versions that are blamed on one [`Culprit`].
#[derive(Debug, Default)]
struct Shortfall {
    /// The objects that need them. There is at least one.
    importers: Vec<ObjectId>,
    versions: Vec<String>,
    symbols: BTreeSet<String>,
}

impl Culprit {
    /// Blames the object that the name `library` resolves to for `importer`. If there is no such
    /// object, blames `importer` itself.
    fn new(case: &Case<'_>, importer: ObjectId, library: Option<&OsStr>) -> Self {
        match library.and_then(|name| case.process.resolved(importer, name)) {
            Some(library) => Self::Library(library),
            None => Self::Importer(importer),
        }
    }

    fn library(self) -> Option<ObjectId> {
        match self {
            Self::Library(id) => Some(id),
            Self::Importer(_) => None,
        }
    }
}

impl Shortfall {
    /// Lists the names of the first few importers, for a message.
    fn importer_names(&self, case: &Case<'_>) -> String {
        some_of(self.importers.iter().map(|id| case.process.name_of(*id)), 3)
    }
}

fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for (culprit, shortfall) in find_shortfalls(case) {
        findings.push(report_shortfall(case, culprit.library(), &shortfall));
    }
    Ok(findings)
}

/// Binds the imports of every object, and groups what is missing by its culprit.
fn find_shortfalls(case: &Case<'_>) -> BTreeMap<Culprit, Shortfall> {
    let binder = Binder::new(&case.process);
    let mut shortfalls: BTreeMap<Culprit, Shortfall> = BTreeMap::new();

    for importer in case.process.object_ids() {
        let unmet_versions = binder.unmet_versions(importer);
        let unbound_symbols = binder.unbound_symbols(importer);
        let lacks_nothing = unmet_versions.is_empty() && unbound_symbols.is_empty();
        if lacks_nothing || is_part_of_mixed_library(case, importer) {
            continue;
        }

        for unmet in unmet_versions {
            let culprit = Culprit::new(case, importer, Some(&unmet.library));
            let shortfall = shortfalls.entry(culprit).or_default();
            push_unique(&mut shortfall.importers, importer);
            push_unique(&mut shortfall.versions, unmet.version);
        }

        let absent = AbsentLibraries::seen_from(case, importer);
        for symbol in unbound_symbols {
            let culprit = Culprit::new(case, importer, symbol.library.as_deref());
            let is_reported_elsewhere = culprit.library().is_none() && absent.may_define(&symbol);
            if !is_reported_elsewhere && !comes_from_host_program(case, &symbol.name) {
                let shortfall = shortfalls.entry(culprit).or_default();
                push_unique(&mut shortfall.importers, importer);
                shortfall.symbols.insert(symbol.name);
            }
        }
    }
    shortfalls
}

/// Whether an object is part of a library that `mixed-versions` reports. The mix of releases
/// explains any symbol that the object cannot find.
fn is_part_of_mixed_library(case: &Case<'_>, id: ObjectId) -> bool {
    parts::library_of_object(case, id).is_some_and(|spec| mixed_versions::is_mixed(case, spec))
}

/// Makes the finding about a shortfall. `library` is the library at fault, if that is known.
fn report_shortfall(case: &Case<'_>, library: Option<ObjectId>, shortfall: &Shortfall) -> Finding {
    let finding = if shortfall.versions.is_empty() {
        missing_symbols(case, library, shortfall)
    } else {
        missing_versions(case, library, shortfall)
    };

    // If one file of a library such as cuDNN lacks what only the same library's other files need,
    // the files are from different releases. The rule in `mixed_versions` misses that if the files
    // do not record their release.
    if let Some(spec) = library.and_then(|id| parts::library_of_object(case, id))
        && shortfall.importers.iter().all(|id| case.family_of(*id) == Some(spec))
    {
        let (first, importers) = (shortfall.importers[0], shortfall.importer_names(case));
        let title = spec.title();
        let message = format!("{title}'s parts are from different releases: {}", finding.message);
        return case
            .finding_about(&importers, &MIXED_VERSIONS, first, message)
            .note(format!("{importers} is {}", case.display_path(first)));
    }

    finding.level(severity(case, library, shortfall))
}

/// Returns the most severe level among the importers. A symbol that a delay-loaded DLL lacks is
/// only a warning, because the program may never call it.
fn severity(case: &Case<'_>, library: Option<ObjectId>, shortfall: &Shortfall) -> Level {
    let process = &case.process;
    let request = library.and_then(|id| process.first_request_for(id));
    if request.is_some_and(|request| request.kind == RequestKind::Delayed) {
        return Level::Warning;
    }

    let levels = shortfall.importers.iter().map(|id| case.severity(process.objects[*id].group));
    levels.min().unwrap_or(Level::Error)
}

fn missing_versions(case: &Case<'_>, library: Option<ObjectId>, shortfall: &Shortfall) -> Finding {
    let (first, importers) = (shortfall.importers[0], shortfall.importer_names(case));
    let versions = some_of(&shortfall.versions, 4);

    let Some(library) = library else {
        let message =
            format!("{importers} needs version {versions} of a library that it does not load");
        return case
            .finding_about(&importers, &MISSING_VERSION, first, message)
            .help("link it again: its dependencies were renamed after linking");
    };

    let (name, path) = (case.process.name_of(library), case.display_path(library));
    let message = format!("{path} lacks version {versions}, needed by {importers}");
    let finding = case.finding_about(&name, &MISSING_VERSION, first, message);
    symbol_causes::explain_versions(case, library, &shortfall.versions, finding)
}

fn missing_symbols(case: &Case<'_>, library: Option<ObjectId>, shortfall: &Shortfall) -> Finding {
    let (first, importers) = (shortfall.importers[0], shortfall.importer_names(case));
    let symbols: Vec<&str> = shortfall.symbols.iter().map(String::as_str).collect();

    // Choose the finding's name, which `--allow CODE=NAME` is matched against.
    let name = match (library, symbols.as_slice()) {
        (Some(id), _) => case.process.name_of(id).into_owned(),
        (None, [only_symbol]) => only_symbol.to_string(),
        (None, _) => importers.clone(),
    };

    let who_lacks = if let Some(id) = library {
        format!("{} lacks", case.display_path(id))
    } else if let Some(id) = symbol_causes::likely_home(case, first, symbols[0]) {
        format!("neither {} nor another library that loads has", case.display_path(id))
    } else {
        "no library that loads has".to_owned()
    };
    let listed = some_of(symbols.iter().map(|symbol| demangle(symbol.as_bytes())), 3);
    let message = format!("{who_lacks} {listed}, needed by {importers}");

    let finding = case.finding_about(&name, &MISSING_SYMBOL, first, message);
    symbol_causes::explain_symbols(case, library, &symbols, finding)
}
