//! Judging artifacts: load each as the loader would, add the run-time loads, and apply the rules.

pub mod advice;
mod case;
mod code;
pub mod contents;
mod cudnn;
mod finding;
mod installation_index;
mod policy;
pub mod rules;
mod run_time;
mod vendor;
mod wheel_requirements;

pub use case::{Case, Subject};
pub use code::Code;
pub use finding::{Allowed, Artifact, Finding, Level, Library, Report};
pub use installation_index::{InstallationIndex, Installations};
pub use policy::{Exception, Policy};
pub use rules::{is_stub, is_users_library_dir};
pub use vendor::{is_driver, is_driver_file, is_libc, is_system_library, is_vendor_file};

use crate::inputs::Inputs;
use anyhow::Result;

pub fn audit(inputs: &Inputs, installations: &InstallationIndex) -> Result<Report> {
    judge(&inputs.cases()?, installations)
}

pub fn judge(cases: &[Case<'_>], installations: &InstallationIndex) -> Result<Report> {
    let apply = |case: &Case<'_>| {
        let findings = rules::apply(case, installations);
        case.process.files().ensure_all_were_read().and(findings)
    };
    let mut findings: Vec<Vec<Finding>> = cases.iter().map(apply).collect::<Result<_>>()?;
    rules::across_package(cases, &mut findings);
    let excused = policy::apply_allow_list(cases, &mut findings);
    let artifacts = cases
        .iter()
        .zip(findings)
        .zip(excused)
        .map(|((case, findings), allowed)| Artifact::new(case, findings, allowed));
    Ok(Report::new(artifacts.collect()))
}
