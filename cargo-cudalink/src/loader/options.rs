//! Options for asking how a file would load under other conditions than the machine's own.

use rustc_hash::FxHashMap;
use std::ffi::OsString;
use std::path::PathBuf;

/// Overrides of how the machine would load a file. The default overrides nothing.
#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    /// Directories to put at the front of `LD_LIBRARY_PATH`, or of `PATH` on Windows.
    pub library_path: Vec<PathBuf>,
    /// Whether to leave out the `LD_LIBRARY_PATH` that the machine's environment sets.
    pub ignores_machines_library_path: bool,
    /// Whether to use the platform's usual loader for a program whose `PT_INTERP` names a loader
    /// outside `/lib` and `/lib64`, as Nix's programs do.
    pub has_usual_interpreter: bool,
    /// The real paths of files and directories to treat as deleted.
    pub deleted: Vec<PathBuf>,
    /// Whether to search by file name for a *pinned* library, one that is requested by an absolute
    /// path, if that path does not exist.
    pub searches_for_pinned: bool,
    /// The libraries that the host program has opened by their paths beforehand, keyed by the name
    /// under which other objects request them.
    pub preloaded: FxHashMap<OsString, PathBuf>,
}
