//! The settings of a container's process that decide which libraries the process finds.

use super::shell::{LIBRARY_PATH, Shell, is_known};
use crate::audit::ScriptLine;
use crate::helper::catalog::COMPONENTS;
use crate::helper::util::text::push_unique;
use crate::loader::{CacheSource, Environment, LoaderSystem};
use crate::project::clients::ORT_RUNTIME_VARIABLE;
use crate::vfs::image::Image;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// Whether the loader, ort or a reader of run-time files goes by the variable `name`.
pub(super) fn affects_loading(name: &str) -> bool {
    [LIBRARY_PATH, "LD_PRELOAD", ORT_RUNTIME_VARIABLE].contains(&name)
        || COMPONENTS.iter().any(|component| component.root_variable == name)
}

/// The variables and the user of one process in a container. A script or a launcher may have
/// changed them from the image's own values.
#[derive(Clone, Debug, PartialEq)]
pub struct ProcessSettings {
    /// The known entries of `LD_LIBRARY_PATH`.
    pub(super) library_path: Vec<PathBuf>,
    /// The variables that [affect loading](affects_loading). A value may be unknown.
    variables: BTreeMap<String, String>,
    /// The known directories that were given to `ldconfig`, if a script has run that.
    ldconfig_dirs: Option<Vec<PathBuf>>,
    /// The user that a launcher has changed to, or `None` for the image's own user.
    user: Option<String>,
    /// The line that may have led the loader to directories which only running it would reveal.
    pub(super) unknown_dirs_line: Option<ScriptLine>,
    /// The lines that have changed these settings.
    pub(super) lines: Vec<ScriptLine>,
}

impl ProcessSettings {
    /// Returns the settings of a program that a container starts directly.
    pub fn from_image(image: &Image) -> Self {
        Self::from_shell(&Shell::new(&image.config))
    }

    /// Returns the settings of a program that `shell` starts.
    pub(super) fn from_shell(shell: &Shell) -> Self {
        let variables: BTreeMap<String, String> = shell
            .environment()
            .filter(|(name, _)| affects_loading(name))
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect();

        // An empty entry means the working directory, but an empty variable has no entries at all.
        let value = variables.get(LIBRARY_PATH).filter(|value| !value.is_empty());
        let entries = value.into_iter().flat_map(|value| value.split([':', ';']));
        // The loader expands a token such as `$ORIGIN` by itself.
        let dirs = entries
            .map(|entry| if entry.starts_with('$') { entry.into() } else { shell.absolute(entry) });
        let (library_path, unknown): (Vec<PathBuf>, Vec<_>) =
            dirs.partition(|dir| is_known(&dir.to_string_lossy()));

        let mut settings = Self {
            library_path,
            variables,
            ldconfig_dirs: None,
            user: shell.user.clone(),
            unknown_dirs_line: None,
            lines: shell.search_lines.clone(),
        };
        if !unknown.is_empty() {
            let line = shell.unknown_path_line.as_ref().or(shell.search_lines.last());
            settings.unknown_dirs_line = Some(line.unwrap_or(&shell.line).clone());
        }
        if let Some((line, dirs)) = &shell.history.ldconfig {
            let known = dirs.iter().filter(|dir| is_known(dir));
            settings.ldconfig_dirs = Some(known.map(PathBuf::from).collect());
            settings.lines.push(line.clone());
            if !dirs.iter().all(|dir| is_known(dir)) {
                settings.unknown_dirs_line = Some(line.clone());
            }
        }
        settings
    }

    /// Returns the settings of a process that may be either this one or the `later` one. They have
    /// the library paths of both, and otherwise the later settings win.
    pub(super) fn combine(self, mut later: Self) -> Self {
        for dir in self.library_path {
            push_unique(&mut later.library_path, dir);
        }
        for line in self.lines {
            push_unique(&mut later.lines, line);
        }
        for (name, value) in self.variables {
            later.variables.entry(name).or_insert(value);
        }
        later.unknown_dirs_line = later.unknown_dirs_line.or(self.unknown_dirs_line);
        later
    }

    /// Builds the system that the loader sees in a container of `image` with these settings.
    /// `cache` is the loader's cache when the container starts.
    pub fn loader_system(&self, image: &Image, cache: &CacheSource) -> LoaderSystem {
        let mut environment = Environment {
            container_variables: Some(
                image.config.variables().map(|(name, value)| (name.into(), value.into())).collect(),
            ),
            library_path: self.library_path.clone(),
            is_library_path_incomplete: self.unknown_dirs_line.is_some(),
            cache: match &self.ldconfig_dirs {
                Some(dirs) => CacheSource::Ldconfig { extra_dirs: dirs.clone() },
                None => cache.clone(),
            },
            ..Environment::default()
        };
        for (name, value) in &self.variables {
            environment.variables.insert(name.clone(), is_known(value).then(|| value.clone()));
        }
        LoaderSystem::new(image.storage_as(self.user.as_deref()), environment)
    }
}
