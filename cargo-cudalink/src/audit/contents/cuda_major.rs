//! Which CUDA major a library was built for.

use crate::helper::discover::evidence;
use crate::helper::discover::packages::Package;
use crate::loader::{Files, Object};
use std::path::Path;

/// The major in the name of a toolkit library that `object` links or opens.
pub fn marked(object: &Object, mark: &str) -> Option<u32> {
    object.remember(&format!("major of {mark}"), || evidence::marked_major(&object.binary, mark))
}

/// The major that an add-on's files beside `library` tell. Some editions have no file that names a
/// toolkit library, and then the name of the wheel tells.
pub fn of_installed(files: &Files, library: &Path) -> Option<u32> {
    let library = &files.real(library);
    evidence::built_for(files, library).or_else(|| Package::owning(files, library)?.cuda_suffix())
}
