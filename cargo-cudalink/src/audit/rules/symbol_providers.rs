//! Decides which unbound symbols the rule in `symbols` should not report. These are the symbols
//! that would come from a library that did not load, or from the *host program*, such as Python,
//! that loads the artifact.

use crate::audit::case::Case;
use crate::audit::contents::cxx::demangle;
use crate::audit::extension::ExtensionKind;
use crate::audit::python::interpreter::ENTRY_POINT_PREFIXES;
use crate::audit::vendor::{is_driver, is_libc};
use crate::helper::catalog;
use crate::helper::link::driver_functions::is_function_name;
use crate::helper::util::files::name_of;
use crate::loader::{GroupId, LoaderKind, ObjectId, Unbound};
use memchr::memmem;
use std::ffi::OsStr;

/// The prefixes of the functions in the driver's libraries.
const DRIVER_PREFIXES: &[&str] = &["cu", "cuvid", "nvml", "Nv"];
/// The prefixes of the symbols that Python gives its extensions.
const PYTHON_PREFIXES: &[&str] = &["Py", "_Py"];
/// The prefixes of the symbols that Node gives its extensions, libuv's and V8's among them.
const NODE_PREFIXES: &[&str] = &["napi_", "node_", "uv_", "_ZN2v8", "_ZNK2v8", "_ZN4node"];
/// The prefixes of the function that Node calls in an extension.
const NODE_ENTRY_POINT_PREFIXES: &[&str] = &["napi_register_module_v", "node_register_module_v"];

/// The libraries that did not load, from the point of view of one importing object. Each of these
/// libraries already has a finding, so its symbols are not reported as missing too.
#[derive(Debug, Default)]
pub struct AbsentLibraries<'c> {
    names: Vec<&'c OsStr>,
    /// Whether an absent library of the driver would have been in the importer's scope.
    has_driver: bool,
    /// Whether any other absent library would have been in the importer's scope.
    has_other: bool,
}

impl<'c> AbsentLibraries<'c> {
    /// Collects the libraries that failed to load, and records whether any of them would have been
    /// in `importer`'s scope for symbol lookup.
    pub fn seen_from(case: &'c Case<'_>, importer: ObjectId) -> Self {
        let process = &case.process;
        let groups_in_scope: Vec<GroupId> =
            process.ancestry(process.objects[importer].group).collect();
        // In a glibc program, each symbol from glibc has a version that names its library, which
        // `may_define` checks. So a missing library of glibc must not set `has_other`, which would
        // excuse every unbound symbol.
        let has_versioned_glibc_imports = importer == ObjectId::ROOT
            && process.root().is_executable()
            && process.loader_kind() == LoaderKind::Glibc;

        let mut absent = Self::default();
        for request in case.failures() {
            absent.names.push(&request.name);

            let name = name_of(request.name.as_ref());
            if !groups_in_scope.contains(&request.group)
                || (has_versioned_glibc_imports && is_libc(&name))
            {
                continue;
            }
            if is_driver(&name) {
                absent.has_driver = true;
            } else {
                absent.has_other = true;
            }
        }
        absent
    }

    /// Whether one of the absent libraries may define a symbol.
    pub fn may_define(&self, symbol: &Unbound) -> bool {
        let names_absent_library =
            symbol.library.as_deref().is_some_and(|library| self.names.contains(&library));
        names_absent_library
            || self.has_other
            || (self.has_driver && is_driver_function(&symbol.name))
    }
}

fn is_driver_function(symbol: &str) -> bool {
    DRIVER_PREFIXES.iter().any(|prefix| is_function_name(symbol, prefix))
}

/// Whether the program that loads the artifact provides a symbol, itself or through a library that
/// it has loaded before.
pub fn comes_from_host_program(case: &Case<'_>, symbol: &str) -> bool {
    comes_from_interpreter(case, symbol)
        || is_allowed_undefined(case, symbol)
        || is_in_vendors_sibling(case, symbol)
        || is_in_global_preload(case, symbol)
}

/// Whether a symbol is Python's or Node's, and the artifact is a library which that program loads.
fn comes_from_interpreter(case: &Case<'_>, symbol: &str) -> bool {
    if case.process.root().is_executable() {
        return false;
    }
    (has_any_prefix(symbol.as_bytes(), PYTHON_PREFIXES) && is_loaded_by_python(case))
        || (has_any_prefix(symbol.as_bytes(), NODE_PREFIXES) && is_node_extension(case))
}

/// Whether `--allow-undefined` matches a symbol, in its mangled or its demangled form.
fn is_allowed_undefined(case: &Case<'_>, symbol: &str) -> bool {
    let mut patterns = case.subject.policy.allow_undefined.iter();
    patterns.any(|pattern| pattern.matches(symbol) || pattern.matches(&demangle(symbol.as_bytes())))
}

/// Whether the artifact is a secondary file from NVIDIA or a framework, such as a plug-in, and
/// another file in its directory exports the symbol. Such an artifact is only ever loaded by the
/// vendor's other files, so their symbols are available to it.
fn is_in_vendors_sibling(case: &Case<'_>, symbol: &str) -> bool {
    let artifact = &case.process.objects[ObjectId::ROOT];
    if !case.is_vendors(ObjectId::ROOT) || catalog::identify(&name_of(&artifact.path)).is_some() {
        return false;
    }

    let (files, dir) = (case.process.files(), artifact.origin());
    files
        .list(dir)
        .into_iter()
        .filter_map(|name| files.object(&dir.join(name)))
        .filter(|sibling| case.process.object_of_file(sibling.id).is_none())
        .any(|unloaded_sibling| unloaded_sibling.exports(symbol))
}

/// Whether the artifact's Python package preloads, with `RTLD_GLOBAL`, a library that exports the
/// symbol.
fn is_in_global_preload(case: &Case<'_>, symbol: &str) -> bool {
    let preloads = case.global_preloads().iter();
    preloads
        .filter_map(|path| case.process.files().object(path))
        .any(|library| library.exports(symbol))
}

fn is_loaded_by_python(case: &Case<'_>) -> bool {
    case.extension == Some(ExtensionKind::Python)
        || case.process.name_of(ObjectId::ROOT).contains("python")
        || case.process.object_ids().any(|id| is_frameworks_python_binding(case, id))
        || case.loading_package().is_some()
        || has_entry_point(case, &ENTRY_POINT_PREFIXES)
}

/// Whether an object is a framework's own bindings for Python, such as `libtorch_python.so`.
fn is_frameworks_python_binding(case: &Case<'_>, id: ObjectId) -> bool {
    let Some(name) = case.own_name(id) else { return false };
    name.stem.strip_suffix("_python").and_then(catalog::by_name).is_some()
}

fn is_node_extension(case: &Case<'_>) -> bool {
    case.extension == Some(ExtensionKind::Node) || has_entry_point(case, NODE_ENTRY_POINT_PREFIXES)
}

/// Whether the artifact exports a symbol that has one of `prefixes` in its name. A library that
/// several extension modules share may wrap their entry points, as `Wrapped_PyInit_x` does.
fn has_entry_point(case: &Case<'_>, prefixes: &[&str]) -> bool {
    let artifact = case.process.root();
    artifact.remember(&format!("exports {}", prefixes[0]), || {
        let names = artifact.binary.exported_names();
        names
            .iter()
            .any(|name| prefixes.iter().any(|own| memmem::find(name, own.as_bytes()).is_some()))
    })
}

fn has_any_prefix(symbol: &[u8], prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| symbol.starts_with(prefix.as_bytes()))
}
