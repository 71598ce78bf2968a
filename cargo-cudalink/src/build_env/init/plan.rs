//! Works out all the edits and notes of `init`, without changing a file.

use super::member::Planner;
use super::source::HelperSource;
use super::{environment, notes, packages};
use crate::helper::util::text::push_unique;
use crate::project::ProjectRequirements;
use crate::project::cargo::{AllBuilds, CargoFlags, DevDependencies, LockBackup};
use crate::util::edits::Edits;
use crate::util::error::Failure;
use anyhow::{Result, bail};
use itertools::Itertools;
use std::collections::BTreeMap;

/// Plans the edits that set up the packages which cargo's flags select.
///
/// Reading the dependency graph makes cargo write `Cargo.lock`. That change is undone after a dry
/// run and after a failure.
pub fn plan(flags: &CargoFlags, source: &HelperSource, is_dry_run: bool) -> Result<Edits> {
    let Some(manifest) = flags.manifest()? else {
        let help = "run it in the crate that builds the program";
        bail!(Failure::new("there is no Cargo.toml here or above", help));
    };

    let backup = LockBackup::take(&manifest);
    let edits = plan_workspace(flags, source);
    if is_dry_run || edits.is_err() {
        backup.restore()?;
    }
    edits
}

/// Plans the edits to each package, and then to the workspace's configuration.
fn plan_workspace(flags: &CargoFlags, source: &HelperSource) -> Result<Edits> {
    let builds = AllBuilds::read(flags)?;

    // Plan each member after those that it depends on, which have fewer dependencies than it has.
    let members = packages::members_to_set_up(&builds, flags)?;
    let lowest_first = members.iter().enumerate().sorted_by_cached_key(|(_, member)| {
        builds.graph.closure(member.package, DevDependencies::Excluded).len()
    });

    let mut planner = Planner::new(flags, source);
    let mut by_position = BTreeMap::new();
    for (position, member) in lowest_first {
        by_position.insert(position, planner.plan_member(member, &builds)?);
    }
    let mut edits = planner.edits;
    let all_requirements = by_position.into_values().flatten();

    // Searching for CUDA takes time, and members with the same needs get the same notes.
    let mut all_requirements: Vec<ProjectRequirements> =
        all_requirements.unique_by(notes::basis_of_next_steps).collect();
    for requirements in &mut all_requirements {
        requirements.resolve_target()?;
    }

    // The selected package comes first, and its requirements include those of its dependencies.
    if let Some(requirements) = all_requirements.first() {
        environment::pin(&builds.graph, requirements, &mut edits)?;
    }
    for note in all_requirements.iter().flat_map(notes::next_steps) {
        push_unique(&mut edits.notes, note);
    }

    if all_requirements.is_empty() && edits.notes.is_empty() {
        let warning = "recognised no use of CUDA in any package; -p names one to set up anyway";
        edits.warnings.push(warning.to_owned());
    }
    Ok(edits)
}
