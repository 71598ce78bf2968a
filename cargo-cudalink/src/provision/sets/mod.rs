//! `list` and `uninstall`: the installed *sets* of every platform, and who uses them. A set is a
//! numbered directory of packages in `CUDALINK_HOME`.
//!
//! A set is unused only if every kind of evidence says so. `projects` has the records of the
//! projects that commands ran in, `commands` tracks the commands that are running or that built
//! something outside a project, and `programs` reads the rpaths of built programs. [`Inventory`]
//! combines all three.

mod commands;
mod inventory;
mod programs;
mod projects;
mod removal;

pub use commands::{Lease, record_edited_program};
pub use inventory::{Inventory, Set, total_file_size};
pub use projects::{last_used_by_project, project_roots, toml_files_in};
pub use removal::remove;

use crate::helper::discover::{Selection, Source};
use crate::helper::host::Host;
use crate::helper::store::use_mark;
use std::path::Path;

/// Records that the current project, if there is one, uses the sets of a selection.
///
/// `untracked_command` names a command that may leave programs outside the project's target
/// directory.
///
/// A record that cannot be written does not stop a build. Each set is then marked as used in the
/// way that a plain `cargo build` marks it, through a file's access time, which needs no write
/// permission.
pub fn record_use(
    host: &Host,
    selection: &Selection,
    untracked_command: Option<&str>,
    target_dir: Option<&Path>,
) {
    let outcome = projects::record_use(host, selection, target_dir).and_then(|()| {
        untracked_command.map_or(Ok(()), |command| commands::record_use(host, selection, command))
    });
    if let Err(error) = outcome {
        log::debug!("cannot record the use of the sets: {error:#}");
        for set in selection.installations().filter(|found| found.source == Source::Installed) {
            use_mark::set(set.root());
        }
    }
}
