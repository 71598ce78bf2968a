//! Finds and reads the source files of other people's packages.
//!
//! Sources are read only to guess what a crate needs, and a failed guess must never stop a build.
//! So a file or directory that cannot be read is skipped. If the build needs it, cargo reports the
//! error.

use super::conditional_code::ConditionalCode;
use crate::helper::util::files;
use crate::helper::util::text::push_unique;
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

/// A directory with one of these entries is a build directory, a Python environment or another
/// package.
const FOREIGN_DIR_MARKERS: [&str; 5] =
    ["CACHEDIR.TAG", "CMakeCache.txt", "pyvenv.cfg", "conda-meta", "Cargo.toml"];

/// Returns the files below `dir` that have one of `extensions`, sorted. Hidden entries, and
/// directories that hold no sources of this package, are skipped.
pub fn paths_below(dir: &Path, extensions: &[&str]) -> Vec<PathBuf> {
    WalkDir::new(dir)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| entry.depth() == 0 || !is_skipped(entry))
        .flatten()
        .map(DirEntry::into_path)
        .filter(|path| has_extension(path, extensions))
        .collect()
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|actual| extensions.iter().any(|wanted| actual == *wanted))
}

/// Whether an entry is hidden, or is a directory that holds no sources of this package.
fn is_skipped(entry: &DirEntry) -> bool {
    if matches!(entry.file_name().as_encoded_bytes(), b"target" | b"node_modules" | [b'.', ..]) {
        return true;
    }
    entry.file_type().is_dir()
        && FOREIGN_DIR_MARKERS.iter().any(|marker| entry.path().join(marker).exists())
}

/// Returns the text of a source file, or `None` if the file cannot be read.
pub fn text(path: &Path) -> Option<String> {
    files::read_text(path).ok()
}

/// Returns the text of a Rust file, followed by that of the files that it brings in, at any depth.
pub fn with_modules(root: &Path) -> String {
    let mut paths = vec![files::real(root)];
    let mut sources = String::new();

    let mut next = 0;
    while let Some(path) = paths.get(next).cloned() {
        next += 1;
        let Some(source) = text(&path) else { continue };
        // Parsing is slow, so the source is first searched as plain text.
        if source.contains("mod ") || source.contains("include!") {
            for name in ConditionalCode::read(&source).modules.iter().map(|(name, _)| name) {
                if let Some(module) = find_module(&path, name, &source) {
                    push_unique(&mut paths, module);
                }
            }
        }
        sources += &source;
        sources.push('\n');
    }
    sources
}

/// Finds the file for an entry of [`ConditionalCode::modules`]. `source` is the text of `parent`.
fn find_module(parent: &Path, name: &str, source: &str) -> Option<PathBuf> {
    let dir = files::dir_of(parent);
    let candidates = if name.ends_with(".rs") {
        // A script may also name the files that it generates.
        let is_brought_in = [format!("include!(\"{name}\")"), format!("path = \"{name}\"")];
        is_brought_in.iter().any(|code| source.contains(code)).then(|| vec![dir.join(name)])?
    } else {
        let file = format!("{name}.rs");
        vec![dir.join(&file), dir.join(name).join("mod.rs"), parent.with_extension("").join(file)]
    };
    candidates.iter().find(|path| path.is_file()).map(|path| files::real(path))
}

/// Returns the text of each file that can be read.
pub fn texts(paths: &[PathBuf]) -> impl Iterator<Item = String> {
    paths.iter().filter_map(|path| text(path))
}
