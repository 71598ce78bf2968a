//! Reports link-time stubs that would load in place of the real library, and search paths that
//! contain a directory of such stubs.

use super::container_runtime::unless_outranked;
use super::rule::Rule;
use crate::audit::case::Case;
use crate::audit::code::Code;
use crate::audit::contents::stub::is_stub;
use crate::audit::finding::Finding;
use crate::helper::catalog;
use crate::loader::{Files, ObjectId};
use crate::util::text::display_path;
use anyhow::Result;
use std::path::Path;

pub static RULE: Rule = Rule::new(&[&STUB_LIBRARY], check);

pub static STUB_LIBRARY: Code = Code {
    number: 6,
    name: "stub-library",
    level: "error",
    summary: "A link-time stub would load.",
    explanation: "A stub has the real library's name and functions, and every function fails. With \
        the driver's stub, CUDA reports error 34 even on a machine with a GPU. Stubs are told by \
        their content, wherever they were copied.",
    fix: "Delete the copy, and keep `stubs` directories out of the search path. `link = \
        [\"cuda\"]` links against a stub without letting it load.",
};

const KEEP_STUBS_OUT: &str = "delete the copy, and keep `stubs` directories out of the search path";

fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    let process = &case.process;
    let (from_catalog, others): (Vec<ObjectId>, Vec<ObjectId>) =
        process.object_ids().partition(|id| case.family_of(*id).is_some());

    let mut findings = Vec::new();
    let mut dirs_of_loaded_stubs = Vec::new();
    for id in from_catalog.into_iter().filter(|id| is_stub(&process.objects[*id].object)) {
        dirs_of_loaded_stubs.push(process.objects[id].origin());

        // Do not report a stub just for being in the audited directory. It is harmful only if
        // another file loads it.
        let only_lies_in_dir = id == ObjectId::ROOT && case.subject.dir.is_some();
        if !only_lies_in_dir {
            findings.push(unless_outranked(case, id, stub_loads(case, id)));
        }
    }

    // Check the search paths of the remaining objects. Skip a directory from which a stub loads,
    // because the loop above has handled it.
    for id in others {
        for dir in process.objects[id].search_dirs.iter().map(|place| place.dir.as_path()) {
            if is_cudas_stubs_dir(process.files(), dir) && !dirs_of_loaded_stubs.contains(&dir) {
                findings.push(stubs_dir_is_searched(case, id, dir));
            }
        }
    }
    Ok(findings)
}

/// Whether a directory is named `stubs` and holds a library of the catalog. If the directory does
/// not exist on this machine, it is enough that its path contains `cuda`.
fn is_cudas_stubs_dir(files: &Files, dir: &Path) -> bool {
    if !dir.ends_with("stubs") {
        return false;
    }
    if !files.is_dir(dir) {
        return dir.to_string_lossy().contains("cuda");
    }
    files.list(dir).iter().any(|name| name.to_str().and_then(catalog::identify).is_some())
}

fn stub_loads(case: &Case<'_>, id: ObjectId) -> Finding {
    let (path, name) = (case.display_path(id), case.process.name_of(id));
    let message = format!("{path} is a link-time stub, and would load as {name}");
    case.finding(&STUB_LIBRARY, id, message).help_unless_rust(case.subject, KEEP_STUBS_OUT)
}

fn stubs_dir_is_searched(case: &Case<'_>, id: ObjectId, dir: &Path) -> Finding {
    let (shown, owner) = (display_path(dir), case.process.name_of(id));
    let message = format!("the stubs directory {shown} is on {owner}'s search path");
    case.finding_about(&dir.to_string_lossy(), &STUB_LIBRARY, id, message)
        .note(
            "wherever it holds a stub under the real soname, the stub loads in place of the driver",
        )
        .help_unless_rust(case.subject, KEEP_STUBS_OUT)
}
