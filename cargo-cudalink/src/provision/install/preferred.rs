//! Keeps the versions that a project already has when a library or tool is added to it.
//!
//! The toolkit's packages must all be from one CUDA release. An *add-on*, such as cuDNN, is
//! released separately, so its version can be kept or changed by itself.

use super::constraints::{Constraints, is_nvidia_add_on};
use super::query::PackageQuery;
use super::stored_set::StoredSet;
use crate::helper::catalog::Role;
use crate::helper::needs::Target;
use crate::helper::needs::coverage::{has_other_version, is_package_of, locked_version};
use crate::helper::store::lock::{LockedPackage, LockedSet, PackageSource};
use anyhow::Result;
use cudalink_build::Requirement;

/// The package versions that `install` tries to keep when it chooses packages again.
#[derive(Debug)]
pub struct PreferredVersions {
    set: LockedSet,
    /// Whether the versions are those of the entry that is being changed. They must then not
    /// change unless the user asks for that.
    is_binding: bool,
    /// The sentence that tells the user why the CUDA release was kept.
    reason: String,
}

/// Lists the queries to try, in order: the first keeps the most preferred versions, and the last may
/// keep none. `local` and `from` are as for [`PackageQuery::list`].
pub fn queries_to_try(
    constraints: &Constraints,
    local: &Target,
    preferred: Option<&PreferredVersions>,
    from: Option<PackageSource>,
) -> Result<Vec<PackageQuery>> {
    let Some(preferred) = preferred else { return PackageQuery::list(constraints, local, from) };

    // First try to stay in the same CUDA release. If that release allows no query, the unrestricted
    // list below either has a query or reports the error.
    let mut queries = Vec::new();
    if let Some(same_release) = preferred.constrain_to_same_release(constraints)
        && let Ok(mut same_release_queries) = PackageQuery::list(&same_release, local, from)
        && let Some(query) = same_release_queries.pop()
    {
        if let Some(exact) = preferred.with_same_packages(&query, &same_release) {
            if preferred.is_binding {
                return Ok(vec![exact]);
            }
            queries.push(exact);
        }
        queries.extend(preferred.with_same_add_ons(&query));
        queries.push(query);
    }

    for query in PackageQuery::list(constraints, local, from)? {
        queries.extend(preferred.with_same_add_ons(&query));
        queries.push(query);
    }
    Ok(queries)
}

impl PreferredVersions {
    /// Prefers the versions of the lock's entry that is being changed.
    pub fn from_own_entry(set: &LockedSet) -> Self {
        Self { set: set.clone(), is_binding: true, reason: "the lock has it already".to_owned() }
    }

    /// Prefers the versions that are locked for another platform or CUDA major, so that the lock's
    /// entries agree.
    pub fn from_other_entry(set: &LockedSet) -> Self {
        let reason = "the lock has it for another platform".to_owned();
        Self { set: set.clone(), is_binding: false, reason }
    }

    /// Prefers the versions in the set that a project without a lock has been building with.
    pub fn from_set_in_use(set: &StoredSet) -> Self {
        let reason = format!("{} has it already; --upgrade takes the newest", set.dir.display());
        Self { set: set.contents.clone(), is_binding: false, reason }
    }

    /// Narrows constraints to the preferred CUDA release, or returns `None` if they rule it out.
    fn constrain_to_same_release(&self, constraints: &Constraints) -> Option<Constraints> {
        let mut narrowed = constraints.clone();
        if let Some(release) = self.set.release() {
            if !constraints.needs.cuda.may_match(release) {
                return None;
            }
            narrowed.needs.cuda.narrow(&Requirement::within(release));
        }
        narrowed.reasons.push(self.reason.clone());
        Some(narrowed)
    }

    /// Returns a query that keeps every preferred package, except the packages of an add-on that
    /// needs another version. Returns `None` if the packages cannot be kept.
    ///
    /// `declared` has the constraints that `query` was made from, without this machine's limits.
    fn with_same_packages(
        &self,
        query: &PackageQuery,
        declared: &Constraints,
    ) -> Option<PackageQuery> {
        // Conda's packages and their dependencies differ between platforms, so they are kept only
        // if they are locked for this platform.
        let can_keep = self.is_binding || query.source == PackageSource::Wheels;
        if query.source != self.set.source || !can_keep {
            return None;
        }

        // A library that is locked already must suit the target that the user has declared, but
        // need not suit this machine.
        let mut required = declared.needs.clone();
        for limit in declared.needs.target.declared().library_limits(&declared.needs, query.major) {
            limit.narrow(&mut required);
        }

        let mut query = query.clone();
        let mut kept = self.set.packages.clone();
        for (request, required) in
            query.constraints.needs.requests.iter_mut().zip(required.requests)
        {
            if has_other_version(&self.set, &required) {
                // The toolkit's packages pin each other, so only an add-on can change by itself.
                if !is_nvidia_add_on(&required) {
                    return None;
                }
                kept.retain(|package| !is_package_of(&self.set, package, required.spec));
            } else if locked_version(&self.set, required.spec).is_some() {
                *request = required;
            }
        }

        // Unless the packages are from this platform's lock, keep only their versions, and drop
        // their builds and hashes.
        if !self.is_binding {
            for package in &mut kept {
                *package = LockedPackage::any_file(&package.name, &package.version);
            }
        }
        Some(PackageQuery { kept, ..query })
    }

    /// Returns a query with the add-ons at their preferred versions, or `None` if the query has no
    /// add-on that can keep its version.
    fn with_same_add_ons(&self, query: &PackageQuery) -> Option<PackageQuery> {
        let mut query = query.clone();
        let mut is_narrowed = false;
        for request in &mut query.constraints.needs.requests {
            if request.spec.role == Role::AddOn
                && let Some(version) = locked_version(&self.set, request.spec)
                && request.version.may_match(version)
            {
                // Drop the fourth number, because wheels and conda number their builds differently.
                request.version.narrow(&Requirement::within(version.truncated(3)));
                is_narrowed = true;
            }
        }
        is_narrowed.then_some(query)
    }
}
