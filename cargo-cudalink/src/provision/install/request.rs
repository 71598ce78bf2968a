//! Combines the command line of `install` with the needs of the project that the command runs in.

use super::constraints::Constraints;
use super::outcome::InstallOutcome;
use crate::helper::discover::sources::LockStatus;
use crate::helper::discover::{Search, Source};
use crate::helper::manifest::workspace;
use crate::helper::needs::majors::admitted_majors;
use crate::helper::needs::{Needs, Target};
use crate::helper::store::lock;
use crate::helper::util::files;
use crate::project::cargo::{CargoFlags, Graph, config};
use crate::project::{Project, ProjectRequirements, Scope};
use crate::util::error::Failure;
use crate::util::events;
use anyhow::{Result, bail};
use cudalink_build::Requirement;
use std::path::PathBuf;

/// The libraries and tools to install, and the workspace whose `cudalink.lock` will record them.
#[derive(Debug)]
pub struct InstallRequest {
    /// The project's needs, with the command line's names and `--cuda` added.
    pub requirements: ProjectRequirements,
    /// The workspace to lock the set for, or `None` if the set is not for a project.
    pub workspace_root: Option<PathBuf>,
    /// The libraries and tools on the command line that the project does not ask for by itself.
    pub added: Vec<String>,
    /// Whether every member and every feature is selected.
    pub is_whole_workspace: bool,
    /// What builds of the selected packages need. This leaves out the command line's names and
    /// `--cuda`, which builds never see, and the target.
    pub needs_of_builds: Needs,
}

impl InstallRequest {
    /// Reads the needs of the project that the command runs in, if any. Adds the libraries and
    /// tools in `names`, and the release that `--cuda` asks for.
    pub fn load(
        command_line: Project<'_>,
        names: &[String],
        cuda: Option<&Requirement>,
    ) -> Result<Self> {
        let flags = command_line.flags;
        let has_lock = workspace_has_lock(flags)?;

        // If the command line names what to install and there is no lock to update, go on even if
        // cargo cannot read the project.
        let named = Needs::from_names(names)?;
        let graph = if names.is_empty() || has_lock {
            Graph::read_with_cuda_on(flags)?
        } else {
            Graph::read_if_cargo_can(flags)?
        };
        let mut request = match &graph {
            Some(graph) => Self::in_project(command_line, graph, named)?,
            None => Self::without_project(command_line, names)?,
        };

        if let Some(cuda) = cuda {
            // If `--cuda` asks for a release that the project cannot use, the named libraries
            // cannot be meant for this project, so install them without it.
            let mut common_releases = request.requirements.needs.cuda.clone();
            common_releases.narrow(cuda);
            if !names.is_empty() && admitted_majors(&common_releases).is_empty() {
                request = Self::without_project(command_line, names)?;
            }
            request.requirements.needs.cuda.narrow(cuda);
            request.requirements.needs.cuda_origins.push(format!("--cuda is `{cuda}`"));
        }

        if request.requirements.needs.is_empty() && !has_lock {
            let help = "name the libraries, as in `cargo cudalink install cudart`, or turn on the \
                        feature that needs them with --features";
            bail!(Failure::new("nothing here asks for CUDA", help));
        }
        Ok(request)
    }

    /// Makes a request for only the names on the command line. No lock will be written.
    fn without_project(command_line: Project<'_>, names: &[String]) -> Result<Self> {
        let project = Project { graph: None, ..command_line };
        let requirements = ProjectRequirements::load(project, Scope::Names(names))?;
        Ok(Self {
            needs_of_builds: Needs { cuda: requirements.needs.cuda.clone(), ..Needs::default() },
            requirements,
            workspace_root: None,
            added: Vec::new(),
            is_whole_workspace: false,
        })
    }

    /// Makes a request for what the selected packages need, and for the `named` needs besides.
    fn in_project(command_line: Project<'_>, graph: &Graph, named: Needs) -> Result<Self> {
        let project = Project { graph: Some(graph), ..command_line };
        let mut requirements = ProjectRequirements::load(project, Scope::SelectedPackages)?;

        // Fail on a mistake in the manifest's `audit` table, although a build ignores it. That
        // table may name the target machines, which the lock must suit.
        let keys = &requirements.needs.target_keys;
        if let Some(mistake) = keys.iter().find_map(|keys| keys.audit_mistake.as_ref()) {
            bail!(Failure::new(mistake, "correct the `audit` table"));
        }

        let has_names = !named.is_empty();
        leave_out_manual_downloads(&mut requirements, has_names)?;
        if project.selected_packages()?.len() < graph.metadata.workspace_members.len() {
            constrain_by_other_members(&mut requirements, project)?;
        }
        let needs_of_builds =
            Needs { target: Target::default(), ..Constraints::stated_by(&requirements)?.needs };

        let added = names_beyond(&named, &requirements.needs);
        requirements.needs.merge(named)?;
        let is_whole_workspace = graph.selects_everything(project.flags)?;
        Ok(Self {
            needs_of_builds,
            requirements,
            workspace_root: Some(graph.metadata.workspace_root.clone().into()),
            added,
            is_whole_workspace,
        })
    }

    /// Returns what holds for every build of the workspace: the needs of all its members, with no
    /// feature on but the one that turns CUDA on.
    ///
    /// The needs are empty if the members need different releases, or if cargo cannot tell. They
    /// then rule out no entry of the lock.
    pub(super) fn needs_of_every_build(flags: &CargoFlags) -> Needs {
        let mut flags = flags.for_workspace();
        flags.features.no_default_features = true;

        let project = Project::new(None, &flags);
        match load_workspace(project).and_then(|all| Constraints::stated_by(&all)) {
            Ok(all) if !all.needs.are_contradictory() => all.needs,
            _ => Needs::default(),
        }
    }
}

/// Whether the workspace that the flags refer to has a `cudalink.lock`.
fn workspace_has_lock(flags: &CargoFlags) -> Result<bool> {
    let Some(manifest) = flags.manifest()? else { return Ok(false) };
    // If a manifest cannot be read, cargo reports that when it is asked for the graph.
    let Ok(root) = workspace::root_of(files::dir_of(&manifest)) else { return Ok(false) };
    Ok(root.join(lock::FILE_NAME).exists())
}

/// Drops a library that must be downloaded by hand, such as TensorRT, if the user has done so
/// already. If the command line names what to install (`has_names`), drops all such libraries.
fn leave_out_manual_downloads(
    requirements: &mut ProjectRequirements,
    has_names: bool,
) -> Result<()> {
    let mut left_out = Vec::new();
    for request in &requirements.needs.requests {
        if request.spec.download_page.is_none() {
            continue;
        }
        let alone = Needs { requests: vec![request.clone()], ..Needs::default() };
        let selection = Search::run(&requirements.host, &alone)?.selection;
        let found = selection.and_then(|selection| selection.installation);
        if has_names || found.is_some_and(|installation| installation.source != Source::Installed) {
            left_out.push(request.spec);
        }
    }
    requirements.needs.requests.retain(|request| !left_out.contains(&request.spec));
    Ok(())
}

/// Lists the libraries and tools in `named` that `project` lacks. A static library is always
/// listed.
fn names_beyond(named: &Needs, project: &Needs) -> Vec<String> {
    let mut names = Vec::new();
    for request in &named.requests {
        if request.statically || project.requests.iter().all(|own| own.spec != request.spec) {
            names.push(request.plain_name());
        }
    }
    let new_tools = named.tools().filter(|tool| project.tools().all(|own| own != *tool));
    names.extend(new_tools.map(|tool| tool.name().to_owned()));
    names
}

/// Narrows the requirements to the CUDA releases and target machines of the unselected workspace
/// members, so that one entry of the lock serves them all. If the selected packages and features
/// need another release than the rest, the requirements stay as they are.
fn constrain_by_other_members(
    requirements: &mut ProjectRequirements,
    project: Project<'_>,
) -> Result<()> {
    let all = match load_workspace(Project { flags: &project.flags.for_workspace(), ..project }) {
        Ok(all) if all.needs.is_empty() => return Ok(()),
        Ok(all) => all,
        Err(error) => {
            events::warning(format!(
                "cannot tell what the other members need, so the lock serves only those that are \
                 selected: {}",
                error.to_string().lines().next().unwrap_or_default()
            ));
            return Ok(());
        }
    };

    let mut together = Constraints::stated_by(&all)?;
    if together.narrowed().is_err() {
        events::warning(
            "no one CUDA release suits all members of the workspace, so this serves only those \
             that are selected",
        );
        return Ok(());
    }

    together.needs.merge(Constraints::stated_by(requirements)?.needs)?;
    if !together.needs.are_contradictory() {
        requirements.constrain_by(&all)?;
    }
    Ok(())
}

/// Loads the requirements of the packages that the flags of `project` select, from a new graph.
fn load_workspace(project: Project<'_>) -> Result<ProjectRequirements> {
    let graph = Graph::read_with_cuda_on(project.flags)?;
    ProjectRequirements::load(Project { graph: graph.as_ref(), ..project }, Scope::SelectedPackages)
}

/// Returns a warning if builds would not use the set that was just installed.
pub fn why_builds_may_differ(
    request: &InstallRequest,
    flags: &CargoFlags,
    installed: &InstallOutcome,
) -> Result<Option<String>> {
    // Read cargo's configuration again, because `install` may have refreshed the stored settings.
    let host = config::host(flags, Some(&request.requirements.host.project_dir))?;
    let has_lock =
        request.workspace_root.as_ref().is_some_and(|root| root.join(lock::FILE_NAME).exists());
    let mut needs =
        Needs { cuda: request.needs_of_builds.cuda.clone(), ..request.requirements.needs.clone() };

    // A lock with several majors is meant to serve different builds, so look for this one's entry.
    if let Ok(Some(lock)) = LockStatus::load(&host, &needs)
        && lock.entries.len() > 1
        && let Some(major) = installed.selection.cuda_major()
    {
        needs.cuda.narrow(&Requirement::within_major(major));
    }

    let warning = match Search::run(&host, &needs) {
        Ok(search) => why_search_differs(&search, has_lock, installed),
        Err(error) => Some(format!("builds will fail: {}", error.message())),
    };
    Ok(warning.map(with_variable_origins))
}

/// Explains why a build's `search` would not choose the installed set. Returns `None` if there is
/// nothing to warn about.
fn why_search_differs(
    search: &Search,
    has_lock: bool,
    installed: &InstallOutcome,
) -> Option<String> {
    if has_lock && search.follows_lock() {
        return None;
    }

    if let Some(why) = &search.restriction {
        if search.selection.is_none() {
            return Some(format!("builds will not look there, because {why}"));
        }
        if has_lock && search.lock.is_none() {
            return Some(format!("builds will not follow the lock, because {why}"));
        }
    }

    let found = search.selection.as_ref()?.cuda?;
    if installed.selection.cuda == Some(found) {
        return None;
    }
    Some(format!("builds here find CUDA {found} first; `cuda-version` decides which they take"))
}

/// If a warning mentions variables that cargo's configuration sets, appends which file sets each
/// one.
fn with_variable_origins(warning: String) -> String {
    let origins = config::origins_of_variables_in(&warning);
    if origins.is_empty() {
        return warning;
    }
    let origins = origins.join("; ");
    format!("{warning}; {origins}; `cargo cudalink env --write` renews what it has written there")
}
