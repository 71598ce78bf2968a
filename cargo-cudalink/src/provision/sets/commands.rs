//! Tracks the commands that use installed sets.
//!
//! A running command holds a [`Lease`]. A command that may leave programs outside its project, as
//! `cargo install` does, also leaves a [`CommandRecord`]. Both are files in the set's *uses
//! directory*, `CUDALINK_HOME/uses/<platform>/<number>`.

use super::programs::StoreUser;
use super::projects::{set_numbers, toml_files_in};
use crate::helper::discover::Selection;
use crate::helper::host::Host;
use crate::helper::store::Store;
use crate::helper::util::files;
use crate::helper::util::toml_file::TomlFile;
use crate::provision::locate_store;
use crate::util::sharing;
use crate::util::text::stable_hash;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

const FORMAT: u32 = 1;

/// Each running command holds a shared lock on this file in a set's uses directory.
const LEASE_FILE: &str = "lock";

/// The record of a command that may have built programs in places that cudalink does not know.
#[derive(Debug, Deserialize, Serialize)]
pub(super) struct CommandRecord {
    format: u32,
    /// The program and its subcommand. Other arguments are left out, as they may hold secrets.
    pub command: String,
    /// The command's working directory.
    pub dir: String,
}

/// File locks on some sets. While a lease is held, `uninstall` treats its sets as in use.
#[derive(Debug, Default)]
pub struct Lease {
    files: Vec<File>,
}

impl Lease {
    /// Marks the sets of a selection as in use, and all toolkit views and shims too, until the lease
    /// is dropped or the process ends.
    pub fn add(&mut self, host: &Host, selection: &Selection) {
        let Some(store) = Store::locate(host) else { return };
        for dir in uses_dirs(host, selection).into_iter().chain([store.generated_uses_dir()]) {
            self.add_dir(&store, &dir);
        }
    }

    /// Marks one set of the host's platform as in use.
    pub fn add_set(&mut self, host: &Host, set: &Path) {
        if let Some(store) = Store::locate(host) {
            self.add_dir(&store, &store.uses_dir(&host.platform.key(), &files::name_of(set)));
        }
    }

    /// Locks the lease file in a uses directory. A command goes on without the lock if the store is
    /// read-only, since nothing can be removed from such a store.
    fn add_dir(&mut self, store: &Store, uses_dir: &Path) {
        if let Ok(file) = sharing::open_for_locking(store, &uses_dir.join(LEASE_FILE))
            && file.lock_shared().is_ok()
        {
            self.files.push(file);
        }
    }

    /// Takes an exclusive lease on what a uses directory is for, so that no command can start to
    /// use that. Returns `None` if a command is using it already.
    pub fn try_acquire_exclusive(uses_dir: &Path) -> Result<Option<Self>> {
        let path = uses_dir.join(LEASE_FILE);
        if !path.try_exists()? {
            return Ok(Some(Self::default()));
        }

        let (file, _) = fs_err::File::open(path)?.into_parts();
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { files: vec![file] })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause.into()),
        }
    }

    /// Clears close-on-exec, so that the program which replaces this process keeps the lease.
    pub fn keep_across_exec(&self) -> Result<()> {
        #[cfg(unix)]
        for file in &self.files {
            rustix::io::fcntl_setfd(file, rustix::io::FdFlags::empty())?;
        }
        Ok(())
    }
}

/// Records that `command` has used the sets of a selection, and may have left programs anywhere.
pub fn record_use(host: &Host, selection: &Selection, command: &str) -> Result<()> {
    write_record(&locate_store(host)?, &uses_dirs(host, selection), command)
}

/// Records that `command` has made the program at `path` load from installed sets, if it does so.
pub fn record_edited_program(host: &Host, path: &Path, command: &str) -> Result<()> {
    let Some(store) = Store::locate(host) else { return Ok(()) };
    let Some(program) = StoreUser::read(path.to_owned(), &store) else { return Ok(()) };

    let mut dirs = Vec::new();
    for (platform, set) in store.all_sets(host) {
        if program.loads_from(&files::real(&set)) {
            dirs.push(store.uses_dir(&platform, &files::name_of(&set)));
        }
    }
    write_record(&store, &dirs, command)
}

/// Writes a record of `command`, as run in the working directory, into each of `uses_dirs`.
fn write_record(store: &Store, uses_dirs: &[PathBuf], command: &str) -> Result<()> {
    let dir = std::env::current_dir()?.display().to_string();
    let name = format!("{}.toml", stable_hash(format!("{command} {dir}")));
    let record = CommandRecord { format: FORMAT, command: command.to_owned(), dir };

    for path in uses_dirs.iter().map(|dir| dir.join(&name)) {
        if !path.exists() {
            sharing::write_record(store, &path, &record)?;
        }
    }
    Ok(())
}

/// Reads the records of the commands that have used a set.
pub(super) fn read_records(
    store: &Store,
    platform: &str,
    number: &str,
) -> Result<Vec<CommandRecord>> {
    let paths = toml_files_in(&store.uses_dir(platform, number))?;
    paths.iter().map(|path| Ok(TomlFile::read(path)?.parse_stored(FORMAT)?)).collect()
}

/// Returns the uses directory for each installed set in a selection.
fn uses_dirs(host: &Host, selection: &Selection) -> Vec<PathBuf> {
    let Some(store) = Store::locate(host) else { return Vec::new() };
    let platform = host.platform.key();
    set_numbers(selection).iter().map(|number| store.uses_dir(&platform, number)).collect()
}
