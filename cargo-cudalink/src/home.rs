//! Writing to `CUDALINK_HOME`, which holds sets of NVIDIA's wheels and toolkit views.

use crate::error::Failure;
use crate::helper::host::{Host, files};
use crate::terminal;
use anyhow::{Context, Result};
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

/// The right to add to `CUDALINK_HOME`. The lock ends with the process, however that ends.
#[derive(Debug)]
pub struct Home {
    pub dir: PathBuf,
    _lock: File,
}

impl Home {
    pub fn lock(host: &Host) -> Result<Self> {
        let no_home = Failure::new("there is no home directory", "set CUDALINK_HOME");
        let dir = host.cudalink_home().context(no_home)?;
        let shown = dir.display();

        let lock = open_lock_file(&dir).with_context(|| {
            format!("cannot write to {shown} (CUDALINK_HOME names another place)")
        })?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            terminal::status(
                "Blocking",
                format!("waiting for another cudalink that writes to {shown}"),
            );
        }
        lock.lock().with_context(|| format!("cannot lock {shown}"))?;
        Ok(Self { dir, _lock: lock })
    }

    /// Has `fill` make a directory out of sight, and then moves it to `destination` in one step.
    pub fn publish(
        &self,
        destination: &Path,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<()> {
        // With the lock held, whatever is there was left by a run that was killed. That run's
        // installer may still be writing, so the removal may fail, and a fresh name is used.
        let unfinished = self.dir.join("unfinished");
        fs::remove_dir_all(&unfinished).ok();
        fs::create_dir_all(&unfinished)?;
        let scratch = tempfile::tempdir_in(&unfinished)?;

        let staged = scratch.path().join("new");
        fs::create_dir(&staged)?;
        fill(&staged)?;

        fs::create_dir_all(files::dir_of(destination))?;
        fs::rename(&staged, destination)
            .with_context(|| format!("cannot create {}", destination.display()))
    }
}

fn open_lock_file(dir: &Path) -> io::Result<File> {
    fs::create_dir_all(dir)?;
    File::options().create(true).append(true).open(dir.join("lock"))
}
