//! The file that marks a generated directory as complete, and says what it should hold.

use super::GeneratedKind;
use crate::helper::store::Store;
use crate::helper::util::toml_file::{self, TomlFile};
use crate::util::text::stable_hash;
use anyhow::Result;
use cudalink_build::ErrorKind;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// The format of a toolkit view and of a shim.
pub const FORMAT: u32 = 1;

/// A larger file counts by its size alone. Only a library that Windows made us copy is that large.
const LARGEST_FILE_TO_READ: u64 = 1 << 20;

/// The content of the marker file.
#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Marker {
    format: u32,
    /// A hash of all else in the directory. Earlier releases wrote none.
    pub digest: Option<String>,
    /// The installations that a view's files are from. This is recorded only on Windows, where a
    /// view may hold copies instead of symlinks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub copied_from: Vec<PathBuf>,
}

impl Marker {
    /// Marks a directory that has just been filled.
    pub fn write(kind: GeneratedKind, dir: &Path, copied_from: Vec<PathBuf>) -> Result<()> {
        let marker = Self { format: FORMAT, digest: Some(digest(kind, dir)?), copied_from };
        Ok(toml_file::write(&path_in(kind, dir), &marker)?)
    }

    /// Reads the marker of a directory.
    pub fn read(kind: GeneratedKind, dir: &Path) -> Result<Self, cudalink_build::Error> {
        TomlFile::read(&path_in(kind, dir))?.parse_stored(FORMAT)
    }
}

/// Whether a directory exists, and holds just what it held when it was generated. One that a later
/// release has marked cannot be checked, and must not be changed.
pub fn is_intact(kind: GeneratedKind, dir: &Path) -> bool {
    match Marker::read(kind, dir) {
        Ok(marker) => digest(kind, dir).is_ok_and(|found| Some(found) == marker.digest),
        Err(error) => error.kind() == ErrorKind::NewerFormat,
    }
}

/// Whether a path leads into one of the store's generated directories that is not intact.
pub fn is_in_damaged_dir(store: &Store, path: &Path) -> bool {
    GeneratedKind::ALL.into_iter().any(|kind| {
        let parent = kind.parent_in(store);
        let name = path.strip_prefix(&parent).ok().and_then(|below| below.iter().next());
        name.is_some_and(|name| !is_intact(kind, &parent.join(name)))
    })
}

fn path_in(kind: GeneratedKind, dir: &Path) -> PathBuf {
    dir.join(match kind {
        GeneratedKind::View => "cudalink-view.toml",
        GeneratedKind::Shim => "cudalink-shim.toml",
    })
}

/// Hashes the names, link targets and files in a directory, but for its marker.
fn digest(kind: GeneratedKind, dir: &Path) -> Result<String> {
    let marker = path_in(kind, dir);
    let mut content = Vec::new();

    for entry in WalkDir::new(dir).min_depth(1).sort_by_file_name() {
        let entry = entry?;
        if entry.path() == marker {
            continue;
        }

        content.extend(entry.path().strip_prefix(dir)?.as_os_str().as_encoded_bytes());
        if entry.path_is_symlink() {
            content.extend(entry.path().read_link()?.as_os_str().as_encoded_bytes());
        } else if entry.file_type().is_file() {
            let metadata = entry.metadata()?;
            content.extend(metadata.len().to_le_bytes());
            #[cfg(unix)]
            content.push(u8::from(std::os::unix::fs::MetadataExt::mode(&metadata) & 0o100 != 0));
            if metadata.len() <= LARGEST_FILE_TO_READ {
                content.extend(fs_err::read(entry.path())?);
            }
        }
        content.push(0);
    }
    Ok(stable_hash(content))
}
