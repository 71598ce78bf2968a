//! Makes a generated directory that is missing or damaged.

use super::GeneratedKind;
use super::marker::{self, Marker};
use crate::helper::host::Host;
use crate::helper::store::Store;
use crate::provision::locked_store::cannot_write;
use crate::provision::{LockedStore, locate_store};
use crate::util::sharing;
use anyhow::{Context, Result};
use fs_err as fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// Returns the generated directory with this name, and calls `fill` to write its files unless it is
/// there and intact. `copied_from` lists the installations that `fill` may copy files from.
///
/// If the store is read-only, as in a container image, the directory is made in the user's cache.
pub fn ensure(
    host: &Host,
    kind: GeneratedKind,
    name: &str,
    copied_from: Vec<PathBuf>,
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let dir_in = |store: &Store| kind.parent_in(store).join(name);
    let (store, cache) = (locate_store(host)?, users_cache(host));
    for dir in [&store].into_iter().chain(&cache).map(dir_in) {
        if marker::is_intact(kind, &dir) {
            return Ok(dir);
        }
    }

    let claim = match (Claim::take(&store, kind, dir_in(&store)), cache) {
        (Err(error), Some(cache)) if is_forbidden(&error) => {
            Claim::take(&cache, kind, dir_in(&cache)).or(Err(error))?
        }
        (claim, _) => claim?,
    };

    // The files may contain each other's absolute paths, so they cannot be written elsewhere and
    // then moved. Write them in place, and the marker last.
    if claim.is_empty {
        fill(&claim.dir)?;
        Marker::write(kind, &claim.dir, copied_from)?;
        sharing::share(&claim.locked.store, &claim.dir);
    }
    Ok(claim.dir)
}

/// A generated directory that no other command is writing to.
#[derive(Debug)]
struct Claim {
    locked: LockedStore,
    dir: PathBuf,
    /// Whether the directory is yet to be filled. It is not if another command has made it while
    /// this one waited for the lock.
    is_empty: bool,
}

impl Claim {
    /// Locks the store, and empties `dir` unless it is intact.
    fn take(store: &Store, kind: GeneratedKind, dir: PathBuf) -> Result<Self> {
        let locked = LockedStore::acquire(store)?;
        let is_empty = !marker::is_intact(kind, &dir);
        if is_empty {
            if let Ok(found) = dir.symlink_metadata() {
                let removal =
                    if found.is_dir() { fs::remove_dir_all(&dir) } else { fs::remove_file(&dir) };
                removal.with_context(|| cannot_write(store))?;
            }
            fs::create_dir_all(&dir).with_context(|| cannot_write(store))?;
        }
        Ok(Self { locked, dir, is_empty })
    }
}

/// Returns the directory for what cannot be generated in the store. It is laid out like a store.
fn users_cache(host: &Host) -> Option<Store> {
    let variable = if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_CACHE_HOME" };
    let cache = host.path(variable).or_else(|| Some(host.home()?.join(".cache")))?;
    Some(Store { dir: cache.join("cudalink") })
}

/// Whether an error comes from a directory that this user may not change.
fn is_forbidden(error: &anyhow::Error) -> bool {
    let mut kinds = error.chain().filter_map(|cause| cause.downcast_ref().map(io::Error::kind));
    kinds.any(|kind| matches!(kind, ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem))
}
