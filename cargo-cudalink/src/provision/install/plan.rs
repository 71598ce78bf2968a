//! Decides whether to reuse a set, to fetch one, or to refuse.
//!
//! [`plan`] is the only place that decides this, for `install` and for builds alike. It reads no
//! file, runs no program and prints nothing.

use super::constraints::Constraints;
use super::entry_change::EntryChange;
use super::preferred::{PreferredVersions, queries_to_try};
use super::query::{PackageQuery, lacking_in_wheels};
use super::stored_set::{StoredSet, set_with};
use crate::helper::catalog::Role;
use crate::helper::needs::Needs;
use crate::helper::needs::coverage::{why_outdated, why_versions_differ};
use crate::helper::needs::majors::may_be_in;
use crate::helper::store::lock::{FILE_NAME, LockedSet, PackageSource};
use crate::util::error::Failure;
use anyhow::Result;
use cudalink_build::{Requirement, Version};
use std::path::PathBuf;

/// What is asked for, and under which rules.
#[derive(Clone, Debug)]
pub struct PlanRequest<'a> {
    /// The needs, as the project and the command line state them.
    pub stated: Constraints,
    pub lock: LockRole<'a>,
    pub options: PlanOptions,
    /// If only add-ons such as cuDNN are needed, the major of the toolkit that builds find here.
    pub toolkit_major: Option<u32>,
}

/// The part that `cudalink.lock` plays.
#[derive(Clone, Copy, Debug)]
pub enum LockRole<'a> {
    /// There is no lock, and none is to be written.
    Absent,
    /// A build follows this entry, and never changes it.
    Followed(&'a LockedSet),
    /// `install` brings an entry up to date, or adds one.
    Updated(&'a EntryChange),
}

/// The flags that bear on a plan.
#[derive(Clone, Copy, Debug, Default)]
pub struct PlanOptions {
    /// Whether only the locked set will do, as with `--locked`.
    pub is_lock_binding: bool,
    /// Whether nothing may be fetched, as in an offline build. An offline `install` may still take
    /// packages from a tool's cache.
    pub forbids_fetching: bool,
    /// Whether `--upgrade` asks to choose all versions anew.
    pub upgrade: bool,
    /// The source of packages that `--from` names.
    pub from: Option<PackageSource>,
}

/// How to get a set.
#[derive(Debug)]
pub enum InstallPlan {
    /// The set in this directory has all that is needed.
    Reuse(PathBuf),
    /// Fetch exactly the packages of a lock's entry.
    FetchLocked(LockedSet),
    /// Ask the index.
    Resolve {
        /// The queries to try in turn. The packages of the first that has an answer are fetched.
        queries: Vec<PackageQuery>,
        /// The sets to take instead, if one has the very packages of that answer.
        reusable: Vec<StoredSet>,
    },
    Refuse(Refusal),
}

/// The rule that forbids getting a set.
#[derive(Debug, PartialEq)]
pub enum Refusal {
    /// The lock is binding, and would have to change for this reason.
    LockMustChange(String),
    /// Packages would have to be fetched.
    Offline,
}

impl Refusal {
    /// Words the refusal as an error.
    pub fn to_failure(&self) -> Failure {
        match self {
            Self::LockMustChange(why) => Failure::new(
                format!("{FILE_NAME} has to change, and --locked forbids it: {why}"),
                "run `cargo cudalink install` without --locked, with the same features and \
                 variables, and commit the lock",
            ),
            Self::Offline => Failure::new(
                "cannot install CUDA offline",
                "run this once without --offline, --frozen and cargo's `net.offline`",
            ),
        }
    }
}

/// Decides how to meet a request, given the `sets` in the store, in search order. An error means
/// that no packages could meet the request, whatever the index has.
pub fn plan(request: &PlanRequest<'_>, sets: &[StoredSet]) -> Result<InstallPlan> {
    let plan = match request.lock {
        LockRole::Absent => without_lock(request, sets)?,
        LockRole::Followed(entry) => for_locked_build(request, entry, sets)?,
        LockRole::Updated(change) => for_lock_update(request, change, sets)?,
    };

    let fetches = matches!(plan, InstallPlan::FetchLocked(_) | InstallPlan::Resolve { .. });
    if fetches && request.options.forbids_fetching {
        return Ok(InstallPlan::Refuse(Refusal::Offline));
    }
    Ok(plan)
}

/// Takes any set that suits, or else asks for the newest packages that do.
fn without_lock(request: &PlanRequest<'_>, sets: &[StoredSet]) -> Result<InstallPlan> {
    let PlanOptions { upgrade, from, .. } = request.options;
    let mut constraints = request.stated.narrowed()?;
    constraints.constrain_by_toolkit(request.toolkit_major);
    let local = constraints.needs.target.local();
    let queries = PackageQuery::list(&constraints, &local, from);

    // An upgrade is to change what builds choose. So if it finds nothing newer, only the set that
    // builds try first will do.
    if upgrade {
        let reusable = sets.iter().take(1).filter(|set| set.has_needed_files).cloned().collect();
        return Ok(InstallPlan::Resolve { queries: queries?, reusable });
    }

    // A set may suit even if no query is possible, so an error in `queries` waits until the end.
    let best_needs = match queries.as_deref() {
        Ok([best, ..]) => best.needs(),
        _ => &constraints.needs,
    };
    let allowed = sets.iter().filter(|set| from.is_none_or(|source| source == set.contents.source));
    if let Some(set) = allowed.clone().find(|set| set.meets(best_needs)) {
        return Ok(InstallPlan::Reuse(set.dir.clone()));
    }

    // A build takes all toolkit libraries from one set. So if possible, the new set also gets the
    // toolkit libraries of the set in use, and can take its place.
    let reusable = reusable_sets(sets);
    for set in allowed.filter(|set| set.is_in_use) {
        if let Some(needs) = with_toolkit_of(set, best_needs) {
            let mut reasons = constraints.reasons.clone();
            reasons.push(format!("it joins the libraries in {}", set.dir.display()));
            if let Ok(queries) = PackageQuery::list(&Constraints { needs, reasons }, &local, from)
                && queries.first().is_some_and(|query| query.source == set.contents.source)
            {
                return Ok(InstallPlan::Resolve { queries, reusable });
            }
        }
    }
    Ok(InstallPlan::Resolve { queries: queries?, reusable })
}

/// Takes the locked set. If that lacks something, and the lock is not binding, asks for a second
/// set that adds what is missing to the locked versions.
///
/// An entry's names do not tell all that its set has. So a set that may do is fetched first, and
/// the caller then asks for a plan again.
fn for_locked_build(
    request: &PlanRequest<'_>,
    entry: &LockedSet,
    sets: &[StoredSet],
) -> Result<InstallPlan> {
    let stated = &request.stated.needs;
    let is_binding = request.options.is_lock_binding;

    // Unless the lock is binding, a build keeps to it even if the target has moved on, and warns.
    let target = if is_binding { stated.target.clone() } else { Default::default() };
    let needs = Needs { target, ..stated.clone() };
    let why_not = why_outdated(entry, &needs)?;

    if why_versions_differ(entry, &needs).is_none() {
        let lacks_something = why_not.is_some()
            && set_with(sets, &entry.packages)
                .is_some_and(|set| set.is_whole && !set.has_needed_files);
        if !lacks_something {
            return Ok(reuse_or_fetch(entry, sets));
        }
    }

    let mut constraints = request.stated.narrowed()?;
    if is_binding {
        let why = why_outdated(entry, &constraints.needs)?.or(why_not).unwrap_or_default();
        return Ok(InstallPlan::Refuse(Refusal::LockMustChange(why)));
    }

    if entry.major().is_none_or(|major| stated.admit_major(major)) {
        constraints.needs.merge(Needs::from_names(&entry.names)?)?;
    }
    let preferred = PreferredVersions::from_own_entry(entry);
    let local = stated.target.local();
    let queries = queries_to_try(&constraints, &local, Some(&preferred), source_asked_for(entry))?;
    for query in &queries {
        let has_kept_packages =
            |set: &StoredSet| query.kept.iter().all(|kept| set.contents.packages.contains(kept));
        if let Some(set) =
            sets.iter().find(|set| set.meets(query.needs()) && has_kept_packages(set))
        {
            return Ok(InstallPlan::Reuse(set.dir.clone()));
        }
    }
    Ok(InstallPlan::Resolve { queries, reusable: reusable_sets(sets) })
}

/// Takes the locked set if the entry is up to date. Otherwise asks for packages that keep as many
/// of the project's versions as possible.
fn for_lock_update(
    request: &PlanRequest<'_>,
    change: &EntryChange,
    sets: &[StoredSet],
) -> Result<InstallPlan> {
    let options = request.options;
    let mut constraints = request.stated.narrowed()?;

    match (&change.current, why_lock_must_change(change, &constraints.needs, options)?) {
        (Some(entry), None) => return Ok(reuse_or_fetch(entry, sets)),
        (_, Some(why)) if options.is_lock_binding => {
            return Ok(InstallPlan::Refuse(Refusal::LockMustChange(why)));
        }
        _ => {}
    }

    // The new packages must not take the place of another entry.
    if let Some(major) = change.fixed_major {
        constraints.needs.cuda.narrow(&Requirement::within_major(major));
    } else if change.current.is_none() || options.upgrade {
        constraints.constrain_by_toolkit(request.toolkit_major);
    }

    let local = constraints.needs.target.local();
    let from = options.from.or(change.current.as_ref().and_then(source_asked_for));
    let preferred = if options.upgrade {
        None
    } else if let Some(entry) = &change.current {
        Some(PreferredVersions::from_own_entry(entry))
    } else if let Some(entry) = &change.model {
        Some(PreferredVersions::from_other_entry(entry))
    } else {
        let unrestricted = PackageQuery::list(&constraints, &local, from)?;
        let meets_best =
            |set: &StoredSet| unrestricted.iter().take(1).any(|best| set.meets(best.needs()));
        let in_use = sets.iter().find(|set| set.is_in_use && meets_best(set));
        in_use.map(PreferredVersions::from_set_in_use)
    };

    let mut queries = queries_to_try(&constraints, &local, preferred.as_ref(), from)?;
    for query in &mut queries {
        query.drops_unneeded = change.drops_names;
    }

    // A lock vouches for its set. So it takes over only a set whose files can be checked.
    let mut reusable = reusable_sets(sets);
    let locked_packages = change.current.as_ref().map(|entry| &entry.packages);
    reusable.retain(|set| set.can_be_verified || Some(&set.contents.packages) == locked_packages);
    Ok(InstallPlan::Resolve { queries, reusable })
}

/// Takes the set of a lock's entry, or fetches it if it is missing or damaged.
fn reuse_or_fetch(entry: &LockedSet, sets: &[StoredSet]) -> InstallPlan {
    match set_with(sets, &entry.packages) {
        Some(set) if set.is_whole => InstallPlan::Reuse(set.dir.clone()),
        _ => InstallPlan::FetchLocked(entry.clone()),
    }
}

/// Says why `install` cannot just follow the lock.
fn why_lock_must_change(
    change: &EntryChange,
    needs: &Needs,
    options: PlanOptions,
) -> Result<Option<String>> {
    let Some(entry) = &change.current else { return Ok(Some(change.why_new.clone())) };
    let why = if options.upgrade {
        "--upgrade chooses anew"
    } else if change.drops_names {
        "--drop takes a name out"
    } else if options.from.is_some_and(|source| source != entry.source) {
        "its packages are from the other source"
    } else {
        return Ok(why_outdated(entry, needs)?);
    };
    Ok(Some(why.to_owned()))
}

/// Lists the sets that have the needed files, and that a lock with their packages would select.
fn reusable_sets(sets: &[StoredSet]) -> Vec<StoredSet> {
    let is_selected = |set: &StoredSet| {
        set_with(sets, &set.contents.packages).is_some_and(|newest| newest.dir == set.dir)
    };
    sets.iter().filter(|set| set.has_needed_files && is_selected(set)).cloned().collect()
}

/// Infers whether a locked set was installed with `--from conda`, so that later changes keep that
/// source. It was, if the set is from conda-forge although wheels have all that the set needs.
fn source_asked_for(locked: &LockedSet) -> Option<PackageSource> {
    let release = locked.release()?;
    // An invalid name is ignored here. Each caller has either parsed these names already, or is
    // about to replace them.
    let mut needs = Needs::from_names(&locked.names).ok()?;
    needs.cuda = Requirement::within(release);

    let wheels_suffice = lacking_in_wheels(&needs, release.major()).is_none();
    (locked.source == PackageSource::Conda && wheels_suffice).then_some(PackageSource::Conda)
}

/// Adds the CUDA release, the tools and the toolkit libraries of an earlier set to `needs`. Returns
/// `None` if that release does not suit `needs`, or if the set's names are not understood.
///
/// The set's add-ons, which are separately released libraries such as cuDNN, are left out. They are
/// large, and builds still find them in the earlier set.
fn with_toolkit_of(set: &StoredSet, needs: &Needs) -> Option<Needs> {
    let release = set.contents.release().filter(|release| can_use_release(needs, *release))?;
    let set_needs = Needs::from_names(&set.contents.names).ok()?;

    let mut joined = needs.clone();
    joined.cuda.narrow(&Requirement::within(release));
    for tool in set_needs.tools() {
        joined.add_tool(tool);
    }
    for request in set_needs.requests {
        let is_already_needed = needs.requests.iter().any(|needed| needed.spec == request.spec);
        if request.spec.role != Role::AddOn && !is_already_needed {
            joined.requests.push(request);
        }
    }
    Some(joined)
}

/// Whether every needed library can be installed for CUDA `release`. Returns false if a library is
/// not NVIDIA's, because a framework such as PyTorch pins its own CUDA release.
fn can_use_release(needs: &Needs, release: Version) -> bool {
    needs.cuda.matches(release)
        && needs
            .requests
            .iter()
            .all(|request| request.spec.is_from_nvidia() && may_be_in(request, release))
}

#[cfg(test)]
mod tests;
