//! The steps of `cargo cudalink install`, from its request to a set and a lock.

use super::constraints::Constraints;
use super::entry_change::{EntryChange, EntryOptions};
use super::locking;
use super::outcome::InstallOutcome;
use super::plan::{InstallPlan, LockRole, PlanOptions, Refusal};
use super::preview::Preview;
use super::provider::{Audience, Provider};
use super::request::InstallRequest;
use crate::helper::needs::coverage::entry_for;
use crate::helper::needs::{Job, Needs};
use crate::helper::store::lock;
use crate::project::cargo::{CargoFlags, config};
use crate::provision::compilers::{self, CompilerRequest};
use crate::util::error::Failure;
use crate::util::events;
use crate::util::text::display_path;
use anyhow::{Result, bail};
use std::path::PathBuf;

/// The flags of `install` that say what may change.
#[derive(Debug)]
pub struct InstallOptions {
    pub plan: PlanOptions,
    /// Whether `--add` keeps the lock's other CUDA majors.
    pub adds_major: bool,
    /// The names that `--drop` takes out of the lock.
    pub dropped_names: Vec<String>,
}

/// An `install` that knows which entry of which lock it is for.
#[derive(Debug)]
pub struct Install<'a> {
    /// The request. Its needs include the names that the lock has from earlier installs.
    pub request: InstallRequest,
    flags: &'a CargoFlags,
    options: PlanOptions,
    /// The lock's path and the change to it. This is `None` if no lock is followed or written.
    lock: Option<(PathBuf, EntryChange)>,
}

impl<'a> Install<'a> {
    /// Reads the workspace's lock, and works out which entry the request is for. With `--locked`
    /// or offline, a missing lock is not created.
    pub fn prepare(
        request: InstallRequest,
        flags: &'a CargoFlags,
        options: InstallOptions,
    ) -> Result<Self> {
        let mut install = Self { request, flags, options: options.plan, lock: None };
        let path = install.request.workspace_root.as_ref().map(|root| root.join(lock::FILE_NAME));
        let has_lock = path.as_ref().is_some_and(|path| path.exists());
        if !has_lock && !options.dropped_names.is_empty() {
            bail!(Failure::new(
                "there is no lock to drop from",
                "run this in the lock's workspace"
            ));
        }

        match path {
            None => {}
            Some(_) if !has_lock && flags.is_locked() => {}
            // Offline, a tool would choose whichever versions happen to be in its cache.
            Some(path) if !has_lock && config::is_offline(flags)? => {
                events::warning(format!("{} is not written offline", display_path(path)));
            }
            Some(path) => install.choose_entry(path, options)?,
        }
        Ok(install)
    }

    fn choose_entry(&mut self, path: PathBuf, options: InstallOptions) -> Result<()> {
        let request = &mut self.request;
        let lock = locking::read_or_empty(&path)?;
        let platform = &request.requirements.host.platform;
        let needs = Constraints::stated_by(&request.requirements)?.needs;

        // The variable chooses among the entries for one build, and says nothing of other builds.
        let is_chosen_by_variable =
            request.requirements.host.setting("CUDALINK_CUDA_VERSION").is_some();
        let mut entry_options = EntryOptions {
            added: request.added.clone(),
            dropped: options.dropped_names,
            drops_unneeded_names: options.plan.upgrade && request.is_whole_workspace,
            keeps_other_majors: options.adds_major || is_chosen_by_variable,
            needs_of_selection: request.needs_of_builds.clone(),
            needs_of_every_build: Needs::default(),
        };

        // Asking cargo about every build takes time, and matters only if an entry may have to go.
        let entries = lock.entries(&platform.key());
        if !entries.is_empty() && entry_for(entries, &needs).is_none() {
            entry_options.needs_of_every_build = InstallRequest::needs_of_every_build(self.flags);
        }

        let change = EntryChange::new(&lock, platform, &needs, &entry_options)?;
        request.requirements.needs.merge(Needs::from_names(&change.carried_names)?)?;
        self.lock = Some((path, change));
        Ok(())
    }

    /// Gets the set, and the compiler if the target names a glibc. Brings the lock up to date.
    pub fn run(&self) -> Result<InstallOutcome> {
        let (provider, plan) = self.plan()?;
        let outcome = provider.carry_out(&plan).map_err(|error| match plan {
            InstallPlan::FetchLocked(_) | InstallPlan::Resolve { .. }
                if provider.tools.is_offline =>
            {
                error.context(Refusal::Offline.to_failure())
            }
            _ => error,
        })?;
        let Some((path, change)) = &self.lock else { return Ok(outcome) };

        let requirements = &self.request.requirements;
        if matches!(plan, InstallPlan::Resolve { .. }) {
            let needs = Constraints::stated_by(requirements)?.narrowed()?.needs;
            locking::record(&requirements.host, path, change, &needs, &outcome)?;
        }
        if let Some(glibc) = requirements.target_for(Job::OtherCrates)?.glibc
            && requirements.host.platform.has_glibc()
        {
            let host = &requirements.host;
            let request =
                CompilerRequest::new(&host.platform, outcome.selection.cuda, glibc.value)?;
            compilers::lock(host, self.flags, &request, path, self.options.upgrade)?;
        }
        if !self.options.is_lock_binding {
            let lock = locking::read_or_empty(path)?;
            let entries = lock.entries(&requirements.host.platform.key());
            let installed = outcome.selection.cuda_major();
            locking::warn_of_other_majors(entries, &self.request.needs_of_builds, installed)?;
        }
        Ok(outcome)
    }

    /// Says what [`Self::run`] would download, and whether it would choose packages for the lock.
    pub fn preview(&self) -> Result<(Preview, bool)> {
        let (provider, plan) = self.plan()?;
        let would_lock = self.lock.is_some() && matches!(plan, InstallPlan::Resolve { .. });
        Ok((provider.preview(&plan)?, would_lock))
    }

    fn plan(&self) -> Result<(Provider<'_>, InstallPlan)> {
        let lock = match &self.lock {
            Some((_, change)) => LockRole::Updated(change),
            None => LockRole::Absent,
        };
        let audience = match self.request.workspace_root {
            Some(_) => Audience::OneProject,
            None => Audience::AnyBuild,
        };
        let provider = Provider::new(&self.request.requirements, self.flags, audience)?;
        let plan = provider.plan(lock, self.options)?;
        Ok((provider, plan))
    }
}
