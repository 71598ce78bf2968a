//! Writes `cudalink.lock`.

use super::entry_change::EntryChange;
use super::outcome::InstallOutcome;
use crate::helper::host::Host;
use crate::helper::needs::Needs;
use crate::helper::needs::coverage::why_outdated;
use crate::helper::store::lock::{Lock, LockedSet};
use crate::helper::store::{SetDescription, source_of};
use crate::provision::{LockedStore, locate_store};
use crate::util::edits::Edits;
use crate::util::error::Failure;
use crate::util::events;
use crate::util::text::display_path;
use anyhow::{Result, bail};
use itertools::Itertools;
use std::path::Path;

/// Reads the lock at `path`, or returns an empty lock if there is no such file.
pub fn read_or_empty(path: &Path) -> Result<Lock> {
    Ok(if path.exists() { Lock::read(path)? } else { Lock::default() })
}

/// Makes the lock at `path` name the set that was installed for `needs`.
pub fn record(
    host: &Host,
    path: &Path,
    change: &EntryChange,
    needs: &Needs,
    installed: &InstallOutcome,
) -> Result<()> {
    let platform = host.platform.key();
    let entry = LockedSet {
        source: source_of(&installed.set),
        cuda: installed.selection.cuda.map(|release| release.to_string()),
        names: needs.plain_names(),
        added: change.added.clone(),
        packages: SetDescription::read(&installed.set)?.packages,
    };

    edit(host, path, |lock| {
        warn_of_other_releases(lock, &platform, &entry);
        for major in &change.replaced_majors {
            if let Some(major) = major.filter(|major| Some(*major) != entry.major()) {
                events::status(
                    "Replacing",
                    format!("CUDA {major} in the lock; --add would keep it"),
                );
            }
            lock.remove(&platform, *major);
        }
        lock.insert(&platform, entry);
        Ok(())
    })
}

/// Takes the entries for some CUDA majors of the host's platform out of a lock.
pub fn remove_majors(lock: &mut Lock, host: &Host, majors: &[u32]) -> Result<()> {
    let platform = host.platform.key();
    for &major in majors {
        let locked = lock.entries(&platform).iter().filter_map(LockedSet::major).collect_vec();
        if !locked.contains(&major) {
            let help = match locked.as_slice() {
                [] => "--target names another platform".to_owned(),
                _ => format!("it has CUDA {}", locked.iter().rev().join(" and ")),
            };
            bail!(Failure::new(format!("the lock has no CUDA {major} for {platform}"), help));
        }
        lock.remove(&platform, Some(major));
    }

    if lock.platforms.is_empty() {
        let help = "`install --cuda VERSION` moves it to another release; or delete the lock";
        bail!(Failure::new("the lock's last entry cannot be dropped", help));
    }
    Ok(())
}

/// Applies `change` to the lock at `path`, and writes the lock if that changes it.
pub fn edit(host: &Host, path: &Path, change: impl FnOnce(&mut Lock) -> Result<()>) -> Result<()> {
    // Another `install` may be adding its own entry at the same time, so read the lock again, and
    // take turns. In a store that cannot be locked, no other command has been installing.
    let _turn = LockedStore::acquire(&locate_store(host)?).ok();
    let before = read_or_empty(path)?;
    let mut lock = before.clone();
    change(&mut lock)?;
    if lock == before {
        return Ok(());
    }

    let mut edits = Edits::default();
    edits.text(path, |_, log| {
        log.push("written".to_owned());
        Ok(lock.to_text()?)
    })?;
    edits.apply()?;

    events::status("Locked", display_path(path));
    Ok(())
}

/// Warns about each of a platform's `entries` that a build with these needs could choose by
/// `CUDALINK_CUDA_VERSION`, but that is out of date. `installed` is the major that is up to date.
pub fn warn_of_other_majors(
    entries: &[LockedSet],
    needs: &Needs,
    installed: Option<u32>,
) -> Result<()> {
    for entry in entries {
        if let Some(major) = entry.major()
            && Some(major) != installed
            && needs.admit_major(major)
            && let Some(why) = why_outdated(entry, needs)?
        {
            events::warning(format!(
                "the lock's CUDA {major} is out of date: {why}; run this again with `--cuda {major}`"
            ));
        }
    }
    Ok(())
}

/// Warns about each other platform that is locked to another CUDA release than `chosen`. Where a
/// platform has several majors, only the releases within one major are compared.
fn warn_of_other_releases(lock: &Lock, platform: &str, chosen: &LockedSet) {
    let has_several_majors = lock.platforms.values().any(|entries| entries.len() > 1);
    for (other_platform, entries) in lock.platforms.iter().filter(|(key, _)| *key != platform) {
        for other in entries {
            if let (Some(ours), Some(theirs)) = (chosen.release(), other.release())
                && ours != theirs
                && (ours.major() == theirs.major() || !has_several_majors)
            {
                events::warning(format!(
                    "the lock has CUDA {ours} for {platform}, but {theirs} for {other_platform}; \
                     `cargo cudalink install --cuda {ours} --target TRIPLE` moves that one too"
                ));
            }
        }
    }
}
