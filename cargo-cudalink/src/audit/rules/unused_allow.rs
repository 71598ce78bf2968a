//! Exceptions that cover nothing. This runs after the rules, because it needs all their findings.

use crate::audit::case::Case;
use crate::audit::code::Code;
use crate::audit::finding::{Finding, Level};
use crate::audit::policy::{Exception, ExceptionSource};
use crate::audit::report::Artifact;
use crate::loader::ObjectId;
use crate::text::display_path;

pub static UNUSED_ALLOW: Code = Code {
    number: 24,
    name: "unused-allow",
    level: "warning",
    summary: "An exception matches no finding.",
    explanation: "An exception that is no longer needed would hide the next real fault of its \
        kind.",
    fix: "Remove the entry.",
};

/// The findings for each case. An exception that several cases share is reported for the first.
pub fn check(cases: &[Case<'_>], artifacts: &[Artifact]) -> Vec<Vec<Finding>> {
    let mut settled: Vec<&Exception> = Vec::new();
    for (case, artifact) in cases.iter().zip(artifacts) {
        let exceptions = case.subject.policy.allow.iter();
        settled
            .extend(exceptions.filter(|it| artifact.findings.iter().any(|found| it.covers(found))));
    }

    let mut findings_by_case = Vec::new();
    for case in cases {
        let mut findings = Vec::new();
        for exception in &case.subject.policy.allow {
            if !settled.contains(&exception)
                && let Some(finding) = describe(case, exception)
            {
                settled.push(exception);
                findings.push(finding);
            }
        }

        findings.retain(|finding| case.subject.policy.exception_for(finding).is_none());
        findings_by_case.push(findings);
    }
    findings_by_case
}

/// `None` if the exception may be meant for something that was not audited.
fn describe(case: &Case<'_>, exception: &Exception) -> Option<Finding> {
    // A manifest's exceptions are for all that it builds, and named files may be only some of that.
    let source = match (&exception.source, &case.subject.facts) {
        _ if *exception.code == UNUSED_ALLOW => return None,
        (ExceptionSource::CommandLine, _) => "the command line".to_owned(),
        (ExceptionSource::Package(manifest), Some(_)) => display_path(manifest),
        (ExceptionSource::Workspace(manifest), Some(facts)) if facts.is_whole_workspace => {
            display_path(manifest)
        }
        _ => return None,
    };

    let written = match &exception.name {
        Some(pattern) => format!("{}={pattern}", exception.code),
        None => exception.code.to_string(),
    };
    let message = format!("the exception `{written}` in {source} matches nothing");
    let finding = case.finding_about(exception.code.name, &UNUSED_ALLOW, ObjectId::ROOT, message);
    Some(finding.level(Level::Warning))
}
