//! Applying the rules and the user's exceptions to cases.

use super::case::Case;
use super::finding::{Finding, Level};
use super::report::{Allowed, Artifact, Report};
use super::rules::{self, RULES, unused_allow};
use super::vendor::is_vendor_file;
use crate::helper::catalog;
use crate::helper::host::files::name_of;
use anyhow::Result;
use rustc_hash::FxHashMap;
use std::path::Path;

pub fn judge(cases: &[Case<'_>]) -> Result<Report> {
    let mut artifacts = Vec::new();
    for case in cases {
        let findings = check(case);
        case.process.files().ensure_all_were_read()?;
        artifacts.push(Artifact { findings: findings?, ..Artifact::of(case) });
    }

    for (first, together) in shipped_together(cases) {
        for check_together in RULES.iter().filter_map(|rule| rule.check_together) {
            artifacts[first].findings.extend(check_together(&together));
        }
    }

    let unused = unused_allow::check(cases, &artifacts);
    for ((case, artifact), unused) in cases.iter().zip(&mut artifacts).zip(unused) {
        apply_allow_list(case, artifact);
        artifact.findings.extend(unused);
        if case.subject.policy.denies_warnings {
            deny_warnings(&mut artifact.findings);
        }
        artifact.findings.sort_by_key(|finding| finding.level);
    }
    Ok(Report::new(artifacts))
}

fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for rule in RULES {
        let found = (rule.check)(case)?;
        if rule.silences_later_rules && !found.is_empty() {
            return Ok(found);
        }
        findings.extend(found);
    }

    if is_vendors_plug_in(case) {
        soften_load_failures(&mut findings);
    }
    Ok(findings)
}

/// The cases of each package or directory, by the position of the first. A lone file is by itself.
fn shipped_together<'c, 's>(cases: &'c [Case<'s>]) -> FxHashMap<usize, Vec<&'c Case<'s>>> {
    let mut first_positions: FxHashMap<&Path, usize> = FxHashMap::default();
    let mut together: FxHashMap<usize, Vec<&Case<'_>>> = FxHashMap::default();

    for (position, case) in cases.iter().enumerate() {
        let source = match (&case.subject.facts, &case.subject.dir) {
            (Some(facts), _) => facts.manifest.as_path(),
            (None, Some(dir)) => dir,
            (None, None) => &case.subject.path,
        };
        let first = *first_positions.entry(source).or_insert(position);
        together.entry(first).or_default().push(case);
    }
    together
}

/// Vendors ship plug-ins that load only inside their host, or where some hardware is installed.
fn is_vendors_plug_in(case: &Case<'_>) -> bool {
    let subject = case.subject;
    subject.dir.is_some()
        && is_vendor_file(&subject.path)
        && catalog::identify(&name_of(&subject.path)).is_none()
}

fn soften_load_failures(findings: &mut [Finding]) {
    let load_failures = [&rules::MISSING_LIBRARY, &rules::MISSING_SYMBOL, &rules::MISSING_DLOPEN];
    let note = "this is a vendor's plug-in, and nothing else in the directory loads it";

    for finding in findings {
        let is_its_own = finding.chain.len() == 1;
        if is_its_own && load_failures.contains(&finding.code) {
            finding.level = Level::Note;
            finding.notes.push(note.to_owned());
        }
    }
}

/// Moves the findings that an exception covers to the artifact's list of allowed ones.
fn apply_allow_list(case: &Case<'_>, artifact: &mut Artifact) {
    for finding in std::mem::take(&mut artifact.findings) {
        match case.subject.policy.exception_for(&finding) {
            Some(exception) => {
                artifact.allowed.push(Allowed { finding, reason: exception.reason.clone() });
            }
            None => artifact.findings.push(finding),
        }
    }
}

fn deny_warnings(findings: &mut [Finding]) {
    for finding in findings.iter_mut().filter(|finding| finding.level == Level::Warning) {
        finding.level = Level::Error;
        finding.notes.push("this is an error because warnings are denied".to_owned());
    }
}

/// The first error that keeps a file from loading where it is now. Loading from the build directory
/// is not one.
pub fn first_load_error(report: &Report) -> Option<&Finding> {
    report.errors().find(|finding| *finding.code != rules::BUILD_DIR_PATH)
}
