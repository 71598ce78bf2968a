//! Runs a build, gets what it turns out to lack, and runs it again.
//!
//! Each round adds at least one need, and there are only so many, so the rounds come to an end.

use super::execution::Execution;
use super::needs::Need;
use super::relay::PassOn;
use super::{check, hints, lacks, opened, process};
use crate::audit::Report;
use crate::build_env::wrappers::{LinkedFile, REPORTS_VARIABLE, StepReport};
use crate::helper::util::text::push_unique;
use crate::project::memos;
use crate::util::events;
use anyhow::{Error, Result};
use itertools::Itertools;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::process::ExitStatus;

/// How a build ended.
#[derive(Debug)]
pub struct BuildOutcome {
    pub status: ExitStatus,
    /// Why something that the failed build lacks could not be had.
    pub refusal: Option<Error>,
    /// Suggestions for a build that failed because a part of CUDA was missing.
    pub hints: Vec<String>,
    /// What is wrong with the files that were built, if anything is.
    pub faults: Option<Report>,
}

/// What was seen of one run of a build.
#[derive(Debug)]
pub struct Round {
    pub status: ExitStatus,
    /// The last part of the command's diagnostics.
    pub output: String,
    pub reports: Vec<StepReport>,
}

impl Round {
    /// Lists the files of the selected packages that were linked.
    pub fn linked(&self) -> impl Iterator<Item = &LinkedFile> {
        self.reports.iter().filter_map(|report| match report {
            StepReport::Linked(file) => Some(file),
            _ => None,
        })
    }
}

impl Execution {
    /// Gets CUDA, and runs the part of the command that builds. `pass_on` shows its output to the
    /// user. Returns `None` if the command has no such part.
    pub fn build(&mut self, pass_on: PassOn) -> Result<Option<BuildOutcome>> {
        self.prepare()?;
        let Some(mut words) = self.build_command()? else { return Ok(None) };
        let remembered = self.memory.clone();
        let (mut linked, mut refusal, mut hints) = (Vec::new(), None, Vec::new());

        let status = loop {
            let round = self.run_round(&words, pass_on)?;
            round.linked().for_each(|file| push_unique(&mut linked, file.clone()));
            // A command without an exit code was ended by a signal.
            if round.status.code().is_none() {
                break round.status;
            }

            let mut lacking = lacks::in_round(self, &round);
            let mut has_unneeded = false;
            if round.status.success() && self.has_rounds() {
                let libraries = opened::by_programs(self, &round)?;
                has_unneeded = opened::forget_others(&mut self.memory, &round, &libraries);
                lacking.extend(libraries);
            }
            lacking.retain(|need| {
                !need.is_in(&self.requirements.needs) && !self.observed.contains(need)
            });

            if !self.has_rounds() && !round.status.success() {
                hints = hints::for_command_that_ran_once(self, &lacking);
            }
            if !self.has_rounds() || (lacking.is_empty() && !has_unneeded) {
                break round.status;
            }

            match self.provide(&lacking) {
                Ok(()) if round.status.success() => words = self.command_to_build_again(words),
                Ok(()) => {}
                Err(error) => {
                    hints = hints::after_refusal(self, &lacking);
                    if round.status.success() {
                        let lacking = describe(&lacking);
                        events::warning(format!(
                            "the build asks for {lacking}, and goes without: {error:#}"
                        ));
                    } else if lacking.iter().any(|need| need.name().is_some()) {
                        refusal = Some(error);
                    }
                    break round.status;
                }
            }
        };

        let faults = if status.success() { check::built_files(self, linked) } else { None };
        if self.memory != remembered {
            memos::store(&self.requirements.host, &self.memory_key(), &self.memory);
        }
        Ok(Some(BuildOutcome { status, refusal, hints, faults }))
    }

    fn run_round(&self, words: &[OsString], pass_on: PassOn) -> Result<Round> {
        let reports_dir = tempfile::tempdir()?;
        let mut command = self.command_for(words);
        command.env(REPORTS_VARIABLE, reports_dir.path());

        let process::Ended { status, output } = process::watch(command, pass_on)?;
        Ok(Round { status, output, reports: StepReport::read_all(reports_dir.path())? })
    }

    /// Gets what a round has lacked, and prepares the next one.
    fn provide(&mut self, lacking: &BTreeSet<Need>) -> Result<()> {
        if !lacking.is_empty() {
            events::notice(
                "Needs",
                format!("{}; getting that, and building again", describe(lacking)),
            );
        }
        self.observed.extend(lacking.iter().cloned());
        let earlier = self.memory.needs.clone();
        self.memory.needs.extend(lacking.iter().cloned());

        let outcome = self.prepare();
        match &outcome {
            // The next round may take long enough for the user to interrupt it.
            Ok(()) => memos::store(&self.requirements.host, &self.memory_key(), &self.memory),
            Err(_) => self.memory.needs = earlier,
        }
        outcome
    }
}

/// Names some needs, as in "cublas and nvcc".
fn describe(needs: &BTreeSet<Need>) -> String {
    let phrases = needs.iter().map(|need| match need {
        Need::Named(name) => name.clone(),
        Need::Opened { library, .. } => format!("{library}, which a program opens by name"),
        Need::Releases { releases, reason, .. } => format!("CUDA {releases}, as {reason}"),
    });
    phrases.unique().join(" and ")
}
