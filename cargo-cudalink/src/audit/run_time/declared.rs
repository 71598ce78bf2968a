//! The `dlopen` calls that are declared: by an object in its `.note.dlopen`, or by the user.

use crate::audit::case::Case;
use crate::audit::contents::notes::{self, DeclaredLoad, Priority};
use crate::audit::vendor::is_driver;
use crate::helper::catalog::TypedName;
use crate::loader::ObjectId;
use crate::project::dlopen::{Dlopen, Likelihood};
use crate::project::lazy_loads::LazyLoads;
use anyhow::Result;
use std::ffi::OsString;

/// Returns the calls that an object's `.note.dlopen` lists, and those for its lazy libraries. Fails
/// if the note is damaged.
pub fn in_notes(case: &Case<'_>, opener: ObjectId) -> Result<Vec<Dlopen>> {
    let object = &case.process.objects[opener].object;
    let mut entries = notes::declared_loads(&object.binary)?;
    entries.retain(|entry| !entry.is_lazy());

    let dlopens = entries.into_iter().map(|entry| Dlopen {
        likelihood: likelihood(case, opener, &entry),
        names: entry.soname.into_iter().map(OsString::from).collect(),
        reason: Some("its .note.dlopen says so".to_owned()),
        ..Dlopen::default()
    });
    Ok(dlopens
        .chain(LazyLoads::read(object).libraries.iter().map(|name| lazy_dlopen(name)))
        .collect())
}

/// Describes the opening of a library at the first call to it.
///
/// The program starts without such a library, and may then use the CPU in silence. That is what the
/// audit is there to catch, so only the driver may be absent.
fn lazy_dlopen(name: &str) -> Dlopen {
    Dlopen {
        names: vec![name.into()],
        likelihood: if is_driver(name) { Likelihood::Extra } else { Likelihood::Always },
        reason: Some("it is linked lazily, so the program starts, but cannot use it".to_owned()),
        ..Dlopen::default()
    }
}

/// Converts the priority of an entry in the `.note.dlopen` of `opener` to a [`Likelihood`].
fn likelihood(case: &Case<'_>, opener: ObjectId, entry: &DeclaredLoad) -> Likelihood {
    match entry.priority {
        Priority::Required => Likelihood::Always,
        // System libraries declare many optional libraries, which the user can do nothing about.
        _ if case.is_from_system(opener) => Likelihood::Extra,
        Priority::Recommended => Likelihood::Optional,
        // A missing driver is reported even if it is only suggested, because the program then
        // cannot use a GPU.
        Priority::Suggested if entry.soname.iter().any(|name| is_driver(name)) => {
            Likelihood::Optional
        }
        Priority::Suggested => Likelihood::Extra,
    }
}

/// Returns a call for each library that `--load` or the manifest's `load` key names.
pub fn in_policy(case: &Case<'_>) -> Vec<Dlopen> {
    let dlopens = case.subject.policy.load.iter().map(|name| Dlopen {
        names: file_names(case, name),
        likelihood: Likelihood::Always,
        reason: Some("--load names it".to_owned()),
        ..Dlopen::default()
    });
    dlopens.collect()
}

/// Lists the file names to try for a name that the user typed.
///
/// A link name such as `nvrtc` expands to the library's sonames, newest first, and then to the
/// unversioned `libnvrtc.so`. Any other text is used as a file name.
fn file_names(case: &Case<'_>, typed: &str) -> Vec<OsString> {
    let Some(library) = TypedName::new(typed).library() else { return vec![typed.into()] };
    let is_dll = case.process.root().pe().is_some();

    let mut names = Vec::new();
    for abi in library.likely_abis(case.runtime_major()) {
        names.push(library.file_name(Some(abi), is_dll).into());
    }
    names.push(library.file_name(None, is_dll).into());
    names
}
