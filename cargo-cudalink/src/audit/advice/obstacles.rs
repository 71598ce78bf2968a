//! Explains why the loader misses a library that is in a directory on the search path.

use super::copies::is_usable;
use crate::audit::case::Case;
use crate::audit::deleted;
use crate::audit::finding::Finding;
use crate::helper::catalog::{self, without_so_version};
use crate::helper::host::FileSource;
use crate::helper::util::files::{dir_of, name_of, with_slashes};
use crate::helper::util::text::shell_word;
use crate::loader::{Files, ObjectId, Outcome, Request, Via, tokens};
use crate::util::text::display_path;
use itertools::Itertools;
use std::path::{Path, PathBuf};

/// Something that hides a library from the loader although the search path is right: a lost
/// symlink or file, a missing permission, or a privileged program.
#[derive(Debug)]
pub struct Obstacle {
    /// What the obstacle is.
    note: String,
    /// How to remove the obstacle.
    help: String,
}

impl Obstacle {
    /// Finds the obstacle that made a request fail, if there is one.
    pub fn detect(case: &Case<'_>, request: &Request) -> Option<Self> {
        let files = case.process.files();
        tried_paths(case, request)
            .iter()
            .find_map(|path| lost_symlink(case, path).or_else(|| no_permission(files, path)))
            .or_else(|| secure_mode(case, request))
            .or_else(|| only_soname(case, request))
            .or_else(|| deleted_from_package(case, request))
    }

    /// Adds the obstacle to a finding as a note, and replaces the finding's help.
    pub fn explain(self, finding: Finding) -> Finding {
        finding.note(self.note).help(self.help)
    }
}

/// Lists the paths that the loader tried for a request, leaving out `ld.so.cache`. If the loader
/// stopped at an unusable file, lists only that file.
fn tried_paths(case: &Case<'_>, request: &Request) -> Vec<PathBuf> {
    if let Outcome::Bad { path, .. } = &request.outcome {
        return vec![path.clone()];
    }
    case.process
        .searched(request)
        .into_iter()
        .filter(|place| place.via != Via::LdCache)
        .map(|place| place.dir.join(&request.name))
        .collect()
}

/// Detects that `link` should be a symlink to a library beside it. Zip archives and some file
/// systems drop a symlink, or turn it into a text file that holds the target's name.
fn lost_symlink(case: &Case<'_>, link: &Path) -> Option<Obstacle> {
    let soname = link.file_name()?;
    let target = intended_target(case.process.files(), link)?;
    let target = name_of(&target);
    let link = display_path(case.readable_path(link));

    let note = format!("the library is there as {target}, but the symlink {link} is lost");
    let help = if case.subject.wheel.is_some() {
        format!("a wheel cannot hold symlinks, so pack the library as {}", soname.display())
    } else {
        format!(
            "run `ln -sf {} {}`, and pack with a tool that keeps symlinks",
            shell_word(&target),
            shell_word(&link)
        )
    };
    Some(Obstacle { note, help })
}

/// Finds the file that a symlink such as `libfoo.so.1` should point to: a sibling such as
/// `libfoo.so.1.2.3`, whose soname is the symlink's name.
fn intended_target(files: &Files, link: &Path) -> Option<PathBuf> {
    let soname = link.file_name()?;

    // Parse only the files whose names start with the soname and are longer.
    let mut candidates = files.list(dir_of(link));
    candidates.retain(|name| {
        name != soname && name.as_encoded_bytes().starts_with(soname.as_encoded_bytes())
    });
    candidates.sort();

    let mut last_first = candidates.iter().rev().map(|name| link.with_file_name(name));
    last_first.find(|path| {
        files.object(path).is_some_and(|object| object.soname.as_deref() == Some(soname))
    })
}

/// Detects a request for a plain name such as `libfoo.so`, where the loader would find the library
/// under its soname.
fn only_soname(case: &Case<'_>, request: &Request) -> Option<Obstacle> {
    let name = request.name.to_str().filter(|name| name.ends_with(".so") && !name.contains('/'))?;
    let (process, files) = (&case.process, case.process.files());

    let mut sonames = Vec::new();
    if let Some(library) = catalog::identify(name) {
        let abis = library.likely_abis(case.runtime_major()).into_iter();
        sonames.extend(abis.map(|abi| library.file_name(Some(abi), /* is_dll */ false)));
    }
    for place in process.searched(request) {
        let entries = files.names_in(&place.dir).into_iter().sorted();
        sonames.extend(entries.filter(|entry| entry != name && without_so_version(entry) == name));
    }

    let mut paths = sonames.iter().filter_map(|own| process.peek(request.requester, own.as_ref()));
    let path = paths.find(|path| is_usable(case, path))?;
    let note = format!("the library is there only as {}", display_path(case.readable_path(&path)));
    let help = if case.subject.wheel.is_some() {
        format!("have it ask for {}, because a wheel cannot hold symlinks", name_of(&path))
    } else {
        symlink_command(case, request.requester, name, &path)
    };
    Some(Obstacle { note, help })
}

/// Returns the advice to make `name` a symlink to the library at `target`, in a directory where
/// `opener` looks for that name.
pub fn symlink_command(case: &Case<'_>, opener: ObjectId, name: &str, target: &Path) -> String {
    let files = case.process.files();
    let mut dirs = case.process.dirs_searched_by(opener, name.as_ref());
    dirs.retain(|place| place.via != Via::LdCache && files.is_dir(&place.dir));

    // Only `ld.so.cache` may lead to the target's own directory, and the cache lacks the new name.
    let is_beside = dirs.iter().any(|place| files.real(&place.dir) == files.real(dir_of(target)));
    let (target, link) = match dirs.iter().find(|place| place.via == Via::Default) {
        Some(place) if !is_beside => {
            let in_root = files.sysroot().and_then(|root| target.strip_prefix(root).ok());
            (Path::new("/").join(in_root.unwrap_or(target)), place.dir.join(name))
        }
        _ => (PathBuf::from(&*name_of(target)), target.with_file_name(name)),
    };
    let link = display_path(case.readable_path(&link));
    format!("run `ln -s {} {}`", shell_word(&with_slashes(&target)), shell_word(&link))
}

/// Detects a library that an installed package's record lists, and that is gone.
fn deleted_from_package(case: &Case<'_>, request: &Request) -> Option<Obstacle> {
    let (package, path) = deleted::installer_for(case, request)?;

    let path = display_path(case.readable_path(&path));
    let note = format!("{} installed it as {path}, which is gone", package.name);
    Some(Obstacle { note, help: deleted::reinstall(&package) })
}

/// Detects a component of `path` that the user has no permission to read.
fn no_permission(files: &Files, path: &Path) -> Option<Obstacle> {
    let denied = files.denied_part(path)?;
    let shown = display_path(&denied);
    let (user, run) = match files.storage.user_at(&denied) {
        Some(user) => (format!("the image's user `{}`", user.name), "run"),
        None => ("this user".to_owned(), "have its owner run"),
    };

    Some(Obstacle {
        note: format!("{user} has no permission for {shown}, which is on the search path"),
        help: format!(
            "{run} `chmod o+rX {}`, or install the library elsewhere",
            shell_word(&shown)
        ),
    })
}

/// Detects a library that is missed because the program runs in [secure-execution mode], in which
/// the loader ignores `$ORIGIN` and `LD_LIBRARY_PATH`.
///
/// [secure-execution mode]: https://man7.org/linux/man-pages/man8/ld.so.8.html#ENVIRONMENT
fn secure_mode(case: &Case<'_>, request: &Request) -> Option<Obstacle> {
    if !case.process.root().access.is_privileged || !is_found_without_privilege(case, request) {
        return None;
    }

    let note = "the program is setuid, setgid or has file capabilities, so the loader ignores its \
                `$ORIGIN` and LD_LIBRARY_PATH";
    let help = "give it an absolute rpath, or drop the privilege with `chmod ug-s` or `setcap -r`";
    Some(Obstacle { note: note.to_owned(), help: help.to_owned() })
}

/// Whether the requested library would be found outside secure-execution mode, through any entry of
/// the program's search path or of `LD_LIBRARY_PATH`.
fn is_found_without_privilege(case: &Case<'_>, request: &Request) -> bool {
    let files = case.process.files();
    let program = &case.process.objects[ObjectId::ROOT];
    let library_path = &case.process.environment().library_path;

    program
        .object
        .search_path()
        .chain(library_path.iter().map(|dir| dir.as_os_str().as_encoded_bytes()))
        .filter_map(|entry| tokens::at_origin(files, entry, program.origin()))
        .any(|place| files.object(&place.dir.join(&request.name)).is_some())
}
