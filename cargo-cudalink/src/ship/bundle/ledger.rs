//! The record of which files in an output directory were written by `bundle`.
//!
//! The directory may also hold the user's own files, and the user may have edited a bundled file.
//! So a run replaces a file only if the ledger has the file's *fingerprint*: the SHA-256 of its
//! content, or the target of a symlink. Fingerprints stay valid if the directory is copied. A run
//! records the new fingerprints before it writes the files, so that the ledger stays correct if the
//! run is killed.

use crate::audit::advice::BUNDLE_LEDGER;
use crate::helper::binary::Bytes;
use crate::helper::util::text::push_unique;
use crate::helper::util::toml_file::{self, TomlFile};
use crate::util::draft::Draft;
use crate::util::text::{display_path, sha256};
use anyhow::{Context, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

const FILE_NAME: &str = BUNDLE_LEDGER;
/// The format that this release writes, and the newest that it reads.
const FORMAT: u32 = 1;

/// The ledger of one output directory. Changes reach the disk with [`Ledger::save`].
#[derive(Debug)]
pub struct Ledger {
    dir: PathBuf,
    stored: StoredLedger,
}

/// The content of the ledger's file. Each table is keyed by a file's *place*, which is its path in
/// the bundle.
#[derive(Debug, Default, Deserialize, Serialize)]
struct StoredLedger {
    format: u32,
    /// The sizes and modification times that release 0.1.0 recorded in place of fingerprints; see
    /// [`stamp`]. This release adds no stamps, and removes a stamp when it bundles that file again.
    #[serde(rename = "files")]
    stamps: BTreeMap<String, String>,
    /// The fingerprints that each file may have. There are several while a file is being replaced.
    #[serde(default, rename = "contents")]
    fingerprints: BTreeMap<String, Vec<String>>,
    /// A digest of the owner, mode and attributes that each file's source had.
    #[serde(default)]
    rights: BTreeMap<String, String>,
}

impl Ledger {
    /// Reads the ledger in `dir`. A directory without a ledger gives an empty one.
    pub fn read(dir: &Path) -> Result<Self> {
        let path = dir.join(FILE_NAME);
        let stored = if path.exists() {
            TomlFile::read(&path)?.parse_stored(FORMAT)?
        } else {
            StoredLedger { format: FORMAT, ..StoredLedger::default() }
        };
        Ok(Self { dir: std::path::absolute(dir)?, stored })
    }

    /// Lists every recorded place in sorted order. A file may be absent if a run was killed.
    pub fn places(&self) -> impl Iterator<Item = &String> {
        self.stored.stamps.keys().merge(self.stored.fingerprints.keys()).dedup()
    }

    /// Whether an earlier run wrote the file at `place`, and the file is unchanged since then.
    /// `fingerprint` is the file's current fingerprint.
    pub fn knows(&self, place: &str, fingerprint: &str) -> bool {
        if let Some(fingerprints) = self.stored.fingerprints.get(place) {
            return fingerprints.iter().any(|known| known == fingerprint);
        }
        match self.stored.stamps.get(place) {
            Some(recorded) => stamp(&self.dir.join(place)).as_ref() == Some(recorded),
            None => false,
        }
    }

    /// Returns the digest of the owner, mode and attributes that a file's source had when the file
    /// was written.
    pub fn rights_of(&self, place: &str) -> Option<&str> {
        self.stored.rights.get(place).map(String::as_str)
    }

    /// Adds a fingerprint that the file at `place` may have, and keeps the known fingerprints.
    pub fn announce(&mut self, place: &str, fingerprint: &str) {
        let fingerprints = self.stored.fingerprints.entry(place.to_owned()).or_default();
        push_unique(fingerprints, fingerprint.to_owned());
    }

    /// Records that the file at `place` has this fingerprint and no other.
    pub fn confirm(&mut self, place: &str, fingerprint: &str, rights: Option<&str>) {
        self.stored.stamps.remove(place);
        self.stored.fingerprints.insert(place.to_owned(), vec![fingerprint.to_owned()]);
        match rights {
            Some(rights) => self.stored.rights.insert(place.to_owned(), rights.to_owned()),
            None => self.stored.rights.remove(place),
        };
    }

    /// Replaces the ledger's file atomically.
    pub fn save(&self) -> Result<()> {
        let path = self.dir.join(FILE_NAME);
        Draft::from_text(&path, &toml_file::to_text(&self.stored)?)
            .and_then(|draft| draft.put_in_place())
            .with_context(|| format!("cannot write {}", display_path(&path)))
    }
}

/// Returns the fingerprint of a regular file.
pub fn file_fingerprint(path: &Path) -> Result<String> {
    Ok(sha256(&Bytes::open(path)?))
}

/// Returns the fingerprint of a symlink that points to `target`.
pub fn symlink_fingerprint(target: &Path) -> String {
    format!("-> {}", target.display())
}

/// Returns the fingerprint of whatever is at `path`, or `None` if nothing can be seen there.
///
/// For a directory or an unreadable file, the text of the error is returned as the fingerprint.
/// That matches nothing in the ledger, so the entry is treated as the user's and is left alone.
pub fn present_fingerprint(path: &Path) -> Option<String> {
    path.symlink_metadata().ok()?;
    Some(match path.read_link() {
        Ok(target) => symlink_fingerprint(&target),
        Err(_) => file_fingerprint(path).unwrap_or_else(|cause| cause.to_string()),
    })
}

/// Describes a file as release 0.1.0 did: by its size and modification time, or by a symlink's
/// target. A file that cannot be examined gives `None`, and so matches no recorded stamp.
fn stamp(path: &Path) -> Option<String> {
    let metadata = path.symlink_metadata().ok()?;
    if let Ok(target) = path.read_link() {
        return Some(symlink_fingerprint(&target));
    }

    let modified = metadata.modified().unwrap_or(UNIX_EPOCH);
    let seconds = modified.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    Some(format!("{} {seconds}", metadata.len()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;

    #[test]
    fn no_stamp_is_written_and_an_old_one_stays_until_its_file_is_replaced() {
        let dir = tempfile::tempdir().unwrap();
        let old_ledger = "format = 1\n[files]\nkept = \"4 1000\"\nreplaced = \"4 1000\"\n";
        fs::write(dir.path().join(FILE_NAME), old_ledger).unwrap();

        let mut ledger = Ledger::read(dir.path()).unwrap();
        for place in ["added", "replaced"] {
            let path = dir.path().join(place);
            fs::write(&path, "ours").unwrap();
            ledger.confirm(place, &file_fingerprint(&path).unwrap(), None);
        }
        ledger.save().unwrap();

        let ledger = Ledger::read(dir.path()).unwrap();
        assert_eq!(ledger.stored.stamps.keys().join(" "), "kept");
        assert_eq!(ledger.places().join(" "), "added kept replaced");
    }

    #[test]
    fn a_fingerprint_outranks_the_stamp_beside_it() {
        let dir = tempfile::tempdir().unwrap();
        let app = dir.path().join("app");
        fs::write(&app, "ours").unwrap();
        let (stamp, fingerprint) = (stamp(&app).unwrap(), file_fingerprint(&app).unwrap());

        // An older ledger may have both a stamp and a fingerprint for a file.
        let text = format!(
            "format = 1\n[files]\napp = \"{stamp}\"\n[contents]\napp = [\"{fingerprint}\"]\n[rights]\n"
        );
        fs::write(dir.path().join(FILE_NAME), text).unwrap();

        let ledger = Ledger::read(dir.path()).unwrap();
        assert!(ledger.knows("app", &fingerprint));
        assert!(!ledger.knows("app", &sha256(b"mine")));
        assert_eq!(ledger.places().join(" "), "app");
    }

    #[test]
    fn a_ledger_without_stamps_can_be_read_again() {
        let dir = tempfile::tempdir().unwrap();
        Ledger::read(dir.path()).unwrap().save().unwrap();
        assert_eq!(Ledger::read(dir.path()).unwrap().places().count(), 0);
    }
}
