//! Tells the user what was chosen for a command, and what is wrong with that.

use super::execution::Execution;
use crate::build_env::env::{self, BuildEnvironment, KernelGpus};
use crate::helper::discover::Source;
use crate::project::ProjectRequirements;
use crate::project::cargo::config;
use crate::util::error::Failure;
use crate::util::events;
use crate::util::text::display_path;
use anyhow::{Result, bail};

/// Warns of what is wrong with the selection, and of settings that build scripts will not see.
/// With `--locked`, stored settings for another release than the chosen set's are an error.
pub fn send_warnings(
    execution: &Execution,
    gpus: &KernelGpus,
    environment: &BuildEnvironment,
) -> Result<()> {
    let (requirements, selection) = (&execution.requirements, &execution.selection);
    let mut warnings = requirements.warnings(selection);
    warnings.extend(requirements.target_warnings(selection));
    for warning in warnings.iter().chain(&gpus.warnings) {
        events::warning(warning);
    }

    let config = config::read(&execution.line.flags)?;
    if execution.line.flags.is_locked()
        && let Some(stored) = env::stored_release(&config)
        && selection.installations().any(|used| used.source == Source::Installed)
        && let Some(chosen) = selection.cuda.filter(|chosen| *chosen != stored)
    {
        let problem = format!(
            "this build takes CUDA {chosen}, and cargo's configuration forces CUDA {stored} on \
             build scripts, which --locked forbids"
        );
        let help = "run `cargo cudalink env --write` with this build's features and variables";
        bail!(Failure::new(problem, help));
    }
    for name in env::outranked_settings(&config, &requirements.host, &environment.settings) {
        events::warning(format!(
            "cargo's configuration forces another {name} on build scripts; \
             `cargo cudalink env --write` sets it anew"
        ));
    }
    Ok(())
}

/// Tells the user which CUDA and GPUs were chosen, and which static libraries are replaced by
/// shared ones.
pub fn announce(execution: &Execution, gpus: &KernelGpus, environment: &BuildEnvironment) {
    let selection = &execution.selection;
    let ProjectRequirements { needs, clients, .. } = &execution.requirements;
    if let (Some(installation), Some(cuda)) = (&selection.installation, selection.cuda) {
        events::status("Using", format!("CUDA {cuda} in {}", display_path(installation.root())));
    }
    if needs.nvcc
        && let Some(announcement) = gpus.announcement()
    {
        events::status("Targeting", announcement);
    }

    // Without a dependency graph, assume that some crate links static archives.
    let builds_unknown_crates = execution.cargo.is_some() && execution.graph.is_none();
    if (builds_unknown_crates || clients.quirks().links_archives)
        && let Some(note) = environment.note_on_stand_ins(selection)
    {
        events::status("Note", note);
    }
}
