//! Judging artifacts: load each as the loader would, add the run-time loads, and apply the rules.

pub mod advice;
mod case;
mod codes;
mod copies;
mod cudnn;
mod finding;
pub mod inputs;
mod policy;
mod requirements;
mod rules;
mod run_time;
mod vendor;
mod wheel;

pub use case::{Case, Subject};
pub use codes::{Code, RULES, Rule};
pub use copies::{Copies, Installations};
pub use finding::{Allowed, Artifact, Finding, Level, Library, Report, shown};
pub use policy::{Exception, Policy};
pub use rules::{is_stub, is_users_library_dir};
pub use vendor::{is_driver, is_driver_file, is_libc, is_system_library, is_vendors};

use anyhow::Result;
use inputs::Inputs;

pub fn audit(inputs: &Inputs, copies: &Copies) -> Result<Report> {
    judge(&inputs.cases()?, copies)
}

pub fn judge(cases: &[Case<'_>], copies: &Copies) -> Result<Report> {
    let apply = |case: &Case<'_>| {
        let findings = rules::apply(case, copies);
        case.process.files().ensure_all_were_read().and(findings)
    };
    let mut findings: Vec<Vec<Finding>> = cases.iter().map(apply).collect::<Result<_>>()?;
    rules::across_package(cases, &mut findings);
    let excused = policy::excuse(cases, &mut findings);
    let artifacts = cases
        .iter()
        .zip(findings)
        .zip(excused)
        .map(|((case, findings), allowed)| Artifact::new(case, findings, allowed));
    Ok(Report::new(artifacts.collect()))
}
