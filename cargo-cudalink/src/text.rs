//! Paths, lists and bytes as text for people.

use crate::helper::text::join;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// A path as people read it: relative to the working directory where it is below that.
pub fn display_path(path: impl AsRef<Path>) -> String {
    static HERE: LazyLock<Option<PathBuf>> =
        LazyLock::new(|| std::env::current_dir().ok().filter(|dir| dir.parent().is_some()));
    let path = path.as_ref();
    let relative = HERE.as_ref().and_then(|here| path.strip_prefix(here).ok());
    let path =
        relative.map_or(path, |rest| if rest.as_os_str().is_empty() { ".".as_ref() } else { rest });
    crate::helper::text::printable(&path.to_string_lossy()).into_owned()
}

/// The first few of a list, and how many more there are.
pub fn some_of<T: std::fmt::Display>(
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    most: usize,
) -> String {
    let items = items.into_iter();
    match items.len().checked_sub(most) {
        Some(more @ 1..) => format!("{} and {more} more", join(items.take(most), ", ")),
        _ => join(items, ", "),
    }
}

pub fn os_string(bytes: &[u8]) -> OsString {
    #[cfg(unix)]
    return std::os::unix::ffi::OsStringExt::from_vec(bytes.to_vec());
    #[cfg(not(unix))]
    return lossy(bytes).into();
}

pub fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
