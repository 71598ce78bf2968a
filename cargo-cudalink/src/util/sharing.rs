//! Keeps a store usable by everyone whom its top directory admits.
//!
//! A new file gets its mode from the user's umask, which usually locks other users out of a shared
//! store. So whatever cudalink adds to a store is given the group and the permissions that the
//! store's own directory has. Permissions are only ever added.

use crate::helper::store::Store;
use crate::helper::util::{files, toml_file};
use anyhow::Result;
use serde::Serialize;
use std::fs::File;
use std::io;
use std::path::Path;

/// Writes a TOML file into the store, and shares it.
pub fn write_record(store: &Store, path: &Path, record: &impl Serialize) -> Result<()> {
    toml_file::write(path, record)?;
    share(store, path);
    Ok(())
}

/// Opens or creates a file in the store that is only there to be locked. If it cannot be written,
/// as in a read-only store, it is opened for reading, which is enough for a lock on a local disk.
pub fn open_for_locking(store: &Store, path: &Path) -> io::Result<File> {
    let is_new = !path.exists();
    let file = files::open_for_locking(path).or_else(|cause| File::open(path).or(Err(cause)))?;
    if is_new {
        share(store, path);
    }
    Ok(file)
}

/// Shares a file or a tree in the store, and the directories that lead to it.
///
/// A failure is ignored. The usual cause is a directory of another user, who has shared it already.
#[cfg(unix)]
pub fn share(store: &Store, path: &Path) {
    use std::os::unix::fs::MetadataExt;
    const STICKY: u32 = 0o1000;

    let Ok(top) = store.dir.metadata() else { return };
    for dir in path.ancestors().skip(1).take_while(|dir| *dir != store.dir) {
        widen(dir, &top, 0o3077);
    }

    // In a sticky store, as in `/tmp`, users must not change what others have added.
    let for_dirs = if top.mode() & STICKY == 0 { 0o2077 } else { 0o055 };
    for entry in walkdir::WalkDir::new(path).into_iter().flatten() {
        let Ok(metadata) = entry.metadata() else { continue };
        if metadata.is_dir() {
            widen(entry.path(), &top, for_dirs);
        } else if metadata.is_file() {
            let is_program = metadata.mode() & 0o100 != 0;
            widen(entry.path(), &top, if is_program { 0o055 } else { 0o044 });
        }
    }
}

/// Does nothing, because on Windows a new file inherits the permissions of its directory.
#[cfg(not(unix))]
pub fn share(_store: &Store, _path: &Path) {}

/// Gives `path` those of the mode's `bits` that the store's `top` directory has, and its group.
#[cfg(unix)]
fn widen(path: &Path, top: &std::fs::Metadata, bits: u32) {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

    let Ok(own) = path.metadata() else { return };
    if own.gid() != top.gid() {
        chown(path, None, Some(top.gid())).ok();
    }

    let added = top.mode() & bits;
    if own.mode() & added != added {
        std::fs::set_permissions(path, PermissionsExt::from_mode(own.mode() | added)).ok();
    }
}
