//! Works out what a project, or a command line, needs of CUDA.
//!
//! The needs come from three sources: the *tables* (`[package.metadata.cudalink]`), the *client
//! crates* in the dependency graph (crates such as cudarc that use CUDA), and environment
//! variables. A [`Scope`] says which crates are considered.
//!
//! The *target* is the GPUs, the driver and the glibc that the program must run on.

use super::cargo::{CargoFlags, DevDependencies, Graph, ResolvedPackage, config, package_dir};
use super::clients::Clients;
use super::local_driver;
use crate::helper::catalog::CUDART;
use crate::helper::discover::sources::LockStatus;
use crate::helper::discover::{self, Selection};
use crate::helper::host::Host;
use crate::helper::manifest::LinkMode;
use crate::helper::needs::{Job, Needs, Target, TargetFlags, TargetSources};
use crate::helper::util::files;
use anyhow::Result;
use cargo_metadata::Package;
use cudalink_build::Requirement;
use std::path::Path;

/// A project, together with the flags of the current command.
#[derive(Clone, Copy, Debug)]
pub struct Project<'a> {
    /// The dependency graph, or `None` outside a project.
    pub graph: Option<&'a Graph>,
    pub flags: &'a CargoFlags,
    pub target_flags: &'a TargetFlags,
    /// The variables in cargo's `[env]` table that are treated as unset.
    pub ignored_variables: &'a [String],
}

/// The part of a project whose needs are wanted.
#[derive(Clone, Copy, Debug)]
pub enum Scope<'a> {
    /// One package and every crate that is linked into it. This is for `init` and `doctor`.
    Package(&'a Package),
    /// The packages that cargo's flags select. This is for `install`, which installs one set of
    /// libraries for all of them.
    SelectedPackages,
    /// The selected packages. If they need nothing, the scope is the libraries and tools that
    /// `cudalink.lock` names, or else cudart alone. This is for `env`, which always needs an
    /// installation.
    SelectedOrRuntime,
    /// Every crate that `cargo build` compiles, including build scripts and procedural macros. What
    /// was only guessed from their sources is left out.
    WholeBuild,
    /// Only the build scripts and procedural macros, which a cross build runs on this machine.
    BuildTools,
    /// The named libraries and tools, such as `cudart` and `nvcc`. The project's release
    /// constraints and target still apply.
    Names(&'a [String]),
}

/// What a scope needs, with the environment in which to search for an installation.
#[derive(Debug)]
pub struct ProjectRequirements {
    /// The package's name, if the scope is one package.
    pub package: Option<String>,
    /// The environment that the scope's build scripts would see.
    pub host: Host,
    /// The libraries, tools and releases that are needed, and the target to install them for.
    pub needs: Needs,
    /// The client crates that were detected in the scope.
    pub clients: Clients,
    target_flags: TargetFlags,
}

impl<'a> Project<'a> {
    /// Makes a project for a command that has no `--gpu`, `--driver` or `--glibc`.
    pub fn new(graph: Option<&'a Graph>, flags: &'a CargoFlags) -> Self {
        static NO_FLAGS: TargetFlags = TargetFlags::NONE;
        Self { graph, flags, target_flags: &NO_FLAGS, ignored_variables: &[] }
    }

    /// Returns the packages that cargo's flags select. Outside a project there are none.
    pub fn selected_packages(&self) -> Result<Vec<&'a Package>> {
        match self.graph {
            Some(graph) => graph.selected(self.flags),
            None => Ok(Vec::new()),
        }
    }

    /// Reads the environment that cargo would give a build script in `package_dir`.
    fn host(&self, package_dir: Option<&Path>) -> Result<Host> {
        config::host_without(self.flags, package_dir, self.ignored_variables)
    }
}

impl ProjectRequirements {
    /// Works out what a scope needs, and the target that it is for.
    pub fn load(project: Project<'_>, scope: Scope<'_>) -> Result<Self> {
        let mut requirements = Self::load_without_target(project, scope)?;
        requirements.resolve_target()?;
        Ok(requirements)
    }

    /// Works out what a scope needs, and leaves the target for [`Self::resolve_target`], which may
    /// have to ask `nvidia-smi`.
    pub fn load_without_target(project: Project<'_>, scope: Scope<'_>) -> Result<Self> {
        Ok(match (scope, project.graph) {
            (Scope::Names(names), _) => for_names(project, names)?,
            (Scope::SelectedOrRuntime, _) => for_selected_or_runtime(project)?,
            (Scope::SelectedPackages, _) => for_selected_packages(project)?,
            (Scope::Package(package), Some(graph)) => for_package(project, graph, package)?,
            (Scope::WholeBuild, Some(graph)) => for_whole_build(project, graph)?,
            (Scope::BuildTools, Some(graph)) => for_build_tools(project, graph)?,
            (_, None) => without_needs(project)?,
        })
    }

    /// Searches for an installation that has what is needed.
    pub fn select(&self) -> Result<Selection> {
        Ok(discover::select(&self.host, &self.needs)?)
    }

    /// Resolves the target for a [`Job`], such as compiling kernels or auditing. `needs.target`
    /// already holds the result for [`Job::Install`].
    pub fn target_for(&self, job: Job) -> Result<Target> {
        Ok(Target::resolve(job, self.target_sources())?)
    }

    /// Adopts the release constraints and the target of `other`, but not its libraries and tools.
    pub fn constrain_by(&mut self, other: &Self) -> Result<()> {
        self.needs.constrain_by(&other.needs);
        self.resolve_target()
    }

    /// Replaces the environment, and resolves the target again from the new variables.
    pub fn set_host(&mut self, host: Host) -> Result<()> {
        self.host = host;
        self.resolve_target()
    }

    /// Returns the flags, variables and keys that a target is resolved from.
    pub(super) fn target_sources(&self) -> TargetSources<'_> {
        TargetSources {
            flags: &self.target_flags,
            host: &self.host,
            keys: &self.needs.target_keys,
            detect_driver: local_driver::detect_branch,
        }
    }

    /// Fills in `needs.target`.
    pub fn resolve_target(&mut self) -> Result<()> {
        self.needs.target = self.target_for(Job::Install)?;
        Ok(())
    }

    /// Adds the client crates' needs, treating static libraries as shared ones. Wheels have few
    /// static archives, so `exec` links the shared library in place of a missing one.
    pub fn add_as_shared_libraries(&mut self, mut from_clients: Needs) -> Result<()> {
        for request in &mut from_clients.requests {
            request.statically = false;
        }
        Ok(self.needs.merge(from_clients)?)
    }
}

/// Merges the tables and the client crates of `package` and of all that is linked into it.
fn for_package(
    project: Project<'_>,
    graph: &Graph,
    package: &Package,
) -> Result<ProjectRequirements> {
    let host = project.host(Some(package_dir(package)))?;
    let mut requirements =
        from_tables(project, graph, host, &graph.closure(package, DevDependencies::Excluded))?;
    requirements.package = Some(package.name.to_string());

    // If the package's own table names libraries and the tables yield some need, the tables decide.
    // Drop the libraries and the CUDA release that the client crates ask for.
    let mut from_clients = requirements.clients.needs()?;
    if graph.declares_libraries(package)? && !requirements.needs.is_empty() {
        from_clients.requests.clear();
        from_clients.cuda = Requirement::default();
    }
    // A dependency's table also decides how its libraries are linked.
    let named = &requirements.needs.requests;
    for request in &mut from_clients.requests {
        request.statically &= named.iter().all(|other| other.spec != request.spec);
    }
    requirements.needs.merge(from_clients)?;
    Ok(requirements)
}

/// Merges the needs of the selected packages. If any package uses CUDA, the packages that need
/// nothing are left out, so their constraints and targets do not apply.
fn for_selected_packages(project: Project<'_>) -> Result<ProjectRequirements> {
    let mut merged = without_needs(project)?;
    let Some(graph) = project.graph else { return Ok(merged) };

    for package in project.selected_packages()? {
        let own = for_package(project, graph, package)?;
        if merged.needs.is_empty() {
            merged = own;
        } else if !own.needs.is_empty() {
            merged.needs.merge(own.needs)?;
            merged.clients.merge(own.clients);
        }
    }
    Ok(merged)
}

/// Returns the needs of the selected packages. If they need nothing, returns the needs that
/// `cudalink.lock` names, or else just cudart.
fn for_selected_or_runtime(project: Project<'_>) -> Result<ProjectRequirements> {
    let selected = for_selected_packages(project)?;
    if !selected.needs.is_empty() {
        return Ok(selected);
    }

    let names = match LockStatus::load(&selected.host, &selected.needs)? {
        Some(LockStatus { locked: Some(locked), .. }) => locked.names,
        _ => vec![CUDART.name.to_owned()],
    };
    for_names(project, &names)
}

/// Merges the tables and the client crates of every crate in the graph.
fn for_whole_build(project: Project<'_>, graph: &Graph) -> Result<ProjectRequirements> {
    // `selected_packages` fails if `-p` names a package outside the workspace. Ignore that, because
    // `cargo build` allows it, and reports a wrong name itself.
    let selected = project.selected_packages().unwrap_or_default();
    let host = project.host(selected.first().map(|package| package_dir(package)))?;
    let mut requirements = from_tables(project, graph, host, &graph.everything())?;

    let mut from_clients = requirements.clients.known_needs()?;
    if graph.all_declare_libraries(&selected)? {
        // If the table omits a `dlopen`ed library, the user did so on purpose. Do not add it back.
        from_clients.requests.retain(|request| request.mode == LinkMode::Link);
    }
    requirements.add_as_shared_libraries(from_clients)?;
    Ok(requirements)
}

/// Merges the tables and the client crates that build scripts and procedural macros link.
fn for_build_tools(project: Project<'_>, graph: &Graph) -> Result<ProjectRequirements> {
    let mut requirements = from_tables(project, graph, project.host(None)?, &graph.build_tools())?;
    requirements.add_as_shared_libraries(requirements.clients.needs()?)?;
    Ok(requirements)
}

/// Returns requirements for the libraries and tools in `names`, constrained by the releases and the
/// target of the selected packages.
fn for_names(project: Project<'_>, names: &[String]) -> Result<ProjectRequirements> {
    let mut requirements = without_needs(project)?;
    requirements.needs.merge(Needs::from_names(names)?)?;

    let selected = for_selected_packages(project)?;
    requirements.needs.constrain_by(&selected.needs);
    if !selected.needs.is_empty() {
        requirements.clients = selected.clients;
        requirements.clients.keep_release_limits();
    }
    Ok(requirements)
}

/// Returns requirements that name no library and no tool.
fn without_needs(project: Project<'_>) -> Result<ProjectRequirements> {
    let manifest = project.flags.manifest()?;
    let host = project.host(manifest.as_deref().map(files::dir_of))?;
    with_variables(project, host, Needs::default(), Clients::default())
}

/// Merges the tables of `crates`, and detects the client crates among them. The clients' needs are
/// not merged, because each scope treats them differently.
fn from_tables(
    project: Project<'_>,
    graph: &Graph,
    host: Host,
    crates: &[ResolvedPackage<'_>],
) -> Result<ProjectRequirements> {
    let mut needs = Needs::default();
    for resolved in crates {
        if let Some(own) = needs_in_table(graph, &host, resolved)? {
            // CUDA is optional only if every table says so.
            needs.optional = own.optional && (needs.optional || needs.is_empty());
            needs.merge(own)?;
        }
    }

    // If no member has a table, still apply the release constraints and the target in the
    // workspace's table. A member may use CUDA without cudalink-build.
    let has_member_with_table =
        crates.iter().any(|resolved| resolved.has_table() && graph.is_member(resolved.package));
    let treat_feature_as_enabled = |_: &str| true;
    if !has_member_with_table
        && let Some(settings) = graph.workspace_limits()?
        && let Some(limits) = Needs::from_settings(&settings, &host, treat_feature_as_enabled)?
    {
        needs.constrain_by(&limits);
    }

    let clients = Clients::detect(&graph.build_of(crates)?)?;
    with_variables(project, host, needs, clients)
}

/// Reads the needs in one crate's table. Returns `None` if the crate has no table, or if the table
/// does not apply to this build, as when its `feature` or the helper itself is off.
fn needs_in_table(
    graph: &Graph,
    host: &Host,
    resolved: &ResolvedPackage<'_>,
) -> Result<Option<Needs>> {
    let Some(manifest) = graph.manifest(resolved.package)? else { return Ok(None) };
    let settings = manifest.build_settings()?;
    if graph.is_helper_turned_off(resolved) {
        return Ok(None);
    }
    let mut needs = Needs::from_settings(&settings, host, |name| resolved.has_feature(name))?;

    // Ignore the target that a crate from a registry or from git declares. Only the user's own
    // crates may set the target.
    if let Some(needs) = &mut needs
        && resolved.package.source.is_some()
    {
        needs.target_keys.clear();
    }
    Ok(needs)
}

/// Applies the variables that override a table to `needs`, and assembles the requirements.
fn with_variables(
    project: Project<'_>,
    host: Host,
    mut needs: Needs,
    clients: Clients,
) -> Result<ProjectRequirements> {
    needs.apply_variables(&host)?;
    let target_flags = project.target_flags.clone();
    Ok(ProjectRequirements { package: None, host, needs, clients, target_flags })
}
