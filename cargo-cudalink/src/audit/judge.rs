//! Combines the results of all artifacts into one report, and applies the user's allow list.

use super::alternatives;
use super::case::Case;
use super::deleted::DeletedLibrary;
use super::examine::{Examined, examine};
use super::finding::{Finding, Level};
use super::image_survey::ImageSurvey;
use super::policy::Policy;
use super::report::{Allowed, Artifact, Report};
use super::rules::unused_allow::ReportEntry;
use super::rules::{
    self, SharedExpectation, container_runtime, dll_copies, no_cuda, unused_allow, whole_image,
};
use super::spare_parts::{Members, is_about_loading};
use super::subject::Subject;
use super::unjudged::Unjudged;
use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use std::path::Path;

/// Examines cases that are already loaded, and makes one report of them.
pub fn judge(cases: &[Case<'_>]) -> Result<Report> {
    let examined = cases.iter().map(examine).collect::<Result<_>>()?;
    Ok(conclude(examined, &Unexamined::default()))
}

/// What an audit has found out besides the results for its artifacts.
#[derive(Debug, Default)]
pub struct Unexamined<'a> {
    /// The libraries that were examined only as another file loads them.
    pub covered: Vec<&'a Subject>,
    pub unjudged: Vec<&'a Unjudged>,
    pub deleted: &'a [DeletedLibrary],
    pub images: &'a [ImageSurvey],
}

/// Makes the report from the examined artifacts and the rest of what was found.
pub fn conclude(mut examined: Vec<Examined<'_>>, rest: &Unexamined<'_>) -> Report {
    let Unexamined { unjudged, images, .. } = rest;
    for mut together in shipped_together(&mut examined) {
        cap_spare_parts(&mut together, &rest.covered);
        report_unmet_expectations(&mut together);
        dll_copies::check(&mut together);
    }
    alternatives::excuse(&mut examined);
    let deleted = report_deleted_libraries(&examined, rest);
    no_cuda::check(&mut examined);

    let mut entries = Vec::new();
    for image in *images {
        if let Some(artifact) = report_whole_image(image, &mut examined) {
            entries.push(ReportEntry { artifact, policy: &image.policy, facts: None });
        }
    }
    for Examined { subject, artifact, .. } in examined {
        let facts = subject.facts.as_deref();
        entries.push(ReportEntry { artifact, policy: &subject.policy, facts });
    }
    for file in unjudged {
        entries.push(ReportEntry { artifact: file.artifact(), policy: &file.policy, facts: None });
    }

    entries.extend(deleted);

    Report::new(apply_policies(entries))
}

/// Makes an entry for each library that is gone from a package, unless an artifact's finding covers it.
fn report_deleted_libraries<'a>(
    examined: &[Examined<'_>],
    rest: &Unexamined<'a>,
) -> Vec<ReportEntry<'a>> {
    let mut entries = Vec::new();
    for library in rest.deleted {
        let beside: Vec<_> = examined
            .iter()
            .filter(|file| file.subject.dir.as_ref() == Some(&library.dir))
            .collect();
        if let Some(artifact) = library.artifact(Members { examined: &beside, covered: &[] }) {
            entries.push(ReportEntry { artifact, policy: &library.policy, facts: None });
        }
    }
    entries
}

/// Lowers the levels of the findings about the spare parts in `together`.
fn cap_spare_parts(together: &mut [&mut Examined<'_>], covered: &[&Subject]) {
    let examined: Vec<&Examined<'_>> = together.iter().map(|member| &**member).collect();
    let mut covered = covered.to_vec();
    covered.retain(|library| library.dir == examined[0].subject.dir);

    let members = Members { examined: &examined, covered: &covered };
    let capped: Vec<_> = examined.iter().map(|member| members.capped_findings(member)).collect();
    for (member, findings) in together.iter_mut().zip(capped) {
        member.artifact.findings = findings;
    }
}

/// Groups the artifacts by the cargo package or directory that they come from. A file that the user
/// named by itself is a group of its own.
fn shipped_together<'e, 's>(
    examined: &'e mut [Examined<'s>],
) -> impl Iterator<Item = Vec<&'e mut Examined<'s>>> {
    let mut groups: FxHashMap<&Path, Vec<_>> = FxHashMap::default();
    for member in examined {
        let source = match (&member.subject.facts, &member.subject.dir) {
            (Some(facts), _) => facts.manifest.as_path(),
            (None, Some(dir)) => dir,
            (None, None) => &member.subject.path,
        };
        groups.entry(source).or_default().push(member);
    }
    groups.into_values()
}

/// Adds one finding for each [`SharedExpectation`] that none of the artifacts in `together` meets.
///
/// The finding is attached to a library if the group has one with the expectation, because the user
/// more likely meant a library than a program to meet it.
fn report_unmet_expectations(together: &mut [&mut Examined<'_>]) {
    let expectations = together.iter().flat_map(|member| &member.expectations);
    let mut met_or_reported: FxHashSet<_> =
        expectations.filter(|expectation| expectation.is_met).map(code_and_name).collect();

    together.sort_by_key(|member| member.subject.object.is_executable());
    for member in together {
        for expectation in member.expectations.drain(..) {
            if met_or_reported.insert(code_and_name(&expectation)) {
                member.artifact.findings.push(expectation.if_unmet);
            }
        }
    }
}

/// Returns the key by which the same expectation is recognised in several artifacts.
fn code_and_name(expectation: &SharedExpectation) -> (usize, String) {
    (expectation.if_unmet.code.number, expectation.if_unmet.name.clone())
}

/// Checks an image as a whole, and returns a report entry with the findings, if there are any.
///
/// If the container starts and only one of its files was examined, the findings are instead added
/// to that file's entry, and the result is `None`.
fn report_whole_image(image: &ImageSurvey, examined: &mut [Examined<'_>]) -> Option<Artifact> {
    let findings = [whole_image::check(image), container_runtime::check_image(image)].concat();
    if findings.is_empty() {
        return None;
    }

    let mut in_image: Vec<_> =
        examined.iter_mut().filter(|file| file.subject.path.starts_with(&image.path)).collect();
    if let [only] = in_image.as_mut_slice()
        && image.start_problems.is_empty()
    {
        only.artifact.findings.extend(findings);
        return None;
    }
    Some(Artifact::unloaded(&image.path, findings))
}

/// Applies each entry's exceptions and `--deny warnings`, and sorts its findings with errors first.
fn apply_policies(entries: Vec<ReportEntry<'_>>) -> Vec<Artifact> {
    let unused_exceptions = unused_allow::check(&entries);

    let mut artifacts = Vec::new();
    for (entry, unused) in entries.into_iter().zip(unused_exceptions) {
        let ReportEntry { mut artifact, policy, .. } = entry;
        apply_allow_list(policy, &mut artifact);
        artifact.findings.extend(unused);
        if policy.denies_warnings {
            deny_warnings(&mut artifact.findings);
        }
        artifact.findings.sort_by_key(|finding| finding.level);
        artifacts.push(artifact);
    }
    artifacts
}

/// Moves the findings that an exception covers to the artifact's list of allowed ones.
fn apply_allow_list(policy: &Policy, artifact: &mut Artifact) {
    for finding in std::mem::take(&mut artifact.findings) {
        match policy.exception_for(&finding) {
            Some(exception) => {
                artifact.allowed.push(Allowed { finding, reason: exception.reason.clone() });
            }
            None => artifact.findings.push(finding),
        }
    }
}

/// Turns every warning into an error.
fn deny_warnings(findings: &mut [Finding]) {
    for finding in findings.iter_mut().filter(|finding| finding.level == Level::Warning) {
        finding.level = Level::Error;
        finding.notes.push("this is an error because warnings are denied".to_owned());
    }
}

/// Yields the errors that keep a file from loading, whatever the GPU and the driver are.
pub fn load_errors(report: &Report) -> impl Iterator<Item = &Finding> {
    report.errors().filter(|error| is_load_error(error))
}

/// Whether a finding is an error that keeps a file from loading, whatever the GPU and the driver are.
pub(super) fn is_load_error(finding: &Finding) -> bool {
    let about_target = [&rules::NO_GPU_CODE, &rules::DRIVER_TOO_OLD];
    finding.is_error() && is_about_loading(finding) && !about_target.contains(&finding.code)
}

/// Returns the first error that keeps a file from loading in its current location.
///
/// Three errors are ignored: a path into the build directory, which works until the file is moved,
/// a missing execute permission, which `chmod` can fix, and this machine's old driver.
pub fn first_load_error(report: &Report) -> Option<&Finding> {
    let ignored = [&rules::BUILD_DIR_PATH, &rules::NOT_EXECUTABLE, &rules::DRIVER_TOO_OLD];
    report.errors().find(|finding| !ignored.contains(&finding.code))
}
