//! `not-as-linked`, and a torch other than the one that torch-sys expects.

use crate::audit::{Case, Finding, Level};
use crate::helper::catalog;
use crate::helper::host::files;
use crate::helper::receipt::Entry;
use crate::loader::ObjectId;
use crate::text::display_path;
use cudalink_build::Version;
use std::path::Path;

pub fn check(case: &Case<'_>) -> Vec<Finding> {
    let Some(facts) = &case.subject.facts else { return Vec::new() };
    let mut findings: Vec<Finding> = Vec::new();
    for (receipt, entry) in facts
        .receipts
        .iter()
        .flat_map(|receipt| receipt.libraries.iter().map(move |entry| (receipt, entry)))
    {
        let Some((index, chosen)) = other_copy(case, entry) else { continue };
        let name = case.process.name_of(index);
        let message = format!(
            "{} was built against {}, but {} loads",
            receipt.package,
            display_path(chosen),
            case.display_path(index)
        );
        if !findings.iter().any(|known| known.name == name) {
            findings.push(
                case.finding(&super::NOT_AS_LINKED, index, &name, message).level(Level::Warning),
            );
        }
    }
    findings.extend(case.with_stem("torch_cpu").next().and_then(|index| {
        let message = facts.clients.release_mismatch(
            &crate::helper::catalog::TORCH,
            torch_release(&case.process.objects[index].origin),
        )?;
        let finding = case
            .finding(&super::MIXED_VERSIONS, index, "libtorch.so", message)
            .level(Level::Warning);
        Some(
            finding.note(format!("it is {}", case.display_path(index))).help(
                "install the release that it expects; `cargo cudalink install` gets that one",
            ),
        )
    }));
    findings
}

/// A loaded copy of a chosen library that is not the chosen file.
fn other_copy<'e>(case: &Case<'_>, entry: &'e Entry) -> Option<(ObjectId, &'e Path)> {
    let (chosen, files) =
        (entry.path.as_deref().filter(|_| !entry.statically)?, case.process.files());
    let stem = if case.process.root().pe().is_some() {
        catalog::by_name(&entry.name)?.dll_stem()
    } else {
        &entry.name
    };
    let is_other = |index: &ObjectId| {
        let loaded = &case.process.objects[*index];
        // A copy shipped with the program, or put on another machine, is no mistake if it is the same.
        let is_deployed = files.sysroot.is_some()
            || case.found_via(*index).is_some_and(|(_, by_origin)| by_origin);
        let is_identical = || {
            crate::helper::binary::Bytes::open(chosen)
                .is_ok_and(|bytes| *bytes == *loaded.object.bytes())
        };
        files.real(&loaded.path) != files::real(chosen) && !(is_deployed && is_identical())
    };
    case.with_stem(stem).find(is_other).map(|index| (index, chosen))
}

/// From `version.py` in the wheel, or `build-version` in libtorch's archives.
fn torch_release(lib: &Path) -> Option<Version> {
    let root = files::dir_of(&files::real(lib)).to_owned();
    let in_wheel = || {
        Version::leading(
            files::read_text(&root.join("version.py"))
                .ok()?
                .split_once("\n__version__ = ")?
                .1
                .trim_start_matches(['\'', '"']),
        )
    };
    in_wheel().or_else(|| Version::leading(&files::read_text(&root.join("build-version")).ok()?))
}
