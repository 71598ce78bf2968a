//! The directories of DLLs that a Python package offers its extensions on Windows.
//!
//! Its `__init__.py` files are read, not run, so the directories are an estimate.

use super::Files;
use crate::helper::host::files::{dir_of, name_of};
use std::path::{Path, PathBuf};

/// Ways to reach a plain `LoadLibrary`, which `os.add_dll_directory` does not: by `PATH`, or by
/// loading the DLLs first.
const PRELOADS: [&str; 6] =
    ["\"PATH\"", "'PATH'", "CDLL", "WinDLL", "LoadLibrary", "load_nvidia_dynamic_lib"];

#[derive(Debug)]
pub struct Package {
    /// Those that hold the extension, innermost first.
    dirs: Vec<PathBuf>,
    code: String,
}

impl Package {
    pub fn around(files: &Files, extension: &Path) -> Self {
        let mut package = Self { dirs: Vec::new(), code: String::new() };
        for dir in extension.ancestors().skip(1) {
            let Some(source) = files.read(&dir.join("__init__.py")) else { break };
            package.dirs.push(dir.to_owned());
            for line in String::from_utf8_lossy(&source).lines() {
                package.code.extend([line.split('#').next().unwrap_or_default(), "\n"]);
            }
        }
        package
    }

    pub fn serves_run_time_loads(&self) -> bool {
        PRELOADS.iter().any(|sign| self.code.contains(sign))
    }

    /// The usual places for DLLs, and its own directories that it names.
    pub fn dll_dirs(&self, files: &Files) -> Vec<PathBuf> {
        let adds = ["add_dll_directory"].iter().chain(&PRELOADS[2..]);
        let Some(top) =
            self.dirs.last().filter(|_| adds.into_iter().any(|s| self.code.contains(s)))
        else {
            return Vec::new();
        };
        let below =
            |dir: &Path| files.list(dir).into_iter().map(|name| dir.join(name)).collect::<Vec<_>>();
        let vendored = below(dir_of(top))
            .into_iter()
            .filter(|dir| dir.extension().is_some_and(|extension| extension == "libs"));
        let wheels = below(&dir_of(top).join("nvidia"))
            .into_iter()
            .flat_map(|dir| [dir.join("bin"), dir.join("bin").join("x86_64")]);
        let is_named = |dir: &PathBuf| {
            self.code.split(['"', '\'', '/', '\\']).any(|piece| piece == name_of(dir))
        };
        let named = self.dirs.iter().flat_map(|dir| below(dir)).filter(is_named);
        let own = self.dirs.iter().cloned().chain(named);
        vendored.chain(wheels).chain(own).filter(|dir| files.is_dir(dir)).collect()
    }
}
