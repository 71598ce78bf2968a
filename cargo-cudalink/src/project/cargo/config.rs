//! Reads cargo's [configuration], and works out the environment that a build script would get.
//!
//! [configuration]: https://doc.rust-lang.org/cargo/reference/config.html

use super::flags::CargoFlags;
use crate::helper::host::Host;
use crate::helper::host::cargo_config::{CargoConfig, FILE_NAMES, config_dirs, file_in};
use crate::helper::util::platform::Platform;
use anyhow::Result;
use std::env;
use std::path::{Path, PathBuf};

/// Makes the [`Host`] that a build script would see: this process's variables with cargo's `[env]`
/// applied, and the platform that cargo builds for. `project_dir` is the package's directory, and
/// defaults to the working directory.
pub fn host(flags: &CargoFlags, project_dir: Option<&Path>) -> Result<Host> {
    host_without(flags, project_dir, &[])
}

/// Works like [`host`], as if the configuration did not set the `ignored` variables.
pub fn host_without(
    flags: &CargoFlags,
    project_dir: Option<&Path>,
    ignored: &[String],
) -> Result<Host> {
    let config = read(flags)?;
    let here = env::current_dir()?;

    // An entry in `[env]` overrides a variable of the process only if it has `force = true`.
    let process = process_host(&here);
    let mut variables = Host::process_variables();
    for entry in config.env.iter().filter(|entry| !ignored.contains(&entry.name)) {
        if (entry.is_forced() || !process.has_var(&entry.name))
            && let Some(value) = entry.value()
        {
            variables.push((entry.name.clone().into(), value));
        }
    }

    let platform = match target_triple(&config, flags) {
        Some(triple) => Platform::parse(&triple),
        None => Platform::native(),
    };
    Ok(Host::new(variables, platform, project_dir.map_or(here, Path::to_owned)))
}

/// Reads the configuration that cargo has in the working directory, with `--config` applied.
pub fn read(flags: &CargoFlags) -> Result<CargoConfig> {
    let here = env::current_dir()?;
    let mut config = CargoConfig::load(&process_host(&here), &here)?;
    for argument in &flags.config {
        config.add_flag(argument, &here)?;
    }
    Ok(config)
}

/// Reads only what `--config` sets, which outranks cargo's variables as well as its files.
pub fn read_flags(flags: &CargoFlags) -> Result<CargoConfig> {
    let here = env::current_dir()?;
    let mut config = CargoConfig::default();
    for argument in &flags.config {
        config.add_flag(argument, &here)?;
    }
    Ok(config)
}

/// Whether the network is forbidden: by `--offline` or `--frozen`, or else by cargo's
/// [`net.offline`], for which `--config` outranks the variable, and the variable the files.
///
/// [`net.offline`]: https://doc.rust-lang.org/cargo/reference/config.html#netoffline
pub fn is_offline(flags: &CargoFlags) -> Result<bool> {
    let in_variable = env::var("CARGO_NET_OFFLINE").ok().map(|value| value == "true");
    let configured = read_flags(flags)?.offline.or(in_variable).or(read(flags)?.offline);
    Ok(flags.offline || flags.frozen || configured == Some(true))
}

/// Returns the target triple that a flag, a variable or the configuration names, if any does.
pub fn named_target(flags: &CargoFlags) -> Result<Option<String>> {
    Ok(target_triple(&read(flags)?, flags))
}

/// For each variable that `message` mentions and that cargo's configuration sets, returns a
/// sentence that names the file which sets it.
///
/// The result is empty if the configuration cannot be read, because the sentences only supplement
/// `message`.
pub fn origins_of_variables_in(message: &str) -> Vec<String> {
    let flags = CargoFlags::default();
    match (read(&flags), host(&flags, None)) {
        (Ok(config), Ok(host)) => config.origins_of_variables_in(message, &host),
        _ => Vec::new(),
    }
}

/// Returns the path of a workspace's configuration file, or the path at which to create that file.
pub fn file_of_workspace(root: &Path) -> PathBuf {
    let dir = root.join(".cargo");
    file_in(&dir).unwrap_or_else(|| dir.join("config.toml"))
}

/// Lists every path at which cargo looks for a configuration file when it runs in `here`.
pub fn possible_files(here: &Path) -> Vec<PathBuf> {
    let dirs = config_dirs(&process_host(here), here);
    dirs.iter().flat_map(|dir| FILE_NAMES.map(|name| dir.join(name))).collect()
}

/// Makes a host with only this process's variables, without reading any configuration.
pub fn process_host(dir: &Path) -> Host {
    Host::new(Host::process_variables(), Platform::native(), dir.to_owned())
}

/// Returns the triple from `--target`, `CARGO_BUILD_TARGET` or `build.target`, in that order. Cargo
/// reads `host-tuple` as the triple of this machine.
fn target_triple(config: &CargoConfig, flags: &CargoFlags) -> Option<String> {
    let from_variable = env::var("CARGO_BUILD_TARGET").ok();
    let triple = flags.target.clone().or(from_variable).or(config.target.clone())?;
    Some(if triple == "host-tuple" { Platform::native().triple } else { triple })
}
