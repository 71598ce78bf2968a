//! Finds what an earlier build has left in cargo's directories, where there are no messages to read.
//!
//! A *profile's directory*, such as `target/release`, has the final programs. With [`build.build-dir`],
//! a second one elsewhere has all that is intermediate. There, a run of a build script is in
//! `build/NAME-HASH`, or from cargo 1.100 on in `build/NAME/HASH`.
//!
//! [`build.build-dir`]: https://doc.rust-lang.org/cargo/reference/config.html#buildbuild-dir

use super::flags::CargoFlags;
use crate::helper::util::files;
use itertools::Itertools;
use std::cmp::Reverse;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use walkdir::WalkDir;

/// Cargo keeps one of these files in each profile's directory.
pub const PROFILE_LOCKS: [&str; 3] = [".cargo-lock", ".cargo-build-lock", ".cargo-artifact-lock"];

/// The files with what a build script printed, from the directory above its `OUT_DIR`.
const SCRIPT_OUTPUTS: [&str; 3] = ["output", "run/stdout", "stdout"];

/// The depth of `TRIPLE/PROFILE/examples/NAME` in a target directory.
const DEEPEST_PROGRAM: usize = 4;

/// The depth of `build/NAME/HASH/out/FILE` in a profile's directory.
const DEEPEST_LINKED_FILE: usize = 5;

/// Cargo's own directories in a profile's directory. They keep the outdated results of earlier
/// builds for ever.
const INTERMEDIATE_DIRS: [&str; 5] = ["deps", "build", "incremental", ".fingerprint", "doc"];

/// The prefixes that may precede the directory in a `rustc-link-search` directive. See
/// <https://doc.rust-lang.org/cargo/reference/build-scripts.html#rustc-link-search>.
const SEARCH_KINDS: [&str; 5] = ["dependency=", "crate=", "native=", "framework=", "all="];

/// Finds the profile's directory that holds a built file or an `OUT_DIR`.
pub fn profile_dir_of(path: &Path) -> Option<&Path> {
    let mut dirs = path.ancestors().skip(1).take(DEEPEST_LINKED_FILE);
    dirs.find(|dir| PROFILE_LOCKS.iter().any(|lock| dir.join(lock).is_file()))
}

/// Walks over a target directory, without the directories of intermediate files.
pub fn final_files(target_dir: &Path) -> impl Iterator<Item = walkdir::Result<walkdir::DirEntry>> {
    let walk = WalkDir::new(target_dir).max_depth(DEEPEST_PROGRAM).sort_by_file_name().into_iter();
    walk.filter_entry(|entry| !INTERMEDIATE_DIRS.iter().any(|name| entry.file_name() == *name))
}

/// Finds where in a target directory cargo has put a file that rustc linked. It is a hard link, or a
/// copy if the build directory is on another file system.
pub fn final_path(target_dir: &Path, linked: &Path) -> Option<PathBuf> {
    let paths = final_files(target_dir).flatten().map(walkdir::DirEntry::into_path);
    // An example also has a link whose name ends in a hash.
    paths.filter(|path| is_copy(path, linked)).min_by_key(|path| path.as_os_str().len())
}

/// Reads what a build script printed, given the directory above its `OUT_DIR`.
pub(super) fn script_output(run_dir: &Path) -> Option<String> {
    files::read_text(&script_output_file(run_dir)?).ok()
}

fn script_output_file(run_dir: &Path) -> Option<PathBuf> {
    SCRIPT_OUTPUTS.iter().map(|name| run_dir.join(name)).find(|path| path.is_file())
}

/// Lists the directories that the build scripts of a built file's profile gave the linker.
///
/// The directories of the latest runs come first, because cargo also keeps the output of older runs
/// with other features or versions. Output that cannot be read is skipped, because the directories
/// are only suggestions.
pub fn link_dirs(file: &Path) -> Vec<PathBuf> {
    let Some(build_dir) = intermediate_dir(file).map(|dir| dir.join("build")) else {
        return Vec::new();
    };
    let run_dirs = WalkDir::new(build_dir).min_depth(1).max_depth(2).into_iter().flatten();
    let mut output_files = run_dirs.filter_map(|dir| script_output_file(dir.path())).collect_vec();
    output_files.sort_by_cached_key(|file| Reverse(modification_time(file)));

    let mut dirs = Vec::new();
    for file in output_files {
        if let Ok(output) = files::read_text(&file) {
            dirs.extend(output.lines().filter_map(parse_link_search));
        }
    }
    dirs
}

/// Finds the profile's directory that has the intermediate files of a built file.
///
/// The place of a separate build directory is a template that only cargo can fill in, so cargo is
/// asked. The build may also have had a variable that is no longer set. So the directories beside the
/// target directory are searched for the file that rustc linked.
fn intermediate_dir(file: &Path) -> Option<PathBuf> {
    let profile_dir = files::real(profile_dir_of(file)?);
    if profile_dir.join("build").is_dir() {
        return Some(profile_dir);
    }

    let target_dir = profile_dir.ancestors().find(|dir| dir.join("CACHEDIR.TAG").is_file())?;
    let project_dir = target_dir.parent()?;
    let flags = CargoFlags { offline: true, ..CargoFlags::default() };
    let configured = [Path::new("."), project_dir].into_iter().filter_map(|dir| {
        let metadata = flags.metadata_command(&["--no-deps"]).current_dir(dir).exec().ok()?;
        metadata.build_directory.map(PathBuf::from)
    });
    let beside = WalkDir::new(project_dir).max_depth(2).into_iter().flatten();

    let below_target = profile_dir.strip_prefix(target_dir).ok()?;
    let build_dirs = configured.chain(beside.map(walkdir::DirEntry::into_path));
    let mut candidates = build_dirs.map(|dir| dir.join(below_target));
    candidates.find(|dir| dir.join("build").is_dir() && has_copy(dir, file))
}

/// Whether a profile's directory has a file with the content of `file`.
fn has_copy(profile_dir: &Path, file: &Path) -> bool {
    let mut entries =
        WalkDir::new(profile_dir).max_depth(DEEPEST_LINKED_FILE).into_iter().flatten();
    entries.any(|entry| is_copy(entry.path(), file))
}

/// Whether two paths are links to one file, or have the same content.
fn is_copy(one: &Path, other: &Path) -> bool {
    let size_of = |path: &Path| Some(path.metadata().ok().filter(Metadata::is_file)?.len());
    size_of(one).is_some_and(|size| size_of(other) == Some(size))
        && (modification_time(one) == modification_time(other)
            || fs_err::read(one).ok() == fs_err::read(other).ok())
}

fn modification_time(file: &Path) -> Option<SystemTime> {
    file.metadata().ok()?.modified().ok()
}

/// Returns the directory in a line of a build script's output, if it is a `rustc-link-search`.
fn parse_link_search(line: &str) -> Option<PathBuf> {
    let directive = line.strip_prefix("cargo:")?.trim_start_matches(':');
    let value = directive.strip_prefix("rustc-link-search=")?;
    Some(without_search_kind(value).into())
}

/// Strips a prefix such as `native=` from the value of a `rustc-link-search` directive.
pub fn without_search_kind(value: &str) -> &str {
    SEARCH_KINDS.iter().find_map(|kind| value.strip_prefix(kind)).unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_search_kind_is_stripped_from_a_link_directory() {
        for (value, dir) in [
            ("/a/lib", "/a/lib"),
            ("native=/a/lib", "/a/lib"),
            ("dependency=/a/lib", "/a/lib"),
            ("/cuda=12/lib", "/cuda=12/lib"),
            ("all=/cuda=12/lib", "/cuda=12/lib"),
        ] {
            assert_eq!(without_search_kind(value), dir);
        }
    }
}
