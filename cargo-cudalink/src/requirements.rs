//! What a project, or a command line, wants of CUDA.

use crate::cargo::{CargoFlags, Graph, config, package_dir};
use crate::clients::Clients;
use crate::helper::catalog::{CUDART, Role};
use crate::helper::config::{LibraryRequest, LinkMode, Needs, read_manifest};
use crate::helper::discover::{self, Selection};
use crate::helper::host::{Host, files};
use crate::helper::link::paths::search_path_entry;
use crate::helper::toml_file::TomlFile;
use anyhow::Result;
use cargo_metadata::Package;
use cudalink_build::Library;

#[derive(Debug)]
pub struct ProjectRequirements {
    /// Absent for libraries that are named on the command line.
    pub package: Option<String>,
    pub host: Host,
    pub needs: Needs,
    pub clients: Clients,
}

impl ProjectRequirements {
    /// What the tables of a package and its dependencies ask for, or else what its clients imply.
    pub fn of_package(graph: &Graph, flags: &CargoFlags, package: &Package) -> Result<Self> {
        let host = config::host(flags, Some(package_dir(package)))?;
        let mut needs = Needs::default();

        for linked in graph.closure(package, false).into_iter().filter(|linked| linked.has_table())
        {
            let settings = read_manifest(&TomlFile::read(linked.package.manifest_path.as_ref())?)?;
            if let Some(own) = settings.needs(&host, |feature| linked.has_feature(feature))? {
                // CUDA is optional only if every table says so.
                needs.optional = own.optional && (needs.optional || needs.is_empty());
                needs.merge(own)?;
            }
        }

        let clients = Clients::of(&graph.planned_build(package));
        if needs.is_empty() {
            needs.merge(clients.needs()?)?;
        }
        needs.nvcc |= clients.compile_kernels();
        needs.apply_variables(&host)?;
        Ok(Self { package: Some(package.name.to_string()), host, needs, clients })
    }

    /// One for each selected package that uses CUDA. Outside a project there are none.
    pub fn of_each_package(flags: &CargoFlags) -> Result<Vec<Self>> {
        let Some(graph) = graph_with_cuda_on(flags)? else { return Ok(Vec::new()) };

        let mut all = Vec::new();
        for package in graph.selected(flags)? {
            all.push(Self::of_package(&graph, flags, package)?);
        }
        all.retain(|own| !own.needs.is_empty());
        Ok(all)
    }

    /// What one set must have to serve all selected packages, if any of them uses CUDA.
    pub fn of_project(flags: &CargoFlags) -> Result<Option<Self>> {
        let Some(graph) = graph_with_cuda_on(flags)? else { return Ok(None) };

        let mut merged: Option<Self> = None;
        for package in graph.selected(flags)? {
            let own = Self::of_package(&graph, flags, package)?;
            match &mut merged {
                _ if own.needs.is_empty() => {}
                None => merged = Some(own),
                Some(merged) => {
                    merged.needs.merge(own.needs)?;
                    merged.clients.read(&graph.planned_build(package));
                }
            }
        }
        Ok(merged)
    }

    /// For names such as `cudart`, `cublas >=12.4` and `nvcc`.
    pub fn named(flags: &CargoFlags, names: &[String]) -> Result<Self> {
        let manifest = flags.manifest()?;
        let host = config::host(flags, manifest.as_deref().map(files::dir_of))?;

        let mut needs = needs_of_names(names)?;
        needs.apply_variables(&host)?;
        Ok(Self { package: None, host, needs, clients: Clients::default() })
    }

    /// The same, but keeping to the releases that the project here admits, if it can be read.
    pub fn named_in_project(flags: &CargoFlags, names: &[String]) -> Result<Self> {
        let mut named = Self::named(flags, names)?;
        if let Ok(Some(project)) = Self::of_project(flags) {
            named.needs.cuda.narrow(&project.needs.cuda);
            named.clients = project.clients;
            named.clients.keep_release_limits();
        }
        Ok(named)
    }

    /// What is looked for where nothing is asked.
    pub fn of_any_runtime(flags: &CargoFlags) -> Result<Self> {
        Self::named(flags, &[CUDART.name.to_owned()])
    }

    pub fn select(&self) -> Result<Selection> {
        Ok(discover::select(&self.host, &self.needs)?)
    }

    /// What there is to say against a choice.
    pub fn warnings(&self, selection: &Selection) -> Vec<String> {
        let mut warnings = selection.warnings.clone();
        for expected in self.clients.expected_releases() {
            let found = selection.library(expected.library).and_then(|found| found.version);
            warnings.extend(found.and_then(|version| expected.mismatch(version)));
        }

        if !self.host.target.is_windows() {
            let files = selection.files();
            let unusable =
                files.iter().find_map(|file| search_path_entry(files::dir_of(file)).err());
            warnings.extend(unusable.map(|error| error.to_string()));
        }
        warnings
    }
}

pub fn needs_of_names(names: &[String]) -> Result<Needs> {
    let mut needs = Needs::default();
    for name in names {
        if name.trim().eq_ignore_ascii_case("nvcc") {
            needs.nvcc = true;
            continue;
        }

        // Only the driver needs more for linking than for loading.
        let request = Library::new(name).resolve(LinkMode::Load)?;
        let mode = if request.spec.role == Role::Driver { LinkMode::Link } else { LinkMode::Load };
        needs.add(LibraryRequest { mode, ..request })?;
    }
    Ok(needs)
}

/// Whoever asks about CUDA means the build that uses it. So the `feature` in each selected
/// package's table counts as on.
fn graph_with_cuda_on(flags: &CargoFlags) -> Result<Option<Graph>> {
    if flags.manifest()?.is_none() {
        return Ok(None);
    }
    let graph = Graph::read(flags)?;

    let mut with_features = flags.clone();
    for package in graph.selected(flags)? {
        if let Some(feature) = package.metadata["cudalink"]["feature"].as_str()
            && package.features.contains_key(feature)
            && graph.resolved(package).is_some_and(|resolved| !resolved.has_feature(feature))
        {
            with_features = with_features.with_feature(&package.name, feature);
        }
    }

    if with_features.features == flags.features {
        return Ok(Some(graph));
    }
    Graph::read(&with_features).map(Some)
}
