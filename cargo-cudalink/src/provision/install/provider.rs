//! Carries out an [`InstallPlan`]: asks a package tool, and adds what it fetches to the store as a
//! new set.

use super::constraints::{Constraints, is_nvidia_add_on};
use super::outcome::InstallOutcome;
use super::plan::{InstallPlan, LockRole, PlanOptions, PlanRequest, plan};
use super::query::PackageQuery;
use super::stored_set::{StoredSet, choose_in};
use crate::helper::catalog::Role;
use crate::helper::discover::{Candidates, Source, advice, release};
use crate::helper::host::Host;
use crate::helper::needs::Needs;
use crate::helper::store::lock::{LockedPackage, LockedSet};
use crate::helper::store::{SetDescription, Store, use_mark};
use crate::project::ProjectRequirements;
use crate::project::cargo::{CargoFlags, config};
use crate::provision::checksums::{self, Scrutiny};
use crate::provision::locked_store::cannot_write;
use crate::provision::sets::Lease;
use crate::provision::tools::{self, Offer, PackageTool, ToolContext, ToolJob, Unavailable};
use crate::provision::{LockedStore, locate_store};
use crate::util::error::Failure;
use crate::util::sharing;
use crate::util::text::stable_hash;
use crate::util::text::{count, display_path};
use crate::util::{events, file_lock};
use anyhow::{Context, Result, bail};
use indicatif::DecimalBytes;
use itertools::Itertools;
use std::fs::File;
use std::path::{Path, PathBuf};

/// Whom a new set is for. That decides its place in the search.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Audience {
    /// Every build that has no lock. The set comes first.
    AnyBuild,
    /// One project or one command. The set comes last, so that it moves no other project.
    OneProject,
}

/// Gets sets for one command's requirements.
#[derive(Debug)]
pub struct Provider<'a> {
    requirements: &'a ProjectRequirements,
    pub(super) tools: ToolContext<'a>,
    store: Store,
    audience: Audience,
    /// The sets that were in the store before the plan was made.
    earlier_sets: Vec<PathBuf>,
}

impl<'a> Provider<'a> {
    /// Prepares to get sets. Nothing is locked or written yet.
    pub fn new(
        requirements: &'a ProjectRequirements,
        flags: &CargoFlags,
        audience: Audience,
    ) -> Result<Self> {
        let host = &requirements.host;
        let is_offline = config::is_offline(flags)?;
        let tools = ToolContext { host, is_offline, is_quiet: flags.verbosity.quiet };
        let store = locate_store(host)?;
        let earlier_sets = store.sets(&host.platform.key()).list(&host.with_empty_cache());
        Ok(Self { requirements, tools, store, audience, earlier_sets })
    }

    /// Looks at the store and at this machine, and makes the plan. A set that has lost a file is
    /// treated as damaged.
    pub fn plan(&self, lock: LockRole<'_>, options: PlanOptions) -> Result<InstallPlan> {
        let ProjectRequirements { host, needs, .. } = self.requirements;
        let stated = Constraints::stated_by(self.requirements)?;

        // A lock is for other machines too, so this machine's sets have no say in it.
        let sources: &[Source] = match lock {
            LockRole::Absent => &Source::ALL,
            _ => &[Source::Conda, Source::Wheel, Source::System],
        };
        let toolkit_major = major_for_add_ons(&host.with_empty_cache(), needs, sources);
        let request = PlanRequest { stated, lock, options, toolkit_major };

        let mut sets = StoredSet::load_all(host, needs)?;
        loop {
            match plan(&request, &sets)? {
                InstallPlan::Reuse(dir) if !is_intact(&dir, Scrutiny::Sizes) => {
                    for set in sets.iter_mut().filter(|set| set.dir == dir) {
                        (set.has_needed_files, set.is_whole) = (false, false);
                    }
                }
                plan => return Ok(plan),
            }
        }
    }

    /// Reuses or fetches the set that a plan names. A refusal becomes an error.
    pub fn carry_out(&self, plan: &InstallPlan) -> Result<InstallOutcome> {
        match plan {
            InstallPlan::Reuse(dir) => self.reuse(dir, &self.requirements.needs),
            InstallPlan::FetchLocked(entry) => self.fetch_locked(entry),
            InstallPlan::Resolve { queries, reusable } => {
                first_available(queries, |query| self.resolve_and_fetch(query, reusable))
            }
            InstallPlan::Refuse(refusal) => bail!(refusal.to_failure()),
        }
    }

    fn fetch_locked(&self, entry: &LockedSet) -> Result<InstallOutcome> {
        let tool = tools::find(self.tools, entry.source, ToolJob::FetchLocked)?;
        let offers =
            entry.packages.iter().map(|package| Offer { package: package.clone(), bytes: None });
        self.fetch(&*tool, &offers.collect_vec(), &Needs::from_names(&entry.names)?)
    }

    fn resolve_and_fetch(
        &self,
        query: &PackageQuery,
        reusable: &[StoredSet],
    ) -> Result<InstallOutcome> {
        let tool = tools::find(self.tools, query.source, ToolJob::Resolve)
            .with_context(|| format!("cannot install {}", query.summary_with_reasons()))?;
        events::status("Resolving", tools::describe(self.tools.host, query)?.join(" "));
        let offers = with_locked_hashes(tool.resolve(query)?, query);

        let outcome = match set_with_offers(reusable, &offers) {
            Some(set) if is_intact(&set.dir, Scrutiny::Content) => {
                self.reuse(&set.dir, query.needs())?
            }
            _ => self.fetch(&*tool, &offers, query.needs())?,
        };
        Ok(InstallOutcome { reasons: query.constraints.reasons.clone(), ..outcome })
    }

    /// Makes an installed set the outcome.
    fn reuse(&self, set: &Path, needs: &Needs) -> Result<InstallOutcome> {
        // A read-only store keeps its order. `install` warns if builds then choose another set.
        let mut description = SetDescription::read(set)?;
        if description.is_for_project && self.audience == Audience::AnyBuild {
            description.is_for_project = false;
            if description.write(set).is_ok() {
                sharing::share(&self.store, set);
            }
        }

        let host = self.tools.host;
        let mut lease = Lease::default();
        lease.add_set(host, set);
        let selection = choose_in(host, set, needs)?;
        Ok(InstallOutcome {
            set: set.to_owned(),
            selection,
            is_new: false,
            reasons: Vec::new(),
            _lease: lease,
        })
    }

    /// Fetches packages, checks that they meet `needs`, and adds them to the store as the next set.
    fn fetch(
        &self,
        tool: &dyn PackageTool,
        offers: &[Offer],
        needs: &Needs,
    ) -> Result<InstallOutcome> {
        let host = self.tools.host;
        let wanted = offers.iter().map(|offer| offer.package.clone()).collect_vec();
        for package in wanted.iter().filter(|package| package.is_file()) {
            package.check()?;
        }

        // Wait for a command that is fetching the same packages, and take its set if it succeeds.
        let _download = self.lock_download(&wanted)?;
        if let Some(set) = self.set_that_appeared(offers) {
            return self.reuse(&set, needs);
        }

        let staged = LockedStore::acquire(&self.store)?.stage()?;
        events::status("Installing", describe_download(offers));
        let packages = tool.fetch(&wanted, &staged)?;
        checksums::record(&staged.dir)?;

        let is_for_project = self.audience == Audience::OneProject;
        SetDescription::new(needs.names(), is_for_project, packages).write(&staged.dir)?;
        use_mark::create(&staged.dir)?;
        let problem = "the packages do not hold what was asked for, so nothing was changed";
        choose_in(host, &staged.dir, needs).context(Unavailable(problem.to_owned()))?;

        let locked = LockedStore::acquire(&self.store)?;
        let set = self.store.sets(&host.platform.key()).next_dir(&host.with_empty_cache());
        locked.publish(&staged, &set)?;
        Ok(InstallOutcome { is_new: true, ..self.reuse(&set, needs)? })
    }

    /// Takes the lock that lets one command at a time fetch these packages.
    fn lock_download(&self, packages: &[LockedPackage]) -> Result<File> {
        let names = packages
            .iter()
            .map(|package| [&*package.name, &package.version, &package.build].join("-"));
        let key = format!("{} {}", self.tools.host.platform.key(), names.format(" "));
        let path = self.store.download_lock_file(&stable_hash(key));

        let file = sharing::open_for_locking(&self.store, &path)
            .with_context(|| cannot_write(&self.store))?;
        file_lock::acquire(&file, "another cudalink that fetches the same packages")?;
        Ok(file)
    }

    /// Finds a set with the offered packages that another command has added since the plan was made.
    fn set_that_appeared(&self, offers: &[Offer]) -> Option<PathBuf> {
        let host = self.tools.host.with_empty_cache();
        let mut sets = self.store.sets(&host.platform.key()).list(&host).into_iter();
        sets.find(|set| {
            !self.earlier_sets.contains(set)
                && SetDescription::read(set).is_ok_and(|own| are_offered(&own.packages, offers))
        })
    }
}

/// Calls `attempt` on each query in turn, until one succeeds. The next query is tried only after an
/// [`Unavailable`] error, which means that no packages fit.
pub(super) fn first_available<T>(
    queries: &[PackageQuery],
    attempt: impl Fn(&PackageQuery) -> Result<T>,
) -> Result<T> {
    for (index, query) in queries.iter().enumerate() {
        match attempt(query) {
            Err(error) if index + 1 == queries.len() => return Err(with_advice(error, query)),
            Err(error) if error.is::<Unavailable>() => {
                log::debug!("{error:#}");
                let failed =
                    format!("{} for CUDA {}", query.needs().summary_of_names(), query.cuda());
                events::status("Trying", format!("other versions, as it could not get {failed}"));
            }
            outcome => return outcome,
        }
    }
    bail!("no CUDA release will do")
}

/// Adds advice to the error of the last query that was tried.
fn with_advice(error: anyhow::Error, query: &PackageQuery) -> anyhow::Error {
    if let Some(help) = advice::downloads(query.needs()).pop() {
        return error.context(Failure::new("cannot install all of it", help));
    }
    if error.is::<Unavailable>() && query.kept.iter().any(LockedPackage::is_file) {
        let help = "`cargo cudalink install --upgrade` chooses all versions anew";
        return error.context(Failure::new("cannot add to the locked packages", help));
    }
    error
}

/// Sorts a tool's offers. A package that is locked already keeps its hash, so that a file which has
/// changed on the index is noticed.
pub(super) fn with_locked_hashes(mut offers: Vec<Offer>, query: &PackageQuery) -> Vec<Offer> {
    for Offer { package, .. } in &mut offers {
        let locked = query.kept.iter().find(|kept| kept.name == package.name && kept.is_file());
        if let Some(locked) = locked {
            *package = locked.clone();
        }
    }
    offers.sort_by(|one, other| one.package.cmp(&other.package));
    offers
}

/// Finds the set that has exactly the offered packages.
pub(super) fn set_with_offers<'s>(
    sets: &'s [StoredSet],
    offers: &[Offer],
) -> Option<&'s StoredSet> {
    sets.iter().find(|set| are_offered(&set.contents.packages, offers))
}

/// Whether a set's `packages` are the offered ones. An offer without a hash matches by its build.
fn are_offered(packages: &[LockedPackage], offers: &[Offer]) -> bool {
    packages.len() == offers.len()
        && packages.iter().zip(offers).all(|(own, Offer { package, .. })| {
            (&own.name, &own.version, &own.build)
                == (&package.name, &package.version, &package.build)
                && (own.sha256 == package.sha256 || !package.is_file())
        })
}

/// Whether a set's files are as they were installed. Warns if they are not.
fn is_intact(set: &Path, scrutiny: Scrutiny) -> bool {
    let changed = checksums::first_changed_file(set, scrutiny);
    if let Some(file) = &changed {
        let set = display_path(set);
        events::warning(format!(
            "{file} in {set} has changed, so that set is not reused; `cargo cudalink uninstall \
             {set}` removes it"
        ));
    }
    changed.is_none()
}

/// Sums up a download, as in "3 packages, 12.34 MB". The size is left out unless all are known.
pub fn describe_download(offers: &[Offer]) -> String {
    let packages = count(offers.len(), "package");
    match offers.iter().map(|offer| offer.bytes).sum() {
        Some(bytes) => format!("{packages}, {}", DecimalBytes(bytes)),
        None => packages,
    }
}

/// If only NVIDIA's add-ons are needed, returns the CUDA major of the first toolkit that a build
/// would find in one of `sources`. The answer is only a preference, so an error gives `None`.
fn major_for_add_ons(host: &Host, needs: &Needs, sources: &[Source]) -> Option<u32> {
    let mut libraries = needs
        .requests
        .iter()
        .filter(|request| request.spec.role != Role::Driver || request.links_driver());
    if !libraries.all(is_nvidia_add_on) || !needs.tool_names().is_empty() {
        return None;
    }

    let mut candidates = Candidates::new(host, needs).ok()?;
    for installation in candidates.all().ok()? {
        if sources.contains(&installation.source)
            && let Some(release) = release::releases(host, installation).first()
        {
            return Some(release.major());
        }
    }
    None
}
