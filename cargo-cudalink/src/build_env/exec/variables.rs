//! Makes the environment in which a command finds and links the chosen CUDA.

use super::execution::Execution;
use super::linking::Linking;
use super::{notices, other_tools, platforms, stale, stand_ins, wrapper_settings};
use crate::build_env::env::{self, BuildEnvironment, KernelGpus, OnPath};
use crate::build_env::toolchain::{CompilerScripts, Toolchain, launcher};
use crate::build_env::wrappers::{BuildScriptSettings, KERNELS_VARIABLE, TOOLKIT_VARIABLE};
use crate::helper::discover::{Selection, Source};
use crate::helper::host::Host;
use crate::helper::link::CargoPackage;
use crate::helper::link::lookup_mode::HAS_RPATH_VARIABLE;
use crate::helper::needs::LAZY_VARIABLE;
use crate::helper::util::files;
use crate::project::clients::ToolkitPaths;
use crate::provision::sets::Lease;
use crate::util::events;
use crate::util::text::stable_hash;
use anyhow::Result;
use itertools::Itertools;
use std::ffi::OsString;
use std::path::Path;

/// The names and values of a command's variables. If a name is repeated, the later value wins.
pub type CommandVariables = Vec<(String, OsString)>;

/// Returns the variables for a command, after generating the files that they point at, and telling
/// the user what was chosen. If a cross build needs a second CUDA for its build scripts, that is
/// added to `lease`.
pub fn prepare(execution: &Execution, lease: &mut Lease) -> Result<CommandVariables> {
    let gpus = KernelGpus::choose(&execution.requirements, &execution.selection)?;
    let mut variables = if execution.requirements.host.platform.is_windows() {
        for_windows(execution, &gpus)?
    } else {
        for_linux(execution, &gpus, lease)?
    };

    if execution.line.is_lazy {
        variables.push((LAZY_VARIABLE.to_owned(), "1".into()));
    }
    Ok(variables)
}

/// Returns the variables of `env`. A build for Windows has no wrappers.
fn for_windows(execution: &Execution, gpus: &KernelGpus) -> Result<CommandVariables> {
    let (requirements, selection) = (&execution.requirements, &execution.selection);
    let environment = env::for_build_scripts(requirements, selection, gpus, None, OnPath::Always)?;
    let mut variables = announced(execution, gpus, &environment)?;
    stale::clean_stale_packages(execution, &environment)?;

    if execution.line.is_lazy {
        events::warning("--lazy has no effect for Windows: the program needs CUDA to start");
    }
    if !requirements.host.platform.is_foreign() {
        let path = path_with_dlls(&requirements.host, selection, &environment)?;
        variables.push(("PATH".to_owned(), path));
    }
    Ok(variables)
}

/// Returns the variables of `env`, and those that put the wrappers in place.
fn for_linux(
    execution: &Execution,
    gpus: &KernelGpus,
    lease: &mut Lease,
) -> Result<CommandVariables> {
    let (requirements, selection) = (&execution.requirements, &execution.selection);
    let (host, flags) = (&requirements.host, execution.flags_for_installing()?);
    let toolchain =
        match Toolchain::choose(requirements, selection, &flags, execution.line.uses_zig()) {
            // The command may well compile nothing.
            Err(error) if !execution.line.is_build_tool() => {
                events::warning(format!("going on with this machine's compilers: {error:#}"));
                Toolchain::Default
            }
            outcome => outcome?,
        };
    let compilers = CompilerScripts::new(host, &toolchain)?;

    let for_nvcc = compilers.for_nvcc.as_deref();
    let environment =
        env::for_build_scripts(requirements, selection, gpus, for_nvcc, OnPath::Always)?;
    let toolkit = environment.toolkit.as_ref();
    let mut variables = announced(execution, gpus, &environment)?;
    toolchain.announce();

    let scripts = build_script_settings(execution, gpus, &environment, &toolchain, &compilers)?;
    if scripts.hook.is_none() {
        stale::clean_stale_packages(execution, &environment)?;
    }

    if execution.cargo.is_none() {
        if execution.line.is_build_tool() {
            variables.extend(other_tools::for_nvcc(&scripts, &environment));
        }
        if !matches!(toolchain, Toolchain::Default) {
            variables.extend(other_tools::for_compilers(host, &scripts, &environment)?);
        }
        let linking = Linking::new(requirements, selection, toolkit, &CargoPackage::default())?;
        variables.extend(other_tools::for_linking(execution.line.program_name(), &linking)?);
    }

    let mut platforms = vec![platforms::for_program(execution, toolkit, &toolchain, &compilers)?];
    platforms.extend(platforms::for_build_tools(execution, lease)?);
    // No object that was compiled for one glibc may be linked for another.
    let for_everything = match &toolchain {
        Toolchain::ForGlibc(compiler) => files::name_of(&compiler.dir),
        _ => "".into(),
    };
    variables.extend(wrapper_settings::variables(execution, platforms, scripts, &for_everything)?);

    variables.push((
        KERNELS_VARIABLE.to_owned(),
        hash_kernel_settings(selection, gpus, &environment, for_nvcc).into(),
    ));
    variables.push((TOOLKIT_VARIABLE.to_owned(), hash_toolkit(selection, toolkit).into()));
    variables.push((HAS_RPATH_VARIABLE.to_owned(), "1".into()));
    Ok(variables)
}

/// Returns what only build scripts get: the stand-ins, the compilers and their launcher.
fn build_script_settings(
    execution: &Execution,
    gpus: &KernelGpus,
    environment: &BuildEnvironment,
    toolchain: &Toolchain,
    compilers: &CompilerScripts,
) -> Result<BuildScriptSettings> {
    let (requirements, selection) = (&execution.requirements, &execution.selection);
    let (host, for_nvcc) = (&requirements.host, compilers.for_nvcc.as_deref());

    let mut scripts = stand_ins::for_build_scripts(execution, gpus, environment)?;
    let (users_wrapper, _rustdoc) = wrapper_settings::users_programs(execution)?;
    scripts.rustc_wrapper = match (users_wrapper, &selection.nvcc) {
        (Some(wrapper), Some(nvcc)) if !host.platform.is_foreign() => {
            Some(launcher::for_build_scripts(host, &wrapper, nvcc, for_nvcc)?)
        }
        (wrapper, _) => wrapper,
    };
    scripts.openmp_dir = toolchain.openmp_dir(host)?;
    scripts.hook = wrapper_settings::hook(host)?;
    scripts.compilers_dir = compilers.dir.clone();
    scripts.compiler_variables = compilers.variables.clone();
    for (package, glob) in requirements.clients.quirks().libraries_beside_program {
        scripts.libraries_beside_program.push((package.to_owned(), glob.to_owned()));
    }
    Ok(scripts)
}

/// Tells the user of an environment, and returns its variables.
fn announced(
    execution: &Execution,
    gpus: &KernelGpus,
    environment: &BuildEnvironment,
) -> Result<CommandVariables> {
    notices::send_warnings(execution, gpus, environment)?;
    notices::announce(execution, gpus, environment);
    Ok(environment.settings.iter().map(|(name, value)| (name.to_string(), value.into())).collect())
}

/// Hashes what a build script sees of the toolkit: its place, which changes with its content, and
/// whether it has nvcc.
fn hash_toolkit(selection: &Selection, toolkit: Option<&ToolkitPaths>) -> String {
    let root = toolkit.map(|toolkit| toolkit.root.display().to_string()).unwrap_or_default();
    stable_hash(format!("{} {root} {}", selection.cuda.iter().join(""), selection.nvcc.is_some()))
}

/// Hashes what decides how a kernel is compiled. An installed set that only adds a library to an earlier
/// one changes nothing of that, so that no kernel is compiled again for it.
fn hash_kernel_settings(
    selection: &Selection,
    gpus: &KernelGpus,
    environment: &BuildEnvironment,
    host_compiler: Option<&Path>,
) -> String {
    let origin = selection.installation.iter().map(|found| match found.source {
        Source::Installed => files::dir_of(found.root()),
        _ => found.root(),
    });
    let paths = origin.chain(host_compiler).map(Path::display).join(" ");
    // CMake keeps what it was first told, such as which GPUs get only PTX, or whether to use NCCL.
    // The paths are left out, because they change with each added library.
    let for_cmake = environment
        .kernel_settings()
        .filter(|(name, _)| !matches!(*name, "CUDA_HOME" | "CMAKE_LIBRARY_PATH"))
        .map(|(name, value)| format!("{name}={value}"))
        .join(" ");
    stable_hash(format!(
        "{} {} {paths} {for_cmake} {}",
        selection.cuda.iter().join(""),
        selection.nvcc.is_some(),
        gpus.gpus.iter().join(" ")
    ))
}

/// Returns a `PATH` that starts with the directories of the chosen DLLs. Windows has no rpath, so
/// the programs that the command starts find the DLLs through `PATH`.
fn path_with_dlls(
    host: &Host,
    selection: &Selection,
    environment: &BuildEnvironment,
) -> Result<OsString> {
    let dll_dirs = selection.files().iter().map(|dll| files::dir_of(dll).to_owned()).collect();
    environment.prepend(host, "PATH", dll_dirs)
}
