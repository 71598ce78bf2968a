//! One file for each rule, or for a few that share their evidence.

mod as_linked;
mod build_dir;
mod codes;
mod constructors;
mod cxx_abi;
mod exports;
mod glibc_floor;
mod gpu;
mod libraries;
mod mixed_versions;
mod not_loaded;
mod platform;
mod portable;
mod search_path;
mod shadowing;
mod stubs;
mod symbol_causes;
mod symbols;
mod wheels;

pub use codes::*;
pub use shadowing::is_users_library_dir;
pub use stubs::is_stub;

use super::{Case, Finding, InstallationIndex, Level};
use crate::helper::catalog;
use crate::helper::host::files::name_of;
use anyhow::Result;

pub fn apply(case: &Case<'_>, installations: &InstallationIndex) -> Result<Vec<Finding>> {
    if let Some(finding) = platform::unsupported(case)? {
        return Ok(vec![finding]);
    }
    let mixed = mixed_versions::check(case);
    let mut findings = [
        libraries::check(case, installations, !mixed.is_empty()),
        symbols::check(case, !mixed.is_empty()),
        mixed,
        platform::unchecked(case),
        stubs::check(case),
        search_path::check(case),
        build_dir::check(case)?,
        as_linked::check(case),
        shadowing::check(case)?,
        not_loaded::check(case),
        exports::duplicates(case),
        constructors::check(case),
        cxx_abi::check(case)?,
        glibc_floor::check(case),
        gpu::check(case)?,
        portable::check(case),
        wheels::check(case),
    ]
    .concat();
    excuse_plug_in(case, &mut findings);
    Ok(findings)
}

/// The rules that one artifact of a package, or one member of a directory, can meet for all.
pub fn across_package(cases: &[Case<'_>], findings: &mut [Vec<Finding>]) {
    not_loaded::across_package(cases, findings);
    exports::across_package(cases, findings);
}

/// The cases of each package or directory, or a lone file, with the findings of the first.
fn families<'a, 's>(
    cases: &'a [Case<'s>],
    findings: &'a mut [Vec<Finding>],
) -> Vec<(Vec<&'a Case<'s>>, &'a mut Vec<Finding>)> {
    let (mut families, mut places) = (Vec::<(Vec<_>, _)>::new(), rustc_hash::FxHashMap::default());
    for (case, findings) in cases.iter().zip(findings) {
        let subject = case.subject;
        let key = subject
            .facts
            .as_ref()
            .map(|facts| &*facts.manifest)
            .or(subject.dir.as_deref())
            .unwrap_or(&subject.path);
        let place = *places.entry(key).or_insert(families.len());
        match families.get_mut(place) {
            Some((family, _)) => family.push(case),
            None => families.push((vec![case], findings)),
        }
    }
    families
}

/// Vendors ship plug-ins that load only inside their host, or where some hardware is installed.
fn excuse_plug_in(case: &Case<'_>, findings: &mut [Finding]) {
    let subject = case.subject;
    if subject.dir.is_none()
        || !super::is_vendor_file(&subject.path)
        || catalog::identify(&name_of(&subject.path)).is_some()
    {
        return;
    }
    let is_about_loading =
        |code| [&MISSING_LIBRARY, &MISSING_SYMBOL, &MISSING_DLOPEN].contains(&code);
    for finding in findings
        .iter_mut()
        .filter(|finding| is_about_loading(finding.code) && finding.chain.len() == 1)
    {
        finding.level = Level::Note;
        finding.notes.push(
            "this is a vendor's plug-in, and nothing else in the directory loads it".to_owned(),
        );
    }
}
