//! Works out all the edits and notes of `init`, without changing a file.

use super::packages::{self, Member};
use super::source::HelperSource;
use super::{build_script, environment, inference, maturin, table};
use crate::helper::catalog::CUDART;
use crate::helper::discover::remedy::{PackageRequest, newest_major};
use crate::helper::manifest::{LibraryRequest, LinkMode};
use crate::helper::needs::Needs;
use crate::helper::util::text::push_unique;
use crate::project::cargo::{
    AllBuilds, CargoFlags, Graph, LockBackup, depends_on_helper, package_dir,
};
use crate::project::{Project, ProjectRequirements, Scope};
use crate::util::edits::Edits;
use crate::util::error::Failure;
use anyhow::{Result, bail};
use cudalink_build::Rpath;
use itertools::Itertools;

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
    let mut edits = Edits::default();

    let mut all_requirements = Vec::new();
    for member in packages::members_to_set_up(&builds, flags)? {
        let graph = member.graph(&builds);
        all_requirements.extend(plan_package(&member, &graph, flags, source, &mut edits)?);
    }

    // Searching for CUDA takes time, and members with the same needs get the same notes.
    let mut all_requirements: Vec<ProjectRequirements> =
        (all_requirements.into_iter()).unique_by(basis_of_notes).collect();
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

/// Plans the edits to one package's manifest, build script and `pyproject.toml`. Returns what the
/// package will require after the edits, or `None` if the package is left as it is.
fn plan_package(
    member: &Member<'_>,
    graph: &Graph,
    flags: &CargoFlags,
    source: &HelperSource,
    edits: &mut Edits,
) -> Result<Option<ProjectRequirements>> {
    let package = member.package;
    let project = Project::new(Some(graph), flags);
    let mut requirements =
        ProjectRequirements::load_without_target(project, Scope::Package(package))?;

    let mut entries = Vec::new();
    if graph.declares_libraries(package)? {
        entries.extend(table::entry_for_run_time_files(&requirements.needs));
    } else {
        let Some(needs) = needs_to_write(member, graph, &requirements, edits)? else {
            return Ok(None);
        };
        entries = table::entries_for(&needs, &requirements.clients, member);
        requirements.needs.merge(needs)?;
    }

    let pyproject = maturin::find_pyproject(package);
    if pyproject.is_some() {
        entries.push(("rpath", "wheel".into()));
        requirements.needs.rpath = Some(Rpath::Wheel);
    }

    if !depends_on_helper(package)
        && let Some(note) = source.note_on_sharing(graph.metadata.workspace_root.as_ref())
    {
        push_unique(&mut edits.notes, note);
    }

    edits.toml(package.manifest_path.as_ref(), |manifest, log| {
        source.add_to(manifest, package_dir(package), log)?;
        table::add_missing(entries, graph.manifest(package)?, manifest, log)
    })?;
    build_script::add_call(package, edits)?;
    if let Some(pyproject) = pyproject {
        maturin::keep_libraries_out(&pyproject, edits)?;
    }
    Ok(Some(requirements))
}

/// Returns the needs to write for a package whose `[package.metadata.cudalink]` names no library,
/// or `None` if the package is left as it is. A package that the user named gets `cudart` as a
/// placeholder if nothing can be inferred.
fn needs_to_write(
    member: &Member<'_>,
    graph: &Graph,
    requirements: &ProjectRequirements,
    edits: &mut Edits,
) -> Result<Option<Needs>> {
    let package = member.package;
    let inferred = inference::infer_needs(graph, package, requirements)?;
    if inferred.is_some() || !member.is_named {
        return Ok(inferred);
    }

    let name = &package.name;
    let clients = &requirements.clients.recognised;
    if !clients.is_empty() {
        edits.notes.push(format!(
            "{name} uses {}, and with these features needs nothing of CUDA installed",
            clients.join(" and ")
        ));
        return Ok(None);
    }

    edits.warnings.push(format!(
        "recognised no use of CUDA in {name}, so `link = [\"cudart\"]` is only a placeholder; \
         list the libraries that it needs there, and `tools = [\"nvcc\"]` if it compiles kernels"
    ));
    let mut placeholder = Needs::default();
    placeholder.add(LibraryRequest::new(&CUDART, LinkMode::Link))?;
    Ok(Some(placeholder))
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
