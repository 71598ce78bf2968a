//! Works out all the edits and notes of `init`, without changing a file.

use super::member::Planner;
use super::source::HelperSource;
use super::{environment, packages};
use crate::helper::discover::remedy::{PackageRequest, newest_major};
use crate::helper::needs::Needs;
use crate::helper::util::text::push_unique;
use crate::project::ProjectRequirements;
use crate::project::cargo::{AllBuilds, CargoFlags, DevDependencies, LockBackup};
use crate::util::edits::Edits;
use crate::util::error::Failure;
use anyhow::{Result, bail};
use cudalink_build::Rpath;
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
        by_position.insert(position, planner.plan_member(member, &member.graph(&builds))?);
    }
    let mut edits = planner.edits;
    let all_requirements = by_position.into_values().flatten();

    // Searching for CUDA takes time, and members with the same needs get the same notes.
    let mut all_requirements: Vec<ProjectRequirements> =
        all_requirements.unique_by(basis_of_notes).collect();
    for requirements in &mut all_requirements {
        requirements.resolve_target()?;
    }

    // The selected package comes first, and its requirements include those of its dependencies.
    if let Some(requirements) = all_requirements.first() {
        environment::pin(&builds.graph, requirements, &mut edits)?;
    }
    for note in all_requirements.iter().flat_map(next_steps) {
        push_unique(&mut edits.notes, note);
    }

    if all_requirements.is_empty() && edits.notes.is_empty() {
        let warning = "recognised no use of CUDA in any package; -p names one to set up anyway";
        edits.warnings.push(warning.to_owned());
    }
    Ok(edits)
}

/// Sums up what the [`next_steps`] for a package depend on.
fn basis_of_notes(requirements: &ProjectRequirements) -> (String, Vec<String>, [bool; 2]) {
    let ProjectRequirements { needs, clients, .. } = requirements;
    let flags = [needs.rpath == Some(Rpath::Wheel), clients.quirks().needs_variables()];
    (needs.summary(), clients.advice(needs), flags)
}

/// Returns notes on what the user must still do before a package with these requirements builds.
fn next_steps(requirements: &ProjectRequirements) -> Vec<String> {
    let ProjectRequirements { needs, clients, .. } = requirements;
    let mut notes = Vec::new();

    let mut chosen_major = None;
    if let Ok(selection) = requirements.select() {
        chosen_major = selection.cuda_major();
        notes.extend(requirements.warnings(&selection));
    } else if !needs.is_empty() {
        notes
            .push(format!("{} cannot be found yet; run `cargo cudalink install`", needs.summary()));
    }

    notes.extend(clients.advice(needs));
    if clients.quirks().needs_variables() {
        let must_name_gpu = needs.nvcc && needs.target.declared().gpus.is_empty();
        let gpu_flag = if must_name_gpu { " --gpu sm_80" } else { "" };
        notes.push(format!(
            "dependencies look for CUDA by themselves; run `cargo cudalink env --write{gpu_flag}`"
        ));
    }
    if needs.rpath == Some(Rpath::Wheel) {
        notes.extend(note_on_wheels(needs, chosen_major));
    }
    notes
}

/// Returns a note that lists the wheels for a Python extension's `pyproject.toml`. An extension
/// gets CUDA from pip, both to build and to run.
fn note_on_wheels(needs: &Needs, chosen_major: Option<u32>) -> Option<String> {
    let major = chosen_major.or_else(|| newest_major(&needs.cuda))?;
    let with_nvcc = false;
    let wheels = PackageRequest::new(&needs.requests, with_nvcc).wheel_set(major, &needs.cuda);
    if wheels.is_empty() {
        return None;
    }

    Some(format!(
        "add {wheels:?} to pyproject.toml, under both `dependencies` and `build-system.requires`"
    ))
}
