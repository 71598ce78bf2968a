//! Records the files of a new set, so that `install` can tell later whether they have changed.

use crate::helper::binary::Bytes;
use crate::helper::util::files;
use crate::helper::util::toml_file::{self, TomlFile};
use crate::util::text::sha256;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;
use walkdir::WalkDir;

const FORMAT: u32 = 1;
const FILE_NAME: &str = "cudalink-files.toml";

/// The files that a set had when its packages had just been checked and unpacked.
#[derive(Debug, Deserialize, Serialize)]
struct FileList {
    format: u32,
    /// Each file, by its path in the set.
    files: BTreeMap<String, Fingerprint>,
}

#[derive(Debug, Deserialize, Serialize)]
struct Fingerprint {
    bytes: u64,
    sha256: String,
}

/// How closely [`first_changed_file`] looks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scrutiny {
    /// Finds the files that are missing or have another size, which takes no time.
    Sizes,
    /// Reads every file.
    Content,
}

/// Writes the list of the files in a set.
pub fn record(set: &Path) -> Result<()> {
    let mut list = FileList { format: FORMAT, files: BTreeMap::new() };
    for entry in WalkDir::new(set) {
        let entry = entry?;
        if entry.file_type().is_file() {
            let (path, bytes) = (entry.path(), entry.metadata()?.len());
            let name = files::with_slashes(path.strip_prefix(set)?);
            list.files.insert(name, Fingerprint { bytes, sha256: sha256_of(path)? });
        }
    }
    Ok(toml_file::write(&set.join(FILE_NAME), &list)?)
}

/// Whether a set has a list of its files. Earlier releases wrote none.
pub fn are_recorded(set: &Path) -> bool {
    set.join(FILE_NAME).is_file()
}

/// Names a file of a set that is not as it was installed. Returns `None` if there is none, or if
/// the set has no list of its files.
pub fn first_changed_file(set: &Path, scrutiny: Scrutiny) -> Option<String> {
    if !are_recorded(set) {
        return None;
    }
    let list = TomlFile::read(&set.join(FILE_NAME)).and_then(|file| file.parse_stored(FORMAT));
    let Ok(FileList { files, .. }) = list else { return Some(FILE_NAME.to_owned()) };

    for (name, expected) in files {
        let path = set.join(&name);
        let is_unchanged = path.metadata().is_ok_and(|found| found.len() == expected.bytes)
            && (scrutiny == Scrutiny::Sizes
                || sha256_of(&path).is_ok_and(|found| found == expected.sha256));
        if !is_unchanged {
            return Some(name);
        }
    }
    None
}

/// Hashes a file.
pub fn sha256_of(path: &Path) -> Result<String> {
    Ok(sha256(&Bytes::open(path)?))
}
