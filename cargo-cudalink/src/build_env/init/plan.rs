//! Works out all the edits and notes of `init`, without changing a file.

use super::helper_dependency::HelperUse;
use super::inference::{Inference, PlannedTable, PlannedTables};
use super::packages::{self, Member};
use super::source::HelperSource;
use super::table::TableEntry;
use super::{build_script, environment, inference, maturin, table};
use crate::helper::catalog::CUDART;
use crate::helper::discover::remedy::{PackageRequest, newest_major};
use crate::helper::manifest::{LibraryRequest, LinkMode};
use crate::helper::needs::Needs;
use crate::helper::util::text::push_unique;
use crate::project::cargo::{
    AllBuilds, CargoFlags, DevDependencies, Graph, LockBackup, depends_on_helper,
};
use crate::project::{Project, ProjectRequirements, Scope};
use crate::util::edits::Edits;
use crate::util::error::Failure;
use anyhow::{Result, bail};
use cargo_metadata::Package;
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

    let mut planner =
        Planner { flags, source, edits: Edits::default(), tables: PlannedTables::default() };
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

/// Plans the edits to the members, one after the other.
struct Planner<'a> {
    flags: &'a CargoFlags,
    source: &'a HelperSource,
    edits: Edits,
    tables: PlannedTables,
}

impl Planner<'_> {
    /// Plans the edits to one member. Returns what the member will require after the edits, or
    /// `None` if it does not use CUDA.
    fn plan_member(
        &mut self,
        member: &Member<'_>,
        graph: &Graph,
    ) -> Result<Option<ProjectRequirements>> {
        let package = member.package;
        let project = Project::new(Some(graph), self.flags);
        let mut requirements =
            ProjectRequirements::load_without_target(project, Scope::Package(package))?;
        requirements.clients.forget_archive_users(&graph.members());

        let pyproject = maturin::find_pyproject(package);
        let needs_own_rpath = pyproject.is_some() || needs_extra_rpath(package, &requirements);
        let Inference { mut own, providers } =
            inference::infer(graph, package, &requirements, &self.tables, needs_own_rpath)?;

        let has_own_list = graph.declares_libraries(package)?;
        if has_own_list {
            keep_only_additions(&mut own, graph, package, &requirements)?;
        } else if own.is_empty() && !providers.is_empty() {
            if member.is_named {
                self.edits.notes.push(format!(
                    "{} gets CUDA through {}, and needs no build script for that",
                    package.name,
                    providers.join(" and ")
                ));
            }
            return Ok(Some(requirements));
        } else if own.is_empty() && !self.add_placeholder(member, &requirements, &mut own)? {
            return Ok(None);
        }

        let mut entries = table::entries_for(&own, member);
        if has_own_list {
            // The user has decided when the table applies, and to which releases.
            entries.retain(|(key, _)| !["feature", "cuda-version"].contains(key));
        }
        if let Some(pyproject) = pyproject {
            entries.push(("rpath", "wheel".into()));
            requirements.needs.rpath = Some(Rpath::Wheel);
            maturin::keep_libraries_out(&pyproject, &mut self.edits)?;
        }

        let features = match graph.build_settings(package)?.feature {
            Some(feature) => vec![feature],
            None if has_own_list => Vec::new(),
            None => member.cuda_features(),
        };
        self.plan_files(graph, package, entries, &features)?;

        for request in &mut requirements.needs.requests {
            request.statically &= own.requests.iter().all(|own| own.spec != request.spec);
        }
        requirements.needs.merge(own.clone())?;
        self.tables.insert(package.id.clone(), PlannedTable { needs: own, features });
        Ok(Some(requirements))
    }

    /// Plans the edits to a package's manifest and build script. `features` turn its CUDA on.
    fn plan_files(
        &mut self,
        graph: &Graph,
        package: &Package,
        entries: Vec<TableEntry>,
        features: &[String],
    ) -> Result<()> {
        let edits = &mut self.edits;
        let has_kernels = graph.build_settings(package)?.kernels.is_some();
        let helper = HelperUse { package, features, has_kernels };
        helper.plan(graph, self.source, edits)?;

        if !depends_on_helper(package) {
            edits.warnings.extend(helper.warning_on_rust_version());
            if let Some(note) = self.source.note_on_sharing(graph.metadata.workspace_root.as_ref())
            {
                push_unique(&mut edits.notes, note);
            }
        }

        let mut notes = Vec::new();
        edits.toml(package.manifest_path.as_ref(), |manifest, log| {
            notes = table::add_missing(entries, graph.manifest(package)?, manifest, log)?;
            Ok(())
        })?;
        for note in notes {
            push_unique(&mut edits.notes, note);
        }
        build_script::add_call(package, features, edits)
    }

    /// Adds cudart to the empty `needs` of a package that the user named, and that is not known to
    /// use CUDA in any way. Returns whether it did.
    fn add_placeholder(
        &mut self,
        member: &Member<'_>,
        requirements: &ProjectRequirements,
        needs: &mut Needs,
    ) -> Result<bool> {
        if !member.is_named {
            return Ok(false);
        }

        let name = &member.package.name;
        let clients = &requirements.clients.recognised;
        if !clients.is_empty() {
            self.edits.notes.push(format!(
                "{name} uses {}, and with these features needs nothing of CUDA installed",
                clients.join(" and ")
            ));
            return Ok(false);
        }

        self.edits.warnings.push(format!(
            "recognised no use of CUDA in {name}, so `link = [\"cudart\"]` is only a placeholder; \
             list the libraries that it needs there, and `tools = [\"nvcc\"]` if it compiles kernels"
        ));
        needs.add(LibraryRequest::new(&CUDART, LinkMode::Link))?;
        Ok(true)
    }
}

/// Whether a package builds a program that finds some library only through its own rpath.
fn needs_extra_rpath(package: &Package, requirements: &ProjectRequirements) -> bool {
    let quirks = requirements.clients.quirks();
    package.targets.iter().any(|target| target.is_bin() || target.is_cdylib())
        && (quirks.opens_by_link_name || !quirks.libraries_beside_program.is_empty())
}

/// Reduces `needs` to what must be added to a table that names libraries already.
fn keep_only_additions(
    needs: &mut Needs,
    graph: &Graph,
    package: &Package,
    requirements: &ProjectRequirements,
) -> Result<()> {
    let settings = graph.build_settings(package)?;
    let treat_feature_as_enabled = |_: &str| true;
    let named = Needs::from_settings(&settings, &requirements.host, treat_feature_as_enabled)?;
    inference::remove(needs, &named.unwrap_or_default());

    // If the table omits a `dlopen`ed library, the user did so on purpose. Do not add it back.
    needs.requests.retain(|request| request.mode == LinkMode::Link);
    Ok(())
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
