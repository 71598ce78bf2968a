//! What `init` tells the user to check, and to do next.

use super::further_features::FurtherFeature;
use super::packages::Member;
use crate::helper::discover::remedy::{PackageRequest, newest_major};
use crate::helper::needs::Needs;
use crate::project::ProjectRequirements;
use crate::project::cargo::Graph;
use crate::project::clients::Clients;
use anyhow::Result;
use cudalink_build::Rpath;
use itertools::Itertools;

/// Returns notes on what `init` could not decide or do for a member that it has just set up.
pub fn on_set_up(
    member: &Member<'_>,
    graph: &Graph,
    further: &[FurtherFeature<'_>],
) -> Result<Vec<String>> {
    let name = &member.package.name;
    let mut notes = Vec::new();

    if let Some(feature) = member.feature
        && member.is_feature_guessed
    {
        notes.push(format!(
            "only its name says that `{feature}` turns CUDA on in {name}; if a build without it needs \
             CUDA too, remove `feature`, `optional` and the `cfg` in the build script"
        ));
    }
    if !further.is_empty() {
        let features = member.feature.into_iter().chain(further.iter().map(|feature| feature.name));
        notes.push(format!(
            "several features of {name} need libraries; give `install` and `env` those that you build \
             with, as in `-F {}`",
            features.format(",")
        ));
    }
    for feature in further.iter().filter(|feature| feature.needs.tools().next().is_some()) {
        let (tools, feature) = (feature.needs.tool_names().join(" and "), feature.name);
        notes.push(format!(
            "the feature `{feature}` also needs {tools}; add that to `tools` if you use it"
        ));
    }

    if is_library_with_own_search(member, graph)? {
        notes.push(format!(
            "the build script of {name} also looks for CUDA by itself, which fails for dependents that \
             have no toolkit; replace that search with what `cudalink_build::Config::setup` returns"
        ));
    }
    Ok(notes)
}

/// Whether a member is a library whose own build script looks for a toolkit.
fn is_library_with_own_search(member: &Member<'_>, graph: &Graph) -> Result<bool> {
    if member.builds_loadable_file() {
        return Ok(false);
    }
    let mut build = graph.planned_build(member.package)?;
    build.crates.truncate(1);
    Ok(Clients::detect(&build)?.quirks().searches_by_itself)
}

/// Sums up what the [`next_steps`] for a package depend on.
pub fn basis_of_next_steps(requirements: &ProjectRequirements) -> (String, Vec<String>, [bool; 2]) {
    let ProjectRequirements { needs, clients, .. } = requirements;
    let flags = [needs.rpath == Some(Rpath::Wheel), clients.quirks().needs_variables()];
    (needs.summary(), clients.advice(needs), flags)
}

/// Returns notes on what the user must still do before a package with these requirements builds.
pub fn next_steps(requirements: &ProjectRequirements) -> Vec<String> {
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
