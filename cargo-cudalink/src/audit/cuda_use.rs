//! Tells whether an artifact uses CUDA, from the libraries that it asks for and from its content.

use super::case::Case;
use super::contents::{gpu_code, sonames};
use super::finding::Level;
use super::vendor::{is_cuda_library, is_driver};
use crate::helper::catalog::{self, DRIVER};
use crate::loader::{Object, ObjectId};
use crate::project::clients::ORT_CUDA_PROVIDER;
use std::path::PathBuf;
use std::rc::Rc;

/// The files of one process, kept so that they can be searched for CUDA after the [`Case`] is gone.
/// Few audits need that search, and it reads whole files.
#[derive(Debug)]
pub struct CudaUse {
    /// Whether the process asks for one of NVIDIA's libraries that it cannot do without.
    requires_cuda: bool,
    /// The artifact, and then its libraries. Those of the system are left out.
    files: Vec<ProcessFile>,
}

/// One loaded file.
#[derive(Debug)]
pub struct ProcessFile {
    /// The path, with the symlinks of its directory resolved.
    pub path: PathBuf,
    object: Rc<Object>,
    source: Source,
    /// Whether the artifact cannot do without the file.
    is_required: bool,
    /// Whether every library that loads together with the file is found.
    is_complete: bool,
}

/// Whose file it is.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Source {
    Nvidia,
    /// A framework's build for the CPU names CUDA in its strings too, so those prove nothing.
    Framework,
    Other,
}

impl CudaUse {
    /// Takes the files from a case.
    pub fn from_case(case: &Case<'_>) -> Self {
        let requires_cuda = case.process.requests.iter().any(|request| {
            let is_own = request.requester == ObjectId::ROOT
                && case.family_of(ObjectId::ROOT).is_none()
                && case.severity(request.group) != Level::Note;
            (is_own || case.is_required(request)) && is_nvidias(&request.name.to_string_lossy())
        });
        // ort's runtime may be unknown to the audit, but the program's wish for CUDA is not.
        let requires_cuda =
            requires_cuda || case.clients().uses_plug_in(ORT_CUDA_PROVIDER) == Some(true);

        let ids = case.process.object_ids();
        let shipped = ids.filter(|id| !case.is_from_system(*id) || case.family_of(*id).is_some());
        Self { requires_cuda, files: shipped.map(|id| ProcessFile::new(case, id)).collect() }
    }

    /// Whether the artifact or any library in its process uses CUDA.
    pub fn is_used(&self) -> bool {
        self.requires_cuda || self.files.iter().any(ProcessFile::has_cuda)
    }

    /// Whether a file for which `is_wanted` holds uses CUDA, and finds all its libraries.
    pub fn has_working_file(&self, is_wanted: impl Fn(&ProcessFile) -> bool) -> bool {
        let Some((artifact, libraries)) = self.files.split_first() else { return false };
        if !artifact.is_complete {
            return false;
        }

        let mut required = self.files.iter().filter(|file| file.is_required);
        if is_wanted(artifact) && (self.requires_cuda || required.any(ProcessFile::has_cuda)) {
            return true;
        }
        libraries.iter().any(|file| file.is_complete && is_wanted(file) && file.has_cuda())
    }
}

impl ProcessFile {
    fn new(case: &Case<'_>, id: ObjectId) -> Self {
        let loaded = &case.process.objects[id];
        let source = if is_nvidias(&case.process.name_of(id)) {
            Source::Nvidia
        } else if case.family_of(id).is_some() {
            Source::Framework
        } else {
            Source::Other
        };

        let mut failures = case.failures();
        Self {
            path: case.process.files().in_real_dir(&loaded.path),
            object: loaded.object.clone(),
            source,
            is_required: case.severity(loaded.group) == Level::Error,
            is_complete: !failures.any(|request| {
                request.group == loaded.group && !is_driver(&request.name.to_string_lossy())
            }),
        }
    }

    /// Whether the file is one of NVIDIA's own libraries.
    pub fn is_nvidias(&self) -> bool {
        self.source == Source::Nvidia
    }

    /// Whether this very file is part of CUDA, links it, has GPU code, or can open it.
    fn has_cuda(&self) -> bool {
        let object = &self.object;
        self.is_nvidias()
            || object.remember("has CUDA", || {
                object.binary.needed().iter().any(|name| is_nvidias(name))
                    || gpu_code::has_linked(object)
                    || (self.source == Source::Other && has_cuda_in_data(object))
            })
    }
}

/// Whether a file has embedded GPU code, or names a CUDA library that it could open. The static
/// runtime names the driver.
fn has_cuda_in_data(object: &Object) -> bool {
    let driver = DRIVER.driver_file_name(object.pe().is_some());
    sonames::Strings::read(object).has_text(catalog::without_so_version(&driver))
        || sonames::in_strings(object).iter().any(|(library, _)| library.is_from_nvidia())
        || gpu_code::embedded(object).iter().any(|module| !module.is_empty())
}

/// Whether a file name is that of the driver or of another of NVIDIA's libraries.
pub(super) fn is_nvidias(name: &str) -> bool {
    is_driver(name)
        || (is_cuda_library(name)
            && catalog::family_of(name).is_none_or(|library| library.is_from_nvidia()))
}
