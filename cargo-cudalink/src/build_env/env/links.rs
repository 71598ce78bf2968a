//! Plans and writes the symlinks in the workspace's `.cudalink` directory.
//!
//! `env --write` stores variables in a committed file, which cannot hold machine-specific paths.
//! The file holds a path such as `.cudalink/cuda-13.0/toolkit` instead, which is a symlink that
//! each machine makes for itself. The directory is named after the CUDA release, so that moving to
//! another release changes the variables, and cargo then reruns other crates' build scripts.

use super::setting::{Setting, setting};
use super::shim::shim;
use super::symlink;
use super::variables::BuildEnvironment;
use crate::helper::discover::sources::ROOT_VARIABLE;
use crate::helper::host::Host;
use crate::helper::host::project_links::{DIR_NAME, MARKER, numbered};
use crate::helper::link::search_path::EXTRA_RPATH;
use crate::helper::util::files;
use crate::helper::util::text::unique;
use crate::project::cargo::env_table::NewEntry;
use crate::util::path_list;
use anyhow::{Context, Result};
use cudalink_build::Version;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// The variables that list directories for a compiler or CMake to search.
///
/// Cargo can make only one path in an [`[env]` value][env] absolute. So each of these variables is
/// stored as one directory, which merges the content of all the directories in its list.
///
/// [env]: https://doc.rust-lang.org/cargo/reference/config.html#env
pub const SEARCH_LISTS: [&str; 4] =
    ["CPATH", "LIBRARY_PATH", "CMAKE_LIBRARY_PATH", "CUDA_LIBRARY_PATH"];

const FORMAT: u32 = 1;

/// The name of the link to the toolkit's root. All settings with a path below the root share it.
const TOOLKIT_LINK: &str = "toolkit";

/// The links that a workspace's stored settings need. [`Self::entry_for`] plans the links of one
/// setting, and [`Self::write`] makes them all.
#[derive(Debug)]
pub struct ProjectLinks<'a> {
    host: &'a Host,
    toolkit_root: Option<&'a Path>,
    /// The directory of the links, relative to the workspace's root.
    dir: String,
    /// The target of each link, by the link's name.
    targets: BTreeMap<PathBuf, PathBuf>,
}

impl<'a> ProjectLinks<'a> {
    /// Starts an empty plan for the links of the release `cuda`.
    pub fn new(host: &'a Host, environment: &'a BuildEnvironment, cuda: Option<Version>) -> Self {
        let dir = match cuda {
            Some(release) => format!("{DIR_NAME}/cuda-{release}"),
            None => format!("{DIR_NAME}/cuda"),
        };
        let toolkit_root = environment.toolkit.as_ref().map(|toolkit| toolkit.root.as_path());
        Self { host, toolkit_root, dir, targets: BTreeMap::new() }
    }

    /// Converts a setting to an entry for cargo's `[env]` table that suits every machine. The
    /// absolute paths in the value are replaced with one workspace-relative path, and the links
    /// that this path needs are added to the plan.
    pub fn entry_for(&mut self, (name, value): &Setting) -> Result<NewEntry> {
        let (absolute_paths, other_entries): (Vec<PathBuf>, Vec<PathBuf>) =
            path_list::split(Some(value.as_ref())).into_iter().partition(|path| path.is_absolute());
        let Some((first_path, later_paths)) = absolute_paths.split_first() else {
            let value = value.clone();
            return Ok(NewEntry { name, value, is_relative: false, is_forced: true });
        };

        let link_name = link_name_for(name);
        let mut value = if SEARCH_LISTS.contains(name) {
            self.add_search_list(name, &absolute_paths)?
        } else if *name == ROOT_VARIABLE {
            // The entry names only the first link. The other paths get links beside it, with the
            // suffixes `-2`, `-3` and so on, which the search for CUDA finds by itself.
            for (path, number) in later_paths.iter().zip(2..) {
                self.targets.insert(numbered(link_name.as_ref(), number), path.clone());
            }
            self.add(&link_name, first_path)
        } else {
            self.add_single_path(&link_name, first_path)
        };

        // Keep the rpath's relative entries, such as `$ORIGIN`. They go last, because cargo makes a
        // value absolute by putting the workspace's root in front of it.
        if *name == EXTRA_RPATH {
            let entries = [vec![PathBuf::from(value)], other_entries].concat();
            (_, value) = setting(name, path_list::join(name, entries)?)?;
        }
        Ok(NewEntry { name, value, is_relative: true, is_forced: true })
    }

    /// Plans a link to `target`, and returns the link's path from the workspace's root.
    fn add(&mut self, link_name: &str, target: &Path) -> String {
        self.targets.insert(link_name.into(), target.to_owned());
        format!("{}/{link_name}", self.dir)
    }

    /// Plans a link to one directory that has the content of `dirs`, and of the user's own
    /// directories for `variable`. Returns the link's path from the workspace's root.
    fn add_search_list(&mut self, variable: &str, dirs: &[PathBuf]) -> Result<String> {
        let users_dirs = self.host.path_list(&backup_variable(variable));
        let merged = merged_dir(self.host, &unique([dirs, &users_dirs].concat()))?;
        Ok(self.add(&link_name_for(variable), &merged))
    }

    /// Plans a link to `path` or to a directory above it, and returns a workspace-relative path
    /// that reaches `path` through that link. For example, `<toolkit root>/bin/nvcc` becomes
    /// `.cudalink/cuda-13.0/toolkit/bin/nvcc`.
    fn add_single_path(&mut self, link_name: &str, path: &Path) -> String {
        let (link_name, target) = match self.toolkit_root {
            Some(root) if path.starts_with(root) => (TOOLKIT_LINK, root),
            // For a program, link to the directory above its `bin`, because a program such as nvcc
            // looks for its other files there.
            _ if path.is_file() => (link_name, files::dir_of(files::dir_of(path))),
            _ => (link_name, path),
        };

        let mut through_link = self.add(link_name, target);
        for component in path.iter().skip(target.iter().count()) {
            through_link += &format!("/{}", component.display());
        }
        through_link
    }

    /// Makes the planned links. The links of variables that are not in the plan stay as they are.
    pub fn write(&self, workspace_root: &Path) -> Result<()> {
        let dir = workspace_root.join(&self.dir);
        let mut has_changed = !dir.join(MARKER).exists();

        for link in self.surplus_root_links(&dir)? {
            symlink::remove(&link)?;
            has_changed = true;
        }

        files::write(&workspace_root.join(DIR_NAME).join(".gitignore"), "*\n")?;
        for (name, target) in &self.targets {
            let link = dir.join(name);
            let is_up_to_date = link.read_link().is_ok_and(|current| current == *target);
            if !is_up_to_date {
                symlink::replace(target, &link)?;
                has_changed = true;
            }
        }

        // Build scripts watch the marker file, because cargo does not notice that a link has
        // changed.
        if has_changed {
            files::write(&dir.join(MARKER), format!("format = {FORMAT}\n"))?;
        }
        Ok(())
    }

    /// Lists the numbered links in `dir` that are no longer needed, because `CUDALINK_ROOT` now
    /// lists fewer directories than when they were made.
    fn surplus_root_links(&self, dir: &Path) -> Result<Vec<PathBuf>> {
        if !dir.is_dir() {
            return Ok(Vec::new());
        }

        let prefix = format!("{}-", link_name_for(ROOT_VARIABLE));
        let mut names =
            files::names_in(dir).with_context(|| format!("cannot read {}", dir.display()))?;
        names.retain(|name| {
            name.starts_with(&prefix) && !self.targets.contains_key(Path::new(name))
        });
        Ok(names.iter().map(|name| dir.join(name)).collect())
    }
}

/// Lists what the links of a workspace point at, for all releases. Another branch of the project may
/// use the links of another release.
pub fn all_link_targets(workspace_root: &Path) -> Vec<String> {
    let entries = WalkDir::new(workspace_root.join(DIR_NAME)).max_depth(2).into_iter().flatten();
    let targets = entries.filter_map(|entry| entry.path().read_link().ok());
    let existing = targets.filter(|target| target.exists());
    existing.map(|target| target.to_string_lossy().into_owned()).collect()
}

/// Returns the name of the backup variable for one of the [`SEARCH_LISTS`], such as
/// `CUDALINK_OWN_CPATH`. The user's own `[env]` value moves there when cudalink overwrites it.
pub fn backup_variable(search_list: &str) -> String {
    format!("CUDALINK_OWN_{search_list}")
}

/// Returns the name of a variable's own link: `library-path` for `LIBRARY_PATH`.
fn link_name_for(variable: &str) -> String {
    variable.to_lowercase().replace('_', "-")
}

/// Returns a directory that has the content of all `dirs`. If there are several, this generates a
/// [`shim()`] directory with symlinks to their entries.
fn merged_dir(host: &Host, dirs: &[PathBuf]) -> Result<PathBuf> {
    if let [only] = dirs {
        return Ok(only.clone());
    }

    let mut targets = BTreeMap::new();
    plan_merge(dirs, Path::new(""), &mut targets);

    let key: String =
        targets.iter().map(|(path, target)| symlink::describe(target, path)).collect();
    shim(host, "merged", &key, |shim_dir| {
        for (path, target) in &targets {
            symlink::replace(target, &shim_dir.join(path))?;
        }
        Ok(())
    })
}

/// Adds to `targets` a symlink below `subdir` for each name in `dirs`. If a name is in several of
/// `dirs`, the first directory wins, except that subdirectories with the same name are merged
/// recursively.
fn plan_merge(dirs: &[PathBuf], subdir: &Path, targets: &mut BTreeMap<PathBuf, PathBuf>) {
    let mut paths_by_name: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
    for dir in dirs {
        // Treat a missing or unreadable directory as empty, as a compiler does.
        for name in files::names_in(dir).unwrap_or_default() {
            let path = dir.join(&name);
            paths_by_name.entry(name).or_default().push(path);
        }
    }

    for (name, mut paths) in paths_by_name {
        paths.dedup_by_key(|path| files::real(path));
        let is_marker_of_view_or_shim = name.starts_with("cudalink-");

        if paths.len() > 1 && paths.iter().all(|path| path.is_dir()) {
            plan_merge(&paths, &subdir.join(name), targets);
        } else if !is_marker_of_view_or_shim {
            targets.insert(subdir.join(name), paths.swap_remove(0));
        }
    }
}
