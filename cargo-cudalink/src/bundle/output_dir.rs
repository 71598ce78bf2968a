//! A directory that may hold the user's own files. Only what an earlier run wrote is replaced.

use super::ledger::Ledger;
use crate::error::Failure;
use crate::helper::binary::Bytes;
use crate::helper::host::files;
use crate::text::display_path;
use anyhow::{Context, Result, ensure};
use std::fs::File;
use std::path::{Path, PathBuf};

const HALF_COPY: &str = ".cudalink-copying-";

#[derive(Debug)]
pub struct OutputDir {
    pub dir: PathBuf,
    ledger: Ledger,
}

impl OutputDir {
    pub fn open(dir: &Path) -> Result<Self> {
        ensure!(!dir.exists() || dir.is_dir(), "{} is not a directory", display_path(dir));
        Ok(Self { ledger: Ledger::read(dir)?, dir: std::path::absolute(dir)? })
    }

    /// The files of earlier runs that are still there.
    pub fn names(&self) -> Vec<String> {
        self.ledger.existing_files().cloned().collect()
    }

    /// A run that was killed leaves the file that it was copying.
    pub fn remove_half_copies(&self) {
        let entries = ["bin", "lib"]
            .into_iter()
            .filter_map(|dir| self.dir.join(dir).read_dir().ok())
            .flatten()
            .flatten();
        for entry in
            entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(HALF_COPY))
        {
            let _ = std::fs::remove_file(entry.path());
        }
    }

    /// Whether `name` already has the content of `source`. It is an error if it is someone else's.
    pub fn has(&self, name: &str, source: &Path) -> Result<bool> {
        let path = self.dir.join(name);
        let Ok(metadata) = path.symlink_metadata() else { return Ok(false) };
        if metadata.is_file() && is_same(&path, source) {
            return Ok(true);
        }
        self.ensure_ours(name).map(|()| false)
    }

    pub fn ensure_ours(&self, name: &str) -> Result<()> {
        let path = self.dir.join(name);
        let is_ours = self.ledger.may_replace(name);
        ensure!(
            is_ours,
            Failure::new(
                format!(
                    "{} is in the way, and is not what an earlier bundle wrote",
                    display_path(&path)
                ),
                "move it, or choose another --out"
            )
        );
        Ok(())
    }

    /// Lets `write` make the file, and records it as ours.
    pub fn put(&mut self, name: &str, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let path = self.dir.join(name);
        std::fs::create_dir_all(files::dir_of(&path))
            .with_context(|| format!("cannot create {}", display_path(files::dir_of(&path))))?;
        write(&path)?;
        self.ledger.record(name)
    }
}

pub fn is_same(one: &Path, other: &Path) -> bool {
    Bytes::open(one).ok().zip(Bytes::open(other).ok()).is_some_and(|(one, other)| *one == *other)
}

/// Copies under a temporary name, then renames.
pub fn copy(from: &Path, to: &Path, progress: Option<&dyn Fn(u64)>) -> Result<()> {
    const CHUNK: u64 = 16 << 20;
    let write = || {
        let (source, mut temporary) = (
            File::open(from)?,
            tempfile::Builder::new().prefix(HALF_COPY).tempfile_in(files::dir_of(to))?,
        );
        while let copied @ 1.. =
            std::io::copy(&mut std::io::Read::take(&source, CHUNK), temporary.as_file_mut())?
        {
            progress.into_iter().for_each(|progress| progress(copied));
        }
        temporary.as_file().set_permissions(source.metadata()?.permissions())?;
        temporary.persist(to).map(drop).map_err(std::io::Error::from)
    };
    write().with_context(|| format!("cannot write {}", display_path(to)))
}
