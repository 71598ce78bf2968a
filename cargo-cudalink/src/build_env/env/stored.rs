//! Keeps the *settings*, which are the variables that point build scripts at CUDA, in the `[env]`
//! table of the workspace's `.cargo/config.toml`.
//!
//! That file is meant to be committed, so its paths go through machine-local [`ProjectLinks`].

use super::links::{ProjectLinks, SEARCH_LISTS, all_link_targets, backup_variable};
use super::local_config::{self, LocalConfig};
use super::own_entries::{LIST_VARIABLE, own_names};
use super::setting::Setting;
use super::variables::{BuildEnvironment, OnPath, for_build_scripts};
use super::{readers, rustc_search};
use crate::helper::discover::Selection;
use crate::helper::discover::sources::{LockStatus, ROOT_VARIABLE};
use crate::helper::host::cargo_config::CargoConfig;
use crate::helper::host::{Host, project_links};
use crate::helper::needs::{GPUS_VARIABLE, Needs};
use crate::helper::store::{SetDescription, find_lock, lock};
use crate::project::cargo::env_table::{self, NewEntry, OtherConfigFiles};
use crate::project::cargo::{CargoFlags, Graph, config};
use crate::project::{Project, ProjectRequirements, Scope};
use crate::provision::generated::GeneratedUser;
use crate::util::edits::{Edits, table_at};
use crate::util::events;
use crate::util::text::display_path;
use anyhow::Result;
use cudalink_build::Version;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use toml_edit::{DocumentMut, Item};

const LIST_COMMENT: &str = "# `cargo cudalink env --write` keeps these up to date.\n";

/// The variables that control the search for CUDA. They are removed when no longer needed, even
/// with [`WriteMode::KeepOthers`], because an outdated value would point builds at the wrong CUDA.
const SEARCH_VARIABLES: [&str; 3] = [ROOT_VARIABLE, lock::VARIABLE, GPUS_VARIABLE];

/// The settings that are stored in one workspace's configuration file.
#[derive(Debug)]
pub struct StoredSettings {
    graph: Graph,
    /// The workspace's `.cargo/config.toml`, which need not exist.
    pub file: PathBuf,
    /// The content of `file` when it was loaded.
    config: CargoConfig,
    /// The variables in `file` that cudalink has written. All others are the user's.
    pub(super) own_names: Vec<String>,
}

/// How [`StoredSettings::write`] treats the committed file. The links are made in every mode.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WriteMode {
    /// Writes the settings, and removes earlier settings that are not among them.
    Everything,
    /// Writes the settings, and keeps the earlier ones. This is for `install`, which may not know
    /// of all the libraries that the earlier settings were written for.
    KeepOthers,
    /// Leaves the committed file alone.
    LinksOnly,
}

/// What the committed file is to hold.
#[derive(Debug, Default)]
struct NewSettings {
    /// The entries of the `[env]` table.
    entries: Vec<NewEntry>,
    /// Whether `PATH` is stored too, in [`LocalConfig::Path`].
    has_path: bool,
    /// Whether [`LocalConfig::Archives`] is written.
    has_archives: bool,
}

impl StoredSettings {
    /// Reads the settings of the workspace that cargo's flags select.
    pub fn load(flags: &CargoFlags) -> Result<Self> {
        let graph = Graph::read(flags)?;
        let file = config::file_of_workspace(graph.metadata.workspace_root.as_ref());
        let config = read_if_exists(&file)?;
        Ok(Self { own_names: own_names(&config), graph, file, config })
    }

    /// Brings the stored settings of the workspace at `root` up to date, if it has any.
    pub fn refresh(flags: &CargoFlags, root: &Path, mut mode: WriteMode) -> Result<()> {
        if read_if_exists(&config::file_of_workspace(root))?.entry(LIST_VARIABLE).is_none() {
            return Ok(());
        }

        let stored = Self::load(flags)?;
        let graph = Graph::read_with_cuda_on(flags)?;
        let project = Project::new(graph.as_ref(), flags);
        let mut requirements = ProjectRequirements::load(project, Scope::SelectedOrRuntime)?;
        let (selection, gpus) = stored.select_for_stored_gpus(&mut requirements, flags)?;

        // If the committed file points at `cudalink.lock` but the lock is not in effect, leave the
        // file alone. A `CUDALINK_ROOT` in this shell must not replace the lock for everyone.
        if stored.is_own(lock::VARIABLE) && !follows_lock(&requirements.host)? {
            mode = WriteMode::LinksOnly;
        }

        let mut environment =
            for_build_scripts(&requirements, &selection, &gpus, None, OnPath::IfNeeded)?;
        stored.drop_unread(&mut environment, graph.as_ref(), &requirements)?;
        let was_out_of_date = stored.write(&requirements.host, &selection, &environment, mode)?;
        if was_out_of_date {
            let file = display_path(&stored.file);
            if mode == WriteMode::LinksOnly {
                events::warning(format!("{file} is out of date; run `cargo cudalink env --write`"));
            } else {
                events::status("Edited", file);
            }
        }
        Ok(())
    }

    /// Takes the variables that no crate of `graph` reads out of `environment`. A variable that was
    /// stored before is left in, because the user's own tools may have come to rely on it.
    pub fn drop_unread(
        &self,
        environment: &mut BuildEnvironment,
        graph: Option<&Graph>,
        requirements: &ProjectRequirements,
    ) -> Result<()> {
        let graph = graph.unwrap_or(&self.graph);
        let mut unread = readers::unread_names(graph, requirements, &environment.settings)?;
        unread.retain(|name| !self.is_own(name));
        environment.settings.retain(|(name, _)| !unread.contains(name));
        Ok(())
    }

    /// Makes the links and writes the settings. Returns whether the committed file was out of date.
    pub fn write(
        &self,
        host: &Host,
        selection: &Selection,
        environment: &BuildEnvironment,
        mode: WriteMode,
    ) -> Result<bool> {
        let other_files = OtherConfigFiles::load(&self.graph)?;
        let mut links = ProjectLinks::new(host, environment, selection.cuda);
        let mut edits = Edits::default();

        let mut new = NewSettings::default();
        for setting in &environment.settings {
            match setting {
                ("PATH", value) => {
                    new.has_path = self.plan_path(value, &other_files, &mut edits)?
                }
                (ROOT_VARIABLE, _) => {
                    new.entries.extend(self.entry_for_root(setting, host, &mut links, mode)?);
                }
                _ => new.entries.push(links.entry_for(setting)?),
            }
        }

        if let Some(text) = rustc_search::config_for(host, environment)? {
            LocalConfig::Archives.write(self.workspace_root(), text, &mut edits)?;
            new.has_archives = true;
        }

        let mut committed = Edits::default();
        committed.toml(&self.file, |document, log| {
            let before = document.to_string();
            self.edit_document(document, &other_files, &new, mode)?;
            if document.to_string() != before {
                log.push("stored the settings".to_owned());
            }
            Ok(())
        })?;

        let is_out_of_date = !committed.changes.is_empty();
        if mode != WriteMode::LinksOnly {
            edits.changes.extend(committed.changes);
        }
        links.write(self.workspace_root())?;
        edits.apply()?;

        let values = environment.settings.iter().map(|(_, value)| value.clone());
        let searched = environment.archive_search.iter().flat_map(|search| &search.dirs);
        let values = values.chain(searched.map(|dir| dir.display().to_string()));
        let link_targets = all_link_targets(self.workspace_root());
        GeneratedUser::StoredSettings(self.workspace_root())
            .record(host, values.chain(link_targets));
        Ok(is_out_of_date)
    }

    /// Plans to store `value` as `PATH`. Warns and returns `false` if `PATH` cannot be stored.
    fn plan_path(
        &self,
        value: &str,
        other_files: &OtherConfigFiles,
        edits: &mut Edits,
    ) -> Result<bool> {
        if self.users_value("PATH").is_some() {
            let file = display_path(&self.file);
            events::warning(format!("a dependency needs nvcc on the PATH that {file} sets"));
            return Ok(false);
        }
        if !local_config::is_supported_by_cargo()? {
            events::warning(format!(
                "a dependency needs nvcc on PATH, and cargo can store that from {} on; run \
                 `eval \"$(cargo cudalink env)\"` before building",
                Version::new(&local_config::FIRST_CARGO)
            ));
            return Ok(false);
        }

        other_files.check("PATH")?;
        LocalConfig::Path.write(self.workspace_root(), local_config::setting_path(value), edits)?;
        Ok(true)
    }

    /// Converts `root`, the setting for `CUDALINK_ROOT`, to an `[env]` entry. If the project
    /// follows its lock, returns an entry that names the lock instead. Returns `None` if the user's
    /// own `CUDALINK_ROOT` is in the file and in effect.
    fn entry_for_root(
        &self,
        root: &Setting,
        host: &Host,
        links: &mut ProjectLinks<'_>,
        mode: WriteMode,
    ) -> Result<Option<NewEntry>> {
        if let Some(users_root) = self.users_value(ROOT_VARIABLE)
            && host.var(ROOT_VARIABLE) == Some(&users_root)
        {
            return Ok(None);
        }

        // A stored `CUDALINK_ROOT` would outrank the lock, even after the lock has changed.
        if follows_lock(host)? {
            return Ok(Some(lock_entry()));
        }

        if self.workspace_root().join(lock::FILE_NAME).exists() && mode != WriteMode::LinksOnly {
            events::warning("CUDALINK_ROOT is set, so it is stored, and outranks the lock");
        }
        Ok(Some(links.entry_for(root)?))
    }

    /// Puts the new settings into the committed file's document, and removes the outdated ones.
    fn edit_document(
        &self,
        document: &mut DocumentMut,
        other_files: &OtherConfigFiles,
        new: &NewSettings,
        mode: WriteMode,
    ) -> Result<()> {
        let names = self.own_names_after_writing(new, mode);
        if names.contains(&"PATH") {
            LocalConfig::Path.add_include(document)?;
        } else {
            LocalConfig::Path.remove_include(document);
        }
        if new.has_archives {
            LocalConfig::Archives.add_include(document)?;
        } else if mode == WriteMode::Everything {
            LocalConfig::Archives.remove_include(document);
        }
        write_list_of_names(document, &names)?;

        let env = table_at(document, &["env"])?;
        for entry in &new.entries {
            if SEARCH_LISTS.contains(&entry.name)
                && !self.is_own(entry.name)
                && let Some(users_value) = env.get(entry.name).cloned()
            {
                env.insert(&backup_variable(entry.name), users_value);
            }
            other_files.write(env, entry)?;
        }

        for name in &self.own_names {
            if !names.contains(&name.as_str()) {
                env_table::remove(env, name, LIST_VARIABLE);
            }
        }
        Ok(())
    }

    /// Returns the sorted names of all the variables that cudalink will have stored.
    fn own_names_after_writing(&self, new: &NewSettings, mode: WriteMode) -> Vec<&str> {
        let mut names: Vec<&str> = new.entries.iter().map(|entry| entry.name).collect();
        if new.has_path {
            names.push("PATH");
        }
        if mode != WriteMode::Everything {
            let earlier = self.own_names.iter().map(String::as_str);
            names.extend(earlier.filter(|name| !SEARCH_VARIABLES.contains(name)));
        }

        names.sort_unstable();
        names.dedup();
        names
    }

    fn workspace_root(&self) -> &Path {
        self.graph.metadata.workspace_root.as_std_path()
    }

    fn is_own(&self, name: &str) -> bool {
        self.own_names.iter().any(|own| own == name)
    }

    /// Returns the value that the user, rather than cudalink, has given a variable in the file.
    fn users_value(&self, name: &str) -> Option<OsString> {
        if self.is_own(name) {
            return None;
        }
        self.config.entry(name)?.value()
    }
}

fn read_if_exists(file: &Path) -> Result<CargoConfig> {
    Ok(if file.exists() { CargoConfig::from_file(file)? } else { CargoConfig::default() })
}

/// Sets [`LIST_VARIABLE`] to `names`. A new entry gets a comment that says who maintains the block.
fn write_list_of_names(document: &mut DocumentMut, names: &[&str]) -> Result<()> {
    // An inline table cannot hold comments.
    let is_inline = document.get("env").is_some_and(Item::is_inline_table);
    let env = table_at(document, &["env"])?;
    let needs_comment = !is_inline && !env.contains_key(LIST_VARIABLE);

    let list = env.entry(LIST_VARIABLE).or_insert(Item::None);
    env_table::replace_value(list, names.join(" ").into());
    if needs_comment && let Some(mut key) = env.key_mut(LIST_VARIABLE) {
        key.leaf_decor_mut().set_prefix(LIST_COMMENT);
    }
    Ok(())
}

/// Whether the project has a lock, and the user has not overridden the lock with `CUDALINK_ROOT`.
fn follows_lock(host: &Host) -> Result<bool> {
    let Some(root) = host.setting(ROOT_VARIABLE) else {
        return Ok(find_lock(host)?.is_some());
    };

    // The search does not read the lock when the variable is set, so a broken lock is no error.
    let Ok(Some(lock)) = LockStatus::load(host, &Needs::default()) else { return Ok(false) };

    // `CUDALINK_ROOT` does not override the lock if cudalink set it. It is then either a stored
    // setting, or the directory of the locked packages, as after `eval "$(cargo cudalink env)"`.
    let is_stored_setting = project_links::link_in(root.as_ref()).is_some();
    let is_locked_set = SetDescription::read(root.as_ref())
        .is_ok_and(|set| lock.entries.iter().any(|entry| entry.packages == set.packages));
    Ok(is_stored_setting || is_locked_set)
}

/// Returns the `[env]` entry that tells every crate's build script where the workspace's lock is.
pub fn lock_entry() -> NewEntry {
    let value = lock::FILE_NAME.to_owned();
    NewEntry { name: lock::VARIABLE, value, is_relative: true, is_forced: true }
}
