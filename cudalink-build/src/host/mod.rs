//! The only reader of the environment. It remembers what a choice depended on, for reruns.

mod disk;
pub mod files;

use crate::error::{Error, Result};
use crate::target::Target;
use crate::text::printable;
use crate::text::push_unique;
use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Debug)]
pub struct Host {
    variables: HashMap<OsString, OsString>,
    pub target: Target,
    /// The package's directory. Relative paths in variables start here.
    pub project_dir: PathBuf,
    inputs: Mutex<Inputs>,
    seen: disk::Seen,
}

/// Everything whose change could change the choice.
#[derive(Debug, Default)]
pub struct Inputs {
    pub variables: Vec<String>,
    pub paths: HashSet<OsString>,
    /// Directories that may hide what was looked for.
    pub unreadable: Vec<PathBuf>,
}

impl Host {
    pub fn new(
        variables: impl IntoIterator<Item = (OsString, OsString)>,
        target: Target,
        project_dir: PathBuf,
    ) -> Self {
        let variables = variables.into_iter().map(|(name, value)| (key(&name), value)).collect();
        Self { variables, target, project_dir, inputs: Mutex::default(), seen: Default::default() }
    }

    #[allow(clippy::disallowed_methods)]
    pub fn process_variables() -> Vec<(OsString, OsString)> {
        std::env::vars_os().collect()
    }

    /// The environment that cargo gives a build script.
    pub fn of_build_script() -> Self {
        let here = std::env::current_dir().unwrap_or_default();
        let mut host = Self::new(Self::process_variables(), Target::native(), here);
        if let Some(triple) = host.unwatched_var("TARGET").and_then(OsStr::to_str) {
            host.target = Target::parse(triple);
        }
        if let Some(dir) = host.unwatched_var("CARGO_MANIFEST_DIR") {
            host.project_dir = dir.into();
        }
        host
    }

    /// A variable that cargo sets, or that cannot affect the build. Empty means unset.
    pub fn unwatched_var(&self, name: &str) -> Option<&OsStr> {
        let value = self.variables.get(&key(name.as_ref()))?;
        (!value.to_string_lossy().trim().is_empty()).then_some(value)
    }

    pub fn var(&self, name: &str) -> Option<&OsStr> {
        push_unique(&mut self.inputs().variables, name.to_owned());
        self.unwatched_var(name)
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.var(name).map(|value| self.absolute(value.as_ref()))
    }

    pub fn path_list(&self, name: &str) -> Vec<PathBuf> {
        self.var(name).map(|value| self.split_paths(value)).unwrap_or_default()
    }

    pub fn split_paths(&self, list: &OsStr) -> Vec<PathBuf> {
        let entries = std::env::split_paths(list).filter(|entry| !entry.as_os_str().is_empty());
        entries.map(|entry| self.absolute(&entry)).collect()
    }

    /// One of our own variables, where a form for the target wins, as in the pkg-config crate.
    pub fn setting(&self, name: &str) -> Option<&OsStr> {
        let triple = &self.target.triple;
        let underscored = triple.replace(['-', '.'], "_");
        let is_cross =
            self.unwatched_var("HOST").map_or(self.target.is_foreign(), |host| host != &**triple);
        let names = [
            format!("{name}_{triple}"),
            format!("{name}_{underscored}"),
            format!("{name}_{}", underscored.to_uppercase()),
            format!("{}_{name}", if is_cross { "TARGET" } else { "HOST" }),
            name.to_owned(),
        ];
        names.iter().find_map(|name| self.var(name))
    }

    pub fn setting_text(&self, name: &str) -> Option<String> {
        self.setting(name).map(|value| value.to_string_lossy().trim().to_owned())
    }

    pub fn setting_path(&self, name: &str) -> Option<PathBuf> {
        self.setting(name).map(|value| self.absolute(value.as_ref()))
    }

    pub fn setting_flag(&self, name: &str) -> Result<bool> {
        match self.setting_text(name).map(|text| text.to_lowercase()).as_deref() {
            None | Some("0" | "false" | "no" | "off") => Ok(false),
            Some("1" | "true" | "yes" | "on") => Ok(true),
            Some(other) => Err(Error::config(format!("{name} is `{}`", printable(other)))
                .with_help("set it to 1 or 0")),
        }
    }

    /// The values of cargo's `DEP_<LINKS>_<key>` variables.
    pub fn dependency_metadata(&self, key: &str) -> Vec<&OsStr> {
        let matches = |name: &str| name.starts_with("DEP_") && name.ends_with(key);
        let pairs = self.variables.iter().filter(|(name, _)| name.to_str().is_some_and(matches));
        let mut values: Vec<&OsStr> = pairs.map(|(_, value)| value.as_os_str()).collect();
        values.sort();
        values
    }

    pub fn has_feature(&self, feature: &str) -> bool {
        let name = format!("CARGO_FEATURE_{}", feature.to_uppercase().replace('-', "_"));
        self.unwatched_var(&name).is_some()
    }

    pub fn home(&self) -> Option<PathBuf> {
        self.var("HOME").or_else(|| self.var("USERPROFILE")).map(PathBuf::from)
    }

    /// Where `cargo cudalink install` keeps libraries.
    pub fn cudalink_home(&self) -> Option<PathBuf> {
        // rustup sets CARGO_HOME for some invocations only, so watching it would cause rebuilds.
        let cargo_home = || match self.unwatched_var("CARGO_HOME") {
            Some(dir) => Some(self.absolute(dir.as_ref())),
            None => self.home().map(|home| home.join(".cargo")),
        };
        self.setting_path("CUDALINK_HOME").or_else(|| Some(cargo_home()?.join("cudalink")))
    }

    /// A well-known path of the target system, such as `usr/local`.
    pub fn system_path(&self, relative: &str) -> PathBuf {
        self.setting_path("CUDALINK_SYSROOT").unwrap_or_else(|| "/".into()).join(relative)
    }

    pub fn on_path(&self, program: &str) -> Option<PathBuf> {
        let file = format!("{program}{}", std::env::consts::EXE_SUFFIX);
        self.path_list("PATH").iter().map(|dir| dir.join(&file)).find(|path| self.is_file(path))
    }

    /// A command that runs in this environment, which need not be the process's own.
    pub fn command(&self, program: &Path) -> std::process::Command {
        let mut command = std::process::Command::new(program);
        command.envs(&self.variables).current_dir(&self.project_dir);
        command
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        // No shell expands `~` in cargo's `[env]` or in the middle of a list.
        let in_home = path.strip_prefix("~").ok().and_then(|rest| Some(self.home()?.join(rest)));
        let path = self.project_dir.join(in_home.as_deref().unwrap_or(path));
        // With `..` in it, a search path would depend on directories that have nothing to do with CUDA.
        match path.ancestors().find(|dir| dir.ends_with("..")) {
            Some(up) => {
                files::real(up).join(path.strip_prefix(up).unwrap_or(up)).components().collect()
            }
            None => path.components().collect(),
        }
    }

    /// Asks for a rerun when `path` changes, appears or disappears.
    pub fn watch(&self, path: &Path) {
        self.inputs().paths.insert(path.into());
    }

    pub fn inputs(&self) -> MutexGuard<'_, Inputs> {
        self.inputs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn key(name: &OsStr) -> OsString {
    if cfg!(windows) { name.to_ascii_uppercase() } else { name.to_owned() }
}
