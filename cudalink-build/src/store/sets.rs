//! The installed *sets*. A set is a directory of packages that `cargo cudalink install` fetched
//! together, at `CUDALINK_HOME/sets/<platform>/<number>`.
//!
//! A set is created atomically, by renaming a finished directory. Its libraries never change,
//! because the rpaths of built programs point into it. For the same reason, the number of a removed
//! set is not used again.

use super::layout::Store;
use super::lock::{LockedPackage, PackageSource};
use crate::host::Host;
use crate::util::error::Result;
use crate::util::toml_file::{self, TomlFile};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const FORMAT: u32 = 1;

/// The file in each set that holds its [`SetDescription`].
pub const DESCRIPTION_FILE: &str = "cudalink-set.toml";

/// What a set was installed for, and what it holds.
#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct SetDescription {
    format: u32,
    /// The names that the set was installed for, such as `cudart` or `cudnn >=9.1`.
    pub names: Vec<String>,
    /// Whether a project or a build brought the set, rather than an `install` outside any project. This
    /// decides only the set's [place in the search](InstalledSets::in_search_order).
    #[serde(default, rename = "for-lock", skip_serializing_if = "std::ops::Not::not")]
    pub is_for_project: bool,
    /// The set's packages, sorted. The files were checked against these hashes when they were
    /// fetched. Earlier releases left the list empty in a set of wheels that no lock named.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<LockedPackage>,
}

#[derive(Debug, Serialize)]
struct RemovalMarker {
    format: u32,
}

impl SetDescription {
    /// Describes a new set.
    pub fn new(names: Vec<String>, is_for_project: bool, packages: Vec<LockedPackage>) -> Self {
        Self { format: FORMAT, names, is_for_project, packages }
    }

    /// Reads the description in a set's directory.
    pub fn read(set: &Path) -> Result<Self> {
        TomlFile::read(&set.join(DESCRIPTION_FILE))?.parse_stored(FORMAT)
    }

    /// Writes the description into a set's directory.
    pub fn write(&self, set: &Path) -> Result<()> {
        toml_file::write(&set.join(DESCRIPTION_FILE), self)
    }
}

/// The sets of one platform.
#[derive(Debug)]
pub struct InstalledSets {
    pub dir: PathBuf,
    /// The directory that has a marker file for each set that was removed.
    pub(super) removed_dir: PathBuf,
}

impl InstalledSets {
    /// Finds the sets for the platform that is being built for, if there is a store.
    pub fn locate(host: &Host) -> Option<Self> {
        Some(Store::locate(host)?.sets(&host.platform.key()))
    }

    /// Every set's directory, newest first.
    pub fn list(&self, host: &Host) -> Vec<PathBuf> {
        host.disk.versioned(&self.dir, "").into_iter().map(|(_, dir)| dir).collect()
    }

    /// Every set with its description, in the order in which builds try them.
    ///
    /// The sets that the user installed for any build come first, newest first. The sets that
    /// projects brought follow, oldest first. So a set that one project adds comes last, and does
    /// not change what another project finds.
    pub fn in_search_order(&self, host: &Host) -> Vec<(PathBuf, Result<SetDescription>)> {
        let (mut for_any_build, mut for_projects) = (Vec::new(), Vec::new());
        for set in self.list(host) {
            match SetDescription::read(&set) {
                Ok(description) if description.is_for_project => {
                    for_projects.push((set, Ok(description)));
                }
                description => for_any_build.push((set, description)),
            }
        }
        for_any_build.extend(for_projects.into_iter().rev());
        for_any_build
    }

    /// The directory that the next set will get.
    pub fn next_dir(&self, host: &Host) -> PathBuf {
        let used = [&self.dir, &self.removed_dir].map(|dir| host.disk.versioned(dir, ""));
        let newest = used.iter().flatten().map(|(number, _)| number.major()).max();
        self.dir.join(newest.unwrap_or(0).saturating_add(1).to_string())
    }

    /// The newest set that has exactly these packages.
    pub fn with_packages(&self, host: &Host, packages: &[LockedPackage]) -> Option<PathBuf> {
        let has_same_packages =
            |set: &PathBuf| SetDescription::read(set).is_ok_and(|own| own.packages == packages);
        self.list(host).into_iter().find(has_same_packages)
    }

    /// Writes a marker file for a removed set, so that no later set gets the same number. Returns
    /// the marker's path.
    pub fn mark_as_removed(&self, set: &Path) -> Result<PathBuf> {
        let marker = self.removal_marker(set);
        toml_file::write(&marker, &RemovalMarker { format: FORMAT })?;
        Ok(marker)
    }

    /// Asks for a rerun when a set is added, or when an existing set's description changes.
    pub(crate) fn watch(&self, host: &Host) {
        let next = self.next_dir(host);
        host.disk.watch(&self.removal_marker(&next));
        host.disk.watch(&next);

        for set in self.list(host) {
            host.disk.watch(&set.join(DESCRIPTION_FILE));
        }
    }

    fn removal_marker(&self, set: &Path) -> PathBuf {
        self.removed_dir.join(set.file_name().unwrap_or_default())
    }
}

/// Determines whether a set holds wheels or a conda environment.
pub fn source_of(set: &Path) -> PackageSource {
    if set.join("conda-meta").is_dir() { PackageSource::Conda } else { PackageSource::Wheels }
}
