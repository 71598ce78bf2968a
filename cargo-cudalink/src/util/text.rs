//! Formats paths and lists for messages, and converts bytes to names and text.

use crate::helper::util::files::{relative_path, with_slashes};
use crate::helper::util::text::{hex, printable};
use itertools::Itertools;
use sha2::{Digest, Sha256};
use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// Formats a path for a message, relative to the working directory if it is below that directory.
/// Forward slashes are used on Windows too, because messages put paths into suggested commands, and
/// every Windows shell accepts forward slashes.
pub fn display_path(path: impl AsRef<Path>) -> String {
    // Paths stay absolute if the working directory is unknown, or if it is the root, where every
    // path would only lose its first slash.
    static WORKING_DIR: LazyLock<Option<PathBuf>> =
        LazyLock::new(|| std::env::current_dir().ok().filter(|dir| dir.parent().is_some()));

    let path = path.as_ref();
    let shown = match WORKING_DIR.as_ref().and_then(|dir| path.strip_prefix(dir).ok()) {
        Some(rest) if rest.as_os_str().is_empty() => Path::new("."),
        Some(rest) => rest,
        None => path,
    };
    printable(&with_slashes(shown)).into_owned()
}

/// Returns the relative path from the directory `from` to `to`, if they share a directory other
/// than the root. Such a path stays valid when the shared directory moves.
pub fn relative_path_in_one_tree(from: &Path, to: &Path) -> Option<PathBuf> {
    let is_one_tree = from.ancestors().any(|base| base.parent().is_some() && to.starts_with(base));
    if is_one_tree { relative_path(from, to) } else { None }
}

/// Whether a library's name has a path separator, and so is a path rather than a name to search
/// for. This works for paths of both the audited machine and this machine.
pub fn has_separator(name: &OsStr) -> bool {
    name.as_encoded_bytes().iter().any(|byte| std::path::is_separator((*byte).into()))
}

/// Joins the first `most` items with commas and counts the rest, as in "a, b and 3 more".
pub fn some_of<T: Display>(
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    most: usize,
) -> String {
    let mut items = items.into_iter();
    match items.len().saturating_sub(most) {
        0 => items.join(", "),
        more => format!("{} and {more} more", items.take(most).join(", ")),
    }
}

/// Formats a number with its noun, as in "1 file" and "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Converts a name from a binary, such as a soname, to a file name. This is lossless on Unix.
pub fn os_string(bytes: &[u8]) -> OsString {
    #[cfg(unix)]
    return std::os::unix::ffi::OsStringExt::from_vec(bytes.to_vec());
    #[cfg(not(unix))]
    return lossy(bytes).into();
}

/// Converts the path of an archive's entry to a path of this machine. On Windows, `\` and `:` in a
/// file name would be read as a separator and a drive. So they are replaced there with private-use
/// Unicode characters, as WSL does.
pub fn path_in_archive(bytes: &[u8]) -> OsString {
    if cfg!(windows) {
        return lossy(bytes).replace('\\', "\u{f05c}").replace(':', "\u{f03a}").into();
    }
    os_string(bytes)
}

/// Converts bytes to a string, and replaces whatever is not UTF-8.
pub fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Hashes content into 16 hex digits for a file's name. The result is the same in every release
/// and on every platform.
pub fn stable_hash(content: impl AsRef<[u8]>) -> String {
    sha256(content.as_ref())[..16].to_owned()
}

/// Returns the SHA-256 digest of `bytes` in lower-case hexadecimal.
pub fn sha256(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}
