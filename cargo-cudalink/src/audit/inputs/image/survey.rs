//! Finding out how an image as a whole uses CUDA, once the files to judge are chosen.

use super::native_files::{NativeFile, NativeRole};
use super::runtime::DRIVER_DIRS;
use super::waste;
use crate::audit::container_runtime::compat::is_in_compat_dir;
use crate::audit::contents::sonames;
use crate::audit::cuda_use;
use crate::audit::{self, BakedDriver, Subject, UnjudgedUser, Waste};
use crate::helper::catalog::{self, LibrarySpec};
use crate::helper::util::files::{dir_of, name_of};
use crate::loader::{LoadOptions, LoaderSystem, ldconfig};
use crate::vfs::FileId;
use crate::vfs::image::Image;
use anyhow::Result;
use rustc_hash::FxHashSet;
use std::path::{Path, PathBuf};

/// How the judged files of an image relate to all of its files that use CUDA.
#[derive(Debug)]
pub struct CudaUsage {
    /// Whether CUDA is used by any judged file, or by any library that a judged file loads.
    pub judges_cuda: bool,
    /// The files that use CUDA, and are neither judged nor loaded by a judged file.
    pub unjudged: Vec<UnjudgedUser>,
    pub baked_drivers: Vec<BakedDriver>,
    pub waste: Waste,
}

/// The files that a group of subjects loads, and the CUDA libraries that the group may try to load.
#[derive(Debug, Default)]
struct LoadedFiles {
    ids: FxHashSet<FileId>,
    /// The libraries that the loaded files request but do not find, or name in their strings.
    wanted_libraries: Vec<&'static LibrarySpec>,
    /// The names that the loaded files request but do not find.
    missing_names: FxHashSet<String>,
}

/// Compares the `judged` files with all `native_files` of an image, whose main process starts on
/// `machine`. `open_subject` opens a file that is not judged, to test whether that file would load.
pub fn cuda_usage(
    image: &Image,
    machine: &LoaderSystem,
    judged: &[Subject],
    native_files: &[NativeFile],
    open_subject: impl Fn(&Path) -> Result<Subject>,
) -> Result<CudaUsage> {
    let mut loaded = LoadedFiles::default();
    // A library of NVIDIA's is not in use just because it is judged with its Python environment.
    let is_nvidias =
        |subject: &Subject| subject.dir.is_some() && cuda_use::is_nvidias(&name_of(&subject.path));
    for subject in judged.iter().filter(|subject| !is_nvidias(subject)) {
        loaded.load(subject)?;
    }
    let baked_drivers = baked_drivers(machine, native_files, &loaded);

    let cuda_users = native_files.iter().filter(|file| file.uses_cuda);
    let (loaded_users, mut other_users): (Vec<_>, Vec<_>) =
        cuda_users.partition(|file| loaded.ids.contains(&file.id));
    // A library that a judged file fails to find is part of that file's finding.
    other_users.retain(|file| {
        let name = name_of(&file.path);
        file.role != NativeRole::Cuda
            && !loaded.missing_names.iter().any(|missing| name.starts_with(missing))
    });
    // Load libraries last, because a library may rely on the rpath of a program that loads it.
    other_users.sort_by_key(|file| file.role == NativeRole::Library);

    let mut unjudged = Vec::new();
    for file in other_users {
        let would_load = match open_subject(&file.path) {
            Ok(subject) => loaded.load(&subject)?,
            // The file is truncated, or the container's user may not read it.
            Err(_) => false,
        };
        unjudged.push(UnjudgedUser { path: file.path.clone(), would_load });
    }

    // A library that a file may open needs its own libraries too, as cuBLAS needs cuBLASLt.
    for file in native_files.iter().filter(|file| file.role == NativeRole::Cuda) {
        let library = catalog::identify(&name_of(&file.path));
        if library.is_some_and(|library| loaded.wanted_libraries.contains(&library))
            && let Ok(subject) = open_subject(&file.path)
        {
            loaded.load(&subject)?;
        }
    }

    let waste = waste::find(image, &loaded.ids, &loaded.wanted_libraries)?;
    Ok(CudaUsage { judges_cuda: !loaded_users.is_empty(), unjudged, baked_drivers, waste })
}

/// Lists the driver's libraries that no judged file loads. The forward-compatibility driver is
/// meant to be in an image, so it is left out.
fn baked_drivers(
    machine: &LoaderSystem,
    native_files: &[NativeFile],
    loaded: &LoadedFiles,
) -> Vec<BakedDriver> {
    let files = &machine.files;
    let drivers = native_files.iter().filter(|file| {
        file.is_driver
            && !loaded.ids.contains(&file.id)
            && !is_in_compat_dir(&file.path)
            && !dir_of(&file.path).ends_with("stubs")
    });

    let mut searched = ldconfig::dirs_in(files, ldconfig::CONFIG);
    searched.extend(DRIVER_DIRS.map(PathBuf::from));
    searched.extend_from_slice(&machine.environment.library_path);
    let is_searched = |dir| searched.iter().any(|own| files.real(&files.rooted(own)) == dir);
    drivers
        .map(|file| BakedDriver {
            path: file.path.clone(),
            is_within_reach: is_searched(dir_of(&file.path)),
        })
        .collect()
}

impl LoadedFiles {
    /// Loads a subject, and records the files that it loads. Returns whether the subject finds all
    /// required libraries. Returns true at once if an earlier subject has already loaded this file.
    fn load(&mut self, subject: &Subject) -> Result<bool> {
        if self.ids.contains(&subject.object.id) {
            return Ok(true);
        }

        let case = audit::load(subject, &LoadOptions::default())?;
        for (id, loaded) in case.process.objects_with_ids() {
            self.ids.insert(loaded.object.id);
            let named = sonames::in_strings_of(&case, id);
            self.wanted_libraries.extend(named.iter().map(|(spec, _)| spec));
        }

        for name in case.faults().filter_map(|request| request.name.to_str()) {
            self.wanted_libraries.extend(catalog::family_of(name));
            self.missing_names.insert(name.to_owned());
        }
        Ok(!case.lacks_required_library())
    }
}
