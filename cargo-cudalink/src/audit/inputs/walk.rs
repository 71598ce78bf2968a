//! Listing everything below a directory, symlinked directories included.
//!
//! Symlinks are resolved as on the audited machine, which `walkdir` cannot do for a sysroot or
//! an archive.

use crate::loader::Files;
use crate::util::text::display_path;
use anyhow::{Context, Result};
use std::collections::VecDeque;
use std::path::{Path, PathBuf};

/// What [`list`] does with a symlink to a directory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum SymlinkedDirs {
    Enter,
    Skip,
}

/// The files below a directory.
#[derive(Debug, Default)]
pub(super) struct Listing {
    /// Everything but the directories. Symlinks come last, so that a file is listed under its own
    /// name before any symlink to it.
    pub files: Vec<PathBuf>,
    /// The symlinks to a directory above the listed one. Following them could list the whole disk.
    pub links_upwards: Vec<PathBuf>,
}

/// Lists the files below `root`. A symlink to a directory is not followed if that directory's files
/// are listed already.
pub(super) fn list(files: &Files, root: &Path, symlinked_dirs: SymlinkedDirs) -> Result<Listing> {
    let mut listing = Listing::default();
    let mut symlinks = VecDeque::new();
    add_tree(files, root, &mut listing.files, &mut symlinks)?;

    let real_root = files.real(root);
    let mut listed_trees = vec![real_root.clone()];
    while let Some(link) = symlinks.pop_front() {
        if !files.is_dir(&link) {
            listing.files.push(link);
            continue;
        }

        let target = files.real(&link);
        let is_listed = listed_trees.iter().any(|tree| target.starts_with(tree));
        if symlinked_dirs == SymlinkedDirs::Skip || is_listed {
            continue;
        }

        if real_root.starts_with(&target) {
            listing.links_upwards.push(link);
        } else {
            listed_trees.push(target);
            add_tree(files, &link, &mut listing.files, &mut symlinks)?;
        }
    }
    Ok(listing)
}

/// Adds what is below `dir` to `plain_files` and `symlinks`, sorted by name. No symlink is
/// followed.
fn add_tree(
    files: &Files,
    dir: &Path,
    plain_files: &mut Vec<PathBuf>,
    symlinks: &mut VecDeque<PathBuf>,
) -> Result<()> {
    let mut entries =
        files.entries(dir).with_context(|| format!("cannot audit {}", display_path(dir)))?;
    entries.sort_by(|a, b| a.name.cmp(&b.name));

    for entry in entries {
        let path = dir.join(entry.name);
        if entry.is_dir && is_condas_cache(files, &path) {
            continue;
        }
        if entry.is_dir {
            add_tree(files, &path, plain_files, symlinks)?;
        } else if entry.is_symlink {
            symlinks.push_back(path);
        } else {
            plain_files.push(path);
        }
    }
    Ok(())
}

/// Whether `dir` is where a conda environment keeps its unpacked packages. Nothing runs from there.
fn is_condas_cache(files: &Files, dir: &Path) -> bool {
    dir.ends_with("pkgs") && files.is_dir(&dir.with_file_name("conda-meta"))
}
