//! The sonames of the catalog that a file has among its strings.

use crate::audit::case::Case;
use crate::helper::catalog::{self, LibrarySpec, Role};
use crate::helper::text::unique;
use crate::loader::{Object, ObjectId};
use memchr::memmem;

/// No soname of the catalog is longer than this.
const LONGEST_NAME: usize = 40;

/// Each name with its library. The system's files are left out, and the catalog speaks for
/// vendors'.
pub fn in_strings_of(case: &Case<'_>, id: ObjectId) -> Vec<(&'static LibrarySpec, String)> {
    let loaded = &case.process.objects[id];
    let is_others = || {
        loaded
            .object
            .remember("is vendor's", || case.family_of(id).is_some() || case.is_vendors(id))
    };
    if case.is_from_system(id) || is_others() {
        return Vec::new();
    }
    loaded.object.remember("sonames in strings", || in_strings(&loaded.object))
}

/// Rust's strings run into each other, so each name is looked for around every library's extension.
pub fn in_strings(object: &Object) -> Vec<(&'static LibrarySpec, String)> {
    let is_dll = object.pe().is_some();
    let can_open = |name: &&[u8]| *name == b"dlopen" || name.starts_with(b"LoadLibrary");
    if !object.imported_names().iter().any(can_open) {
        return Vec::new();
    }

    let mut surroundings = Vec::new();
    for data in object.binary.read_only_data() {
        for at in memmem::find_iter(data, if is_dll { ".dll" } else { ".so." }) {
            surroundings
                .extend(&data[at.saturating_sub(LONGEST_NAME)..data.len().min(at + LONGEST_NAME)]);
        }
    }

    let mut found = Vec::new();
    for spec in catalog::libraries().filter(|spec| spec.role != Role::Driver) {
        let names =
            unique(spec.likely_abis(None).into_iter().map(|abi| spec.file_name(Some(abi), is_dll)));
        let present =
            names.into_iter().filter(|name| memmem::find(&surroundings, name.as_bytes()).is_some());
        found.extend(present.map(|name| (spec, name)));
    }
    found
}
