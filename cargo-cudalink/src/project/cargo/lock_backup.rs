//! Undoes what cargo does to `Cargo.lock` when a dry run reads the dependency graph.

use crate::helper::util::files;
use anyhow::Result;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// A backup of every `Cargo.lock` that could belong to the workspace. All candidates are saved,
/// because only cargo knows the workspace's root, and asking cargo may already change the file.
#[derive(Debug, Default)]
pub struct LockBackup {
    /// The files that existed, each with its content.
    present: Vec<(PathBuf, Vec<u8>)>,
    /// The paths at which there was no file.
    absent: Vec<PathBuf>,
}

impl LockBackup {
    /// Reads `Cargo.lock` in the directory of `manifest`, and in each directory above.
    pub fn take(manifest: &Path) -> Self {
        let mut backup = Self::default();
        for dir in files::dir_of(manifest).ancestors() {
            let path = dir.join("Cargo.lock");
            match fs_err::read(&path) {
                Ok(content) => backup.present.push((path, content)),
                Err(error) if error.kind() == ErrorKind::NotFound => backup.absent.push(path),
                // Cargo cannot read this file either, so it does not change it.
                Err(_) => {}
            }
        }
        backup
    }

    /// Writes back the files that have changed, and removes the files that are new.
    pub fn restore(self) -> Result<()> {
        for (path, before) in self.present {
            let is_unchanged = fs_err::read(&path).is_ok_and(|content| content == before);
            if !is_unchanged {
                files::write(&path, before)?;
            }
        }

        for path in self.absent {
            if path.is_file() {
                fs_err::remove_file(path)?;
            }
        }
        Ok(())
    }
}
