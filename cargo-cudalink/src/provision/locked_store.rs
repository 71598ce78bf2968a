//! Changes the store, `CUDALINK_HOME`, which holds the installed packages and the directories that
//! `env` and `exec` generate.
//!
//! A set is filled in a staging area, where no build looks, and is then renamed into place. The
//! store is not locked while a set is filled, so that a slow download holds up no other command.

use crate::helper::host::Host;
use crate::helper::store::Store;
use crate::helper::util::files;
use crate::util::error::Failure;
use crate::util::file_lock;
use crate::util::sharing;
use anyhow::{Context, Result};
use fs_err as fs;
use std::fs::File;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// The file that a command locks in its part of the staging area, for as long as it works there.
const STAGING_LOCK: &str = "lock";

/// Finds the store. Fails if there is neither `CUDALINK_HOME` nor a home directory.
pub fn locate_store(host: &Host) -> Result<Store> {
    Store::locate(host).context(Failure::new("there is no home directory", "set CUDALINK_HOME"))
}

/// The store, with the exclusive right to change it. The file lock is released when this value is
/// dropped, or when the process ends in any way.
#[derive(Debug)]
pub struct LockedStore {
    pub store: Store,
    _lock: File,
}

impl LockedStore {
    /// Locks the store, after waiting for any other command that is changing it.
    pub fn acquire(store: &Store) -> Result<Self> {
        let shown = store.dir.display();
        let lock = sharing::open_for_locking(store, &store.lock_file())
            .with_context(|| cannot_write(store))?;
        file_lock::acquire(&lock, &format!("another cudalink that writes to {shown}"))
            .with_context(|| format!("cannot lock {shown}"))?;
        Ok(Self { store: store.clone(), _lock: lock })
    }

    /// Creates an empty directory in the staging area. It stays valid after the store is unlocked.
    pub fn stage(&self) -> Result<StagedDir> {
        self.remove_abandoned();
        let staging_dir = self.store.staging_dir();
        let scratch = fs::create_dir_all(&staging_dir)
            .and_then(|()| tempfile::tempdir_in(&staging_dir))
            .with_context(|| cannot_write(&self.store))?;

        let lock = sharing::open_for_locking(&self.store, &scratch.path().join(STAGING_LOCK))?;
        lock.lock()?;
        let dir = scratch.path().join("new");
        fs::create_dir(&dir)?;
        Ok(StagedDir { dir, _lock: lock, _scratch: scratch })
    }

    /// Removes what killed commands have left in the staging area. Such a command's installer may
    /// still be writing, so a failure is left for a later command to mend.
    pub fn remove_abandoned(&self) {
        let staging_dir = self.store.staging_dir();
        for name in files::names_in(&staging_dir).into_iter().flatten() {
            let dir = staging_dir.join(name);
            let is_in_use =
                File::open(dir.join(STAGING_LOCK)).is_ok_and(|lock| lock.try_lock().is_err());
            if !is_in_use {
                fs::remove_dir_all(dir).ok();
            }
        }
    }

    /// Renames a staged directory to `destination`, so that all of its content appears at once.
    pub fn publish(&self, staged: &StagedDir, destination: &Path) -> Result<()> {
        fs::create_dir_all(files::dir_of(destination))
            .and_then(|()| fs::rename(&staged.dir, destination))
            .with_context(|| cannot_write(&self.store))?;
        sharing::share(&self.store, destination);
        Ok(())
    }

    /// Deletes a directory. It is first renamed into the staging area, so that no build finds it
    /// half deleted.
    pub fn remove(&self, dir: &Path) -> Result<()> {
        let staged = self.stage()?;
        fs::rename(dir, staged.dir.join("removed"))
            .and_then(|()| fs::remove_dir_all(&staged.dir))
            .with_context(|| format!("cannot remove {}", dir.display()))
    }
}

/// Makes the error for a store that this user cannot change.
pub fn cannot_write(store: &Store) -> Failure {
    let problem = format!("cannot write to {}", store.dir.display());
    Failure::new(problem, "set CUDALINK_HOME to a directory that you can write to")
}

/// A directory in the store's staging area. Unless it is published, it is deleted on drop.
#[derive(Debug)]
pub struct StagedDir {
    /// The directory to fill. Its parent may be used for scratch files.
    pub dir: PathBuf,
    // The lock comes first, because Windows cannot delete a file that is open.
    _lock: File,
    _scratch: TempDir,
}
