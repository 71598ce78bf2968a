//! What a project, or a command line, wants of CUDA.

use crate::cargo::graph::dir_of;
use crate::cargo::{CargoFlags, Graph, config};
use crate::clients::Clients;
use crate::helper::catalog::Role;
use crate::helper::config::{LibraryRequest, LinkMode, Needs};
use crate::helper::discover::{self, Selection};
use crate::helper::host::{Host, files};
use crate::helper::link::search_path::entry_for;
use anyhow::Result;
use cargo_metadata::Package;
use cudalink_build::{Config, Library};

/// What one of the user's packages needs, with its dependencies.
#[derive(Debug)]
pub struct ProjectRequirements {
    /// Absent for a wish made on the command line.
    pub package: Option<String>,
    pub host: Host,
    pub needs: Needs,
    pub clients: Clients,
}

impl ProjectRequirements {
    /// The tables of a package and its dependencies; with none, what the known crates imply.
    pub fn of(graph: &Graph, flags: &CargoFlags, package: &Package) -> Result<Self> {
        let host = config::host(flags, Some(dir_of(package)))?;
        let mut needs = Needs::default();
        for (member, node) in graph
            .closure(&package.id, false)
            .into_iter()
            .filter(|(member, _)| member.metadata.get("cudalink").is_some())
        {
            let has_feature = |name: &str| node.features.iter().any(|on| on.as_str() == name);
            if let Some(own) = Config::from_manifest_at(member.manifest_path.as_ref())?
                .needs(&host, &has_feature)?
            {
                needs.optional = own.optional && (needs.optional || needs.is_empty());
                needs.merge(own)?;
            }
        }
        let clients = graph.clients(package);
        if needs.is_empty() {
            needs.merge(clients.needs()?)?;
        }
        needs.nvcc |= clients.needs_nvcc;
        needs.apply_variables(&host)?;
        Ok(Self { package: Some(package.name.to_string()), host, needs, clients })
    }

    /// For libraries named by hand, such as `cudnn >=9.1`, and `nvcc`.
    pub fn named(flags: &CargoFlags, names: &[String]) -> Result<Self> {
        let manifest = flags.manifest()?;
        let host = config::host(flags, manifest.as_deref().map(files::dir_of))?;
        let mut needs = Needs::default();
        for name in names {
            match name.trim().eq_ignore_ascii_case("nvcc") {
                true => needs.nvcc = true,
                false => needs.add(Self::request(name)?)?,
            }
        }
        needs.apply_variables(&host)?;
        Ok(Self { package: None, host, needs, clients: Clients::default() })
    }

    /// The same, but keeping to the releases that the project here admits, if it can be read.
    pub fn named_in_project(flags: &CargoFlags, names: &[String]) -> Result<Self> {
        let mut wish = Self::named(flags, names)?;
        if let Ok(Some(project)) = Self::merged(flags) {
            wish.needs.cuda.narrow(&project.needs.cuda);
            wish.clients.cudarc = project.clients.cudarc;
        }
        Ok(wish)
    }

    /// What is looked for where nothing is asked.
    pub fn of_any_runtime(flags: &CargoFlags) -> Result<Self> {
        Self::named(flags, &["cudart".to_owned()])
    }

    /// Only the driver needs more for linking than for loading.
    fn request(name: &str) -> Result<LibraryRequest> {
        let request = Library::new(name).resolve(LinkMode::Load)?;
        Ok(LibraryRequest {
            mode: if request.spec.role == Role::Driver { LinkMode::Link } else { LinkMode::Load },
            ..request
        })
    }

    pub fn select(&self) -> Result<Selection> {
        Ok(discover::search(&self.host, &self.needs)?.into_selection(&self.host, &self.needs)?)
    }

    /// What there is to say against a choice.
    pub fn warnings(&self, selection: &Selection) -> Vec<String> {
        let torch = self.clients.release_mismatch(
            &crate::helper::catalog::TORCH,
            selection.library("torch").and_then(|torch| torch.found.version),
        );
        let unwritable = selection.files().iter().find_map(|file| {
            entry_for(files::dir_of(file)).err().filter(|_| !self.host.target.is_windows())
        });
        selection
            .warnings
            .iter()
            .cloned()
            .chain(torch)
            .chain(unwritable.map(|error| error.to_string()))
            .collect()
    }

    /// One for each selected package that uses CUDA; none outside a project.
    pub fn all(flags: &CargoFlags) -> Result<Vec<Self>> {
        if flags.manifest()?.is_none() {
            return Ok(Vec::new());
        }
        let mut graph = Graph::read(flags)?;
        // Whoever asks about CUDA means the build that uses it, so each package's own switch counts as on.
        let switch = |package: &Package| {
            let feature = package.metadata["cudalink"]["feature"].as_str()?;
            let is_off =
                !graph.get(&package.id)?.1.features.iter().any(|on| on.as_str() == feature);
            (is_off && package.features.contains_key(feature))
                .then(|| format!("{}/{feature}", package.name))
        };
        let switches: Vec<String> = graph.selected(flags)?.into_iter().filter_map(switch).collect();
        if !switches.is_empty() {
            let mut switched = flags.clone();
            switched.features.features.extend(switches);
            graph = Graph::read(&switched)?;
        }
        let wishes =
            graph.selected(flags)?.into_iter().map(|package| Self::of(&graph, flags, package));
        Ok(wishes
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .filter(|wish| !wish.needs.is_empty())
            .collect())
    }

    /// One set that serves all selected packages.
    pub fn merged(flags: &CargoFlags) -> Result<Option<Self>> {
        let mut wishes = Self::all(flags)?.into_iter();
        let Some(mut merged) = wishes.next() else { return Ok(None) };
        for wish in wishes {
            merged.needs.merge(wish.needs)?;
            merged.clients.merge(wish.clients);
        }
        Ok(Some(merged))
    }
}
