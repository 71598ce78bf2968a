//! What `bundle` says.

use crate::bundle::Bundle;
use crate::helper::text::printable;
use crate::text::{count, display_path};
use indicatif::DecimalBytes;
use std::path::Path;

/// One line for each file, with its size.
pub fn listing(bundle: &Bundle<'_>) -> String {
    let mut out = String::new();
    for (name, file) in &bundle.files {
        out += &format!("{:>10}  {}\n", DecimalBytes(file.size).to_string(), printable(name));
    }
    out
}

pub fn total(bundle: &Bundle<'_>, dir: &Path) -> String {
    let size = DecimalBytes(bundle.files.values().map(|file| file.size).sum());
    format!("{} in {}, {size}", count(bundle.files.len(), "file"), display_path(dir))
}
