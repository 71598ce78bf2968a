//! Makes the constructors of old static archives run with every linker: see `old_constructors.c`.

use crate::binary::Bytes;
use std::path::PathBuf;

/// A string in every built file that runs its `.ctors` itself.
pub const MARK: &str = "cudalink: runs the constructors in .ctors";

/// Whether one of `archives` has a `.ctors` section. An unreadable archive is left for the linker to
/// report.
pub fn are_in(archives: &[PathBuf]) -> bool {
    archives.iter().any(|archive| {
        Bytes::open(archive).is_ok_and(|bytes| memchr::memmem::find(&bytes, b".ctors\0").is_some())
    })
}

/// The C source of the object that runs them.
pub fn c_source() -> String {
    format!("#define MARK \"{MARK}\"\n{}", include_str!("old_constructors.c"))
}
