//! The environment that a build script would get: this process's, with cargo's `[env]` applied.

use super::CargoFlags;
use crate::helper::config::table::{Document, Value};
use crate::helper::host::{Host, files};
use crate::helper::target::Target;
use anyhow::Result;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

#[derive(Debug, Default)]
struct Settings {
    /// Name, value, and whether it overrides the process's own. The nearest file comes first.
    env: Vec<(String, OsString, bool)>,
    target: Option<String>,
}

/// A host for the package in `project_dir`, or for the working directory.
pub fn host(flags: &CargoFlags, project_dir: Option<&Path>) -> Result<Host> {
    let here = std::env::current_dir()?;
    let mut settings = Settings::default();
    for file in config_files(&here) {
        read_file(&file, &mut settings, 0)?;
    }
    let mut variables = Host::process_variables();
    for (name, value, is_forced) in settings.env {
        if is_forced || !variables.iter().any(|(known, _)| *known == *name) {
            variables.push((name.into(), value));
        }
    }
    let triple =
        flags.target.clone().or(std::env::var("CARGO_BUILD_TARGET").ok()).or(settings.target);
    let target = triple
        .filter(|triple| triple != "host-tuple")
        .map_or_else(Target::native, |triple| Target::parse(&triple));
    Ok(Host::new(variables, target, project_dir.map_or(here, Path::to_owned)))
}

/// Cargo looks from the working directory upwards, wherever the manifest is, and then in its home.
fn config_files(here: &Path) -> Vec<PathBuf> {
    let home = std::env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".cargo")));
    here.ancestors()
        .map(|dir| dir.join(".cargo"))
        .chain(home)
        .filter_map(|dir| file_in(&dir))
        .collect()
}

pub fn file_in(cargo_dir: &Path) -> Option<PathBuf> {
    ["config", "config.toml"]
        .map(|name| cargo_dir.join(name))
        .into_iter()
        .find(|file| file.is_file())
}

/// A file outranks what it includes, and a later inclusion an earlier.
fn read_file(
    file: &Path,
    settings: &mut Settings,
    depth: usize,
) -> Result<(), cudalink_build::Error> {
    /// Cargo itself reports a cycle.
    const DEEPEST: usize = 8;
    let dir = files::dir_of(file);
    Document::read(file)?.with_root(|root| {
        read(root, files::dir_of(dir), settings)?;
        for item in root.get("include").map(Value::items).unwrap_or_default().into_iter().rev() {
            let included = dir.join(item.get("path").unwrap_or(item).text()?);
            if included.is_file() && depth < DEEPEST {
                read_file(&included, settings, depth + 1)?;
            }
        }
        Ok(())
    })
}

fn read(
    root: Value<'_>,
    base: &Path,
    settings: &mut Settings,
) -> Result<(), cudalink_build::Error> {
    for entry in root.get("env").map(Value::entries).transpose()?.unwrap_or_default() {
        let text =
            if entry.is_table() { entry.required("value")?.text()? } else { entry.text()? };
        let value = if entry.flag_at("relative")? { base.join(text).into() } else { text.into() };
        if !settings.env.iter().any(|(name, ..)| name == entry.key()) {
            settings.env.push((entry.key().to_owned(), value, entry.flag_at("force")?));
        }
    }
    let target = root.at(&["build", "target"]).map(Value::texts).transpose()?.unwrap_or_default();
    settings.target = settings.target.take().or(target.first().map(|triple| triple.to_string()));
    Ok(())
}
