//! The libraries that a file names in its strings, and that are at hand.
//!
//! A string proves no call, so the audit does not count on these. But a program that does open one
//! would break in a bundle that left it behind.

use crate::audit::case::Case;
use crate::audit::contents::sonames::{self, Strings};
use crate::audit::contents::stub::is_stub;
use crate::helper::host::FileSource;
use crate::loader::{Object, ObjectId};
use crate::run_time_load::RunTimeLoad;
use std::collections::BTreeSet;
use std::ffi::OsString;

pub fn loads_of(case: &Case<'_>, opener: ObjectId) -> Vec<RunTimeLoad> {
    let (process, files) = (&case.process, case.process.files());
    if case.is_from_system(opener) || case.is_vendors(opener) {
        return Vec::new();
    }
    let strings = Strings::of(&process.objects[opener].object);

    let mut names =
        BTreeSet::from_iter(sonames::in_strings_of(case, opener).into_iter().map(|it| it.1));
    for loaded in [opener, ObjectId::ROOT].map(|id| &process.objects[id]) {
        let dirs = loaded.search_dirs.iter().map(|place| place.dir.as_path());
        let at_hand = dirs.chain([loaded.origin()]).flat_map(|dir| files.names_in(dir));
        names.extend(at_hand.filter(|name| strings.names_library(name)));
    }

    let is_library = |it: &Object| !it.is_executable() && !is_stub(it);
    let is_usable = |name: &OsString| {
        process
            .peek(opener, name)
            .and_then(|path| files.object(&path))
            .is_some_and(|it| is_library(&it))
    };
    let new_names = names.iter().filter(|name| process.object_named(name.as_ref()).is_none());
    let loads = new_names.map(|name| RunTimeLoad {
        names: [name.into(), case.beside(opener, name)].into_iter().filter(is_usable).collect(),
        is_quiet: true,
        is_guess: true,
        ..RunTimeLoad::default()
    });
    loads.collect()
}
