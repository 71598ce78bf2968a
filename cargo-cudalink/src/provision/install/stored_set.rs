//! Looks at the sets in the store, so that the plan can be made from plain data.

use crate::helper::discover::packages::Package;
use crate::helper::discover::sources::{ROOT_VARIABLE, open_set};
use crate::helper::discover::{Search, Selection, release};
use crate::helper::host::{Host, OnDisk};
use crate::helper::needs::Needs;
use crate::helper::needs::coverage::why_versions_differ;
use crate::helper::store::lock::{LockedPackage, LockedSet};
use crate::helper::store::{SetDescription, source_of};
use crate::helper::util::files;
use crate::provision::{checksums, locate_store, sets};
use anyhow::{Result, bail};
use itertools::Itertools;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What is known of one installed set.
#[derive(Clone, Debug)]
pub struct StoredSet {
    pub dir: PathBuf,
    /// The set's number. A later set has a higher one.
    pub number: u32,
    /// The set's release, names and packages. A set of an earlier release may record no packages.
    /// Its wheels are then listed without hashes, so that no lock can name the set.
    pub contents: LockedSet,
    /// Whether a search finds all the needed libraries and tools in the set.
    pub has_needed_files: bool,
    /// Whether the set still has what it was installed for.
    pub is_whole: bool,
    /// Whether the set lists its files, so that they can be checked before a lock vouches for them.
    pub can_be_verified: bool,
    /// Whether the project has been building with the set, or the user installed it for any build.
    pub is_in_use: bool,
}

impl StoredSet {
    /// Looks at every set of the host's platform. They are in the order in which builds try them.
    ///
    /// A set whose description cannot be read is left out, and so is never reused. A later release
    /// may have written it.
    pub fn load_all(host: &Host, needs: &Needs) -> Result<Vec<Self>> {
        // The caller's host may have listed the sets before another command added one.
        let host = &host.with_empty_cache();
        let last_used = sets::last_used_by_project(host);

        let mut all = Vec::new();
        for (dir, description) in
            locate_store(host)?.sets(&host.platform.key()).in_search_order(host)
        {
            let Ok(SetDescription { names, is_for_project, mut packages, .. }) = description else {
                continue;
            };
            if packages.is_empty() {
                packages = wheels_in(&dir);
            }

            let selection = choose_in(host, &dir, needs).ok();
            let cuda = selection.as_ref().and_then(|selection| selection.cuda).or_else(|| {
                release::releases(host, &Arc::new(open_set(host, "", &dir))).first().copied()
            });
            let is_whole = selection.is_some()
                || Needs::from_names(&names).is_ok_and(|own| choose_in(host, &dir, &own).is_ok());
            let number = files::name_of(&dir).into_owned();
            all.push(Self {
                contents: LockedSet {
                    source: source_of(&dir),
                    cuda: cuda.map(|release| release.to_string()),
                    names,
                    added: Vec::new(),
                    packages,
                },
                has_needed_files: selection.is_some(),
                is_whole,
                can_be_verified: checksums::are_recorded(&dir),
                is_in_use: !is_for_project || last_used.contains(&number),
                number: number.parse().unwrap_or(0),
                dir,
            });
        }
        Ok(all)
    }

    /// Whether the set has the needed files, in versions that suit `needs`.
    pub fn meets(&self, needs: &Needs) -> bool {
        self.has_needed_files && why_versions_differ(&self.contents, needs).is_none()
    }
}

/// Finds the set that a lock with these packages selects, which is the newest that has them.
pub fn set_with<'s>(sets: &'s [StoredSet], packages: &[LockedPackage]) -> Option<&'s StoredSet> {
    sets.iter().filter(|set| set.contents.packages == packages).max_by_key(|set| set.number)
}

/// Returns what a build would choose if this set were the only installation. Fails with the reasons
/// if the set does not meet `needs`.
pub fn choose_in(host: &Host, set: &Path, needs: &Needs) -> Result<Selection> {
    let variables = [(ROOT_VARIABLE.into(), set.into())];
    let isolated_host = Host::new(variables, host.platform.clone(), host.project_dir.clone());
    let search = Search::run(&isolated_host, needs)?;

    match search.selection {
        Some(selection) if selection.installation.is_some() => Ok(selection),
        _ => bail!(search.rejected.iter().flat_map(|attempt| &attempt.reasons).join("; ")),
    }
}

/// Lists the names and versions of the wheels in a set, sorted.
fn wheels_in(set: &Path) -> Vec<LockedPackage> {
    let mut packages = Vec::new();
    for wheel in Package::all_in(&OnDisk, set) {
        if let Some(version) = version_as_written(&wheel) {
            packages.push(LockedPackage::any_file(&wheel.name, version));
        }
    }
    packages.sort();
    packages
}

/// Returns the text of an installed wheel's version, from its `NAME-VERSION.dist-info` directory.
fn version_as_written(wheel: &Package) -> Option<&str> {
    let (_name, version) = wheel.record.file_stem()?.to_str()?.split_once('-')?;
    Some(version)
}
