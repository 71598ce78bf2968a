//! Works out what a round of a build has lacked.

use super::complaints;
use super::execution::Execution;
use super::needs::{Need, package_stamp};
use super::rounds::Round;
use crate::build_env::wrappers::{ScriptFailure, ScriptRun, StepReport};
use crate::helper::catalog::gpu::Gpu;
use crate::helper::catalog::{CUDART, HEADERS, releases};
use crate::project::source_files;
use std::collections::BTreeSet;

const NVCC: &str = "nvcc";

/// A failure whose message has one of these texts is taken to be about CUDA.
const WORDS_OF_CUDA: [&str; 4] = ["cuda", "nvcc", "nvidia", "compute cap"];

/// nvcc's messages about its host compiler have one of these texts.
const WORDS_OF_HOST_COMPILER: [&str; 3] = ["unsupported GNU version", "host compiler", "/bits/"];

/// Lists what the steps of a round asked for, and did not get.
pub fn in_round(execution: &Execution, round: &Round) -> BTreeSet<Need> {
    let mut needs = BTreeSet::new();
    for report in &round.reports {
        match report {
            StepReport::Linked(_) | StepReport::SourceIsWrong => {}
            StepReport::RustcFailed(errors) => needs.extend(in_text(execution, errors)),
            StepReport::Script(run) => {
                if run.started_nvcc && execution.selection.nvcc.is_none() {
                    needs.insert(Need::named(NVCC));
                }
                if let Some(failure) = &run.failure {
                    needs.extend(of_failed_script(execution, run, failure));
                }
            }
        }
    }

    // There are no reports of what runs outside cargo, or on Windows.
    if !round.status.success() && !round.reports.iter().any(StepReport::is_failure) {
        needs.extend(in_text(execution, &round.output));
        needs.extend(other_release(execution, &ScriptRun::default(), &round.output));
    }
    needs.retain(|need| !need.is_in(&execution.requirements.needs));
    needs
}

/// Lists what a tool's output complains of, leaving out what the build has. A sure complaint hides
/// the vague ones, which may be about something optional.
fn in_text(execution: &Execution, output: &str) -> Vec<Need> {
    let new_needs = |names: Vec<&str>| -> Vec<Need> {
        let needs = names.into_iter().map(Need::named);
        needs.filter(|need| !need.is_in(&execution.requirements.needs)).collect()
    };
    let sure = new_needs(complaints::sure(output));
    if sure.is_empty() { new_needs(complaints::vague(output)) } else { sure }
}

fn of_failed_script(execution: &Execution, run: &ScriptRun, failure: &ScriptFailure) -> Vec<Need> {
    let output = format!("{}\n{}", failure.stdout, failure.stderr);
    let mut needs = in_text(execution, &output);
    needs.extend(other_release(execution, run, &output));

    // A build that is known to need nvcc gets a host compiler that suits it.
    if run.started_nvcc && WORDS_OF_HOST_COMPILER.iter().any(|words| output.contains(words)) {
        needs.push(Need::named(NVCC));
    }
    if needs.is_empty() && !run.started_nvcc {
        needs = likely_for_unexplained_failure(execution, run, &failure.stderr);
    }
    needs
}

/// Chooses what to try for a script that has failed without saying what it lacks.
fn likely_for_unexplained_failure(
    execution: &Execution,
    run: &ScriptRun,
    stderr: &str,
) -> Vec<Need> {
    // The place of a panic, and the paths in the store, say nothing of the cause.
    let message: String = stderr.lines().filter(|line| !line.contains("panicked at")).collect();
    let message = message.to_lowercase().replace("cudalink", "");
    let is_about_cuda = WORDS_OF_CUDA.iter().any(|word| message.contains(word));

    let lacks_nvcc = execution.selection.nvcc.is_none()
        && !source_files::paths_below(&run.package_dir, &["cu"]).is_empty();
    let has_toolkit = execution.selection.installation.is_some();
    // With a toolkit and a stand-in, a script that wanted nvcc would have started the stand-in.
    let may_want_nvcc = is_about_cuda || !has_toolkit || !execution.has_stand_in_for_nvcc();

    if lacks_nvcc && may_want_nvcc {
        vec![Need::named(NVCC)]
    } else if is_about_cuda && !has_toolkit {
        vec![Need::named(CUDART.name), Need::named(HEADERS.name)]
    } else if is_about_cuda {
        execution.guesses.iter().cloned().collect()
    } else {
        Vec::new()
    }
}

/// Returns the releases that have a GPU which nvcc has refused, if there are any.
fn other_release(execution: &Execution, run: &ScriptRun, output: &str) -> Option<Need> {
    let gpu = Gpu::plain(complaints::refused_gpu(output)?.number);
    let cuda = execution.selection.cuda?;
    let releases = match releases::first_major_without(gpu) {
        Some(major) if major <= cuda.major() => format!("<{major}"),
        _ => format!(">={}", releases::first_with(gpu).filter(|first| *first > cuda)?),
    };

    let who = if run.package.is_empty() { "the build" } else { &run.package };
    Some(Need::Releases {
        releases,
        reason: format!("{who} compiles for {gpu}"),
        package_dir: run.package_dir.clone(),
        stamp: package_stamp(execution.graph.as_ref(), &run.package_dir),
    })
}
