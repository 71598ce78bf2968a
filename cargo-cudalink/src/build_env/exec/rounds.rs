//! Runs a build, gets what it turns out to lack, and runs it again.
//!
//! Each round adds at least one need, and there are only so many, so the rounds come to an end.

use super::execution::Execution;
use super::needs::Need;
use super::relay::PassOn;
use super::{check, hints, lacks, opened, process};
use crate::audit::Report;
use crate::build_env::wrappers::{LinkedFile, REPORTS_VARIABLE, ScriptRun, StepReport};
use crate::helper::util::text::push_unique;
use crate::project::cargo::Invocation;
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
    /// The last part of what the command printed as diagnostics.
    pub output: String,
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

    fn successful_steps(&self) -> Vec<StepReport> {
        self.reports.iter().filter(|report| !report.is_failure()).cloned().collect()
    }

    /// Whether the round failed for anything but a mistake in Rust source, which no install would mend.
    fn may_have_failed_for_a_need(&self) -> bool {
        let mut failures = self.reports.iter().filter(|report| report.is_failure()).peekable();
        !self.status.success()
            && (failures.peek().is_none()
                || failures.any(|report| *report != StepReport::SourceIsWrong))
    }

    fn has_failure_after_nvcc(&self) -> bool {
        self.reports.iter().any(|report| {
            matches!(report, StepReport::Script(run) if run.started_nvcc && run.failure.is_some())
        })
    }

    /// Adds the `earlier` reports that still hold, because their steps were not repeated.
    fn add_earlier(&mut self, earlier: Vec<StepReport>) {
        for report in earlier {
            match report {
                StepReport::Linked(file)
                    if self.linked().any(|new| new.program == file.program) => {}
                StepReport::Linked(file) if file.path.exists() => {
                    self.reports.push(StepReport::Linked(file))
                }
                StepReport::Script(run) if run.started_nvcc => {
                    let without_failure = StepReport::Script(ScriptRun { failure: None, ..run });
                    push_unique(&mut self.reports, without_failure);
                }
                _ => {}
            }
        }
    }
}

/// What to do after a round.
#[derive(Debug)]
enum Next {
    BuildAgain,
    Stop,
    /// Stop, because these needs cannot be had for this reason.
    GiveUp(BTreeSet<Need>, Error),
}

impl Execution {
    /// Gets CUDA, and runs the part of the command that builds. `pass_on` shows its output to the
    /// user. Returns `None` if the command has no such part.
    pub fn build(&mut self, pass_on: PassOn) -> Result<Option<BuildOutcome>> {
        self.prepare()?;
        let Some(mut words) = self.build_command()? else { return Ok(None) };
        let remembered = self.memory.clone();
        let profile =
            self.cargo.as_ref().and_then(Invocation::profile).unwrap_or_default().to_owned();
        let mut earlier = self.memory.unsettled.get(&profile).cloned().unwrap_or_default();

        let (round, next) = loop {
            let mut round = self.run_round(&words, pass_on)?;
            round.add_earlier(earlier);
            match self.after(&round)? {
                Next::BuildAgain if round.status.success() => {
                    words = self.command_to_build_again(words)
                }
                Next::BuildAgain => {}
                next => break (round, next),
            }
            earlier = round.reports;
        };

        let mut outcome = BuildOutcome {
            status: round.status,
            refusal: None,
            hints: Vec::new(),
            output: round.output.clone(),
            faults: None,
        };
        // Cargo will not repeat these steps, so the next build must look at them by itself.
        let mut unsettled = Vec::new();
        if round.status.success() {
            let (faults, faulty_files) = check::built_files(self, &round);
            outcome.faults = faults;

            unsettled = faulty_files.into_iter().map(StepReport::Linked).collect();
        } else if !self.has_rounds() {
            outcome.hints = hints::for_command_that_ran_once(self, &lacks::in_round(self, &round));
        }

        if !round.status.success() || matches!(next, Next::GiveUp(..)) {
            unsettled = round.successful_steps();
        }
        if let Next::GiveUp(lacking, error) = next {
            outcome.hints = hints::after_refusal(self, &lacking);
            if !round.may_have_failed_for_a_need() {
                events::warning(format!(
                    "the build goes without {}: {error:#}",
                    describe(&lacking)
                ));
            } else if lacking.iter().any(|need| need.name().is_some()) {
                outcome.refusal = Some(error);
            }
        }

        self.memory.unsettled.insert(profile, unsettled);
        self.memory.unsettled.retain(|_, reports| !reports.is_empty());
        if self.memory != remembered {
            self.store_memory();
        }
        Ok(Some(outcome))
    }

    fn run_round(&self, words: &[OsString], pass_on: PassOn) -> Result<Round> {
        let reports_dir = tempfile::tempdir()?;
        let mut command = self.command_for(words);
        command.env(REPORTS_VARIABLE, reports_dir.path());

        let process::Ended { status, output } = process::watch(command, pass_on)?;
        Ok(Round { status, output, reports: StepReport::read_all(reports_dir.path())? })
    }

    /// Gets what a round has lacked, and prepares the next round if there is to be one.
    fn after(&mut self, round: &Round) -> Result<Next> {
        // A command without an exit code was ended by a signal.
        if !self.has_rounds() || round.status.code().is_none() {
            return Ok(Next::Stop);
        }

        let mut lacking = lacks::in_round(self, round);
        let mut has_unneeded = false;
        if round.status.success() {
            let libraries = opened::by_programs(self, round)?;
            has_unneeded = opened::forget_others(&mut self.memory, round, &libraries);
            lacking
                .extend(libraries.into_iter().filter(|need| !need.is_in(&self.requirements.needs)));
        }
        lacking.retain(|need| !self.observed.contains(need));
        if lacking.is_empty() && !has_unneeded {
            return Ok(Next::Stop);
        }

        let Err(error) = self.provide(&lacking) else { return Ok(Next::BuildAgain) };
        // A script may cope with having no nvcc, though not with one that fails.
        if self.has_stand_in_for_nvcc() && round.has_failure_after_nvcc() {
            self.may_stand_in_for_nvcc = false;
            self.prepare()?;
            return Ok(Next::BuildAgain);
        }
        Ok(Next::GiveUp(lacking, error))
    }

    /// Prepares a round that has the `lacking` needs too. After a failure, all is as it was.
    fn provide(&mut self, lacking: &BTreeSet<Need>) -> Result<()> {
        if !lacking.is_empty() {
            events::notice("Needs", describe(lacking));
        }
        let before = (self.observed.clone(), self.memory.clone(), self.requirements.needs.clone());
        let selection = self.selection.clone();
        self.observed.extend(lacking.iter().cloned());
        self.memory.needs.extend(lacking.iter().cloned());

        if let Err(error) = self.prepare() {
            (self.observed, self.memory, self.requirements.needs) = before;
            self.selection = selection;
            return Err(error);
        }
        // The next round may take long enough for the user to interrupt it.
        self.store_memory();
        events::status("Building", "again");
        Ok(())
    }

    fn store_memory(&self) {
        memos::store(&self.requirements.host, &self.memory_key(), &self.memory);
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
