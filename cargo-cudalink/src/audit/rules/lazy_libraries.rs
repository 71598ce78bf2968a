//! Checks the libraries that are opened at their first call: that they have the functions which
//! are called, and that nothing makes the program need CUDA to start after all.
//!
//! A lazy library that is missing is reported by the rule in `libraries`.

use super::as_linked::NOT_AS_LINKED;
use super::rule::Rule;
use super::symbol_causes;
use super::symbols::MISSING_SYMBOL;
use crate::audit::case::Case;
use crate::audit::finding::{Finding, Level};
use crate::audit::vendor::{is_driver, is_in_catalog};
use crate::helper::util::files::name_of;
use crate::loader::{GroupId, ObjectId};
use crate::project::lazy_loads::LazyLoads;
use crate::util::text::some_of;
use anyhow::Result;

pub static RULE: Rule = Rule::new(&[], check);

fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for (caller, loaded) in case.process.objects_with_ids() {
        let loads = LazyLoads::read(&loaded.object);
        // A function that the driver lacks returns an error, which the program can handle.
        for name in loads.libraries.iter().filter(|name| !is_driver(name)) {
            findings.extend(missing_functions(case, caller, &loads, name));
        }
    }
    findings.extend(needed_at_start(case));
    Ok(findings)
}

/// Reports the functions that `caller` calls in the library `name`, and that the library lacks.
fn missing_functions(
    case: &Case<'_>,
    caller: ObjectId,
    loads: &LazyLoads,
    name: &str,
) -> Option<Finding> {
    let library = case.process.object_named(name.as_ref())?;
    let object = &case.process.objects[library].object;

    let calls = loads.calls.iter().filter(|call| call.library == name);
    let mut missing: Vec<&str> = calls.map(|call| call.function.as_str()).collect();
    missing.retain(|function| !object.exports(function));
    if missing.is_empty() {
        return None;
    }

    let (path, importer) = (case.display_path(library), case.process.name_of(caller));
    let message = format!("{path} lacks {}, needed by {importer}", some_of(&missing, 3));
    let finding = case.finding_about(name, &MISSING_SYMBOL, caller, message);
    let finding = symbol_causes::explain_symbols(case, Some(library), &missing, finding);
    Some(finding.level(case.severity(case.process.objects[caller].group)))
}

/// Reports the first of CUDA's libraries that an artifact with lazy libraries loads at its start.
fn needed_at_start(case: &Case<'_>) -> Option<Finding> {
    let loads = LazyLoads::read(case.process.root());
    let was_built_lazily = case.subject.receipts().iter().any(|receipt| receipt.lazy);
    if !was_built_lazily && loads.libraries.iter().all(|name| is_driver(name)) {
        return None;
    }

    let mut at_start =
        case.process.requests.iter().filter(|request| request.group == GroupId::START);
    let request = at_start.find(|request| is_in_catalog(&name_of(request.name.as_ref())))?;
    let name = name_of(request.name.as_ref());
    let message = format!(
        "{} is built with `lazy`, but cannot start without {name}, which {} links",
        case.process.name_of(ObjectId::ROOT),
        case.process.name_of(request.requester)
    );
    let help = "list that library under `link` beside `lazy = true`, unless the build has warned \
                that it cannot be lazy; a shared library that links it must be opened with `dlopen`";
    let finding = case.finding_about(&name, &NOT_AS_LINKED, request.requester, message);
    Some(finding.level(Level::Warning).help(help))
}
