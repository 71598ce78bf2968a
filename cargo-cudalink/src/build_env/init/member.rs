//! Plans the edits to one member of the workspace.

use super::further_features::{self, FurtherFeature};
use super::helper_dependency::HelperUse;
use super::inference::{Inference, PlannedTable, PlannedTables};
use super::packages::Member;
use super::source::HelperSource;
use super::table::TableEntry;
use super::{build_script, inference, maturin, notes, table};
use crate::helper::catalog::CUDART;
use crate::helper::manifest::{LibraryRequest, LinkMode};
use crate::helper::needs::Needs;
use crate::helper::util::text::push_unique;
use crate::project::cargo::{AllBuilds, CargoFlags, Graph, depends_on_helper};
use crate::project::{Project, ProjectRequirements, Scope};
use crate::util::edits::Edits;
use anyhow::Result;
use cargo_metadata::Package;
use cudalink_build::Rpath;

/// Plans the edits to the members, one after the other.
#[derive(Debug)]
pub struct Planner<'a> {
    flags: &'a CargoFlags,
    source: &'a HelperSource,
    pub edits: Edits,
    tables: PlannedTables,
}

impl<'a> Planner<'a> {
    /// Starts with no edits.
    pub fn new(flags: &'a CargoFlags, source: &'a HelperSource) -> Self {
        Self { flags, source, edits: Edits::default(), tables: PlannedTables::default() }
    }

    /// Plans the edits to one member. Returns what the member will require after the edits, or
    /// `None` if it does not use CUDA.
    pub fn plan_member(
        &mut self,
        member: &Member<'_>,
        builds: &AllBuilds,
    ) -> Result<Option<ProjectRequirements>> {
        let (package, graph) = (member.package, &member.graph(builds));
        let project = Project::new(Some(graph), self.flags);
        let mut requirements =
            ProjectRequirements::load_without_target(project, Scope::Package(package))?;
        requirements.clients.forget_archive_users(&graph.members());

        let pyproject = maturin::find_pyproject(package);
        let needs_own_rpath = pyproject.is_some() || needs_extra_rpath(member, &requirements);
        let Inference { mut own, providers } =
            inference::infer(graph, package, &requirements, &self.tables, needs_own_rpath)?;

        let has_own_list = graph.declares_libraries(package)?;
        let mut further = Vec::new();
        if !has_own_list {
            further = further_features::find(builds, member, &own, &requirements, &self.tables)?;
        }

        if !has_own_list && own.is_empty() && further.is_empty() {
            if providers.is_empty() {
                if !self.add_placeholder(member, &requirements, &mut own)? {
                    return Ok(None);
                }
            } else if !depends_on_helper(package) {
                self.note_providers(member, &providers);
                return Ok(Some(requirements));
            }
        }
        self.keep_only_additions(&mut own, member, graph, &requirements)?;

        let mut entries = table::entries_for(&own, member, &further);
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
        let independent = further.iter().filter(|feature| feature.is_independent);
        let mut all_features = features.clone();
        all_features.extend(independent.map(|feature| feature.name.to_owned()));
        self.plan_files(graph, package, entries, &all_features)?;

        if !depends_on_helper(package) {
            self.edits.notes.extend(notes::on_set_up(member, graph, &further)?);
        }

        // The table decides whether its libraries are linked statically.
        for request in &mut requirements.needs.requests {
            request.statically &= own.requests.iter().all(|own| own.spec != request.spec);
        }
        requirements.needs.merge(own.clone())?;

        let mut tables = vec![PlannedTable { needs: own, features }];
        for FurtherFeature { name, needs, .. } in further {
            tables.push(PlannedTable { needs, features: vec![name.to_owned()] });
        }
        self.tables.insert(package.id.clone(), tables);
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

    /// Tells the user why the package that they named is left as it is.
    fn note_providers(&mut self, member: &Member<'_>, providers: &[String]) {
        if member.is_named {
            self.edits.notes.push(format!(
                "{} gets CUDA through {}, and needs no build script for that",
                member.package.name,
                providers.join(" and ")
            ));
        }
    }

    /// Reduces `needs` to what can be added to the member's table.
    fn keep_only_additions(
        &mut self,
        needs: &mut Needs,
        member: &Member<'_>,
        graph: &Graph,
        requirements: &ProjectRequirements,
    ) -> Result<()> {
        let settings = graph.build_settings(member.package)?;
        let with_features = |are_on: bool| {
            Needs::from_settings(&settings, &requirements.host, |_| are_on)
                .map(Option::unwrap_or_default)
        };
        inference::remove(needs, &with_features(true)?);
        if !graph.declares_libraries(member.package)? {
            return Ok(());
        }

        // If the table omits a `dlopen`ed library, the user did so on purpose. Do not add it back.
        needs.requests.retain(|request| request.mode == LinkMode::Link);

        // If each entry has a feature of its own, one without would make every build need CUDA.
        if !needs.is_empty() && settings.feature.is_none() && with_features(false)?.is_empty() {
            self.edits.notes.push(format!(
                "{} also seems to need {}; add that to its table, with the right `feature`",
                member.package.name,
                needs.summary_of_names()
            ));
            *needs = Needs::default();
        }
        Ok(())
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

/// Whether a member builds a program that finds some library only through its own rpath.
fn needs_extra_rpath(member: &Member<'_>, requirements: &ProjectRequirements) -> bool {
    let quirks = requirements.clients.quirks();
    member.builds_loadable_file()
        && (quirks.opens_by_link_name || !quirks.libraries_beside_program.is_empty())
}
