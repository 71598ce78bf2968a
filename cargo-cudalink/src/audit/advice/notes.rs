//! Adds notes to a finding about a missing library: where the loader looked, and where the library
//! is.

use super::obstacles::Obstacle;
use super::{copies, help, packed};
use crate::audit::case::Case;
use crate::audit::finding::Finding;
use crate::audit::vendor::is_in_catalog;
use crate::helper::catalog::FileName;
use crate::helper::util::files::{dir_of, name_of};
use crate::helper::util::text::push_unique;
use crate::loader::{CacheSource, ObjectId, Process, Request, Via};
use crate::util::text::{display_path, some_of};
use crate::vfs::{Mount, MountKind};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

const MOST_PLACES_LISTED: usize = 12;

/// Adds notes and help to the finding about a request that was not met.
pub fn advise(case: &Case<'_>, request: &Request, mut finding: Finding) -> Finding {
    finding.notes.extend(search_notes(case, request));

    if let Some(obstacle) = Obstacle::detect(case, request) {
        return obstacle.explain(finding);
    }
    match case.subject.mount() {
        Some(mount) => advise_in_mount(case, request, mount, finding),
        None => advise_on_disk(case, request, finding),
    }
}

/// Adds the advice for an artifact on this machine's disk. A copy of the library is searched for
/// near the artifact, and then in all CUDA installations.
fn advise_on_disk(case: &Case<'_>, request: &Request, mut finding: Finding) -> Finding {
    let name = name_of(request.name.as_ref());
    let mut dirs = copies::nearby_dirs(case);

    // Searching the installations is slow. So do it only for a library that they may have, which is
    // one in the catalog, and only if there is no copy nearby.
    if is_in_catalog(&name) && copies::find(case, request, &dirs).is_none() {
        match case.subject.installations.for_object(case.process.root()) {
            Ok(installations) => dirs.extend(installations.dirs_for(&name)),
            Err(cause) => {
                let cause = cause.to_string();
                let first_line = cause.lines().next().unwrap_or_default();
                finding.notes.push(format!("cannot look for other copies: {first_line}"));
            }
        }
    }

    let Some(copy) = copies::find(case, request, &dirs) else {
        finding.notes.extend(other_release_note(case, &name, &dirs));
        return finding.help(help::without_copy(case, &name));
    };

    let dir = dir_of(&copy);
    finding.notes.push(location_note(case, request, dir, &case.readable_path(dir)));
    match crate_whose_rpath_was_lost(case, dir) {
        Some(dependency) => finding
            .note(format!(
                "the crate `{dependency}` asked for that rpath, but cargo does not pass a \
                 dependency's linker arguments on"
            ))
            .help(help::for_lost_rpath(case, dependency, &name, dir)),
        None => finding.help(help::with_copy(case, &name, dir)),
    }
}

/// Adds the advice for an artifact in an archive, a package or an image. Only that `mount` is
/// searched, because this machine's libraries are not shipped with the artifact.
fn advise_in_mount(
    case: &Case<'_>,
    request: &Request,
    mount: &Mount,
    mut finding: Finding,
) -> Finding {
    let name = name_of(request.name.as_ref());
    let dirs = packed::dirs_with(mount, &name);
    let Some(copy) = copies::find(case, request, &dirs) else {
        finding.notes.extend(other_release_note(case, &name, &dirs));
        let help = help::in_same_environment(case, &name);
        return finding.help(help.unwrap_or_else(|| packed::help_without_copy(mount, &name)));
    };

    let dir = dir_of(&copy);
    finding.notes.push(location_note(case, request, dir, &mount.shown_path(dir)));
    if case.process.environment().cache != CacheSource::File
        && packed::is_in_stored_cache(case, &request.name)
    {
        finding = finding.note(if mount.kind == MountKind::Root {
            "the image's ld.so.cache has it, but NVIDIA's container runtime makes that anew from /etc/ld.so.conf"
        } else {
            "ld.so.cache has it, but installing the package makes that anew from /etc/ld.so.conf"
        });
    }
    finding.help(packed::help_with_copy(case, mount, dir))
}

/// Returns a note for each dangling symlink that the loader tried, and then a note that lists the
/// directories that it searched.
fn search_notes(case: &Case<'_>, request: &Request) -> Vec<String> {
    let name = name_of(request.name.as_ref());
    let mut notes = Vec::new();
    let mut places = Vec::new();

    for place in case.process.searched(request) {
        let mut shown = display_path(case.readable_path(&place.dir));
        if !matches!(place.via, Via::LdCache | Via::Default) {
            shown += &format!(" ({})", place.via.name());
        }
        push_unique(&mut places, shown);

        let path = place.dir.join(&*name);
        if let Some(target) = case.process.files().dangling_target(&path) {
            let (link, target) = (display_path(path), target.display());
            notes.push(format!("{link} is a symlink to {target}, which leads nowhere"));
        }
    }

    if !places.is_empty() {
        notes.push(format!("searched {}", some_of(places, MOST_PLACES_LISTED)));
    }
    notes
}

/// Returns the note that the library is in `dir`. `shown_dir` is the same directory as it is
/// displayed.
fn location_note(case: &Case<'_>, request: &Request, dir: &Path, shown_dir: &Path) -> String {
    let note = format!("it is in {}", display_path(shown_dir));
    match why_not_inherited(&case.process, request.requester, dir) {
        Some(reason) => format!("{note}, {reason}"),
        None => note,
    }
}

/// Explains why `requester` does not search `dir`, although an object that loaded it, directly or
/// not, has `dir` in its rpath or runpath. Returns `None` if there is no such object. The rules are
/// in [ld.so(8)](https://man7.org/linux/man-pages/man8/ld.so.8.html).
fn why_not_inherited(process: &Process<'_>, requester: ObjectId, dir: &Path) -> Option<String> {
    let chain = process.chain(requester);
    let owner = chain.into_iter().find(|id| has_on_search_path(process, *id, dir))?;
    if owner == requester {
        return None;
    }

    let reason = if process.objects[owner].object.runpath().is_some() {
        "RUNPATH, which libraries do not inherit".to_owned()
    } else if process.objects[requester].object.runpath().is_some() {
        let requester = process.name_of(requester);
        format!("RPATH, which {requester} ignores because it has a RUNPATH of its own")
    } else {
        "RPATH, which a library opened at run time inherits only from an executable".to_owned()
    };
    Some(format!("on {}'s {reason}", process.name_of(owner)))
}

/// Whether an object's own rpath or runpath contains `dir`, once symlinks are resolved.
pub(super) fn has_on_search_path(process: &Process<'_>, id: ObjectId, dir: &Path) -> bool {
    let files = process.files();
    let real_dir = files.real(dir);
    process.objects[id].search_dirs.iter().any(|place| files.real(&place.dir) == real_dir)
}

/// Returns a note that points to another release of the missing library, if `dirs` have one.
fn other_release_note(case: &Case<'_>, name: &str, dirs: &[PathBuf]) -> Option<String> {
    let wanted = FileName::parse(name)?;

    for dir in dirs {
        let entries = case.process.files().list(dir);
        // Of `libfoo.so.1` and `libfoo.so.1.2.3`, show the soname, which sorts first.
        if let Some(other) = entries.iter().filter(|entry| is_other_release(entry, wanted)).min() {
            let path = display_path(case.readable_path(&dir.join(other)));
            return Some(format!("another release is at {path}"));
        }
    }
    None
}

/// Whether a file is the library `wanted` with another soname number.
fn is_other_release(file_name: &OsStr, wanted: FileName<'_>) -> bool {
    let Some(file) = file_name.to_str().and_then(FileName::parse) else { return false };
    file.has_stem(wanted.stem)
        && file.is_dll == wanted.is_dll
        && file.abi().is_some()
        && file.abi() != wanted.abi()
}

/// Returns the dependency whose build script asked for `dir` as an rpath, if the artifact did not
/// get that rpath.
fn crate_whose_rpath_was_lost<'c>(case: &'c Case<'_>, dir: &Path) -> Option<&'c str> {
    if case.search_dirs().iter().any(|place| place.dir == dir) {
        return None;
    }
    let rpaths = &case.subject.facts.as_ref()?.dependency_rpaths;
    let (dependency, _) = rpaths.iter().find(|(_, rpath)| rpath == dir)?;
    Some(dependency)
}
