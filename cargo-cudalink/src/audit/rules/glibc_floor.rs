//! Reports symbols and symbol versions that are too new for the *floor*, which is the oldest glibc
//! that the artifact must run on. `--glibc` sets the floor.

use super::rule::Rule;
use crate::audit::case::Case;
use crate::audit::code::Code;
use crate::audit::contents::cxx::demangle;
use crate::audit::finding::Finding;
use crate::audit::manylinux;
use crate::audit::vendor::{is_libc, is_system_library};
use crate::helper::binary::versions::{self, VersionNeed};
use crate::helper::binary::{DynamicSymbols, Elf};
use crate::loader::ObjectId;
use crate::util::text::{lossy, some_of};
use anyhow::Result;
use cudalink_build::Version;
use std::cmp::Reverse;

pub static RULE: Rule = Rule::new(&[&GLIBC_TOO_NEW], check);

pub static GLIBC_TOO_NEW: Code = Code {
    number: 15,
    name: "glibc-too-new",
    level: "error",
    summary: "A symbol version is above the stated floor.",
    explanation: "`--glibc` names the oldest glibc to run on. The artifact and every library that \
        does not come from the system are checked, against the manylinux policy for that \
        glibc. The policy also bounds libstdc++, libgcc_s, libatomic and zlib.",
    fix: "Build with `cargo cudalink build --glibc VERSION`, or on a system as old as the floor.",
};

/// A symbol or symbol version that an object needs, and that is missing on some systems with the
/// floor's glibc.
#[derive(Debug)]
struct AboveFloor {
    /// The oldest glibc release with which every system has the symbol or version.
    glibc: Version,
    description: String,
}

fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    let Some(floor) = case.subject.policy.glibc() else { return Ok(Vec::new()) };
    Ok(shipped_objects(case).filter_map(|id| check_object(case, id, floor)).collect())
}

/// Returns one finding that lists everything for which an object needs a newer glibc than `floor`.
pub fn check_object(case: &Case<'_>, id: ObjectId, floor: Version) -> Option<Finding> {
    let too_new = needs_above_floor(case, id, floor);
    let (AboveFloor { glibc, description }, others) = too_new.split_first()?;

    let name = case.process.name_of(id);
    let message = format!(
        "{name} needs a system with glibc {glibc}, above the floor of {floor}: {description}"
    );
    let mut finding = case.finding(&GLIBC_TOO_NEW, id, message);
    finding.notes.extend(others.iter().map(|other| format!("also {}", other.description)));
    if case.is_vendors(id) || case.subject.is_someone_elses() {
        return Some(finding.help(format!("use an older release of {name}, or a later floor")));
    }
    let help = format!(
        "build with `cargo cudalink build --glibc {floor}`, or on a system as old as the floor"
    );
    Some(finding.help(help).help_unless_rust(case.subject, "build on a system as old as the floor"))
}

/// Finds the oldest glibc that passes this rule, and the object that needs it.
pub fn lowest_floor(case: &Case<'_>) -> Option<(Version, ObjectId)> {
    let mut floors = Vec::new();
    for id in shipped_objects(case) {
        let needs = needs_above_floor(case, id, Version::new(&[0]));
        floors.extend(needs.first().map(|need| (need.glibc, id)));
    }
    floors.into_iter().min_by_key(|(glibc, _)| Reverse(*glibc))
}

fn shipped_objects(case: &Case<'_>) -> impl Iterator<Item = ObjectId> {
    case.process.object_ids().filter(|id| !case.is_from_system(*id))
}

/// Lists what an object needs that is too new for `floor`, the newest first.
fn needs_above_floor(case: &Case<'_>, id: ObjectId, floor: Version) -> Vec<AboveFloor> {
    let Some(elf) = case.process.objects[id].object.elf() else { return Vec::new() };
    let mut too_new = versions_above_floor(case, id, elf, floor);
    too_new.extend(symbols_above_floor(case, id, floor));
    too_new.sort_by_key(|need| Reverse(need.glibc));
    too_new
}

/// Lists the versions, such as `GLIBC_2.34`, that an object needs of the system's libraries and
/// that are too new.
fn versions_above_floor(
    case: &Case<'_>,
    id: ObjectId,
    elf: &Elf,
    floor: Version,
) -> Vec<AboveFloor> {
    let symbols = DynamicSymbols::new(elf);

    let mut too_new = Vec::new();
    for need in versions::needs(elf) {
        if !need.is_weak
            && comes_from_system(case, id, &lossy(need.library))
            && let Some(glibc) = manylinux::oldest_glibc_with_version(&lossy(need.name), elf.arch())
            && glibc > floor
        {
            too_new.push(AboveFloor { glibc, description: describe_version(&need, &symbols) });
        }
    }
    too_new
}

/// Lists the imported symbols that are missing on some systems with the floor's glibc. Checking
/// versions does not catch these, because such a system may define the symbol's version without the
/// symbol.
fn symbols_above_floor(case: &Case<'_>, id: ObjectId, floor: Version) -> Vec<AboveFloor> {
    let object = &case.process.objects[id].object;
    let imports = object.imported_names();

    let mut too_new = Vec::new();
    for library in object.binary.needed() {
        if !comes_from_system(case, id, &library) {
            continue;
        }
        for (symbol, glibc) in manylinux::unreliable_symbols(&library) {
            if glibc > floor && imports.contains(&symbol.as_bytes()) {
                too_new.push(AboveFloor { glibc, description: format!("{symbol} of {library}") });
            }
        }
    }
    too_new
}

/// Whether `requester` will get a library from the machine that runs it. That always holds for
/// glibc, and holds for a library such as libstdc++ unless a copy is shipped.
fn comes_from_system(case: &Case<'_>, requester: ObjectId, library: &str) -> bool {
    if is_libc(library) {
        return true;
    }
    let loaded = case.process.resolved(requester, library.as_ref());
    let is_shipped = loaded.is_some_and(|id| !case.is_from_system(id));
    is_system_library(library) && !is_shipped
}

/// Names a version with the symbols that need it, as in "GLIBC_2.34 for dlopen, dlsym".
fn describe_version(need: &VersionNeed<'_>, symbols: &DynamicSymbols<'_>) -> String {
    let mut names = Vec::new();
    for symbol in symbols.all() {
        if symbols.version_of(&symbol).is_some_and(|entry| entry.version() == need.index) {
            names.push(symbol.name());
        }
    }

    if names.is_empty() {
        return lossy(need.name);
    }
    format!("{} for {}", lossy(need.name), some_of(names.into_iter().map(demangle), 6))
}
