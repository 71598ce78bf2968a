//! Which CUDA major a library was built for.

use crate::helper::discover::release;
use crate::loader::Object;

/// The CUDA major in the name of a toolkit library that `object` links or opens.
pub fn marked_major(object: &Object, mark: &str) -> Option<u32> {
    let search =
        || Some(release::marked_major(&object.binary, mark, memchr::memmem::find)?.to_string());
    object.remember(&format!("major of {mark}"), search)?.parse().ok()
}
