//! What is wrong only in a wheel: paths of the build machine, renamed libraries, and packages
//! that it loads from but does not require.

use crate::audit::wheel_requirements::{Dependency, ways_to};
use crate::audit::{Case, Finding, Level, is_vendor_file};
use crate::helper::catalog::FileName;
use crate::helper::discover::packages::Package;
use crate::helper::link::search_path::is_system_dir;
use crate::inputs::wheel::Wheel;
use crate::loader::{GroupId, ObjectId};
use crate::text::lossy;
use cudalink_build::Version;

pub fn check(case: &Case<'_>) -> Vec<Finding> {
    let (process, Some(wheel)) = (&case.process, &case.subject.wheel) else { return Vec::new() };
    let real = |index: ObjectId| {
        process
            .files()
            .real(&process.objects[index].origin)
            .join(process.objects[index].path.file_name().unwrap_or_default())
    };
    let is_member = |index: ObjectId| real(index).starts_with(wheel.site());
    let mut findings = Vec::new();
    if wheel.is_bare() {
        let name = process.name_of(ObjectId::ROOT);
        let message =
            format!("{name} is judged as pip would install it, beside this machine's wheels");
        findings.push(
            case.finding(&super::NOT_CHECKED, ObjectId::ROOT, &name, message)
                .level(Level::Note)
                .help("audit the .whl too, for what it requires"),
        );
    }
    let mut unrequired = Vec::new();
    for (index, loaded) in process.objects_with_ids() {
        let name = process.name_of(index);
        if is_member(index) {
            let own = case.own_name(index).filter(|own| own.is_renamed);
            if let Some(spec) =
                own.and_then(|own| own.family()).filter(|spec| spec.is_from_nvidia())
            {
                findings.push(case.finding(
                    &super::RENAMED_LIBRARY,
                    index,
                    &name,
                    format!("{name} is a renamed copy of NVIDIA's {}", spec.name),
                ));
            }
            let needed =
                loaded.object.binary.needed().into_iter().filter(|name| name.starts_with('/'));
            let dirs = loaded
                .object
                .search_path()
                .map(lossy)
                .filter(|entry| entry.starts_with('/') && !is_system_dir(entry.as_ref()));
            let absolute: Vec<String> =
                dirs.chain(needed).filter(|_| !is_vendor_file(&loaded.path)).collect();
            if !absolute.is_empty() {
                let message = format!(
                    "{name} carries absolute paths of the build machine: {}",
                    absolute.join(", ")
                );
                let help = "set `rpath = \"wheel\"`; after `maturin develop`, which edits cargo's artifact, run `cargo clean -p` on the package";
                findings
                    .push(case.finding(&super::BUILD_DIR_PATH, index, &name, message).help(help));
            }
        } else if process.chain(index).into_iter().rev().nth(1).is_some_and(is_member)
            && is_vendor_file(&loaded.path)
        {
            let finding = Package::owning(&real(index))
                .filter(|package| !wheel.is_bare() && !unrequired.contains(&package.name))
                .and_then(|package| {
                    Some((unrequired_package(case, index, &package, wheel)?, package.name))
                });
            if let Some((finding, package)) = finding {
                findings.push(finding);
                unrequired.push(package);
            }
        }
    }
    findings
}

fn unrequired_package(
    case: &Case<'_>,
    index: ObjectId,
    package: &Package,
    wheel: &Wheel,
) -> Option<Finding> {
    let (name, loaded) = (case.process.name_of(index), &case.process.objects[index]);
    // A file with a minor version in its name is in that release alone.
    let tied = FileName::parse(&name)
        .and_then(|name| name.version)
        .filter(|version| version.minor().is_some() && *version == package.version.truncated(2));
    let line = tied.unwrap_or(package.version.truncated(1));
    let mut ways = ways_to(package, wheel.site(), loaded.object.pe().is_some());
    ways.retain(|way| way.admits(package));
    let stays = |way: &Dependency| {
        let later = |tied: Version| Version::new(&[tied.major(), tied.minor().unwrap_or(0) + 1]);
        tied.is_none_or(|tied| way.versions.check(later(tied)) == Some(false))
    };
    let (level, lack) =
        match ways.iter().filter(|way| stays(way)).min_by_key(|way| way.by_extra.is_some()) {
            Some(way) => (
                Level::Warning,
                format!(
                    "requires only with its extra `{}`",
                    way.by_extra.as_ref().filter(|_| loaded.group == GroupId::START)?
                ),
            ),
            None if ways.is_empty() => (case.severity(loaded.group), "does not require".to_owned()),
            None => (case.severity(loaded.group), format!("does not hold to {line}")),
        };
    let message = format!("{name} loads from the package {}, which the wheel {lack}", package.name);
    let help = format!("add \"{}=={line}.*\" to `dependencies` in pyproject.toml", package.name);
    Some(case.finding(&super::MISSING_LIBRARY, index, &name, message).level(level).help(help))
}
