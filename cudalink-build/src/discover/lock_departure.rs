//! Tells whether a build departs from its project's `cudalink.lock`, why, and how to mend that.

use super::advice::project_install_command;
use super::installation::{INHERITED_ORIGIN, Installation};
use super::rejection::Attempt;
use super::selection::Selection;
use super::sources::LockStatus;
use crate::host::Host;
use crate::util::error::Error;
use crate::util::text::join;
use std::fmt;
use std::sync::Arc;

/// A build's use of another CUDA than its lock names. This is a warning, unless the user has made
/// the lock binding.
#[derive(Clone, Debug)]
pub struct LockDeparture {
    /// What is used in place of the locked set, and why.
    problem: String,
    remedy: String,
}

impl LockDeparture {
    /// Describes how `selection` departs from the lock, or returns `None` if it does not.
    /// `rejected` is what the search tried before it made the selection.
    pub(super) fn detect(
        host: &Host,
        lock: &LockStatus,
        rejected: &[Attempt],
        selection: &Selection,
    ) -> Option<Self> {
        let other = first_outside_lock(lock, selection)?;
        let path = lock.path.display();
        let mut remedy = install_remedy(host, lock);

        let Some(set) = &lock.set else {
            let why = match lock.locked {
                Some(_) => format!("the set that {path} names is not installed"),
                None => format!("{path} has nothing for {}", host.platform.key()),
            };
            return Some(Self { problem: format!("using {other}, because {why}"), remedy });
        };

        let mut problem = format!("using {other}, and not the set that {path} names");
        if let Some(attempt) = rejected.iter().find(|attempt| attempt.installation.root() == set) {
            problem += &format!(": that {}", join(&attempt.reasons, "; "));
        } else if other.origin.starts_with(INHERITED_ORIGIN) {
            remedy = format!(
                "run `cargo cudalink env --write` and build from within the project, or set \
                 CUDALINK_LOCK to {path}, so that dependencies find the lock too"
            );
        }
        Some(Self { problem, remedy })
    }

    /// Makes the error for a lock that `setting`, such as `--locked`, has made binding.
    pub fn forbidden_by(&self, setting: &str) -> Error {
        Error::config(format!("{setting} forbids {}", self.problem)).with_help(&self.remedy)
    }
}

impl fmt::Display for LockDeparture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.problem, self.remedy)
    }
}

/// Says how to get the set that a build would take from the lock.
pub(super) fn install_remedy(host: &Host, lock: &LockStatus) -> String {
    let mut remedy = format!("run `{}`", project_install_command(host));
    if lock.entries.len() > 1 {
        remedy += " with the features and the CUDALINK_CUDA_VERSION of this build";
    }
    remedy
}

/// Finds the first installation that a selection uses in place of the locked set. Libraries that
/// must be downloaded by hand are ignored, because they cannot be locked.
fn first_outside_lock<'s>(lock: &LockStatus, selection: &'s Selection) -> Option<&'s Installation> {
    let lockable = selection.found().filter(|found| found.spec.download_page.is_none());
    let used = selection.installation.iter().chain(lockable.map(|found| &found.installation));
    used.map(Arc::as_ref).find(|installation| !lock.allows(installation))
}
