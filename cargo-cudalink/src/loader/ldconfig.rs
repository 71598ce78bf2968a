//! The cache that `ldconfig` would write, after glibc's [`elf/ldconfig.c`].
//!
//! [`elf/ldconfig.c`]: https://sourceware.org/git/?p=glibc.git;a=blob;f=elf/ldconfig.c

use super::files::Files;
use super::ld_cache;
use crate::helper::host::FileSource;
use crate::helper::util::files::{dir_of, name_of};
use crate::vfs::Storage;
use glob::Pattern;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use std::path::{Path, PathBuf};

/// The file that lists the directories to scan.
pub const CONFIG: &str = "/etc/ld.so.conf";

/// The file that `ldconfig` writes.
pub const CACHE: &str = "/etc/ld.so.cache";

/// The most configuration files that are read. They may include each other.
const MAX_CONFIG_FILES: usize = 200;

/// Lists the directories that the configuration files matching `pattern` name, in order. Both are
/// paths of the audited machine.
pub fn dirs_in(files: &Files, pattern: &str) -> Vec<PathBuf> {
    // ldconfig runs as root.
    let files = Files::new(Storage { user: None, ..files.storage.clone() });
    let mut dirs = Vec::new();
    read_configs(&files, pattern.as_ref(), &mut FxHashSet::default(), &mut dirs);
    dirs
}

fn read_configs(
    files: &Files,
    pattern: &Path,
    seen: &mut FxHashSet<PathBuf>,
    dirs: &mut Vec<PathBuf>,
) {
    let (config_dir, Ok(name_pattern)) = (dir_of(pattern), Pattern::new(&name_of(pattern))) else {
        return;
    };
    let names = files.names_in(&files.rooted(config_dir)).into_iter();

    for name in names.filter(|name| name_pattern.matches(name) && !name.starts_with('.')).sorted() {
        let config = files.real(&files.rooted(&config_dir.join(name)));
        if seen.len() == MAX_CONFIG_FILES || !seen.insert(config.clone()) {
            continue;
        }
        for line in files.text(&config).lines() {
            let line = line.split('#').next().unwrap_or_default().trim();
            if let Some(("include", patterns)) = line.split_once([' ', '\t']) {
                for included in patterns.split_whitespace() {
                    read_configs(files, &config_dir.join(included), seen, dirs);
                }
            } else if line.starts_with('/') {
                dirs.push(line.into());
            }
        }
    }
}

/// The files that `ldconfig` finds in its directories. Their sonames are read only on demand.
#[derive(Debug)]
pub struct ScannedLibraries {
    /// For a name such as `libfoo`, the files that are called `libfoo.so` with any version. They are in
    /// the order of their directories.
    by_stem: FxHashMap<String, Vec<PathBuf>>,
}

impl ScannedLibraries {
    /// Lists the libraries in `dirs`, which are paths on this machine.
    pub fn scan(files: &Files, dirs: &[PathBuf]) -> Self {
        let mut by_stem: FxHashMap<String, Vec<PathBuf>> = FxHashMap::default();
        for dir in dirs.iter().unique_by(|dir| files.real(dir)) {
            for name in files.names_in(dir) {
                if (name.starts_with("lib") || name.starts_with("ld-")) && name.contains(".so") {
                    by_stem.entry(stem(&name).to_owned()).or_default().push(dir.join(name));
                }
            }
        }
        Self { by_stem }
    }

    /// Lists the files that the cache would have for `name`: at most one of each directory.
    pub fn entries_for(&self, files: &Files, name: &str) -> Vec<PathBuf> {
        let Some(paths) = self.by_stem.get(stem(name)) else {
            return Vec::new();
        };
        let by_dir = paths.chunk_by(|first, second| dir_of(first) == dir_of(second));
        by_dir.filter_map(|paths| entry_among(files, paths, name)).collect()
    }
}

/// Returns `libfoo` for `libfoo.so.1`.
fn stem(name: &str) -> &str {
    name.split(".so").next().unwrap_or(name)
}

/// Picks the file of one directory that `name` leads to, as `search_dir` does.
fn entry_among(files: &Files, paths: &[PathBuf], name: &str) -> Option<PathBuf> {
    let is_link = |path: &Path| files.link_target(path).is_some();
    let is_entered_as_name = |path: &&PathBuf| {
        let Some(object) = files.object(path).filter(|object| !object.is_executable()) else {
            return false;
        };
        let file_name = name_of(path);
        let soname =
            object.soname.as_ref().map_or(file_name.clone(), |soname| soname.to_string_lossy());

        // A library is entered under its soname, but a symlink such as `libfoo.so` under its own.
        let is_plain_link =
            file_name.ends_with(".so") && soname.starts_with(&*file_name) && is_link(path);
        name == if is_plain_link { file_name } else { soname }
    };

    // The symlink for a soname is made anew, to the newest file. A real file there is left alone.
    let newest = paths.iter().filter(is_entered_as_name).max_by(|first, second| {
        let is_plain = |path: &Path| name_of(path) != name || !is_link(path);
        let by_version =
            || ld_cache::compare(name_of(first).as_bytes(), name_of(second).as_bytes());
        is_plain(first).cmp(&is_plain(second)).then_with(by_version)
    })?;
    let named = newest.with_file_name(name);
    let is_kept =
        files.real(&named) == files.real(newest) || (files.exists(&named) && !is_link(&named));
    Some(if is_kept { named } else { newest.clone() })
}
