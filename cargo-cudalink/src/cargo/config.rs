//! The environment that a build script would get: this process's, with cargo's `[env]` applied.

use super::flags::CargoFlags;
use crate::helper::host::{Host, files};
use crate::helper::target::Target;
use crate::helper::toml_file::{Entries, TextOr, TomlFile};
use anyhow::Result;
use serde::Deserialize;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// If both exist, cargo reads the first.
const FILE_NAMES: [&str; 2] = ["config", "config.toml"];

/// Stops a cycle of inclusions, which cargo itself reports.
const MAX_INCLUDE_DEPTH: usize = 8;

/// The parts of a `.cargo/config.toml` that matter here.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct ConfigFile {
    env: Entries<TextOr<EnvTable>>,
    build: BuildTable,
    include: Vec<TextOr<IncludeTable>>,
}

#[derive(Debug, Deserialize)]
struct EnvTable {
    value: String,
    #[serde(default)]
    relative: bool,
    #[serde(default)]
    force: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct BuildTable {
    target: Vec<String>,
}

#[derive(Debug, Deserialize)]
struct IncludeTable {
    path: String,
}

/// What all the files say together. Of two values, the one that was read first stands.
#[derive(Debug, Default)]
struct Config {
    env: Vec<EnvSetting>,
    target: Option<String>,
}

#[derive(Debug)]
struct EnvSetting {
    name: String,
    value: OsString,
    /// Whether it outranks the process's own variable.
    is_forced: bool,
}

/// A host for the package in `project_dir`, or for the working directory.
pub fn host(flags: &CargoFlags, project_dir: Option<&Path>) -> Result<Host> {
    let here = env::current_dir()?;
    let config = Config::of(&here)?;
    let triple = config.named_target(flags);

    let mut variables = Host::process_variables();
    for EnvSetting { name, value, is_forced } in config.env {
        if is_forced || !variables.iter().any(|(known, _)| *known == *name) {
            variables.push((name.into(), value));
        }
    }

    let target = triple.as_deref().map_or_else(Target::native, Target::parse);
    Ok(Host::new(variables, target, project_dir.map_or(here, Path::to_owned)))
}

/// The platform that cargo is told to build for, if it is told one.
pub fn named_target(flags: &CargoFlags) -> Result<Option<String>> {
    Ok(Config::of(&env::current_dir()?)?.named_target(flags))
}

/// Those of `settings` for which the configuration forces another value on build scripts.
pub fn outranked<'a>(settings: &[(&'a str, String)]) -> Result<Vec<&'a str>> {
    let config = Config::of(&env::current_dir()?)?;
    let is_outranked = |(name, value): &&(&str, String)| {
        config.env.iter().any(|it| it.is_forced && it.name == *name && it.value != **value)
    };
    Ok(settings.iter().filter(is_outranked).map(|(name, _)| *name).collect())
}

/// The configuration file that a workspace has, or else the one that it would get.
pub fn file_of_workspace(root: &Path) -> PathBuf {
    let dir = root.join(".cargo");
    file_in(&dir).unwrap_or_else(|| dir.join("config.toml"))
}

/// Cargo looks from the working directory upwards, wherever the manifest is, and then in its home.
fn config_dirs(here: &Path) -> Vec<PathBuf> {
    let cargo_home = match env::var_os("CARGO_HOME") {
        Some(dir) => Some(dir.into()),
        None => env::home_dir().map(|home| home.join(".cargo")),
    };
    here.ancestors().map(|dir| dir.join(".cargo")).chain(cargo_home).collect()
}

/// Every path at which cargo would read a configuration file.
pub fn possible_files(here: &Path) -> Vec<PathBuf> {
    config_dirs(here).iter().flat_map(|dir| FILE_NAMES.map(|name| dir.join(name))).collect()
}

fn file_in(cargo_dir: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| cargo_dir.join(name)).find(|file| file.is_file())
}

impl Config {
    fn of(here: &Path) -> Result<Self> {
        let mut config = Self::default();
        for file in config_dirs(here).iter().filter_map(|dir| file_in(dir)) {
            config.read(&file, 0)?;
        }
        Ok(config)
    }

    fn named_target(&self, flags: &CargoFlags) -> Option<String> {
        let from_variable = env::var("CARGO_BUILD_TARGET").ok();
        let triple = flags.target.clone().or(from_variable).or(self.target.clone())?;
        Some(if triple == "host-tuple" { Target::native().triple } else { triple })
    }

    fn read(&mut self, path: &Path, depth: usize) -> Result<()> {
        let file: ConfigFile = TomlFile::read(path)?.parse()?;
        let dir = files::dir_of(path);

        for (name, entry) in file.env.iter() {
            if self.env.iter().any(|known| known.name == name) {
                continue;
            }
            let (value, is_forced) = match entry {
                TextOr::Text(value) => (value.into(), false),
                TextOr::Other(table) if table.relative => {
                    (files::dir_of(dir).join(&table.value).into(), table.force)
                }
                TextOr::Other(table) => (table.value.clone().into(), table.force),
            };
            self.env.push(EnvSetting { name: name.to_owned(), value, is_forced });
        }
        self.target = self.target.take().or(file.build.target.into_iter().next());

        // A file outranks what it includes, and a later inclusion outranks an earlier one.
        for entry in file.include.iter().rev() {
            let (TextOr::Text(path) | TextOr::Other(IncludeTable { path })) = entry;
            let included = dir.join(path);
            if included.is_file() && depth < MAX_INCLUDE_DEPTH {
                self.read(&included, depth + 1)?;
            }
        }
        Ok(())
    }
}
