//! The environment variables and other settings with which programs start on the audited machine.

use std::collections::BTreeMap;
use std::path::PathBuf;

/// The variables and other settings of a machine that affect loading. The default describes an
/// ordinary machine, where no variable can be relied on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Environment {
    /// If the machine is a container, the variables that its image's configuration sets.
    pub container_variables: Option<BTreeMap<String, String>>,
    /// The process's variables that affect loading. A value that is not known is `None`.
    pub variables: BTreeMap<String, Option<String>>,
    /// The entries of `LD_LIBRARY_PATH`, as paths of that machine.
    pub library_path: Vec<PathBuf>,
    /// Whether the image's start script may lead the loader to directories that could not be
    /// determined.
    pub is_library_path_incomplete: bool,
    pub cache: CacheSource,
}

/// Where the content of `/etc/ld.so.cache` comes from.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum CacheSource {
    /// The file is used as it is stored.
    #[default]
    File,
    /// `ldconfig` makes it anew before the program starts, with these directories as its arguments.
    Ldconfig { extra_dirs: Vec<PathBuf> },
}

impl Environment {
    /// Whether the machine is a container image.
    pub fn is_container(&self) -> bool {
        self.container_variables.is_some()
    }

    /// Returns the value of a variable, unless it is unset, empty or unknown.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name)?.as_deref().filter(|value| !value.is_empty())
    }

    /// Whether a variable is set, to a value that is not known.
    pub fn has_unknown_value(&self, name: &str) -> bool {
        self.variables.get(name) == Some(&None)
    }
}
