//! What is kept in `CUDALINK_HOME`: sets of NVIDIA's wheels, and toolkit-shaped views.

use crate::error::Failure;
use crate::helper::host::Host;
use crate::report;
use anyhow::{Context, Result};
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

/// The right to add to `CUDALINK_HOME`. The lock ends with the process, however that ends.
#[derive(Debug)]
pub struct Home {
    pub dir: PathBuf,
    _lock: File,
}

impl Home {
    pub fn lock(host: &Host) -> Result<Self> {
        let dir = host
            .cudalink_home()
            .context(Failure::new("there is no home directory", "set CUDALINK_HOME"))?;
        let open = || {
            fs::create_dir_all(&dir)
                .and_then(|()| File::options().create(true).append(true).open(dir.join("lock")))
        };
        let lock = open().with_context(|| {
            format!("cannot write to {} (CUDALINK_HOME names another place)", dir.display())
        })?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            report::status(
                "Blocking",
                format_args!("waiting for another cudalink that writes to {}", dir.display()),
            );
        }
        lock.lock().with_context(|| format!("cannot lock {}", dir.display()))?;
        Ok(Self { dir, _lock: lock })
    }

    /// Has `fill` make a directory out of sight, and then moves it to `destination` in one step.
    pub fn publish(
        &self,
        destination: &Path,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<()> {
        let unfinished = self.dir.join("unfinished");
        // With the lock held, whatever is there was left by a run that was killed.
        let _ = fs::remove_dir_all(&unfinished);
        fs::create_dir_all(&unfinished)?;
        let scratch = tempfile::tempdir_in(&unfinished)?;
        let staged = scratch.path().join("new");
        fs::create_dir(&staged)?;
        fill(&staged)?;
        fs::create_dir_all(crate::helper::host::files::dir_of(destination))?;
        fs::rename(&staged, destination)
            .with_context(|| format!("cannot create {}", destination.display()))
    }
}
