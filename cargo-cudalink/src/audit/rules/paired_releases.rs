//! Reports two libraries that share a private interface, such as cuBLAS and cuBLASLt, but are from
//! different releases.

use super::mixed_versions::MIXED_VERSIONS;
use super::rule::Rule;
use crate::audit::case::Case;
use crate::audit::finding::{Finding, Level};
use crate::helper::binary::c_string;
use crate::helper::catalog::{self, FileName, LibrarySpec};
use crate::helper::discover::packages::Package;
use crate::helper::util::files::dir_of;
use crate::loader::{Object, ObjectId};
use crate::util::text::lossy;
use anyhow::Result;
use cudalink_build::Version;
use std::path::PathBuf;

pub static RULE: Rule = Rule::new(&[], check);

/// How many numbers of a release are compared. The fourth number is ignored, because it differs
/// even between a file and the package that contains it.
const NUMBERS_COMPARED: usize = 3;

fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    Ok(catalog::libraries().filter_map(|spec| check_pair(case, spec)).collect())
}

/// Compares the release of a library with that of its *partner*, the library which the catalog says
/// must be of the same release. Does nothing unless both are loaded.
fn check_pair(case: &Case<'_>, spec: &LibrarySpec) -> Option<Finding> {
    let partner_name = spec.same_release_as?;
    let library = case.with_stem(spec.name).next()?;
    let abi = case.own_name(library)?.abi();
    let partner = case
        .with_stem(partner_name)
        .find(|id| case.own_name(*id).is_some_and(|name| name.abi() == abi))?;

    let release = release_in_pair(case, library, partner)?.truncated(NUMBERS_COMPARED);
    let partner_release = release_in_pair(case, partner, library)?.truncated(NUMBERS_COMPARED);
    if release == partner_release {
        return None;
    }

    let is_same_minor = release.truncated(2) == partner_release.truncated(2);
    let level = if is_same_minor {
        Level::Warning
    } else {
        case.severity(case.process.objects[library].group)
    };
    let message = format!("{} {release} loads with {partner_name} {partner_release}", spec.title());
    let finding = case
        .finding(&MIXED_VERSIONS, partner, message)
        .level(level)
        .note(format!("{} is {release}", case.display_path(library)))
        .note(format!("{} is {partner_release}", case.display_path(partner)));
    Some(finding)
}

/// Finds the release of the library `id`, which is to be compared with `other`. It is taken from
/// the file's debug link, its real name or its package, in that order.
fn release_in_pair(case: &Case<'_>, id: ObjectId, other: ObjectId) -> Option<Version> {
    if let Some(release) = release_in_debug_link(&case.process.objects[id].object) {
        return Some(release);
    }
    let path = real_path(case, id);
    if let Some(release) = FileName::from_path(&path).and_then(|name| name.full_version()) {
        return Some(release);
    }

    // Skip the slow lookup of the package if both files are in one directory. They are then taken
    // to be from the same package.
    if dir_of(&path) == dir_of(&real_path(case, other)) {
        return None;
    }
    Some(Package::owning(case.process.files(), &path)?.version)
}

fn real_path(case: &Case<'_>, id: ObjectId) -> PathBuf {
    case.process.files().real(&case.process.objects[id].path)
}

/// Reads the release from a library's `.gnu_debuglink`, which names its file of debug data. In
/// newer releases, that name is like `libcublas.so.13.4.3.11.sym`.
pub fn release_in_debug_link(object: &Object) -> Option<Version> {
    object.remember("release in debug link", || {
        let link = lossy(c_string(object.binary.section(".gnu_debuglink")?, 0)?);
        FileName::parse(link.strip_suffix(".sym")?)?.full_version()
    })
}
