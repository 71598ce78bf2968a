//! A crate from a registry cannot see the project's own environment, such as its `.venv`. Naming
//! that in `.cargo/config.toml` makes every crate use it.

use crate::cargo::config;
use crate::edits::{Edits, table_at};
use crate::helper::discover::{Selection, sources};
use crate::requirements::ProjectRequirements;
use anyhow::Result;
use cudalink_build::Rpath;
use std::path::{Path, PathBuf};
use toml_edit::{InlineTable, Value};

pub fn pin(
    workspace_root: &Path,
    requirements: &ProjectRequirements,
    selection: &Selection,
    edits: &mut Edits,
) -> Result<()> {
    // pip builds an extension in an environment of its own, which a pin would override. And the
    // block that `env` prints has its own pin, so that a second would make the file invalid.
    if requirements.needs.rpath == Some(Rpath::Wheel)
        || requirements.clients.habits().need_variables()
        || requirements.host.setting("CUDALINK_ROOT").is_some()
    {
        return Ok(());
    }

    let environment = environment_with_all(requirements, selection);
    let relative =
        environment.as_ref().and_then(|dir| dir.strip_prefix(workspace_root).ok()?.to_str());
    let Some(relative) = relative else { return Ok(()) };

    edits.toml(&config::file_of_workspace(workspace_root), |config, log| {
        let env = table_at(config, &["env"])?;
        if !env.contains_key("CUDALINK_ROOT") {
            let entry = [("value", Value::from(relative)), ("relative", true.into())];
            env.insert("CUDALINK_ROOT", InlineTable::from_iter(entry).into());
            log.push(format!("set CUDALINK_ROOT to {relative}, so that every crate uses it"));
        }
        Ok(())
    })
}

/// The project's environment that everything was chosen from, if there is one.
fn environment_with_all(
    requirements: &ProjectRequirements,
    selection: &Selection,
) -> Option<PathBuf> {
    let roots = Vec::from_iter(selection.installations().map(|installation| installation.root()));
    let mut environments = sources::project_environments(&requirements.host).into_iter();
    environments.find(|dir| !roots.is_empty() && roots.iter().all(|root| root.starts_with(dir)))
}
