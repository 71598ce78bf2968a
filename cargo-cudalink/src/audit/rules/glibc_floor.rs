//! `glibc-too-new`.

use crate::audit::contents::cxx::demangle;
use crate::audit::{Case, Finding};
use crate::loader::{ObjectId, VersionNeed};
use crate::text::{lossy, some_of};
use cudalink_build::Version;

/// For each glibc minor, the newest `GLIBCXX_3.4.x` and `CXXABI_1.3.x` that manylinux counts on.
const CXX_CEILINGS: [(u32, u32, u32); 7] = [
    (17, 19, 7),
    (24, 22, 10),
    (28, 24, 11),
    (31, 28, 12),
    (34, 29, 13),
    (35, 30, 13),
    (39, 33, 15),
];

/// Versions that stand for a feature of the loader, and the minor that brought each.
const NAMED: [(&str, u32); 4] =
    [("ABI_DT_RELR", 36), ("ABI_DT_X86_64_PLT", 42), ("ABI_GNU2_TLS", 42), ("ABI_GNU_TLS", 42)];

pub fn check(case: &Case<'_>) -> Vec<Finding> {
    let (process, Some(floor)) = (&case.process, case.subject.policy.glibc) else {
        return Vec::new();
    };
    let has_own_cxx = process
        .object_named("libstdc++.so.6".as_ref())
        .is_some_and(|index| !case.is_from_system(index));
    let finding = |index: ObjectId| {
        let object = &process.objects[index].object;
        let needs = object.version_needs();
        let mut too_new: Vec<_> = needs
            .iter()
            .filter_map(|need| {
                Some((oldest_glibc(need, has_own_cxx).filter(|own| *own > floor)?, need))
            })
            .collect();
        too_new.sort_by_key(|(glibc, _)| std::cmp::Reverse(*glibc));
        let name = process.name_of(index);
        let reasons = too_new.iter().map(|(_, need)| {
            (lossy(need.name), some_of(object.symbols_needing(need).into_iter().map(demangle), 6))
        });
        let reasons: Vec<String> = reasons
            .map(
                |(version, symbols)| {
                    if symbols.is_empty() { version } else { format!("{version} for {symbols}") }
                },
            )
            .collect();
        let message = format!(
            "{name} needs a system with glibc {}, above the floor of {floor}: {}",
            too_new.first()?.0,
            reasons[0]
        );
        Some(
            case.finding(&super::GLIBC_TOO_NEW, index, &name, message)
                .notes(reasons[1..].iter().map(|reason| format!("also {reason}"))),
        )
    };
    process.object_ids().filter(|index| !case.is_from_system(*index)).filter_map(finding).collect()
}

fn oldest_glibc(need: &VersionNeed<'_>, has_own_cxx: bool) -> Option<Version> {
    let (family, version) =
        std::str::from_utf8(need.name).ok().filter(|_| !need.is_weak)?.split_once('_')?;
    let of_minor = |minor| Version::new(&[2, minor]);
    if family == "GLIBC" {
        return Version::exact(version).or_else(|| {
            NAMED.iter().find(|(name, _)| *name == version).map(|(_, minor)| of_minor(*minor))
        });
    }
    let last = *Version::exact(version)
        .filter(|_| !has_own_cxx && matches!(family, "GLIBCXX" | "CXXABI"))?
        .parts()
        .get(2)?;
    let admits = |(_, glibcxx, cxxabi): &&(u32, u32, u32)| {
        last <= if family == "GLIBCXX" { *glibcxx } else { *cxxabi }
    };
    Some(of_minor(CXX_CEILINGS.iter().find(admits).map_or(40, |(minor, ..)| *minor)))
}
