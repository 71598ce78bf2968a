//! Works out what rustc gets for each platform of a build. A cross build has two: the program's, and
//! this machine's for build scripts and procedural macros.

use super::execution::Execution;
use super::linking::Linking;
use crate::build_env::env::{self, NvccOptions};
use crate::build_env::toolchain::{CompilerScripts, Toolchain};
use crate::build_env::wrappers::{CpuLevel, PlatformSettings};
use crate::helper::discover::Selection;
use crate::helper::link::CargoPackage;
use crate::helper::manifest::LinkMode;
use crate::helper::util::platform::Platform;
use crate::project::cargo::{CargoFlags, Graph};
use crate::project::clients::ToolkitPaths;
use crate::project::{Project, ProjectRequirements, Scope};
use crate::provision::install::{self, NeedsOf};
use crate::provision::sets::Lease;
use crate::util::events;
use anyhow::Result;

/// Returns the settings for the platform that is built for.
pub fn for_program(
    execution: &Execution,
    toolkit: Option<&ToolkitPaths>,
    toolchain: &Toolchain,
    compilers: &CompilerScripts,
) -> Result<PlatformSettings> {
    let has_cdylib = execution.graph.as_ref().is_some_and(builds_cdylib);
    let package = CargoPackage { has_cdylib, ..CargoPackage::default() };
    let mut settings = link_cuda(&execution.requirements, &execution.selection, toolkit, package)?;
    settings.for_compiler = toolchain.link_arguments()?;

    // rustc's default linker, `cc`, cannot link for another architecture.
    let platform = &execution.requirements.host.platform;
    if platform.is_foreign() {
        let cross_gcc = format!("{}-gcc", platform.multiarch());
        let installed = compilers.dir.join(CpuLevel::Native.dir_name()).join(&cross_gcc);
        let is_installed = matches!(toolchain, Toolchain::ForGlibc(_));
        settings.default_linker = Some(if is_installed { installed } else { cross_gcc.into() });
    }
    Ok(settings)
}

/// Finds or installs the CUDA for the build scripts and procedural macros of a cross build, adds it
/// to `lease`, and returns their settings. Returns `None` if they need none.
pub fn for_build_tools(
    execution: &Execution,
    lease: &mut Lease,
) -> Result<Option<PlatformSettings>> {
    let flags =
        CargoFlags { target: Some(Platform::native().triple), ..execution.line.flags.clone() };
    let Some(mut requirements) = build_tools_requirements(execution, &flags)? else {
        return Ok(None);
    };
    let selection = install::find_or_install(&mut requirements, &flags, NeedsOf::CommandLine)?;
    execution.record_use(&requirements.host, &selection, lease);

    let toolkit = env::prepare_toolkit(&requirements.host, &selection, NvccOptions::default())?;
    link_cuda(&requirements, &selection, toolkit.as_ref(), CargoPackage::default()).map(Some)
}

/// Plans and stages the linking of a selection. Only rustc's wrapper sees which linker is used, so
/// this is done for zig too.
fn link_cuda(
    requirements: &ProjectRequirements,
    selection: &Selection,
    toolkit: Option<&ToolkitPaths>,
    package: CargoPackage,
) -> Result<PlatformSettings> {
    let triple = requirements.host.platform.triple.clone();
    if requirements.needs.is_empty() {
        return Ok(PlatformSettings { triple, ..PlatformSettings::default() });
    }

    let linking = Linking::new(requirements, selection, toolkit, &package)?;
    for warning in &linking.plan.warnings {
        events::warning(warning);
    }
    let for_zig = CargoPackage { name: "cudalink".to_owned(), is_linked_by_zig: true, ..package };
    Ok(PlatformSettings {
        triple,
        for_cuda: linking.stage()?,
        for_cuda_with_zig: Linking::new(requirements, selection, toolkit, &for_zig)?.stage()?,
        toolkit_dirs: linking.search_dirs,
        ..PlatformSettings::default()
    })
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
