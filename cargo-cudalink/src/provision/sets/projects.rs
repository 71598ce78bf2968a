//! The projects that use installed sets, each recorded in a file in the store.
//!
//! A build script may not write to the store, so a project is recorded only once a `cargo cudalink`
//! command has run in it. The project's lock is read anew each time, because git may change it.

use crate::helper::discover::{Selection, Source};
use crate::helper::host::Host;
use crate::helper::host::cargo_config::CargoConfig;
use crate::helper::manifest::workspace;
use crate::helper::store::lock::{self, Lock, LockedPackage};
use crate::helper::store::{InstalledSets, Store, find_lock};
use crate::helper::util::files;
use crate::helper::util::toml_file::TomlFile;
use crate::util::sharing;
use crate::util::text::stable_hash;
use anyhow::{Context, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

const FORMAT: u32 = 1;

/// What the store knows of one project.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct ProjectRecord {
    format: u32,
    /// The root of the project's workspace.
    pub root: PathBuf,
    /// The target directories that commands have built the project in, or that cargo was set to use.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub target_dirs: BTreeSet<PathBuf>,
    /// For each platform, the numbers of the sets that the last command used, other than the locked
    /// set.
    #[serde(default)]
    pub sets: BTreeMap<String, Vec<String>>,
    /// For each platform, the numbers of all sets that the project has used, locked or not. This is
    /// consulted when the project's directory cannot be read. It is `None` in records that
    /// cudalink's first release wrote.
    pub ever_used: Option<BTreeMap<String, BTreeSet<String>>>,
}

/// The record of the project whose workspace is at `root`, a path without symlinks.
fn record_path(store: &Store, root: &Path) -> PathBuf {
    store.projects_dir().join(stable_hash(root.as_os_str().as_encoded_bytes()) + ".toml")
}

impl ProjectRecord {
    /// Reads the platform and the packages of each entry in the project's lock, if it has a lock.
    pub fn locked_packages(&self) -> Result<Vec<(String, Vec<LockedPackage>)>> {
        let path = self.root.join(lock::FILE_NAME);
        let mut locked = Vec::new();
        if path.exists() {
            for (platform, entries) in Lock::read(&path)?.platforms {
                locked.extend(entries.into_iter().map(|entry| (platform.clone(), entry.packages)));
            }
        }
        Ok(locked)
    }

    /// Says why the project's directory cannot be read, or returns `None` if it can.
    pub fn why_unreadable(&self) -> Option<&'static str> {
        match self.root.join("Cargo.toml").try_exists() {
            Ok(true) => None,
            Ok(false) => Some("was moved or deleted"),
            Err(_) => Some("cannot be read"),
        }
    }

    /// Names the sets that the last command in the project used, other than the locked ones, as in
    /// `x86_64-linux/3`.
    pub fn last_used(&self) -> impl Iterator<Item = String> {
        self.sets.iter().flat_map(|(platform, numbers)| set_names(platform, numbers))
    }

    /// Names all the sets that the project has used. Returns `None` if the record does not tell.
    pub fn history(&self) -> Option<impl Iterator<Item = String>> {
        let platforms = self.ever_used.as_ref()?.iter();
        Some(platforms.flat_map(|(platform, numbers)| set_names(platform, numbers)))
    }

    /// Adds sets to the project's history. A platform without sets gets no entry.
    fn add_to_ever_used(&mut self, platform: &str, numbers: impl IntoIterator<Item = String>) {
        let ever_used = self.ever_used.get_or_insert_default();
        ever_used.entry(platform.to_owned()).or_default().extend(numbers);
        ever_used.retain(|_, numbers| !numbers.is_empty());
    }
}

fn set_names<'a>(platform: &str, numbers: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    numbers.into_iter().map(|number| format!("{platform}/{number}")).collect()
}

/// Returns the numbers of the installed sets that a selection is from.
pub(super) fn set_numbers(selection: &Selection) -> Vec<String> {
    let sets = selection.installations().filter(|found| found.source == Source::Installed);
    sets.map(|set| files::name_of(set.root()).into_owned()).unique().collect()
}

/// Records that the project which contains `host.project_dir`, if any, uses the sets of a
/// selection.
pub fn record_use(host: &Host, selection: &Selection, target_dir: Option<&Path>) -> Result<()> {
    let (platform, numbers) = (host.platform.key(), set_numbers(selection));
    let locked = locked_sets(host)?;

    update(host, |project| {
        let unlocked = numbers.iter().filter(|number| !locked.contains(number));
        project.sets.insert(platform.clone(), unlocked.cloned().collect());
        project.sets.retain(|_, numbers| !numbers.is_empty());
        project.add_to_ever_used(&platform, numbers.iter().cloned());
        project.target_dirs.extend(target_dir.map(Path::to_owned));
    })
}

/// Records that the project exists and has used its locked sets, so that `uninstall` keeps those.
pub fn record_lock(host: &Host) -> Result<()> {
    let locked = locked_sets(host)?;
    update(host, |project| project.add_to_ever_used(&host.platform.key(), locked))
}

/// Returns the numbers of the sets that the last command in the host's project used without a lock.
/// They are only a preference, so a record that cannot be read gives none.
pub fn last_used_by_project(host: &Host) -> Vec<String> {
    if let (Ok(Some(root)), Some(store)) = (project_root(host), Store::locate(host))
        && let Ok(Some((_, mut project))) = find_record(&store, &root)
    {
        return project.sets.remove(&host.platform.key()).unwrap_or_default();
    }
    Vec::new()
}

/// Returns the numbers of the installed sets that the project's lock names for the host's platform.
fn locked_sets(host: &Host) -> Result<Vec<String>> {
    let host = &host.with_empty_cache();
    let (Some(path), Some(sets)) = (find_lock(host)?, InstalledSets::locate(host)) else {
        return Ok(Vec::new());
    };

    let lock = Lock::read(&path)?;
    let entries = lock.entries(&host.platform.key()).iter();
    let locked = entries.filter_map(|entry| sets.with_packages(host, &entry.packages));
    Ok(locked.map(|set| files::name_of(&set).into_owned()).collect())
}

/// Returns the root of the workspace that contains `host.project_dir`, without symlinks.
fn project_root(host: &Host) -> Result<Option<PathBuf>> {
    let Some(package) = workspace::package_around(&host.project_dir) else { return Ok(None) };
    Ok(Some(files::real(&workspace::root_of(package)?)))
}

/// Changes the record of the project that contains `host.project_dir`. A project that uses no set
/// gets no record.
fn update(host: &Host, change: impl FnOnce(&mut ProjectRecord)) -> Result<()> {
    let (Some(root), Some(store)) = (project_root(host)?, Store::locate(host)) else {
        return Ok(());
    };
    let path = record_path(&store, &root);

    let earlier = find_record(&store, &root)?;
    let mut project = match &earlier {
        Some((_, project)) => project.clone(),
        None => ProjectRecord {
            format: FORMAT,
            root,
            target_dirs: BTreeSet::new(),
            sets: BTreeMap::new(),
            ever_used: None,
        },
    };
    change(&mut project);

    // Plain cargo builds where the environment and its configuration say, so record that place too.
    let target_dir = CargoConfig::load(host, &host.project_dir)?.target_dir_of(host, &project.root);
    if target_dir != project.root.join("target") {
        project.target_dirs.insert(target_dir);
    }

    let uses_sets = project.ever_used.iter().any(|platforms| !platforms.is_empty())
        || project.root.join(lock::FILE_NAME).exists();
    match earlier {
        None if !uses_sets => {}
        Some((earlier_path, earlier)) if earlier_path == path && earlier == project => {}
        // The file was named by the first release's hash, so move the record to its current name.
        Some((earlier_path, _)) if earlier_path != path => {
            sharing::write_record(&store, &path, &project)?;
            fs_err::remove_file(earlier_path)?;
        }
        _ => sharing::write_record(&store, &path, &project)?,
    }
    Ok(())
}

/// Finds a project's record and its file. If the file is not under its usual name, all records are
/// searched, because cudalink's first release named the files by another hash.
fn find_record(store: &Store, root: &Path) -> Result<Option<(PathBuf, ProjectRecord)>> {
    let path = record_path(store, root);
    if path.exists() {
        return Ok(Some((path.clone(), read_record(&path)?)));
    }

    for path in record_files(store)? {
        if let Ok(project) = read_record(&path)
            && project.root == root
        {
            return Ok(Some((path, project)));
        }
    }
    Ok(None)
}

/// Lists the workspace root of each project that the store has a record of.
pub fn project_roots(store: &Store) -> Result<Vec<PathBuf>> {
    record_files(store)?.iter().map(|path| Ok(read_record(path)?.root)).collect()
}

/// Lists the files of all projects' records.
pub(super) fn record_files(store: &Store) -> Result<Vec<PathBuf>> {
    toml_files_in(&store.projects_dir())
}

/// Lists the `.toml` files in a directory, sorted. A directory that does not exist has none.
pub fn toml_files_in(dir: &Path) -> Result<Vec<PathBuf>> {
    let names = match files::names_in(dir) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Vec::new(),
        outcome => outcome.with_context(|| format!("cannot read {}", dir.display()))?,
    };
    Ok(names
        .iter()
        .filter(|name| name.ends_with(".toml"))
        .sorted()
        .map(|name| dir.join(name))
        .collect())
}

/// Reads a project's record from its file.
pub(super) fn read_record(path: &Path) -> Result<ProjectRecord> {
    Ok(TomlFile::read(path)?.parse_stored(FORMAT)?)
}
