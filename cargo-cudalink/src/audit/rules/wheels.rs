//! Reports what is wrong only in a wheel: renamed libraries, paths of the build machine, tags that
//! do not fit, and packages that the wheel loads libraries from but does not require.

use super::build_dir::BUILD_DIR_PATH;
use super::glibc_floor;
use super::libraries::{BAD_LIBRARY, MISSING_LIBRARY};
use super::not_checked::NOT_CHECKED;
use super::rule::Rule;
use crate::audit::advice;
use crate::audit::case::Case;
use crate::audit::code::Code;
use crate::audit::finding::{Finding, Level};
use crate::audit::wheel::UnpackedWheel;
use crate::audit::wheel::requirements::{Dependency, dependencies_on, environments};
use crate::helper::catalog::FileName;
use crate::helper::discover::packages::Package;
use crate::helper::link::paths::is_system_dir;
use crate::loader::{GroupId, ObjectId};
use crate::util::text::lossy;
use anyhow::Result;
use cudalink_build::Version;
use std::path::PathBuf;

pub static RULE: Rule = Rule::new(&[&RENAMED_LIBRARY], check);

pub static RENAMED_LIBRARY: Code = Code {
    number: 20,
    name: "renamed-library",
    level: "error",
    summary: "A wheel carries a renamed NVIDIA library.",
    explanation: "`auditwheel repair` copies a library under a new name and edits it. NVIDIA's \
        licence allows only unmodified files, code that opens the library by name no longer finds \
        it, and a second copy loads beside the first.",
    fix: "Set `rpath = \"wheel\"`, and `auditwheel = \"warn\"` under `[tool.maturin]`, and require \
        NVIDIA's wheel.",
};

fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    let Some(wheel) = &case.subject.wheel else { return Ok(Vec::new()) };

    let mut findings = Vec::new();
    if wheel.is_bare_extension() {
        findings.push(no_wheel_to_check(case));
    }
    findings.extend(other_processor(case, wheel));

    let mut reported_packages = Vec::new();
    for id in case.process.object_ids() {
        if is_in_wheel(case, id, wheel) {
            findings.extend(renamed_library(case, id));
            findings.extend(absolute_paths(case, id));
            findings.extend(above_tagged_glibc(case, id, wheel));
        } else if let Some(package) = package_to_require(case, id, wheel)
            && !reported_packages.contains(&package.name)
            && let Some(finding) = check_package_is_required(case, id, &package, wheel)?
        {
            findings.push(finding);
            reported_packages.push(package.name);
        }
    }
    Ok(findings)
}

fn is_in_wheel(case: &Case<'_>, id: ObjectId, wheel: &UnpackedWheel) -> bool {
    wheel.holds(&installed_path(case, id))
}

/// Returns an object's path with its directory resolved. If the file itself is a symlink, that is
/// not followed.
///
/// The wheel is unpacked into a temporary environment, in which this machine's installed wheels
/// appear as symlinked directories. Resolving those symlinks separates their files from the wheel's
/// own.
fn installed_path(case: &Case<'_>, id: ObjectId) -> PathBuf {
    let loaded = &case.process.objects[id];
    let real_dir = case.process.files().real(loaded.origin());
    real_dir.join(loaded.path.file_name().unwrap_or_default())
}

/// Returns a note that an extension module is audited without its wheel, so that the wheel's
/// requirements cannot be checked.
fn no_wheel_to_check(case: &Case<'_>) -> Finding {
    let name = case.process.name_of(ObjectId::ROOT);
    let message = format!("{name} is judged as pip would install it, beside this machine's wheels");
    case.finding(&NOT_CHECKED, ObjectId::ROOT, message)
        .level(Level::Note)
        .help("audit the .whl too, for what it requires")
}

/// Reports an extension module that is built for another processor than the wheel's tag names.
fn other_processor(case: &Case<'_>, wheel: &UnpackedWheel) -> Option<Finding> {
    let tagged = wheel.tags.target.arch;
    let (_, arch) = case.process.root().binary.platform();
    if !wheel.tags.names_arch || arch == tagged || case.extension.is_none() {
        return None;
    }

    let name = case.process.name_of(ObjectId::ROOT);
    let message =
        format!("{name} is built for {}, and the wheel's tag says {}", arch.name(), tagged.name());
    let finding = case.finding(&BAD_LIBRARY, ObjectId::ROOT, message);
    Some(finding.help("build the wheel for one target, and let the build name it"))
}

/// Returns a note if a file needs a newer glibc than the wheel's tag promises. It is not an error,
/// because the wheel still works wherever glibc is new enough. With `--glibc`, the rule in
/// `glibc_floor` does the check instead.
fn above_tagged_glibc(case: &Case<'_>, id: ObjectId, wheel: &UnpackedWheel) -> Option<Finding> {
    if case.subject.policy.glibc().is_some() {
        return None;
    }

    let floor = wheel.tags.glibc?;
    let finding = glibc_floor::check_object(case, id, floor)?;
    let note = format!("the wheel's tag promises glibc {floor}; `--glibc {floor}` demands that");
    Some(finding.level(Level::Note).note(note))
}

/// Reports one of NVIDIA's libraries that a tool such as auditwheel has given a hashed name.
fn renamed_library(case: &Case<'_>, id: ObjectId) -> Option<Finding> {
    let name = case.own_name(id)?;
    let spec = name.family()?;
    if !name.is_renamed || !spec.is_from_nvidia() {
        return None;
    }

    let message =
        format!("{} is a renamed copy of NVIDIA's {}", case.process.name_of(id), spec.name);
    let help = "exclude it from `auditwheel repair`, and require NVIDIA's wheel";
    Some(case.finding(&RENAMED_LIBRARY, id, message).help_unless_rust(case.subject, help))
}

/// Reports absolute paths in the search path or the `DT_NEEDED` entries of one of the user's files.
fn absolute_paths(case: &Case<'_>, id: ObjectId) -> Option<Finding> {
    let object = &case.process.objects[id].object;
    let dirs = object.search_path().map(lossy).filter(|dir| !is_system_dir(dir.as_ref()));
    let paths: Vec<String> =
        dirs.chain(object.binary.needed()).filter(|path| path.starts_with('/')).collect();
    if paths.is_empty() || case.is_vendors(id) {
        return None;
    }

    let name = case.process.name_of(id);
    let message =
        format!("{name} carries absolute paths of the build machine: {}", paths.join(", "));
    let help = if !case.subject.is_users_rust() {
        "give it only paths that start with `$ORIGIN`"
    } else if advice::searches_other_wheels(object) {
        "run `cargo clean -p` on the package and build again, because `maturin develop` edits \
         cargo's artifact; if the paths stay, remove the linker flag that adds them"
    } else {
        "set `rpath = \"wheel\"`; after `maturin develop`, which edits cargo's artifact, run \
         `cargo clean -p` on the package"
    };
    Some(case.finding(&BUILD_DIR_PATH, id, message).help(help))
}

/// Returns the installed Python package that contains the library `id`, if the wheel must require
/// that package. It must if the library is from NVIDIA or a framework, and a file of the wheel
/// loads it directly.
fn package_to_require(case: &Case<'_>, id: ObjectId, wheel: &UnpackedWheel) -> Option<Package> {
    let requester = case.process.requester_of(id)?;
    if wheel.is_bare_extension() || !is_in_wheel(case, requester, wheel) || !case.is_vendors(id) {
        return None;
    }
    Package::owning(case.process.files(), &installed_path(case, id))
}

/// Checks that the wheel requires the package of the library `id`, under every Python that the
/// wheel installs on. Returns the most severe finding.
fn check_package_is_required(
    case: &Case<'_>,
    id: ObjectId,
    package: &Package,
    wheel: &UnpackedWheel,
) -> Result<Option<Finding>> {
    let mut findings = Vec::new();
    for environment in environments(wheel)? {
        let dependencies = dependencies_on(package, wheel, &environment)?;
        findings.extend(check_dependencies(case, id, package, dependencies));
    }
    Ok(findings.into_iter().min_by_key(|finding| finding.level))
}

/// Checks that at least one of `dependencies`, the wheel's requirements on `package`, selects a
/// release that contains the library `id`.
fn check_dependencies(
    case: &Case<'_>,
    id: ObjectId,
    package: &Package,
    mut dependencies: Vec<Dependency>,
) -> Option<Finding> {
    let name = case.process.name_of(id);
    let group = case.process.objects[id].group;

    dependencies.retain(|dependency| dependency.admits(package));
    let is_required_at_all = !dependencies.is_empty();

    // If only one minor release has a file of this name, the dependency must also exclude the next
    // minor release.
    let series = releases_with_file(package, &name);
    if let Some(minor) = series.minor() {
        let next_release = Version::new(&[series.major(), minor + 1]);
        dependencies.retain(|dependency| !dependency.admits_some_of(next_release));
    }

    let best = dependencies.iter().min_by_key(|dependency| dependency.only_with_extra.is_some());
    let (level, fault) = match best {
        None if is_required_at_all => (case.severity(group), format!("does not hold to {series}")),
        None => (case.severity(group), "does not require".to_owned()),
        // A library that loads at start must not depend on an extra. That is acceptable only for a
        // library that is opened at run time.
        Some(Dependency { only_with_extra: Some(extra), .. }) if group == GroupId::START => {
            (Level::Warning, format!("requires only with its extra `{extra}`"))
        }
        Some(_) => return None,
    };

    let message =
        format!("{name} loads from the package {}, which the wheel {fault}", package.name);
    let help = format!("add \"{}=={series}.*\" to `dependencies` in pyproject.toml", package.name);
    Some(case.finding(&MISSING_LIBRARY, id, message).level(level).help(help))
}

/// Returns the version prefix of the releases of `package` that have a file of this name: 12 for
/// `libnvrtc.so.12`, but 12.9 for `libnvrtc-builtins.so.12.9`.
fn releases_with_file(package: &Package, file_name: &str) -> Version {
    let major_and_minor = package.version.truncated(2);
    let in_name = FileName::parse(file_name).and_then(|name| name.version);
    match in_name {
        Some(version) if version.minor().is_some() && version == major_and_minor => version,
        _ => package.version.truncated(1),
    }
}
