//! Reading and writing whole files.

use crate::error::{Error, Result};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// Reads text as editors save it: a byte-order mark and stray bytes do no harm.
pub fn read_text(path: &Path) -> io::Result<String> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok(as_text(&fs::read(path)?))
}

pub(super) fn as_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').to_owned()
}

/// Writes under a temporary name, then renames, so that nobody sees half a file.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    replace(path, |temporary| fs::write(temporary, content))
}

/// Gives `to` the content of `from`, sharing the disk space where the file system can.
pub fn link_or_copy(from: &Path, to: &Path) -> Result<()> {
    let from = real(from);
    replace(to, |temporary| {
        if fs::hard_link(&from, temporary).is_err() {
            fs::copy(&from, temporary)?;
        }
        Ok(())
    })
}

/// Lets `fill` make a file under a temporary name, then renames that file to `path`.
fn replace(path: &Path, fill: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    let mut temporary = path.as_os_str().to_owned();
    temporary.push(format!(".{}.tmp", std::process::id()));

    let outcome = fs::create_dir_all(dir_of(path))
        .and_then(|()| fill(temporary.as_ref()))
        .and_then(|()| fs::rename(&temporary, path));

    // It is left after a failure, and after renaming a hard link onto its own twin.
    let _ = fs::remove_file(&temporary);
    outcome.map_err(|cause| Error::io("write", path, cause))
}

/// Leaves an empty directory at `dir`, whatever an earlier run put there.
pub fn recreate_dir(dir: &Path) -> Result<()> {
    let _ = fs::remove_dir_all(dir);
    fs::create_dir_all(dir).map_err(|cause| Error::io("create", dir, cause))
}

/// `path` with symbolic links resolved, or as it is if it leads nowhere.
pub fn real(path: &Path) -> PathBuf {
    let resolved = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    // Compilers and linkers on Windows do not take verbatim paths.
    match resolved.to_str().and_then(|text| text.strip_prefix(r"\\?\")) {
        Some(plain) if !plain.starts_with("UNC") => plain.into(),
        _ => resolved,
    }
}

/// The names in `dir` that are UTF-8.
pub fn names_in(dir: &Path) -> io::Result<Vec<String>> {
    Ok(fs::read_dir(dir)?
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect())
}

pub fn name_of(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy()
}

pub fn dir_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    return if target.is_dir() {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        std::os::windows::fs::symlink_file(target, link)
    };
}
