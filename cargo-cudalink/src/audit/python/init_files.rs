//! Estimates which directories the `__init__.py` files above a `.pyd` file add to the search for
//! DLLs. Windows has no rpath, so this is how a package lets its extension modules find libraries.

use super::source::{LOADING_CALLS, Mentions};
use super::statements;
use crate::helper::host::FileSource;
use crate::helper::util::files::{dir_of, name_of};
use crate::loader::Files;
use std::path::{Path, PathBuf};

/// The `__init__.py` files that Python runs before it imports one extension module.
#[derive(Debug)]
pub struct InitFiles {
    /// The directories of the files, innermost first.
    dirs: Vec<PathBuf>,
    /// What the code of all the files mentions.
    code: Mentions,
}

impl InitFiles {
    /// Reads the `__init__.py` of each directory above `extension`, until a directory has none.
    pub fn read(files: &Files, extension: &Path) -> Self {
        let mut dirs = Vec::new();
        let mut code = Mentions::default();
        for dir in extension.ancestors().skip(1) {
            let Some(source) = files.read(&dir.join("__init__.py")) else { break };
            dirs.push(dir.to_owned());
            code.add(&statements::split(&String::from_utf8_lossy(&source)));
        }
        Self { dirs, code }
    }

    /// Whether the code makes the DLLs visible to a plain `LoadLibrary` call too. Changing `PATH`
    /// or preloading the DLLs has that effect, but `os.add_dll_directory` does not.
    pub fn makes_dlls_visible_to_load_library(&self) -> bool {
        self.code.has_file_name("PATH") || self.preloads_dlls()
    }

    /// Returns the directories that the code may pass to [`os.add_dll_directory`] or load DLLs
    /// from. These are the usual places for DLLs, and the package's subdirectories that the code
    /// names.
    ///
    /// [`os.add_dll_directory`]: https://docs.python.org/3/library/os.html#os.add_dll_directory
    pub fn dll_dirs(&self, files: &Files) -> Vec<PathBuf> {
        let Some(outermost) = self.dirs.last() else { return Vec::new() };
        if !self.code.has_any_name(&["add_dll_directory"]) && !self.preloads_dlls() {
            return Vec::new();
        }
        let site = dir_of(outermost);

        // delvewheel puts DLLs into `<package>.libs`.
        let mut dirs = paths_in(files, site);
        dirs.retain(|dir| dir.extension().is_some_and(|extension| extension == "libs"));

        for wheel in paths_in(files, &site.join("nvidia")) {
            dirs.extend([wheel.join("bin"), wheel.join("bin").join("x86_64")]);
        }

        dirs.extend_from_slice(&self.dirs);
        let subdirs = self.dirs.iter().flat_map(|dir| paths_in(files, dir));
        dirs.extend(subdirs.filter(|dir| self.code.has_file_name(&name_of(dir))));

        dirs.retain(|dir| files.is_dir(dir));
        dirs
    }

    fn preloads_dlls(&self) -> bool {
        self.code.has_any_name(&LOADING_CALLS)
    }
}

fn paths_in(files: &Files, dir: &Path) -> Vec<PathBuf> {
    files.list(dir).iter().map(|name| dir.join(name)).collect()
}
