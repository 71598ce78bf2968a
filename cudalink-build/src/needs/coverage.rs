//! Compares a build's needs with the entries of `cudalink.lock`, without looking at any package.

use super::build::Needs;
use super::majors::{admitted_majors, minor_releases};
use crate::catalog::{LibrarySpec, Role};
use crate::manifest::LibraryRequest;
use crate::store::lock::{LockedPackage, LockedSet, PackageSource};
use crate::util::error::Result;
use crate::util::text::join;
use crate::util::version::Version;

/// Picks the entry that a build takes from the `entries` of its platform, which are sorted with the
/// newest CUDA major first. Returns `None` if the needs admit the major of none.
///
/// An entry whose versions suit the needs as they are goes before one that would have to change.
/// Which libraries an entry has plays no part, because the crates of one build need different
/// libraries, and must all take the same entry.
pub fn entry_for<'e>(entries: &'e [LockedSet], needs: &Needs) -> Option<&'e LockedSet> {
    let mut admitted =
        entries.iter().filter(|entry| entry.major().is_none_or(|major| needs.admit_major(major)));
    let suitable = admitted.clone().find(|entry| why_versions_differ(entry, needs).is_none());
    suitable.or(admitted.next())
}

/// Returns the first reason why an entry has to change, or `None` if it is up to date.
pub fn why_outdated(locked: &LockedSet, needs: &Needs) -> Result<Option<String>> {
    Ok(match first_missing_name(locked, needs)? {
        Some(name) => Some(format!("it lacks {name}")),
        None => why_versions_differ(locked, needs),
    })
}

/// Says why the release or a library of an entry does not suit the needs or the declared target.
pub fn why_versions_differ(locked: &LockedSet, needs: &Needs) -> Option<String> {
    if let Some(why) = why_release_is_unsuitable(locked, needs) {
        return Some(why);
    }
    let request = needs.requests.iter().find(|request| has_other_version(locked, request))?;
    Some(format!("its {} is not `{}`", request.spec.name, request.version))
}

/// Returns the first needed library or tool that is not among the names recorded in the lock.
fn first_missing_name(locked: &LockedSet, needs: &Needs) -> Result<Option<String>> {
    let covered = Needs::from_names(&locked.names)?;
    let mut lockable = needs.requests.iter().filter(|request| is_lockable(request));
    if let Some(request) = lockable.find(|request| !covers(&covered, request)) {
        return Ok(Some(request.plain_name()));
    }

    let covered_tools = covered.tool_names();
    let tool = needs.tool_names().into_iter().find(|tool| !covered_tools.contains(tool));
    Ok(tool.map(str::to_owned))
}

/// Whether packages must provide a request. A driver's library that is only opened needs none.
fn is_lockable(request: &LibraryRequest) -> bool {
    request.spec.role != Role::Driver || request.links_driver()
}

/// Whether `covered` has the requested library. A static library also covers a request for the
/// shared one, but not the other way round.
fn covers(covered: &Needs, request: &LibraryRequest) -> bool {
    (covered.requests.iter())
        .any(|locked| locked.spec == request.spec && (locked.statically || !request.statically))
}

/// Says why the locked CUDA release does not suit the declared target or the required versions.
fn why_release_is_unsuitable(locked: &LockedSet, needs: &Needs) -> Option<String> {
    let release = locked.release()?;
    let is_admitted = needs.cuda.may_match(release);

    // A broken limit of the target makes the lock outdated if the limit is strict, or if
    // `needs.cuda` rules the release out too. A non-strict limit alone is not enough, because
    // `install` skips such a limit when no release can meet it.
    let broken =
        needs.target.declared().broken_limits(needs, release, |spec| locked_version(locked, spec));
    if let Some(limit) = broken.iter().find(|limit| limit.is_strict() || !is_admitted) {
        return Some(format!("it has CUDA {release}, and {}", limit.reason));
    }
    if !is_admitted {
        return Some(format!(
            "it has CUDA {release}, and the project needs {}",
            needed_cuda(needs)
        ));
    }
    None
}

/// Names the CUDA that `needs` ask for: its majors if they leave the minor open, as in "CUDA 11 or
/// 12", or else the requirement itself.
fn needed_cuda(needs: &Needs) -> String {
    let majors = admitted_majors(&needs.cuda);
    let is_whole_major =
        |major: &u32| minor_releases(*major).all(|release| needs.cuda.matches(release));
    if majors.is_empty() || !majors.iter().all(is_whole_major) {
        return format!("CUDA `{}`", needs.cuda);
    }
    format!("CUDA {}", join(majors.iter().rev(), " or "))
}

/// Whether the lock has the requested library in a version that the request does not admit.
pub fn has_other_version(locked: &LockedSet, request: &LibraryRequest) -> bool {
    locked_version(locked, request.spec).is_some_and(|version| !request.version.may_match(version))
}

/// Returns the version of a library's package in the lock, if the lock has that package.
pub fn locked_version(locked: &LockedSet, library: &LibrarySpec) -> Option<Version> {
    let package = locked.packages.iter().find(|package| is_package_of(locked, package, library))?;
    Version::leading(&package.version)
}

/// Whether a package of a locked set belongs to a library. With conda, the library's `-dev` and
/// `-static` packages belong to it too.
pub fn is_package_of(locked: &LockedSet, package: &LockedPackage, library: &LibrarySpec) -> bool {
    match locked.source {
        PackageSource::Wheels => {
            // Without a known CUDA release, any major works here. Such a lock may still have a
            // framework such as PyTorch, whose wheel has the same name for all majors.
            let major = locked.major().unwrap_or(0);
            package.name == library.wheel_name(major)
        }
        PackageSource::Conda => library.conda.as_ref().is_some_and(|conda| {
            conda_stem(&package.name) == conda_stem(conda.name)
                || package.name == conda.for_building()
        }),
    }
}

/// Returns the part of a name that all conda packages of one library share. cuDNN, for example,
/// comes as `cudnn`, `libcudnn` and `libcudnn-dev`.
fn conda_stem(package_name: &str) -> &str {
    package_name.trim_start_matches("lib").trim_end_matches("-dev").trim_end_matches("-static")
}
