//! Makes a program find the shared libraries that build scripts have made.
//!
//! `cargo run` finds those through `LD_LIBRARY_PATH`, so many a crate never sets an rpath.

use super::library_copies;
use super::rustc_arguments::Compilation;
use super::settings::ProgramPlace;
use crate::audit::vendor::is_driver;
use crate::helper::catalog::has_so_extension;
use crate::helper::link::paths::rpath_entry;
use crate::helper::util::files;
use crate::loader::{Files, Object};
use crate::project::cargo::build_outputs::profile_dir_of;
use anyhow::Result;
use itertools::Itertools;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// Returns the linker's arguments for those libraries. An rpath entry is relative to the program if
/// both stay in the target directory, so that they can be moved together. `provided_dirs` have the
/// libraries that the program's rpath leads to anyway.
pub fn link_arguments(
    compilation: &Compilation,
    place: &ProgramPlace,
    provided_dirs: &[&PathBuf],
) -> Result<Vec<String>> {
    let linked_file = compilation.linked_file();
    let Some(profile_dir) = profile_dir_of(&linked_file) else { return Ok(Vec::new()) };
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

        let entry = match place {
            ProgramPlace::TargetDir(target_dir) => match files::relative_path(&origin, dir) {
                Some(relative) if profile_dir.starts_with(target_dir) => {
                    Path::new("$ORIGIN").join(relative)
                }
                _ => dir.to_owned(),
            },
            ProgramPlace::Installed { store_dir } => {
                library_copies::keep(store_dir, dir, libraries.iter().map(|(name, _)| name))?
            }
        };
        arguments.extend(rpath_arguments(&entry));

        // A library with a runpath does not inherit the rpath. It does reuse what the program loads.
        let objects = libraries.iter().map(|(_, object)| object);
        let with_runpath = objects.filter(|object| object.runpath().is_some());
        for name in with_runpath.flat_map(|object| object.binary.needed()).unique() {
            if let Some(input) = input_to_load_first(&name, dir, place, provided_dirs) {
                arguments.extend(["-Wl,--no-as-needed".into(), input, "-Wl,--as-needed".into()]);
            }
        }
    }
    Ok(arguments)
}

/// Returns the linker's input for the library `name`, if a library in `dir` that has a runpath would
/// not find that by itself.
fn input_to_load_first(
    name: &str,
    dir: &Path,
    place: &ProgramPlace,
    provided_dirs: &[&PathBuf],
) -> Option<String> {
    if dir.join(name).exists() {
        // The runpath may name `dir` itself, which an installed program must do without.
        return matches!(place, ProgramPlace::Installed { .. }).then(|| format!("-l:{name}"));
    }
    let path = provided_dirs.iter().map(|provided| provided.join(name)).find(|path| path.exists());
    path.map(|path| path.display().to_string())
}

/// Returns the arguments that add an entry to the rpath. A comma in the entry stays a comma.
pub fn rpath_arguments(entry: &Path) -> [String; 3] {
    ["-Xlinker".into(), format!("-rpath={}", entry.display()), "-Wl,--disable-new-dtags".into()]
}

/// Opens the shared libraries in a directory, and returns each with its name. Returns none if the
/// directory has a stub of the driver, which must not load in place of the real one.
fn libraries_in(dir: &Path) -> Vec<(String, Rc<Object>)> {
    let mut names = files::names_in(dir).unwrap_or_default();
    names.retain(|name| has_so_extension(name));
    if names.iter().any(|name| is_driver(name)) {
        return Vec::new();
    }
    names.sort();

    let disk = Files::default();
    let mut libraries = Vec::new();
    for name in names {
        if let Some(object) = disk.object(&dir.join(&name)) {
            libraries.push((name, object));
        }
    }
    libraries
}
