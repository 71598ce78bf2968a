//! Recognising the `dlopen` calls that a program can never make.
//!
//! If a library is left out by mistake, the program fails only when it runs on a GPU, and no audit
//! catches that. So when in doubt, these functions assume that the call can happen.

use crate::audit::Case;
use crate::helper::catalog::FileName;
use crate::loader::{Object, ObjectId, Request};
use crate::project::dlopen::Likelihood;
use crate::project::lazy_loads::LazyLoads;
use crate::util::text::lossy;

/// Whether a request is a `dlopen` that cannot happen. There are two such cases: the program never
/// calls the functions that trigger the `dlopen`, or this release of the opening library lacks the
/// `dlopen` call.
pub fn is_never_made(case: &Case<'_>, request: &Request) -> bool {
    let (Some(load), Some(library)) = (case.dlopen_for(request), request.found()) else {
        return false;
    };
    if load.likelihood == Likelihood::NeverCalled {
        return !may_be_called(case, request.requester, library);
    }
    // Assume that the call happens if it is required, or if no string is known that would reveal
    // whether this release has the call.
    if load.is_required() || load.evidence.is_none() {
        return false;
    }

    // The catalog lists the `dlopen` calls of all releases of the opener. If this release does not
    // contain the library's name, it cannot open the library.
    let opener = &case.process.objects[request.requester].object;
    let Some(name) = FileName::from_path(request.name.as_ref()) else { return false };
    opener.elf().is_some() && !opener.mentions(name.stem)
}

/// Whether the user's code may call a function that the library `front` forwards to the library
/// `part`, as `libcudnn.so` forwards to `libcudnn_adv.so`. Returns true if the two export no
/// function in common, because the forwarded functions are then unknown.
fn may_be_called(case: &Case<'_>, front: ObjectId, part: ObjectId) -> bool {
    let objects = &case.process.objects;
    let exports = objects[part].object.binary.exported_names().into_iter().map(lossy);
    let forwarded: Vec<String> =
        exports.filter(|name| objects[front].object.exports(name)).collect();
    if forwarded.is_empty() {
        return true;
    }

    let mut callers = case.process.object_ids().filter(|id| is_users_code(case, *id));
    callers.any(|id| refers_to_any(&objects[id].object, &forwarded))
}

/// Whether a loaded file comes from neither NVIDIA nor the system. A framework such as libtorch is
/// treated as the user's code.
fn is_users_code(case: &Case<'_>, id: ObjectId) -> bool {
    let is_nvidias = case.family_of(id).is_some_and(|library| library.is_from_nvidia());
    !is_nvidias && !case.is_from_system(id)
}

/// Whether an object imports one of the functions, calls it lazily, or has its name in a string for
/// `dlsym`.
fn refers_to_any(object: &Object, functions: &[String]) -> bool {
    let (imports, lazy) = (object.imported_names(), LazyLoads::read(object));
    functions.iter().any(|name| {
        imports.contains(&name.as_bytes()) || lazy.calls_function(name) || object.mentions(name)
    })
}
