//! A directory that may hold the user's own files. Only what an earlier run wrote is replaced.

use super::ledger::Ledger;
use crate::copy::{UNFINISHED_PREFIX, copy, have_same_content};
use crate::error::Failure;
use crate::helper::host::files;
use crate::text::display_path;
use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressBar;
use std::fs;
use std::path::{Path, PathBuf};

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
    pub fn earlier_places(&self) -> Vec<String> {
        self.ledger.existing_files().cloned().collect()
    }

    /// A run that was killed leaves the file that it was copying. One that stays does no harm.
    pub fn remove_unfinished_copies(&self) {
        for dir in [self.dir.join("bin"), self.dir.join("lib")] {
            for name in files::names_in(&dir).unwrap_or_default() {
                if name.starts_with(UNFINISHED_PREFIX) {
                    fs::remove_file(dir.join(name)).ok();
                }
            }
        }
    }

    pub fn has_copy(&self, place: &str, source: &Path) -> bool {
        let path = self.dir.join(place);
        path.is_file() && !path.is_symlink() && have_same_content(&path, source)
    }

    pub fn has_symlink(&self, place: &str, target: &str) -> bool {
        self.dir.join(place).read_link().is_ok_and(|current| current == Path::new(target))
    }

    pub fn ensure_replaceable(&self, place: &str) -> Result<()> {
        if !self.ledger.may_replace(place) {
            let path = display_path(self.dir.join(place));
            let problem = format!("{path} is in the way, and is not what an earlier bundle wrote");
            bail!(Failure::new(problem, "move it, or choose another --out"));
        }
        Ok(())
    }

    pub fn put_copy(&mut self, place: &str, source: &Path, progress: &ProgressBar) -> Result<()> {
        copy(source, &self.make_room_for(place)?, |bytes| progress.inc(bytes))?;
        self.ledger.record(place)
    }

    pub fn put_symlink(&mut self, place: &str, target: &str) -> Result<()> {
        let path = self.make_room_for(place)?;
        if path.symlink_metadata().is_ok() {
            fs::remove_file(&path)
                .with_context(|| format!("cannot replace {}", display_path(&path)))?;
        }
        files::symlink(target.as_ref(), &path).context("cannot make a symlink")?;
        self.ledger.record(place)
    }

    fn make_room_for(&self, place: &str) -> Result<PathBuf> {
        let path = self.dir.join(place);
        let dir = files::dir_of(&path);
        fs::create_dir_all(dir).with_context(|| format!("cannot create {}", display_path(dir)))?;
        Ok(path)
    }
}
