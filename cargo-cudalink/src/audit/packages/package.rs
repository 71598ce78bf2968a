//! One package, with the files and requirements that it declares.

use super::code::PackageCode;
use crate::audit::wheel::requirements::{header_values, parse};
use crate::helper::catalog::has_so_extension;
use crate::helper::discover::packages::{Package as Record, normalize};
use crate::helper::host::FileSource;
use crate::helper::util::files::{dir_of, name_of};
use crate::loader::Files;
use crate::vfs::DirEntry;
use pep508_rs::Requirement;
use rustc_hash::FxHashSet;
use serde::Deserialize;
use std::cell::OnceCell;
use std::path::{Path, PathBuf};

/// Where the facts about a package come from.
#[derive(Clone, Debug, PartialEq)]
pub enum PackageKind {
    /// An installed wheel, with its `.dist-info` directory.
    Wheel(PathBuf),
    /// A conda package, with its file in `conda-meta`.
    Conda(PathBuf),
    /// A directory or module that no record lists, as in a source tree.
    Unrecorded,
}

/// A set of files that were installed together.
#[derive(Debug)]
pub struct Package {
    /// The name in lower case, with hyphens between its words.
    pub name: String,
    pub kind: PackageKind,
    /// The files that the record lists, whether or not they still exist.
    pub files: Vec<PathBuf>,
    requirements: OnceCell<Vec<Requirement>>,
    code: OnceCell<PackageCode>,
    /// The cache of `Owner::declares_cuda`.
    pub(super) declares_cuda: OnceCell<bool>,
}

/// The part of a file in `conda-meta` that is used.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct CondaRecord {
    /// Paths relative to the environment.
    files: Vec<String>,
    /// Entries such as `libcublas >=12`.
    depends: Vec<String>,
}

impl Package {
    fn new(name: String, kind: PackageKind, files: Vec<PathBuf>) -> Self {
        Self {
            name,
            kind,
            files,
            requirements: OnceCell::new(),
            code: OnceCell::new(),
            declares_cuda: OnceCell::new(),
        }
    }

    /// Reads the list of an installed wheel's files.
    pub(super) fn from_wheel(files: &Files, record: Record) -> Self {
        let paths = record.files(files).into_iter().map(|file| file.path).collect();
        Self::new(record.name, PackageKind::Wheel(record.record), paths)
    }

    /// Reads a conda package's record. Returns `None` if that is damaged, and the package's files
    /// then have no owner.
    pub(super) fn from_conda(files: &Files, record: Record) -> Option<Self> {
        let content: CondaRecord = serde_json::from_slice(&files.read(&record.record)?).ok()?;
        let prefix = dir_of(dir_of(&record.record));
        let paths = content.files.iter().map(|path| prefix.join(path)).collect();

        let names = content.depends.iter().filter_map(|entry| entry.split([' ', '[']).next());
        let requirements = names.filter_map(|name| parse(name.trim_start_matches('_')));
        Some(Self {
            requirements: OnceCell::from(requirements.collect::<Vec<_>>()),
            ..Self::new(record.name, PackageKind::Conda(record.record), paths)
        })
    }

    /// Lists the libraries and Python files in and below `top`, which may also be a single file.
    pub(super) fn from_directory(files: &Files, top: &Path) -> Self {
        let mut found = Vec::new();
        let mut followed_links = FxHashSet::default();
        let mut pending = vec![top.to_owned()];

        while let Some(path) = pending.pop() {
            if is_source(&path) || is_library(&path) {
                found.push(path);
            } else if let Ok(mut entries) = files.entries(&path) {
                entries.retain(|entry| may_hold_code(files, &path, entry));
                // Following each symlink only once keeps a loop of symlinks from going on forever.
                entries.retain(|entry| {
                    !entry.is_symlink
                        || followed_links.insert(files.in_real_dir(&path.join(&entry.name)))
                });
                entries.sort_by(|left, right| left.name.cmp(&right.name));
                pending.extend(entries.iter().rev().map(|entry| path.join(&entry.name)));
            }
        }
        Self::new(normalize(&name_of(top)), PackageKind::Unrecorded, found)
    }

    /// Yields the shared libraries and extension modules.
    pub fn libraries(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().filter(|path| is_library(path))
    }

    /// Yields the Python files.
    pub(super) fn sources(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().filter(|path| is_source(path))
    }

    /// Returns the requirements, those of extras and of other platforms included.
    pub fn requirements(&self, files: &Files) -> &[Requirement] {
        self.requirements.get_or_init(|| {
            let lines = header_values(&self.metadata(files), "Requires-Dist");
            lines.iter().filter_map(|line| parse(line)).collect()
        })
    }

    /// Returns the text of a wheel's `METADATA`, which is empty for any other package.
    pub(super) fn metadata(&self, files: &Files) -> String {
        self.dist_info_file("METADATA").map_or(String::new(), |path| files.text(&path))
    }

    /// Returns the path of a file in a wheel's `.dist-info` directory.
    pub fn dist_info_file(&self, name: &str) -> Option<PathBuf> {
        match &self.kind {
            PackageKind::Wheel(dist_info) => Some(dist_info.join(name)),
            PackageKind::Conda(_) | PackageKind::Unrecorded => None,
        }
    }

    /// Summarises the Python files. The first call reads them all.
    pub(super) fn code(&self, files: &Files) -> &PackageCode {
        self.code.get_or_init(|| PackageCode::read(files, self))
    }

    /// Whether this is a wheel that conda has installed.
    pub(super) fn is_repacked_by_conda(&self, files: &Files) -> bool {
        self.dist_info_file("INSTALLER").is_some_and(|path| files.text(&path).trim() == "conda")
    }

    /// Whether the package had Python code and all of that is gone, as after `rm -r` on its
    /// directory.
    pub fn is_removed(&self, files: &Files) -> bool {
        self.sources().next().is_some() && self.sources().all(|path| is_gone(files, path))
    }

    /// Lists the libraries that the record has, and that are no longer there.
    pub fn deleted_libraries(&self, files: &Files) -> Vec<&PathBuf> {
        // conda may change a wheel's files when it repacks them, so only its own record holds.
        if self.kind == PackageKind::Unrecorded || self.is_repacked_by_conda(files) {
            return Vec::new();
        }
        self.libraries().filter(|path| is_gone(files, path)).collect()
    }
}

/// Whether there is certainly nothing at `path`, not even a dangling symlink.
fn is_gone(files: &Files, path: &Path) -> bool {
    let is_absent =
        files.status(path).is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound);
    is_absent && files.dangling_target(path).is_none()
}

fn is_source(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b".py")
}

fn is_library(path: &Path) -> bool {
    let name = name_of(path);
    has_so_extension(&name) || name.ends_with(".pyd") || name.ends_with(".dll")
}

/// Whether an entry of `dir` is a Python file, a library, a subdirectory or a symlink. The
/// directories of headers and of bytecode are left out, because they are large and hold neither.
fn may_hold_code(files: &Files, dir: &Path, entry: &DirEntry) -> bool {
    let holds_headers = entry.name == "include" && !files.is_file(&dir.join("include/__init__.py"));
    if holds_headers || entry.name == "__pycache__" {
        return false;
    }
    let name = Path::new(&entry.name);
    entry.is_dir || entry.is_symlink || is_source(name) || is_library(name)
}
