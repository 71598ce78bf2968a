//! Recognises extension modules of Python and Node.js, and describes their interpreter to the
//! loader model. The interpreter changes which libraries an extension finds and which symbols it
//! sees.

use super::python::interpreter as python;
use super::subject::Subject;
use super::vendor::is_in_catalog;
use crate::helper::util::files::name_of;
use crate::loader::{Files, HostProgram, Object};
use std::path::Path;

/// The libraries that both Python and Node.js have loaded, so that an extension can use them
/// without linking them.
const INTERPRETER_LIBRARIES: &[&str] = &["libm.so.6"];

/// The interpreter that an extension module is written for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ExtensionKind {
    Python,
    Node,
}

impl ExtensionKind {
    /// Recognises an extension module by its file name or by the entry point that it exports.
    pub fn detect(path: &Path, object: &Object) -> Option<Self> {
        if object.is_executable() {
            None
        } else if python::is_extension(path, object) {
            Some(Self::Python)
        } else if name_of(path).ends_with(".node") || object.exports("napi_register_module_v1") {
            Some(Self::Node)
        } else {
            None
        }
    }
}

/// Whether the artifact is a library inside a Python package, so that Python is what opens it.
pub(super) fn is_in_python_package(subject: &Subject) -> bool {
    // A catalog library that is audited by itself, not as part of a directory, may be meant for a
    // native program. No Python code would run then.
    let may_be_for_program = subject.dir.is_none() && is_in_catalog(&name_of(&subject.path));

    let files = &subject.machine.files;
    !subject.object.is_executable()
        && !may_be_for_program
        && subject.packages.site_above(files, &files.in_real_dir(&subject.path)).is_some()
}

/// Describes the interpreter that opens the artifact, or returns `None` if no interpreter does.
pub(super) fn host_program(subject: &Subject, kind: Option<ExtensionKind>) -> Option<HostProgram> {
    let (files, path) = (&subject.machine.files, &subject.path);

    // On Windows, Python imports only `.pyd` files. Any other DLL is not an extension, whatever it
    // exports.
    if subject.object.pe().is_some() {
        return python::is_pyd(path).then(|| HostProgram {
            dll_search: Some(python::dll_search(files, path)),
            ..HostProgram::default()
        });
    }

    match kind {
        Some(ExtensionKind::Python) => Some(python_host(files, path)),
        Some(ExtensionKind::Node) => {
            Some(HostProgram { loaded_libraries: INTERPRETER_LIBRARIES, ..HostProgram::default() })
        }
        None => is_in_python_package(subject).then(|| python_host(files, path)),
    }
}

/// Describes the Python on Linux that opens the library at `path`.
pub(super) fn python_host(files: &Files, path: &Path) -> HostProgram {
    let rpath = python::rpath(files, path);
    HostProgram { rpath, loaded_libraries: INTERPRETER_LIBRARIES, dll_search: None }
}
