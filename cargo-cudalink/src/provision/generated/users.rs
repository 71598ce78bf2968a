//! Records who uses which generated directory.
//!
//! A command reaches a generated directory only through a path: in a variable, or in a script or a
//! symlink of another generated directory. So the paths tell what it uses.

use crate::helper::host::Host;
use crate::helper::store::Store;
use crate::helper::util::toml_file::TomlFile;
use crate::util::sharing;
use crate::util::text::stable_hash;
use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const FORMAT: u32 = 1;

/// The number of hex digits that the name of a generated directory ends in.
const HASH_DIGITS: usize = 16;

/// Something that uses generated directories.
#[derive(Clone, Copy, Debug)]
pub enum GeneratedUser<'a> {
    /// The last build of the workspace at this path. The next build makes again what it needs.
    Build(&'a Path),
    /// The settings that `env --write` has stored in the workspace at this path. Plain cargo cannot
    /// make anything again, so they count even if the workspace was moved.
    StoredSettings(&'a Path),
    /// A shell, or a command that may leave its results anywhere.
    Unknown,
}

/// What one [`GeneratedUser`] uses.
#[derive(Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct UseRecord {
    format: u32,
    /// The record counts only while this directory exists.
    pub workspace: Option<PathBuf>,
    /// The names of the generated directories.
    pub names: BTreeSet<String>,
}

impl GeneratedUser<'_> {
    /// Records the generated directories whose paths are in `texts`.
    ///
    /// A failure does not stop a build. The usual cause is a read-only store, from which nothing
    /// can be removed either.
    pub fn record(self, host: &Host, texts: impl IntoIterator<Item = impl AsRef<str>>) {
        let Some(store) = Store::locate(host) else { return };
        let names: BTreeSet<String> =
            texts.into_iter().flat_map(|text| names_in(text.as_ref())).collect();

        let (key, workspace) = match self {
            Self::Build(root) => {
                (format!("build {} {}", host.platform.key(), root.display()), Some(root.to_owned()))
            }
            Self::StoredSettings(root) => (format!("settings {}", root.display()), None),
            Self::Unknown => (names.iter().join(" "), None),
        };
        let record = UseRecord { format: FORMAT, workspace, names };
        let path = store.generated_uses_dir().join(stable_hash(key) + ".toml");

        let is_recorded = match UseRecord::read(&path) {
            Ok(earlier) => earlier == record,
            Err(_) => record.names.is_empty(),
        };
        if !is_recorded && let Err(error) = sharing::write_record(&store, &path, &record) {
            log::debug!("cannot record the use of generated directories: {error:#}");
        }
    }
}

impl UseRecord {
    /// Reads a record from its file.
    pub fn read(path: &Path) -> Result<Self> {
        Ok(TomlFile::read(path)?.parse_stored(FORMAT)?)
    }
}

/// Finds the names of the generated directories whose paths are in a text, such as
/// `nvcc-0123456789abcdef` in `/store/shims/nvcc-0123456789abcdef/bin:/usr/bin`.
pub fn names_in(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-._".contains(c));
    let mut names = Vec::new();
    for (parent, name) in words.tuple_windows() {
        let hash = name.rsplit('-').next().unwrap_or_default();
        if matches!(parent, "toolkits" | "shims")
            && hash.len() == HASH_DIGITS
            && hash.chars().all(|c| c.is_ascii_hexdigit())
        {
            names.push(name.to_owned());
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_generated_directories_are_found() {
        let text = "'/a b/toolkits/cuda-12.9-0123456789abcdef/lib':/home/.pyenv/shims/python \
                    -LC:\\s\\shims\\nvcc-fedcba9876543210 /target/deps/app-0123456789abcdef";
        assert_eq!(names_in(text), ["cuda-12.9-0123456789abcdef", "nvcc-fedcba9876543210"]);
    }
}
