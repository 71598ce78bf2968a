//! Judges the programs that an image's script chooses between, such as one for each GPU.
//!
//! Such an *alternative* need not suit the whole target, as long as some alternative suits each
//! part of it.

use super::case::Case;
use super::examine::Examined;
use super::finding::{Finding, Level};
use super::judge::is_load_error;
use super::possible_starts::ScriptLine;
use super::rules::{DRIVER_TOO_OLD, NO_GPU_CODE, gpu};
use super::target_limits;
use crate::helper::catalog::gpu::Gpu;
use crate::helper::util::files::name_of;
use crate::vfs::FileId;
use anyhow::Result;
use itertools::Itertools;
use std::collections::BTreeSet;

/// The fact that a script starts a program only on some of its ways.
#[derive(Debug)]
pub struct Choice {
    /// The line that starts the program.
    pub line: ScriptLine,
    /// The programs that are started in its place.
    pub alternatives: Vec<FileId>,
}

/// Lists the GPUs of the target that a program which a script chooses has no code for.
pub(super) fn unserved_gpus(case: &Case<'_>) -> Result<Vec<Gpu>> {
    let mut unserved = Vec::new();
    if case.subject.choice.is_some() {
        for gpu in target_limits::gpus(case) {
            if gpu::check_against(case, &[gpu])?.iter().any(Finding::is_error) {
                unserved.push(gpu);
            }
        }
    }
    Ok(unserved)
}

/// Lowers the errors of each program whose place another can take.
pub(super) fn excuse(examined: &mut [Examined<'_>]) {
    let excused: Vec<Option<Vec<Finding>>> =
        examined.iter().map(|program| excused_findings(program, examined)).collect();
    for (program, findings) in examined.iter_mut().zip(excused) {
        if let Some(findings) = findings {
            program.artifact.findings = findings;
        }
    }
}

fn excused_findings(program: &Examined<'_>, all: &[Examined<'_>]) -> Option<Vec<Finding>> {
    let choice = program.subject.choice.as_ref()?;
    let mut findings = program.artifact.findings.clone();

    // A build for the CPU is no alternative to one for CUDA, and a program without CUDA is none of
    // the image's purpose if the container can start without it.
    let uses_cuda = program.cuda_use.is_used();
    let usable: Vec<&Examined<'_>> = all
        .iter()
        .filter(|other| choice.alternatives.contains(&other.subject.object.id))
        .filter(|other| is_usable(other) && (other.cuda_use.is_used() || !uses_cuda))
        .collect();
    let is_dispensable = !usable.is_empty() || (!uses_cuda && choice.alternatives.is_empty());

    // The others stand in for the GPUs that this program lacks, or for all if the driver is too old.
    let lacked_by_all = |gpu: &&Gpu| usable.iter().all(|other| other.unserved_gpus.contains(gpu));
    let unserved: BTreeSet<String> =
        program.unserved_gpus.iter().filter(lacked_by_all).map(Gpu::to_string).collect();
    let others_serve_all = usable
        .first()
        .is_some_and(|first| !first.unserved_gpus.iter().any(|gpu| lacked_by_all(&gpu)));

    for finding in findings.iter_mut().filter(|finding| finding.is_error()) {
        if is_load_error(finding) && is_dispensable {
            finding.cannot_tell(&choice.line.to_string());
        } else if usable.is_empty() {
            continue;
        } else if (*finding.code == NO_GPU_CODE && unserved.is_empty())
            || (*finding.code == DRIVER_TOO_OLD && others_serve_all)
        {
            let others = usable.iter().map(|other| name_of(&other.subject.path)).join(" or ");
            finding.level = Level::Note;
            finding.notes.push(format!(
                "{} starts it only on some machines, and the script may start {others} instead",
                choice.line
            ));
            finding.help.clear();
        } else if *finding.code == NO_GPU_CODE {
            finding.notes.push(format!(
                "no program that the script may start has code for {}",
                unserved.iter().join(", ")
            ));
        }
    }
    Some(findings)
}

/// Whether a program loads and suits the target's driver, whichever GPUs it has code for.
fn is_usable(program: &Examined<'_>) -> bool {
    let mut errors = program.artifact.findings.iter().filter(|finding| finding.is_error());
    !errors.any(|error| is_load_error(error) || *error.code == DRIVER_TOO_OLD)
}
