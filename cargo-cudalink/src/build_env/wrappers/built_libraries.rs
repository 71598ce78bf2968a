//! Makes a program find the shared libraries that build scripts have made.
//!
//! `cargo run` finds those through `LD_LIBRARY_PATH`, so many a crate never sets an rpath.

use super::rustc_arguments::Compilation;
use crate::audit::vendor::is_driver;
use crate::helper::catalog::has_so_extension;
use crate::helper::link::paths::rpath_entry;
use crate::helper::util::files;
use crate::loader::{Files, Object};
use crate::project::cargo::build_outputs::profile_dir_of;
use itertools::Itertools;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// Returns the linker's arguments for those libraries. An rpath entry is relative to the program if
/// both are in `target_dir`, so that they can be moved together. `provided_dirs` have the libraries
/// that the program's rpath leads to anyway.
pub fn link_arguments(
    compilation: &Compilation,
    target_dir: &Path,
    provided_dirs: &[&PathBuf],
) -> Vec<String> {
    let linked_file = compilation.linked_file();
    let Some(profile_dir) = profile_dir_of(&linked_file) else { return Vec::new() };
    // Cargo will put an example one level down, and any other file into the profile's directory.
    let origin =
        if compilation.is_example { profile_dir.join("examples") } else { profile_dir.to_owned() };

    let mut arguments = Vec::new();
    for dir in compilation.link_dirs().filter(|dir| dir.starts_with(profile_dir)).unique() {
        let libraries = libraries_in(dir);
        // A directory that no rpath can name is left to the check after the build.
        if libraries.is_empty() || rpath_entry(dir).is_err() {
            continue;
        }

        match files::relative_path(&origin, dir) {
            Some(relative) if profile_dir.starts_with(target_dir) => {
                arguments.extend(rpath_arguments(&Path::new("$ORIGIN").join(relative)));
            }
            _ => arguments.extend(rpath_arguments(dir)),
        }

        // A library with a runpath does not inherit the rpath. It does reuse what the program loads.
        let with_runpath = libraries.iter().filter(|library| library.runpath().is_some());
        for name in with_runpath.flat_map(|library| library.binary.needed()).unique() {
            let mut provided = provided_dirs.iter().map(|provided| provided.join(&*name));
            if let Some(path) = provided.find(|path| path.exists() && !dir.join(&*name).exists()) {
                let path = path.display().to_string();
                arguments.extend(["-Wl,--no-as-needed".into(), path, "-Wl,--as-needed".into()]);
            }
        }
    }
    arguments
}

/// Returns the arguments that add an entry to the rpath. A comma in the entry stays a comma.
pub fn rpath_arguments(entry: &Path) -> [String; 3] {
    ["-Xlinker".into(), format!("-rpath={}", entry.display()), "-Wl,--disable-new-dtags".into()]
}

/// Opens the shared libraries in a directory. Returns none if the directory has a stub of the driver,
/// which must not load in place of the real one.
fn libraries_in(dir: &Path) -> Vec<Rc<Object>> {
    let mut names = files::names_in(dir).unwrap_or_default();
    names.retain(|name| has_so_extension(name));
    if names.iter().any(|name| is_driver(name)) {
        return Vec::new();
    }
    let disk = Files::default();
    names.iter().sorted().filter_map(|name| disk.object(&dir.join(name))).collect()
}
