//! Makes the environment in which a command finds and links the chosen CUDA.

use super::execution::Execution;
use super::linking::Linking;
use super::{other_tools, stale, wrappers};
use crate::build_env::env::{self, BuildEnvironment, KernelGpus, OnPath};
use crate::helper::discover::{Selection, Source};
use crate::helper::host::Host;
use crate::helper::link::CargoPackage;
use crate::helper::link::lookup_mode::HAS_RPATH_VARIABLE;
use crate::helper::manifest::LinkMode;
use crate::helper::needs::LAZY_VARIABLE;
use crate::helper::util::files;
use crate::helper::util::platform::Platform;
use crate::project::cargo::{CargoFlags, DevDependencies, Graph, config};
use crate::project::{Project, ProjectRequirements, Scope};
use crate::provision::install::{self, NeedsOf};
use crate::provision::sets::Lease;
use crate::util::error::Failure;
use crate::util::text::display_path;
use crate::util::{events, path_list};
use anyhow::{Result, bail};
use cargo_metadata::Package;
use itertools::Itertools;
use std::ffi::{OsStr, OsString};

/// The names and values of a command's variables. If a name is repeated, the later value wins.
pub type CommandVariables = Vec<(String, OsString)>;

/// Returns the variables for a command, after generating the files that they point at: a directory
/// laid out like NVIDIA's toolkit if one is needed, and wrapper scripts for the linker and rustc.
///
/// Also tells the user what was chosen, and cleans the packages that have stale kernels. If a
/// cross build needs a second CUDA for its build scripts, that is added to `lease`.
pub fn prepare(
    execution: &Execution,
    selection: &Selection,
    lease: &mut Lease,
) -> Result<CommandVariables> {
    let requirements = &execution.requirements;
    let gpus = KernelGpus::choose(requirements, selection)?;
    let environment = env::for_build_scripts(requirements, selection, &gpus, OnPath::Always)?;

    send_warnings(execution, selection, &gpus, &environment)?;
    announce(execution, selection, &gpus, &environment);
    stale::clean_stale_packages(execution, &environment)?;

    let mut variables: CommandVariables =
        environment.settings.iter().map(|(name, value)| (name.to_string(), value.into())).collect();
    if execution.line.is_lazy {
        variables.push((LAZY_VARIABLE.to_owned(), "1".into()));
    }

    let host = &requirements.host;
    if host.platform.is_windows() && execution.line.is_lazy {
        events::warning("--lazy has no effect for Windows: the program needs CUDA to start");
    }
    if !host.platform.is_windows() {
        variables.extend(linking_variables(execution, selection, &environment, lease)?);
    } else if !host.platform.is_foreign() {
        variables.push(("PATH".to_owned(), path_with_dlls(host, selection, &environment)?));
    }
    Ok(variables)
}

/// Warns of what is wrong with the selection, and of settings that build scripts will not see.
/// With `--locked`, stored settings for another release than the chosen set's are an error.
fn send_warnings(
    execution: &Execution,
    selection: &Selection,
    gpus: &KernelGpus,
    environment: &BuildEnvironment,
) -> Result<()> {
    let requirements = &execution.requirements;
    let mut warnings = requirements.warnings(selection);
    warnings.extend(requirements.target_warnings(selection));
    for warning in warnings.iter().chain(&gpus.warnings) {
        events::warning(warning);
    }

    let config = config::read(&execution.line.flags)?;
    if execution.line.flags.is_locked()
        && let Some(stored) = env::stored_release(&config)
        && selection.installations().any(|used| used.source == Source::Installed)
        && let Some(chosen) = selection.cuda.filter(|chosen| *chosen != stored)
    {
        let problem = format!(
            "this build takes CUDA {chosen}, and cargo's configuration forces CUDA {stored} on \
             build scripts, which --locked forbids"
        );
        let help = "run `cargo cudalink env --write` with this build's features and variables";
        bail!(Failure::new(problem, help));
    }
    for name in env::outranked_settings(&config, &requirements.host, &environment.settings) {
        events::warning(format!(
            "cargo's configuration forces another {name} on build scripts; \
             `cargo cudalink env --write` sets it anew"
        ));
    }
    Ok(())
}

/// Tells the user which CUDA and GPUs were chosen, and which static libraries are replaced by
/// shared ones.
fn announce(
    execution: &Execution,
    selection: &Selection,
    gpus: &KernelGpus,
    environment: &BuildEnvironment,
) {
    let ProjectRequirements { needs, clients, .. } = &execution.requirements;
    if let (Some(installation), Some(cuda)) = (&selection.installation, selection.cuda) {
        events::status("Using", format!("CUDA {cuda} in {}", display_path(installation.root())));
    }
    if needs.nvcc
        && let Some(announcement) = gpus.announcement()
    {
        events::status("Targeting", announcement);
    }

    // Without a dependency graph, assume that some crate links static archives.
    let builds_unknown_crates = execution.cargo.is_some() && execution.graph.is_none();
    if (builds_unknown_crates || clients.quirks().links_archives)
        && let Some(note) = environment.note_on_stand_ins(selection)
    {
        events::status("Note", note);
    }
}

/// Returns the variables that make the linker add the libraries and the rpath, on Linux.
fn linking_variables(
    execution: &Execution,
    selection: &Selection,
    environment: &BuildEnvironment,
    lease: &mut Lease,
) -> Result<CommandVariables> {
    let has_cdylib = execution.graph.as_ref().is_some_and(builds_cdylib);
    let package = CargoPackage { has_cdylib, ..CargoPackage::default() };
    let toolkit = environment.toolkit.as_ref();
    let for_target = Linking::new(&execution.requirements, selection, toolkit, &package)?;

    // In a cross build, build scripts and procedural macros need a second CUDA, for this machine.
    let native_flags =
        CargoFlags { target: Some(Platform::native().triple), ..execution.line.flags.clone() };
    let mut build_tools = build_tools_requirements(execution, &native_flags)?;
    let for_build_tools = match &mut build_tools {
        Some(requirements) => {
            Some(build_tools_linking(execution, requirements, &native_flags, lease)?)
        }
        None => None,
    };

    let mut platforms = vec![&for_target];
    platforms.extend(&for_build_tools);
    for warning in platforms.iter().flat_map(|linking| &linking.plan.warnings) {
        events::warning(warning);
    }

    let mut variables = wrappers::variables(&platforms)?;
    variables.extend(package_lists(execution)?);
    variables.push((HAS_RPATH_VARIABLE.to_owned(), "1".into()));
    if execution.cargo.is_none() {
        variables.extend(other_tools::variables(execution.line.program_name(), &for_target)?);
    }
    Ok(variables)
}

/// Whether a member of the workspace is built as a shared library.
fn builds_cdylib(graph: &Graph) -> bool {
    let mut targets = graph.built_members().into_iter().flat_map(|member| &member.targets);
    targets.any(|target| target.is_cdylib())
}

/// Returns what the build scripts and procedural macros of a cross build need on this machine.
/// Returns `None` for a native build, and if they link nothing of CUDA.
fn build_tools_requirements(
    execution: &Execution,
    native_flags: &CargoFlags,
) -> Result<Option<ProjectRequirements>> {
    if execution.graph.is_none() || !execution.requirements.host.platform.is_foreign() {
        return Ok(None);
    }

    let project = Project::new(execution.graph.as_ref(), native_flags);
    let tools = ProjectRequirements::load(project, Scope::BuildTools)?;
    let links_something = tools.needs.requests.iter().any(|request| request.mode == LinkMode::Link);
    Ok(links_something.then_some(tools))
}

/// Finds or installs the CUDA for the build scripts and procedural macros of a cross build, and
/// plans how they link it.
fn build_tools_linking<'a>(
    execution: &Execution,
    requirements: &'a mut ProjectRequirements,
    native_flags: &CargoFlags,
    lease: &mut Lease,
) -> Result<Linking<'a>> {
    let selection = install::find_or_install(requirements, native_flags, NeedsOf::CommandLine)?;
    execution.record_use(&requirements.host, &selection, lease);

    let toolkit = env::prepare_toolkit(&requirements.host, &selection, &[])?;
    Linking::new(requirements, &selection, toolkit.as_ref(), &CargoPackage::default())
}

/// Returns the two lists of workspace members that `linker.sh` treats specially: members that set
/// their own rpath, and members that do not use CUDA.
///
/// The lists are passed in variables rather than written into the script, because changing the
/// script would make cargo rebuild everything.
fn package_lists(execution: &Execution) -> Result<CommandVariables> {
    let Some(graph) = &execution.graph else { return Ok(Vec::new()) };

    let mut own_rpath = Vec::new();
    let mut without_cuda = Vec::new();
    for member in graph.built_members() {
        if graph.build_settings(member)?.rpath.is_some() {
            own_rpath.push(&member.name);
        } else if !may_use_cuda(execution, graph, member) {
            without_cuda.push(&member.name);
        }
    }

    Ok(vec![
        ("CUDALINK_EXEC_OWN_RPATH".to_owned(), own_rpath.iter().join(" ").into()),
        ("CUDALINK_EXEC_WITHOUT_CUDA".to_owned(), without_cuda.iter().join(" ").into()),
    ])
}

/// Whether `member`, or a crate that it links, has a `[package.metadata.cudalink]` table or is a
/// known user of CUDA such as cudarc. If the command line names libraries or tools, every member
/// may use CUDA.
fn may_use_cuda(execution: &Execution, graph: &Graph, member: &Package) -> bool {
    let clients = &execution.requirements.clients.recognised;
    let crates = graph.closure(member, DevDependencies::Included);
    execution.has_names()
        || crates.iter().any(|linked| linked.has_table() || clients.contains(&linked.package.name))
}

/// Returns a `PATH` that starts with the directories of the chosen DLLs. Windows has no rpath, so
/// the programs that the command starts find the DLLs through `PATH`.
fn path_with_dlls(
    host: &Host,
    selection: &Selection,
    environment: &BuildEnvironment,
) -> Result<OsString> {
    let current_path = match environment.settings.iter().find(|(name, _)| *name == "PATH") {
        Some((_, path_with_nvcc)) => Some(OsStr::new(path_with_nvcc)),
        None => host.var("PATH"),
    };
    let dll_dirs = selection.files().iter().map(|dll| files::dir_of(dll).to_owned()).collect();
    path_list::prepend("PATH", dll_dirs, path_list::split(current_path))
}
