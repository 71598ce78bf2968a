//! Collects the modules of GPU code in a loaded object, and determines who built them. The rules
//! demand more of the user's own code than of a vendor's code.

use super::compatibility::Container;
use super::gpu_code;
use crate::audit::case::Case;
use crate::audit::vendor::{is_driver, is_frameworks_lib_dir};
use crate::helper::catalog;
use crate::helper::discover::packages::Package;
use crate::loader::{Files, Object, ObjectId};
use anyhow::{Context, Result};
use rustc_hash::FxHashSet;
use std::path::Path;
use std::rc::Rc;

/// Who built the GPU code of an object.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Maker {
    /// NVIDIA. Most of NVIDIA's GPU code is in forms that only its own libraries can read.
    Nvidia,
    /// A third party, such as PyTorch. Its libraries have separate modules for particular GPUs, and
    /// choose among the modules at run time.
    Vendor,
    /// The user, with NVIDIA's static libraries linked in.
    UserAndNvidia,
    /// The user alone.
    User,
}

/// The GPU code of one loaded object.
#[derive(Debug)]
pub struct Modules {
    pub maker: Maker,
    /// The alternatives of each module. Every module has at least one.
    pub all: Rc<[Container]>,
}

impl Modules {
    /// Reads the modules of a loaded object. Fails if its GPU code is damaged.
    pub fn read(case: &Case<'_>, id: ObjectId) -> Result<Self> {
        let object = &case.process.objects[id].object;
        let mut maker = maker_by_name_and_place(case, id);

        let all = read_containers(object, maker).with_context(|| {
            format!("cannot audit {}: its GPU code is damaged", case.display_path(id))
        })?;

        // These checks are slower, so they are made only for a file that has GPU code.
        if maker == Maker::User && !all.is_empty() {
            if is_from_installed_package(case, id) {
                maker = Maker::Vendor;
            } else if links_nvidias_kernels(case, id) || looks_like_nvidias_archives(object, &all) {
                maker = Maker::UserAndNvidia;
            }
        }
        Ok(Self { maker, all })
    }
}

/// Returns the containers that have any code, or `None` if the linked ones are damaged. Plain data
/// is searched for embedded code only in the user's files.
fn read_containers(object: &Object, maker: Maker) -> Option<Rc<[Container]>> {
    let with_embedded = maker == Maker::User;

    object.remember(&format!("modules {with_embedded}"), || {
        let mut containers = gpu_code::linked(object)?;
        if with_embedded {
            containers.extend(gpu_code::embedded(object));
        }
        containers.retain(|container| !container.is_empty());
        Some(Rc::from(containers))
    })
}

/// Whether NVIDIA built a loaded object. This does not read the object's GPU code.
pub fn is_nvidias(case: &Case<'_>, id: ObjectId) -> bool {
    maker_by_name_and_place(case, id) == Maker::Nvidia
}

/// Determines an object's maker from its name and its directory. If neither identifies a maker, the
/// file is assumed to be the user's.
fn maker_by_name_and_place(case: &Case<'_>, id: ObjectId) -> Maker {
    if is_driver(&case.process.name_of(id)) {
        return Maker::Nvidia;
    }

    match case.family_of(id) {
        Some(spec) if spec.is_from_nvidia() => Maker::Nvidia,
        Some(_) => Maker::Vendor,
        None if is_frameworks_lib_dir(case.process.objects[id].origin()) => Maker::Vendor,
        None if case.is_vendors(id) => Maker::Nvidia,
        None if case.is_from_system(id) => Maker::Vendor,
        None => Maker::User,
    }
}

/// Whether pip or conda installed an object as part of someone else's package.
fn is_from_installed_package(case: &Case<'_>, id: ObjectId) -> bool {
    let files = case.process.files();
    let path = files.real(&case.process.objects[id].path);

    // The wheel that is being audited is the user's own.
    if case.subject.wheel.as_ref().is_some_and(|wheel| wheel.holds(&path)) {
        return false;
    }
    is_from_package_index(files, &path) || is_in_conda_lib(files, &path)
}

/// Whether a file belongs to a Python package that was installed from an index. For a package that
/// was installed from a path or a URL, pip leaves a `direct_url.json`.
fn is_from_package_index(files: &Files, path: &Path) -> bool {
    let Some(package) = Package::owning(files, path) else { return false };
    !files.is_file(&package.record.join("direct_url.json"))
}

/// Whether a file is below the `lib` of a conda environment.
fn is_in_conda_lib(files: &Files, path: &Path) -> bool {
    path.ancestors()
        .any(|dir| dir.ends_with("lib") && files.is_dir(&dir.with_file_name("conda-meta")))
}

/// Whether an object is the artifact, and its build statically linked a library that may have
/// kernels. A library that the catalog does not know is assumed to have some.
fn links_nvidias_kernels(case: &Case<'_>, id: ObjectId) -> bool {
    if id != ObjectId::ROOT {
        return false;
    }

    let chosen = case.subject.facts.iter().flat_map(|facts| facts.chosen_libraries());
    let mut linked_in = chosen.filter(|library| library.statically);
    linked_in.any(|library| catalog::by_name(&library.name).is_none_or(|spec| spec.has_kernels))
}

/// Guesses from the modules alone whether NVIDIA's static libraries are linked in.
///
/// NVIDIA's static libraries contain hundreds of modules, which are compiled for many different
/// lists of GPUs. A project's own modules are compiled for only a few different lists.
fn looks_like_nvidias_archives(object: &Object, all: &[Container]) -> bool {
    const MANY_MODULES: usize = 200;
    const MANY_LISTS: usize = 8;

    if all.len() < MANY_MODULES {
        return false;
    }

    // Only code that nvcc linked in can come from a static library. The file was read before, so
    // that code is not damaged.
    let modules = gpu_code::linked(object).unwrap_or_default();
    let distinct_lists: FxHashSet<&Container> = modules.iter().collect();
    modules.len() >= MANY_MODULES && distinct_lists.len() >= MANY_LISTS
}
