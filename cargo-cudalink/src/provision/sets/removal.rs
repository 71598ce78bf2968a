//! Removes sets from the store.

use super::inventory::Set;
use crate::provision::LockedStore;
use crate::util::sharing;
use anyhow::Result;

/// Removes a set, and the records of the commands that have used it.
pub fn remove(locked: &LockedStore, set: &Set) -> Result<()> {
    let (platform, number) = set.platform_and_number();
    let marker = locked.store.sets(platform).mark_as_removed(&set.path)?;
    sharing::share(&locked.store, &marker);
    locked.remove(&set.path)?;

    // On Windows this fails while the lease file is open. A leftover directory is harmless,
    // because the set's number is never used again.
    std::fs::remove_dir_all(locked.store.uses_dir(platform, number)).ok();
    Ok(())
}
