//! Cargo's configuration files: the `[env]` table, the platform, and the output directories.
//!
//! The files are described in <https://doc.rust-lang.org/cargo/reference/config.html>, and are
//! merged as in cargo's `util/context`. The tables for one variable are merged key by key. Cargo
//! fails if one file has a string for a variable and another file has a table.

use crate::host::Host;
use crate::util::error::{Error, Result};
use crate::util::files;
use crate::util::toml_file::{Entries, TextOr, TomlFile};
use serde::Deserialize;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The names of a configuration file. If both exist, cargo reads the first.
pub const FILE_NAMES: [&str; 2] = ["config", "config.toml"];

/// The variables that set cargo's target directory, highest priority first.
pub const TARGET_DIR_VARIABLES: [&str; 2] = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"];

/// How many levels of `include` are followed. The limit stops a cycle of includes, which cargo
/// itself reports as an error.
const MAX_INCLUDE_DEPTH: usize = 8;

/// The merged settings of several configuration files.
#[derive(Debug, Default)]
pub struct CargoConfig {
    pub env: Vec<EnvEntry>,
    /// The first triple in `build.target`.
    pub target: Option<String>,
    /// `build.target-dir`, joined to the directory that it is relative to.
    pub target_dir: Option<PathBuf>,
    /// `build.build-dir` as it is written, which may be a template.
    pub build_dir: Option<String>,
    /// The program in `build.rustc-wrapper`.
    pub rustc_wrapper: Option<PathBuf>,
    /// The program in `build.rustdoc`.
    pub rustdoc: Option<PathBuf>,
    /// `install.root`, joined to the directory that it is relative to.
    pub install_root: Option<PathBuf>,
    /// The value of `net.offline`.
    pub offline: Option<bool>,
    /// Every file that was read or is included, even one that does not exist.
    pub files: Vec<PathBuf>,
}

/// One variable of the `[env]` table.
#[derive(Debug)]
pub struct EnvEntry {
    pub name: String,
    /// Whether the entry is written as a table, rather than as a string.
    pub is_table: bool,
    /// The file that the value is from.
    pub file: PathBuf,
    keys: EnvTable,
    /// The directory that a relative value is resolved against. It comes from the first file that
    /// has this variable, even if a later file gives the value.
    base_dir: PathBuf,
}

/// The keys of one file that cudalink reads.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct ConfigFile {
    env: Entries<TextOr<EnvTable>>,
    build: BuildTable,
    install: InstallTable,
    net: NetTable,
    include: Vec<TextOr<IncludeTable>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct EnvTable {
    value: Option<String>,
    relative: Option<bool>,
    force: Option<bool>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct BuildTable {
    target: Vec<String>,
    target_dir: Option<PathBuf>,
    build_dir: Option<String>,
    rustc_wrapper: Option<String>,
    rustdoc: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct InstallTable {
    root: Option<PathBuf>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct NetTable {
    offline: Option<bool>,
}

#[derive(Debug, Deserialize)]
struct IncludeTable {
    path: String,
}

/// Which side of a merge wins when both set a key.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Winner {
    Earlier,
    Later,
}

/// The directories where cargo looks for configuration, highest priority first. Cargo goes up from
/// its working directory, wherever the manifest is, and then looks in its home.
pub fn config_dirs(host: &Host, working_dir: &Path) -> Vec<PathBuf> {
    working_dir.ancestors().map(|dir| dir.join(".cargo")).chain(host.cargo_home()).collect()
}

/// The configuration file that cargo would read in a `.cargo` directory, if there is one.
pub fn file_in(config_dir: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| config_dir.join(name)).find(|file| file.is_file())
}

impl CargoConfig {
    /// Reads and merges the files that cargo would read if it ran in `working_dir`.
    pub fn load(host: &Host, working_dir: &Path) -> Result<Self> {
        let mut config = Self::default();
        for file in config_dirs(host, working_dir).iter().filter_map(|dir| file_in(dir)) {
            config.merge(Self::from_file(&file)?, Winner::Earlier)?;
        }
        Ok(config)
    }

    /// Reads one file, and the files that it includes.
    pub fn from_file(path: &Path) -> Result<Self> {
        Self::with_includes(&TomlFile::read(path)?, base_dir_of(path), 0)
    }

    /// Applies the value of a `--config` flag, which is a file's path or a line of TOML.
    pub fn add_flag(&mut self, argument: &str, working_dir: &Path) -> Result<()> {
        let path = working_dir.join(argument);
        let config = if path.is_file() {
            Self::from_file(&path)?
        } else {
            Self::with_includes(&TomlFile::new("--config", argument), working_dir, 0)?
        };
        self.merge(config, Winner::Later)
    }

    /// The `[env]` entry for a variable.
    pub fn entry(&self, name: &str) -> Option<&EnvEntry> {
        self.env.iter().find(|entry| entry.name == name)
    }

    /// The target directory that cargo uses for a workspace, unless `--target-dir` names another.
    pub fn target_dir_of(&self, host: &Host, workspace_root: &Path) -> PathBuf {
        let in_variable = TARGET_DIR_VARIABLES.iter().find_map(|name| host.unwatched_var(name));
        let configured = in_variable.map(Path::new).or(self.target_dir.as_deref());
        workspace_root.join(configured.unwrap_or(Path::new("target")))
    }

    /// Returns the sentence "NAME is set in FILE" for each `[env]` variable that `text` mentions. A
    /// variable is left out if its actual value differs from the value in `[env]`.
    pub fn origins_of_variables_in(&self, text: &str, host: &Host) -> Vec<String> {
        let mut sentences = Vec::new();
        for entry in &self.env {
            let is_in_effect = host.unwatched_var(&entry.name) == entry.value().as_deref();
            if is_in_effect && mentions_variable(text, &entry.name) {
                sentences.push(format!("{} is set in {}", entry.name, entry.file.display()));
            }
        }
        sentences
    }

    /// Parses a file and merges in its includes. The file outranks what it includes, and a later
    /// include outranks an earlier one. The file's relative paths start at `base_dir`.
    fn with_includes(file: &TomlFile, base_dir: &Path, depth: usize) -> Result<Self> {
        let content: ConfigFile = file.parse()?;

        let mut config = Self::default();
        for include in &content.include {
            let (TextOr::Text(path) | TextOr::Other(IncludeTable { path })) = include;
            let path = files::dir_of(file.path()).join(path);
            config.files.push(path.clone());
            if path.is_file() && depth < MAX_INCLUDE_DEPTH {
                let included =
                    Self::with_includes(&TomlFile::read(&path)?, base_dir_of(&path), depth + 1)?;
                config.merge(included, Winner::Later)?;
            }
        }

        config.merge(Self::from_content(content, file.path(), base_dir), Winner::Later)?;
        Ok(config)
    }

    /// The settings that are written in one file, without those of the files that it includes.
    fn from_content(content: ConfigFile, file: &Path, base_dir: &Path) -> Self {
        let mut env = Vec::new();
        for (name, written) in content.env.iter() {
            let keys = match written {
                TextOr::Text(text) => EnvTable { value: Some(text.clone()), ..EnvTable::default() },
                TextOr::Other(table) => table.clone(),
            };
            env.push(EnvEntry {
                name: name.to_owned(),
                is_table: matches!(written, TextOr::Other(_)),
                file: file.to_owned(),
                keys,
                base_dir: base_dir.to_owned(),
            });
        }

        Self {
            env,
            target: content.build.target.first().cloned(),
            target_dir: content.build.target_dir.map(|path| base_dir.join(path)),
            build_dir: content.build.build_dir,
            rustc_wrapper: content.build.rustc_wrapper.map(|name| program_path(&name, base_dir)),
            rustdoc: content.build.rustdoc.map(|name| program_path(&name, base_dir)),
            install_root: content.install.root.map(|path| base_dir.join(path)),
            offline: content.net.offline,
            files: vec![file.to_owned()],
        }
    }

    fn merge(&mut self, later: Self, winner: Winner) -> Result<()> {
        winner.keep(&mut self.target, later.target);
        winner.keep(&mut self.target_dir, later.target_dir);
        winner.keep(&mut self.build_dir, later.build_dir);
        winner.keep(&mut self.rustc_wrapper, later.rustc_wrapper);
        winner.keep(&mut self.rustdoc, later.rustdoc);
        winner.keep(&mut self.install_root, later.install_root);
        winner.keep(&mut self.offline, later.offline);
        self.files.extend(later.files);
        for entry in later.env {
            match self.env.iter_mut().find(|known| known.name == entry.name) {
                Some(known) => known.merge(entry, winner)?,
                None => self.env.push(entry),
            }
        }
        Ok(())
    }
}

impl EnvEntry {
    /// The value that cargo gives the variable. This is `None` if no file has a `value` key for it,
    /// which cargo reports as an error.
    pub fn value(&self) -> Option<OsString> {
        let value = self.keys.value.as_ref()?;
        let is_relative = self.keys.relative == Some(true);
        Some(if is_relative { self.base_dir.join(value).into() } else { value.into() })
    }

    /// Whether the entry overrides a variable that is already set in cargo's environment.
    pub fn is_forced(&self) -> bool {
        self.keys.force == Some(true)
    }

    fn merge(&mut self, later: Self, winner: Winner) -> Result<()> {
        if self.is_table != later.is_table {
            let (table, string) = if self.is_table { (&*self, &later) } else { (&later, &*self) };
            let (name, table, string) = (&self.name, table.file.display(), string.file.display());
            let problem =
                format!("cargo cannot merge `env.{name}`: {table} has a table, {string} a string");
            let help = format!("write it as `{name} = {{ value = \"...\" }}` in {string}");
            return Err(Error::config(problem).with_help(help));
        }

        if winner.keep(&mut self.keys.value, later.keys.value) {
            self.file = later.file;
        }
        winner.keep(&mut self.keys.relative, later.keys.relative);
        winner.keep(&mut self.keys.force, later.keys.force);
        Ok(())
    }
}

impl Winner {
    /// Leaves the winning value in `earlier`. Returns whether `later` won.
    fn keep<T>(self, earlier: &mut Option<T>, later: Option<T>) -> bool {
        let later_wins = later.is_some() && (self == Self::Later || earlier.is_none());
        if later_wins {
            *earlier = later;
        }
        later_wins
    }
}

/// Returns where the relative paths in a file start: at the parent of its `.cargo` directory.
fn base_dir_of(file: &Path) -> &Path {
    files::dir_of(files::dir_of(file))
}

/// Resolves a program as cargo does. A path is relative to `base_dir`, and a bare name is left to be
/// found on `PATH`.
pub fn program_path(name: &str, base_dir: &Path) -> PathBuf {
    if name.contains(std::path::is_separator) { base_dir.join(name) } else { name.into() }
}

/// Whether `text` has the name of `variable` as a word.
fn mentions_variable(text: &str, variable: &str) -> bool {
    let mut words = text.split(|character: char| !character.is_alphanumeric() && character != '_');
    // A `CUDALINK_` word also matches a longer name, because messages say `CUDALINK_ROOT` even if
    // the variable is `CUDALINK_ROOT_<triple>`.
    words.any(|word| word == variable || (word.starts_with("CUDALINK_") && variable.contains(word)))
}

/// Adds a note to a build script's error for each variable that the error mentions, with the
/// configuration file that sets the variable.
pub(crate) fn with_origins(host: &Host, error: Error) -> Error {
    // A build script is not told where cargo was started, so try the package and then the shell's
    // directory.
    let shell_dir = host.unwatched_var("PWD").map(Path::new);
    for dir in [host.project_dir.as_path()].into_iter().chain(shell_dir) {
        // The notes are optional, so a failure to read the configuration must not replace `error`.
        let Ok(config) = CargoConfig::load(host, dir) else { continue };
        let notes = config.origins_of_variables_in(&error.to_string(), host);
        if !notes.is_empty() {
            return notes.into_iter().fold(error, Error::with_note);
        }
    }
    error
}
