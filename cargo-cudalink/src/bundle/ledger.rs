//! The record of which files in an output directory were written by `bundle`.
//!
//! The directory may also hold the user's own files, and the user may have edited one of ours. The
//! ledger keeps a stamp of each file as it was written. A later run replaces a file only while its
//! stamp still matches.

use crate::helper::toml_file::{self, TomlFile};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

const FILE_NAME: &str = ".cudalink-bundle.toml";
/// The format that this release writes, and the newest that it reads.
const FORMAT: u32 = 1;

#[derive(Debug)]
pub struct Ledger {
    dir: PathBuf,
    stored: StoredLedger,
}

/// The content of the file. Other releases read it, so its keys must keep their meaning.
#[derive(Debug, Deserialize, Serialize)]
struct StoredLedger {
    format: u32,
    /// The [`stamp`] of each file, by its path in the bundle.
    files: BTreeMap<String, String>,
}

impl Ledger {
    /// Reads the ledger in `dir`. A directory that has none gets an empty one.
    pub fn read(dir: &Path) -> Result<Self> {
        let path = dir.join(FILE_NAME);
        let mut files = BTreeMap::new();
        if path.exists() {
            files = TomlFile::read(&path)?.parse_stored::<StoredLedger>(FORMAT)?.files;
        }

        Ok(Self { dir: std::path::absolute(dir)?, stored: StoredLedger { format: FORMAT, files } })
    }

    /// The recorded files that are still in the directory.
    pub fn existing_files(&self) -> impl Iterator<Item = &String> {
        self.stored.files.keys().filter(|name| self.dir.join(name).exists())
    }

    /// Whether writing `name` loses nothing of the user's: the file is absent, or is as `bundle`
    /// left it.
    pub fn may_replace(&self, name: &str) -> bool {
        match stamp(&self.dir.join(name)) {
            Some(current) => self.stored.files.get(name) == Some(&current),
            None => true,
        }
    }

    /// Records a file that was just written. The ledger is saved at once, so that a run which is
    /// killed later still owns the file.
    pub fn record(&mut self, name: &str) -> Result<()> {
        if let Some(stamp) = stamp(&self.dir.join(name)) {
            self.stored.files.insert(name.to_owned(), stamp);
        }
        Ok(toml_file::write(&self.dir.join(FILE_NAME), &self.stored)?)
    }
}

/// Text that changes when a file does: its size and modification time, or a symlink's target.
fn stamp(path: &Path) -> Option<String> {
    let metadata = path.symlink_metadata().ok()?;
    if let Ok(target) = path.read_link() {
        return Some(format!("-> {}", target.display()));
    }

    let modified = metadata.modified().unwrap_or(UNIX_EPOCH);
    let seconds = modified.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    Some(format!("{} {seconds}", metadata.len()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use cudalink_build::ErrorKind;
    use std::fs::{self, File};
    use std::time::Duration;
    use tempfile::TempDir;

    /// A directory in which an earlier run wrote `bin/app`.
    fn earlier_bundle() -> TempDir {
        let dir = TempDir::new().unwrap();
        let app = dir.path().join("bin/app");
        fs::create_dir(dir.path().join("bin")).unwrap();
        fs::write(&app, "ours").unwrap();
        let time = UNIX_EPOCH + Duration::from_secs(1000);
        File::options().write(true).open(&app).unwrap().set_modified(time).unwrap();

        Ledger::read(dir.path()).unwrap().record("bin/app").unwrap();
        dir
    }

    #[test]
    fn the_stored_text_is_that_of_the_first_release() {
        let dir = earlier_bundle();

        let text = fs::read_to_string(dir.path().join(FILE_NAME)).unwrap();
        assert_eq!(text, "format = 1\n\n[files]\n\"bin/app\" = \"4 1000\"\n");
    }

    #[test]
    fn only_absent_and_untouched_files_may_be_replaced() {
        let dir = earlier_bundle();
        let ledger = Ledger::read(dir.path()).unwrap();
        assert!(ledger.may_replace("bin/app"));
        assert!(ledger.may_replace("bin/absent"));

        fs::write(dir.path().join("bin/app"), "edit").unwrap();
        fs::write(dir.path().join("notes.txt"), "the user's").unwrap();
        assert!(!ledger.may_replace("bin/app"));
        assert!(!ledger.may_replace("notes.txt"));
    }

    #[test]
    fn a_deleted_file_is_not_listed() {
        let dir = earlier_bundle();
        let ledger = Ledger::read(dir.path()).unwrap();
        assert_eq!(ledger.existing_files().collect::<Vec<_>>(), ["bin/app"]);

        fs::remove_file(dir.path().join("bin/app")).unwrap();
        assert_eq!(ledger.existing_files().count(), 0);
    }

    #[cfg(unix)]
    #[test]
    fn a_symlink_is_stamped_with_its_target() {
        let dir = TempDir::new().unwrap();
        let link = dir.path().join("libf.so");
        std::os::unix::fs::symlink("libf.so.1", &link).unwrap();

        assert_eq!(stamp(&link).unwrap(), "-> libf.so.1");
    }

    #[test]
    fn a_later_format_is_refused() {
        let dir = TempDir::new().unwrap();
        fs::write(dir.path().join(FILE_NAME), "format = 2\n").unwrap();

        let error = Ledger::read(dir.path()).unwrap_err();
        let error = error.downcast_ref::<cudalink_build::Error>().unwrap();
        assert_eq!(error.kind(), ErrorKind::NewerFormat);
    }
}
