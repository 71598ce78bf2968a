//! Finding the installed set of packages that `cudalink.lock` asks for.

use super::installed::open_set;
use super::python;
use crate::catalog;
use crate::discover::installation::Installation;
use crate::host::Host;
use crate::needs::{Needs, coverage};
use crate::store::lock::{self, Lock, LockedSet};
use crate::store::{DESCRIPTION_FILE, InstalledSets, find_lock};
use crate::util::error::Result;
use std::path::PathBuf;

/// A project's lock, the entry of it that a build takes, and whether that entry is installed.
#[derive(Clone, Debug)]
pub struct LockStatus {
    pub path: PathBuf,
    /// The entries for the platform that is being built for, with the newest CUDA major first.
    pub entries: Vec<LockedSet>,
    /// The entry that the build's needs admit. If they admit none, this is the newest entry, so
    /// that the search says what is wrong with it.
    pub locked: Option<LockedSet>,
    /// The set with the packages of `locked`, if it is installed.
    pub set: Option<PathBuf>,
    /// The site-packages of pip's isolated build environment, which are searched before `set`.
    pub(crate) isolated: Vec<Installation>,
}

impl LockStatus {
    /// Reads the project's lock, if there is one, picks the entry for `needs`, and looks for that
    /// entry's set in the store.
    pub fn load(host: &Host, needs: &Needs) -> Result<Option<Self>> {
        let Some(path) = find_lock(host)? else { return Ok(None) };
        let entries = Lock::read(&path)?.entries(&host.platform.key()).to_vec();
        let locked = coverage::entry_for(&entries, needs).or(entries.first()).cloned();

        let mut set = None;
        if let (Some(locked), Some(sets)) = (&locked, InstalledSets::locate(host)) {
            set = sets.with_packages(host, &locked.packages);
            match &set {
                Some(set) => host.disk.watch(&set.join(DESCRIPTION_FILE)),
                None => sets.watch(host),
            }
        }
        Ok(Some(Self { path, entries, locked, set, isolated: python::isolated_build(host) }))
    }

    /// Whether an installation is the locked set, or outranks the lock. pip's isolated build does,
    /// and so does a directory that a variable such as `LIBTORCH` names.
    pub(crate) fn allows(&self, installation: &Installation) -> bool {
        let root = installation.root();
        let origin = Some(installation.origin.as_str());
        self.set.as_deref() == Some(root)
            || self.isolated.iter().any(|site| site.root() == root)
            || catalog::libraries().any(|spec| spec.deciding_variable == origin)
    }

    /// The installations that the lock puts at the front of the search: pip's isolated build
    /// environment, and then the locked set. The set is left out if it is not installed.
    pub(crate) fn first_candidates(&self, host: &Host) -> Vec<Installation> {
        let mut candidates = self.isolated.clone();
        candidates.extend(self.set.iter().map(|set| open_set(host, lock::FILE_NAME, set)));
        candidates
    }
}
