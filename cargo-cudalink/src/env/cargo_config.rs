//! `--write`: keeping the settings in the workspace's `.cargo/config.toml`.

use super::setting::Setting;
use crate::cargo::{CargoFlags, Graph, config};
use crate::edits::{Edits, table_at};
use anyhow::Result;
use std::path::PathBuf;
use toml_edit::{InlineTable, Value};

/// Returns the path of the file.
pub fn write_to_cargo_config(flags: &CargoFlags, settings: &[Setting]) -> Result<PathBuf> {
    let file = config::file_of_workspace(Graph::read(flags)?.metadata.workspace_root.as_ref());

    let mut edits = Edits::default();
    edits.toml(&file, |config, log| {
        for (name, value) in settings {
            let entry =
                InlineTable::from_iter([("value", Value::from(value)), ("force", true.into())]);
            table_at(config, &["env"])?.insert(name, entry.into());
            log.push(format!("set {name}"));
        }
        Ok(())
    })?;
    edits.apply()?;
    Ok(file)
}
