//! Finds the generated directories that `uninstall` removes.

use super::GeneratedKind;
use super::marker::Marker;
use super::users::{UseRecord, names_in};
use crate::helper::store::Store;
use crate::helper::util::files;
use crate::provision::LockedStore;
use crate::provision::sets::toml_files_in;
use anyhow::Result;
use cudalink_build::ErrorKind;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// How the names of the shims begin that only `exec` uses, and makes again when it needs them.
const WRAPPERS_OF_EXEC: [&str; 2] = ["linker-", "rustc-"];

/// A larger file is no script, and so names no other directory.
const LARGEST_SCRIPT: u64 = 1 << 16;

/// The generated directories of a store, and which of them are to be removed.
#[derive(Debug)]
pub struct Cleanup {
    /// Every directory, by its name.
    dirs: BTreeMap<String, GeneratedDir>,
    /// The names of the directories to remove.
    doomed: BTreeSet<String>,
    /// The files of the records whose users are gone.
    outdated_records: Vec<PathBuf>,
}

/// One view or shim, with what it points at.
#[derive(Debug)]
struct GeneratedDir {
    path: PathBuf,
    /// The absolute targets of its symlinks, and the installations that it has copies from.
    sources: Vec<PathBuf>,
    /// The names of the other generated directories that its symlinks and scripts mention.
    mentions: BTreeSet<String>,
    /// Whether another release made it, which keeps no record of its users that this one can read.
    has_unknown_users: bool,
}

impl Cleanup {
    /// Reads the generated directories of a store, and marks those that point into the given `sets`.
    pub fn for_sets<'p>(store: &Store, sets: impl Iterator<Item = &'p Path>) -> Self {
        let mut dirs = BTreeMap::new();
        for kind in GeneratedKind::ALL {
            let parent = kind.parent_in(store);
            for name in files::names_in(&parent).into_iter().flatten() {
                dirs.insert(name.clone(), GeneratedDir::read(kind, &parent, &name));
            }
        }

        let sets: FxHashSet<PathBuf> = sets.map(files::real).collect();
        let mut cleanup = Self { dirs, doomed: BTreeSet::new(), outdated_records: Vec::new() };
        cleanup.doom_with_dependents(|dir| dir.points_into(&sets));
        cleanup
    }

    /// Marks the directories that nothing uses. `places_of_programs` are the paths in the store
    /// that built programs load from. Fails if a record of some use cannot be read.
    pub fn add_unused(&mut self, store: &Store, places_of_programs: &[PathBuf]) -> Result<()> {
        self.doom_with_dependents(GeneratedDir::has_lost_its_sources);

        let mut pending: Vec<String> = places_of_programs
            .iter()
            .flat_map(|place| names_in(&place.to_string_lossy()))
            .collect();
        let from_other_releases = self.dirs.iter().filter(|(_, dir)| dir.has_unknown_users);
        pending.extend(from_other_releases.map(|(name, _)| name.clone()));

        for path in toml_files_in(&store.generated_uses_dir())? {
            let UseRecord { workspace, names, .. } = UseRecord::read(&path)?;
            let is_gone = workspace.is_some_and(|dir| dir.try_exists().is_ok_and(|exists| !exists));
            if is_gone || names.iter().any(|name| self.doomed.contains(name)) {
                self.outdated_records.push(path);
            } else {
                pending.extend(names);
            }
        }

        let mut used = FxHashSet::default();
        while let Some(name) = pending.pop() {
            if let Some(dir) = self.dirs.get(&name)
                && used.insert(name)
            {
                pending.extend(dir.mentions.iter().cloned());
            }
        }
        self.doomed.extend(self.dirs.keys().filter(|name| !used.contains(*name)).cloned());
        Ok(())
    }

    /// Lists the directories to remove.
    pub fn paths(&self) -> Vec<&Path> {
        self.doomed.iter().map(|name| self.dirs[name].path.as_path()).collect()
    }

    /// Removes the marked directories, and the records of users that are gone.
    pub fn apply(&self, locked: &LockedStore) -> Result<()> {
        for dir in self.paths() {
            locked.remove(dir)?;
        }
        // A record that stays, such as another user's, does no harm.
        for record in &self.outdated_records {
            std::fs::remove_file(record).ok();
        }
        Ok(())
    }

    /// Marks the directories that `is_doomed` picks, and all that mention a marked one.
    fn doom_with_dependents(&mut self, is_doomed: impl Fn(&GeneratedDir) -> bool) {
        let mut dependents: FxHashMap<&String, Vec<&String>> = FxHashMap::default();
        let mut pending = Vec::new();
        for (name, dir) in &self.dirs {
            for mentioned in &dir.mentions {
                dependents.entry(mentioned).or_default().push(name);
            }
            if is_doomed(dir) {
                pending.push(name);
            }
        }

        while let Some(name) = pending.pop() {
            if self.doomed.insert(name.clone()) {
                pending.extend(dependents.get(name).into_iter().flatten());
            }
        }
    }
}

impl GeneratedDir {
    /// Reads a directory. What cannot be read in it is passed over.
    fn read(kind: GeneratedKind, parent: &Path, name: &str) -> Self {
        let path = parent.join(name);
        let (mut sources, has_unknown_users) = match Marker::read(kind, &path) {
            Ok(Marker { digest, copied_from, .. }) => {
                let is_wrapper = WRAPPERS_OF_EXEC.iter().any(|start| name.starts_with(start));
                (copied_from, digest.is_none() && !is_wrapper)
            }
            Err(error) => (Vec::new(), error.kind() == ErrorKind::NewerFormat),
        };

        let mut mentions = BTreeSet::new();
        for entry in WalkDir::new(&path).into_iter().flatten() {
            if let Ok(target) = entry.path().read_link() {
                mentions.extend(names_in(&target.to_string_lossy()));
                sources.extend(target.is_absolute().then_some(target));
            } else if entry.metadata().is_ok_and(|file| file.len() <= LARGEST_SCRIPT)
                && let Ok(text) = files::read_text(entry.path())
            {
                mentions.extend(names_in(&text));
            }
        }
        Self { path, sources, mentions, has_unknown_users }
    }

    /// Whether the directory links into one of `sets`, whose paths have no symlinks.
    fn points_into(&self, sets: &FxHashSet<PathBuf>) -> bool {
        let parents = self.sources.iter().map(|source| files::dir_of(source)).unique();
        let mut places = parents.map(files::real).chain(self.sources.iter().cloned());
        places.any(|place| place.ancestors().any(|dir| sets.contains(dir)))
    }

    /// Whether all that the directory links to is gone, as when a venv was deleted.
    fn has_lost_its_sources(&self) -> bool {
        let is_gone = |source: &PathBuf| source.try_exists().is_ok_and(|exists| !exists);
        !self.sources.is_empty() && self.sources.iter().all(is_gone)
    }
}
