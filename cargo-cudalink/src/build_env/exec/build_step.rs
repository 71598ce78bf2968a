//! Derives from a command the one that each round of its build runs.

use super::execution::Execution;
use crate::helper::host::cargo_config::TARGET_DIR_VARIABLES;
use crate::project::cargo::{Purpose, config};
use anyhow::Result;
use itertools::Itertools;
use std::ffi::OsString;

impl Execution {
    /// Returns the part of the command that builds, and whose output is searched after a failure.
    pub(super) fn build_command(&mut self) -> Result<Option<Vec<OsString>>> {
        let command = &self.line.command;
        let Some(cargo) = self.cargo.as_ref().filter(|cargo| cargo.purpose() != Purpose::Other)
        else {
            return Ok(self.line.is_build_tool().then(|| command.clone()));
        };

        let selected =
            self.graph.iter().flat_map(|graph| graph.selected(&self.line.flags)).flatten();
        let default_run =
            selected.filter_map(|package| package.default_run.as_deref()).exactly_one();
        let mut words = cargo.build_only(command, default_run.ok());

        let has_target_dir = cargo.target_dir.is_some()
            || config::read(&self.line.flags)?.target_dir.is_some()
            || TARGET_DIR_VARIABLES.iter().any(|name| self.requirements.host.has_var(name));
        if !cargo.builds_project() && !has_target_dir {
            let dir = self.install_dir.insert(tempfile::TempDir::with_prefix("cargo-install")?);
            cargo.add_flags(&mut words, &["--target-dir".into(), dir.path().into()]);
        }
        Ok(Some(words))
    }

    /// Returns the command for another round after one that succeeded.
    pub(super) fn command_to_build_again(&self, mut words: Vec<OsString>) -> Vec<OsString> {
        if let Some(cargo) = &self.cargo
            && cargo.subcommand == "install"
            && !words.iter().any(|word| word == "--force" || word == "-f")
        {
            cargo.add_flags(&mut words, &["--force".into()]);
        }
        words
    }
}
