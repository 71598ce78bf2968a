//! Sets up the wrappers that cargo runs in place of rustc, rustdoc and each build script.

use super::execution::Execution;
use super::variables::CommandVariables;
use crate::build_env::env::shim;
use crate::build_env::wrappers::{
    BuildScriptSettings, LINK_VARIABLE, PlatformSettings, ProgramPlace, RUNNER_VARIABLE, Wrapper,
    WrapperSettings,
};
use crate::helper::host::Host;
use crate::helper::host::cargo_config::{CargoConfig, program_path};
use crate::helper::link::Compiler;
use crate::helper::needs::Job;
use crate::helper::util::files;
use crate::helper::util::platform::Platform;
use crate::project::cargo::{DevDependencies, Graph, config};
use crate::provision::locate_store;
use crate::util::text::stable_hash;
use anyhow::Result;
use cargo_metadata::Package;
use std::path::{Path, PathBuf};

const HOOK: &str = include_str!("scripts/hook.c");

/// Writes the wrappers, and returns the variables that make cargo use them. `for_everything` names
/// what all crates must be compiled again for when it changes.
pub fn variables(
    execution: &Execution,
    platforms: Vec<PlatformSettings>,
    build_scripts: BuildScriptSettings,
    for_everything: &str,
) -> Result<CommandVariables> {
    let host = &execution.requirements.host;
    let (users_wrapper, rustdoc) = users_programs(execution)?;
    let mut settings = WrapperSettings {
        version_line: format!("cudalink: {}\n", stable_hash(format!("{for_everything}{HOOK}"))),
        users_wrapper,
        rustdoc,
        platforms,
        members_with_own_rpath: Vec::new(),
        members_without_cuda: Vec::new(),
        runs_from: program_place(execution)?,
        build_scripts,
    };
    if let Some(graph) = &execution.graph {
        sort_members(execution, graph, &mut settings)?;
    }

    // A file is linked again for another target too, so that it is checked against that one.
    let target = execution.requirements.target_for(Job::OtherCrates)?.declared();
    let gpus: Vec<String> = target.gpus.iter().map(|gpu| gpu.value.to_string()).collect();
    let limits = (
        gpus,
        target.driver.map(|driver| driver.value),
        target.glibc.map(|glibc| glibc.value.to_string()),
    );
    let members = (
        &settings.members_with_own_rpath,
        &settings.members_without_cuda,
        settings.runs_from.as_ref().map(|place| matches!(place, ProgramPlace::TargetDir(_))),
    );
    let link_hash = stable_hash(serde_json::to_vec(&(&settings.platforms, members, limits))?);

    let (program, json) = (std::env::current_exe()?, serde_json::to_string_pretty(&settings)?);
    let dir = shim(host, "rustc", &format!("{} {json}", program.display()), |dir| {
        for wrapper in Wrapper::ALL {
            files::symlink(&program, &dir.join(wrapper.file_name()))?;
        }
        Ok(files::write(&dir.join(WrapperSettings::FILE_NAME), &json)?)
    })?;

    let path_of = |wrapper: Wrapper| dir.join(wrapper.file_name()).into();
    Ok(vec![
        ("RUSTC_WRAPPER".to_owned(), path_of(Wrapper::Rustc)),
        ("RUSTDOC".to_owned(), path_of(Wrapper::Rustdoc)),
        (RUNNER_VARIABLE.to_owned(), path_of(Wrapper::BuildScript)),
        (LINK_VARIABLE.to_owned(), link_hash.into()),
    ])
}

/// Tells where the programs of a command will run, if that is known and on this machine.
fn program_place(execution: &Execution) -> Result<Option<ProgramPlace>> {
    if !execution.links_for_this_machine() {
        return Ok(None);
    }
    Ok(match &execution.cargo {
        Some(cargo) if cargo.stays_in_target_dir() => {
            execution.target_dir().map(ProgramPlace::TargetDir)
        }
        Some(cargo) if cargo.subcommand == "install" => {
            let store_dir = locate_store(&execution.requirements.host)?.dir;
            Some(ProgramPlace::Installed { store_dir })
        }
        _ => None,
    })
}

/// Compiles the object that makes a build script start its wrapper. Returns `None` where there can
/// be none: on another system than Linux, and without a C compiler.
pub fn hook(host: &Host) -> Result<Option<PathBuf>> {
    let platform = Platform::native();
    if !cfg!(target_os = "linux") || !Compiler::new(&platform, Path::new(".")).exists() {
        return Ok(None);
    }
    let dir = shim(host, "hook", &format!("{} {HOOK}", platform.triple), |dir| {
        Compiler::new(&platform, dir).object(&dir.join("hook.c"), HOOK)?;
        Ok(())
    })?;
    Ok(Some(dir.join("hook.o")))
}

/// Finds the wrapper of rustc, if any, and the rustdoc that cargo would run by itself.
pub fn users_programs(execution: &Execution) -> Result<(Option<PathBuf>, PathBuf)> {
    let flags = &execution.line.flags;
    let (in_flags, in_files) = (config::read_flags(flags)?, config::read(flags)?);
    let wrapper = configured_program("RUSTC_WRAPPER", [&in_flags, &in_files], |config| {
        &config.rustc_wrapper
    })?;
    let rustdoc = configured_program("RUSTDOC", [&in_flags, &in_files], |config| &config.rustdoc)?;

    // Inside another `exec`, the user's programs are behind that one's wrappers.
    if let Some(outer) = wrapper.as_deref().filter(|path| Wrapper::detect(path).is_some()) {
        let outer = WrapperSettings::read(files::dir_of(outer))?;
        return Ok((outer.users_wrapper, outer.rustdoc));
    }
    Ok((wrapper, rustdoc.unwrap_or_else(|| "rustdoc".into())))
}

/// Looks a program up in cargo's order: its own `variable`, `--config`, the variable for its key, and
/// the files. An empty value means no program. See
/// <https://doc.rust-lang.org/cargo/reference/config.html#buildrustc-wrapper>.
fn configured_program(
    variable: &str,
    [in_flags, in_files]: [&CargoConfig; 2],
    key: fn(&CargoConfig) -> &Option<PathBuf>,
) -> Result<Option<PathBuf>> {
    let here = std::env::current_dir()?;
    let from_variable = |name: &str| Some(program_path(&std::env::var(name).ok()?, &here));

    let program = from_variable(variable)
        .or_else(|| key(in_flags).clone())
        .or_else(|| from_variable(&format!("CARGO_BUILD_{variable}")))
        .or_else(|| key(in_files).clone());
    Ok(program.filter(|path| !path.as_os_str().is_empty()))
}

/// Lists in `settings` the members that set their own rpath, and those that do not use CUDA.
fn sort_members(
    execution: &Execution,
    graph: &Graph,
    settings: &mut WrapperSettings,
) -> Result<()> {
    for member in graph.built_members() {
        if graph.build_settings(member)?.rpath.is_some() {
            settings.members_with_own_rpath.push(member.name.to_string());
        } else if !may_use_cuda(execution, graph, member) {
            settings.members_without_cuda.push(member.name.to_string());
        }
    }
    Ok(())
}

/// Whether `member`, or a crate that it links, has a `[package.metadata.cudalink]` table or is a
/// known user of CUDA such as cudarc. So does a member that has been seen to open a library. If the
/// command line names libraries or tools, every member may use CUDA.
fn may_use_cuda(execution: &Execution, graph: &Graph, member: &Package) -> bool {
    let clients = &execution.requirements.clients.recognised;
    let crates = graph.closure(member, DevDependencies::Included);
    execution.has_names()
        || execution.memory.needs.iter().any(|need| need.is_opened_by(&member.name))
        || crates.iter().any(|linked| linked.has_table() || clients.contains(&linked.package.name))
}
