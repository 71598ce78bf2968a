//! Finds or installs the CUDA for one run of a command.
//!
//! What the project states, and what this command's build has just shown, must be had. A guess from
//! a crate's sources is downloaded only if it is small, and is otherwise taken if it is installed.
//! So is what an earlier build has shown. If such a need is real, the build will show it again.

use super::execution::Execution;
use super::needs::Need;
use crate::helper::catalog::{CUDART, Role};
use crate::helper::discover::{REQUIRE_VARIABLE, Search, Selection};
use crate::project::cargo::CargoFlags;
use crate::provision::install::{self, NeedsOf};
use crate::util::events;
use anyhow::Result;
use itertools::Itertools;
use std::collections::BTreeSet;

impl Execution {
    /// Chooses the libraries and tools, and leaves what they were chosen for in `self.requirements`.
    /// The selection is empty if nothing is needed and no CUDA is installed.
    pub(super) fn select(&mut self) -> Result<Selection> {
        // A command that runs only once has no second chance to get a large library.
        let guesses = self.guesses.iter().filter(|need| need.is_small() || !self.has_rounds());
        let releases = self.memory.needs.iter().filter(|need| need.name().is_none());
        let mut taken: BTreeSet<Need> =
            guesses.chain(releases).chain(&self.observed).cloned().collect();

        let mut selection = match self.find_or_install(&taken) {
            Err(error) if taken != self.observed => {
                log::debug!("building without what was guessed: {error:#}");
                taken = self.observed.clone();
                self.find_or_install(&taken)?
            }
            outcome => outcome?,
        };

        // Some crate may use the runtime in a way that nothing has shown yet.
        let names_toolkit = self.stated.tools().next().is_some()
            || self.stated.requests.iter().any(|request| request.spec.role != Role::Driver);
        let runtime = (!names_toolkit).then(|| Need::named(CUDART.name));
        let likely = self.guesses.iter().chain(&self.memory.needs).cloned().chain(runtime);
        for need in likely.collect::<BTreeSet<Need>>() {
            if taken.insert(need.clone()) {
                match self.find_installed(&taken) {
                    Ok(Some(larger)) => selection = larger,
                    Ok(None) | Err(_) => drop(taken.remove(&need)),
                }
            }
        }

        self.require(&taken)?;
        if self.requirements.needs.is_empty() {
            self.note_that_nothing_is_needed();
        }
        Ok(selection)
    }

    /// Sets the requirements to what is stated, and the `further` needs.
    fn require(&mut self, further: &BTreeSet<Need>) -> Result<()> {
        let mut needs = self.stated.clone();
        for need in further {
            need.add_to(&mut needs)?;
        }
        // All code that nvcc compiles calls the runtime.
        if needs.nvcc {
            Need::named(CUDART.name).add_to(&mut needs)?;
        }
        self.requirements.needs = needs;
        Ok(())
    }

    fn find_or_install(&mut self, further: &BTreeSet<Need>) -> Result<Selection> {
        self.require(further)?;
        if self.requirements.needs.is_empty() {
            // A mistake in a setting such as `CUDALINK_ROOT` is an error even so.
            Search::run(&self.requirements.host, &self.requirements.needs)?;
            return Ok(Selection::default());
        }

        // `install` knows what is stated or guessed, so only that is expected in the lock.
        let is_for_lock = !self.has_names() && further.is_subset(&self.guesses);
        let needs_of = if is_for_lock { NeedsOf::Project } else { NeedsOf::CommandLine };
        let flags = self.flags_for_installing()?;
        let asked_for = self.requirements.needs.requests.len();
        let selection = install::find_or_install(&mut self.requirements, &flags, needs_of)?;

        // An install may add the runtime. The next build will not, and must select the same.
        if self.requirements.needs.requests.len() == asked_for {
            return Ok(selection);
        }
        Ok(self.find_installed(further)?.unwrap_or(selection))
    }

    fn find_installed(&mut self, further: &BTreeSet<Need>) -> Result<Option<Selection>> {
        self.require(further)?;
        let flags = self.flags_for_installing()?;
        install::find_installed(&mut self.requirements, &flags)
    }

    /// Returns the command's flags, with `--locked` if `CUDALINK_REQUIRE` makes the lock binding.
    pub(super) fn flags_for_installing(&self) -> Result<CargoFlags> {
        let is_required =
            !self.has_names() && self.requirements.host.setting_flag(REQUIRE_VARIABLE)?;
        Ok(CargoFlags { locked: self.line.flags.locked || is_required, ..self.line.flags.clone() })
    }

    fn note_that_nothing_is_needed(&self) {
        let guesses = self.guesses.iter().filter_map(Need::name).join(", ");
        let note = if !guesses.is_empty() {
            format!("going on without {guesses}, which the sources mention")
        } else if !self.requirements.clients.recognised.is_empty() {
            return;
        } else if self.has_rounds() {
            "nothing here is known to use CUDA, so none is installed unless the build asks".into()
        } else {
            "nothing here is known to use CUDA, so none is installed; \
             `cargo cudalink exec NAME... -- COMMAND` names what it needs"
                .into()
        };
        events::status("Note", note);
    }
}
