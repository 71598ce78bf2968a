//! What a machine gives every program that starts on it, besides its files.

use std::collections::BTreeMap;
use std::path::PathBuf;

/// The default is that of an ordinary machine, where the audit counts on no variable.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    /// Whether it is a container image, which ships with its variables.
    pub is_container: bool,
    pub variables: BTreeMap<String, String>,
    /// The entries of its `LD_LIBRARY_PATH`, as paths of that machine.
    pub library_path: Vec<PathBuf>,
    /// Whether a script may add further directories, which are not known.
    pub is_library_path_incomplete: bool,
    /// Directories whose libraries `ld.so.cache` does not list yet, but will.
    pub cached_dirs: Vec<PathBuf>,
}

impl Environment {
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }
}
