//! The sets that `cargo cudalink install` keeps in `CUDALINK_HOME/sets/<platform>/<number>`.
//!
//! A set appears whole, by a rename, and never changes, because built programs point into it.

use super::remarks::Remarks;
use crate::discover::installation::{Installation, Source};
use crate::error::Result;
use crate::host::Host;
use crate::toml_file::{self, TomlFile};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const FORMAT: u32 = 1;
pub(super) const DESCRIPTION_FILE: &str = "cudalink-set.toml";

#[derive(Debug, Deserialize, Serialize)]
struct Description {
    format: u32,
    names: Vec<String>,
}

/// The sets of the target's platform.
#[derive(Debug)]
pub struct InstalledSets {
    pub dir: PathBuf,
}

impl InstalledSets {
    /// This is `None` if the user has no home directory.
    pub fn of(host: &Host) -> Option<Self> {
        Some(Self { dir: host.cudalink_home()?.join("sets").join(host.target.platform()) })
    }

    /// Every set's directory, newest first.
    pub fn list(&self, host: &Host) -> Vec<PathBuf> {
        host.disk.versioned(&self.dir, "").into_iter().map(|(_, dir)| dir).collect()
    }

    /// The directory that the next set will get.
    pub fn next_dir(&self, host: &Host) -> PathBuf {
        let newest = host.disk.versioned(&self.dir, "").first().map_or(0, |(name, _)| name.major());
        self.dir.join(newest.saturating_add(1).to_string())
    }
}

/// The names that a set was installed for, such as `cudart` or `cudnn >=9.1`.
pub fn read_names(set: &Path) -> Result<Vec<String>> {
    let file = TomlFile::read(&set.join(DESCRIPTION_FILE))?;
    Ok(file.parse_stored::<Description>(FORMAT)?.names)
}

pub fn write_names(set: &Path, names: &[String]) -> Result<()> {
    let description = Description { format: FORMAT, names: names.to_vec() };
    toml_file::write(&set.join(DESCRIPTION_FILE), &description)
}

pub(super) fn newest_first(host: &Host, remarks: &mut Remarks) -> Vec<Installation> {
    let Some(sets) = InstalledSets::of(host) else { return Vec::new() };
    host.disk.watch(&sets.next_dir(host));

    let mut found = Vec::new();
    for set in sets.list(host) {
        host.disk.watch(&set.join(DESCRIPTION_FILE));
        if let Err(error) = read_names(&set) {
            let reason = error.to_string().replace('\n', "; ");
            remarks.warnings.push(format!("ignoring an installed set: {reason}"));
            continue;
        }

        let wheels = Installation::wheels(host, "cargo cudalink install", &set);
        found.push(Installation { source: Source::Installed, ..wheels });
    }
    found
}
