//! Audits the files that a build has linked, against the build's target.
//!
//! A build that links nothing audits only the files that had a fault before, so it stays quick.

use super::execution::Execution;
use super::rounds::Round;
use crate::audit::inputs::file;
use crate::audit::{self, Code, Level, Policy, Report, policy_text, rules};
use crate::build_env::wrappers::LinkedFile;
use crate::helper::manifest::Manifest;
use crate::helper::needs::Job;
use crate::loader::LoadOptions;
use crate::project::cargo::build_outputs;
use crate::project::installation_index::InstallationIndex;
use crate::util::events;
use crate::util::text::display_path;
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// The findings that say that a file does not suit the target.
static AGAINST_TARGET: [&Code; 3] =
    [&rules::NO_GPU_CODE, &rules::DRIVER_TOO_OLD, &rules::GLIBC_TOO_NEW];

/// The findings that say that a file does not load on this machine.
static AGAINST_LOADING: [&Code; 5] = [
    &rules::MISSING_LIBRARY,
    &rules::MISSING_DLOPEN,
    &rules::BAD_LIBRARY,
    &rules::MISSING_SYMBOL,
    &rules::MISSING_VERSION,
];

/// Audits the files that a round has linked. Returns their faults, and the files that have those.
/// The faults are warnings, because the exit status is the build's.
pub fn built_files(execution: &Execution, round: &Round) -> (Option<Report>, Vec<LinkedFile>) {
    let (mut all_faults, mut faulty): (Option<Report>, _) = (None, Vec::new());
    // Without CUDA or a glibc there is nothing to judge by.
    let needs = &execution.requirements.needs;
    if needs.is_empty() && needs.target.glibc.is_none() {
        return (all_faults, faulty);
    }

    let installations = Rc::new(InstallationIndex::new(&execution.line.flags));
    for file in round.linked().filter(|file| !file.program.is_test) {
        let path = final_path(execution, round, file);
        match faults_of(execution, file, &path, &installations) {
            Ok(faults) if faults.findings().next().is_none() => {}
            Ok(faults) => {
                faulty.push(file.clone());
                match &mut all_faults {
                    Some(all) => all.artifacts.extend(faults.artifacts),
                    None => all_faults = Some(faults),
                }
            }
            Err(error) => {
                events::warning(format!("cannot check {}: {error:#}", display_path(&file.path)))
            }
        }
    }
    (all_faults, faulty)
}

/// Finds where cargo has put a linked file for the user.
fn final_path(execution: &Execution, round: &Round, file: &LinkedFile) -> PathBuf {
    installed_copy(&round.output, &file.program.crate_name)
        .or_else(|| build_outputs::final_path(&execution.target_dir()?, &file.path))
        .unwrap_or_else(|| file.path.clone())
}

/// Finds the program of a crate among those that `cargo install` lists in its `output`.
fn installed_copy(output: &str, crate_name: &str) -> Option<PathBuf> {
    let output = anstream::adapter::strip_str(output).to_string();
    output.lines().find_map(|line| {
        let (verb, path) = line.trim().split_once(' ')?;
        let path = Path::new(path);
        let is_copy = matches!(verb, "Installing" | "Replacing")
            && path.file_stem()?.to_str()?.replace('-', "_") == crate_name
            && path.is_file();
        is_copy.then(|| path.to_owned())
    })
}

fn faults_of(
    execution: &Execution,
    file: &LinkedFile,
    path: &Path,
    installations: &Rc<InstallationIndex>,
) -> Result<Report> {
    let manifest = Manifest::read(&file.package_dir)?;
    let in_manifest = policy_text::with_tables(&Policy::default(), manifest.audit_settings()?)?;
    let target = execution.requirements.target_for(Job::OtherCrates)?.declared();
    let policy = Policy { target, sysroot: None, ..in_manifest.for_loading() };

    let subject = file::open(path, policy, installations)?;
    let mut report = audit::judge(&[audit::load(&subject, &LoadOptions::default())?])?;

    let is_for_this_machine = execution.links_for_this_machine();
    for artifact in &mut report.artifacts {
        artifact.findings.retain(|finding| {
            let is_wanted = AGAINST_TARGET.contains(&finding.code)
                || (is_for_this_machine && AGAINST_LOADING.contains(&finding.code));
            is_wanted && finding.is_error()
        });
        for finding in &mut artifact.findings {
            finding.level = Level::Warning;
        }
    }
    Ok(report)
}
