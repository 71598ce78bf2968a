//! The model of the machine on which a program would start.

use super::bindings::Binding;
use super::environment::Environment;
use super::files::Files;
use super::glibc::Glibc;
use super::interpreter::{self, Builtins};
use super::musl::Musl;
use super::object::Object;
use super::records::LoaderKind;
use super::search::SearchRules;
use super::windows::Windows;
use crate::helper::host::FileSource;
use crate::helper::util::files::name_of;
use crate::helper::util::platform::Platform;
use crate::vfs::{FileId, Storage};
use cudalink_build::Version;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// A file system and an environment in which programs are loaded. It caches the loaders and symbol
/// bindings, which all its processes share.
#[derive(Debug, Default)]
pub struct LoaderSystem {
    pub files: Files,
    pub environment: Environment,
    /// The loaders used so far, by the path of the interpreter. The key of Windows' loader is
    /// `None`.
    loaders: RefCell<FxHashMap<Option<PathBuf>, Rc<Loader>>>,
    /// How the symbols of each file were last bound.
    pub(super) bindings: RefCell<FxHashMap<FileId, Binding>>,
}

/// One dynamic loader, with the settings that were read from the machine for it.
#[derive(Debug)]
pub struct Loader {
    pub kind: LoaderKind,
    pub rules: Box<dyn SearchRules>,
    /// The loader's own path, as a program's `PT_INTERP` gives it.
    pub interpreter: Option<PathBuf>,
    pub glibc_version: Option<Version>,
    /// Whether the loader is for another architecture or libc and is not installed here. Its system
    /// libraries then cannot be checked.
    pub is_foreign: bool,
    /// The libraries from `LD_PRELOAD` and `/etc/ld.so.preload`, which every process loads.
    pub preloads: Vec<PathBuf>,
}

impl LoaderSystem {
    /// Makes a machine with nothing cached.
    pub fn new(storage: Storage, environment: Environment) -> Self {
        Self { files: Files::new(storage), environment, ..Self::default() }
    }

    /// Copies the machine without its caches, for use after files have changed.
    pub fn with_empty_cache(&self) -> Self {
        Self::new(self.files.storage.clone(), self.environment.clone())
    }

    /// Returns the loader at `interpreter`, or that of Windows if there is no interpreter.
    pub(super) fn loader_for(&self, object: &Object, interpreter: Option<PathBuf>) -> Rc<Loader> {
        let mut loaders = self.loaders.borrow_mut();
        let loader = loaders.entry(interpreter).or_insert_with_key(|interpreter| {
            Rc::new(match interpreter {
                Some(path) => self.linux_loader(object, path),
                None => Loader::new(LoaderKind::Windows, Windows::default()),
            })
        });
        loader.clone()
    }

    /// Sets up the loader of glibc or musl at `interpreter`, whether or not that file exists.
    fn linux_loader(&self, object: &Object, interpreter: &Path) -> Loader {
        let file = self.files.object(&self.files.rooted(interpreter));
        let mut loader = if is_musl(interpreter) {
            Loader::new(LoaderKind::Musl, Musl::new(&self.files, interpreter))
        } else {
            self.glibc_loader(object, file.as_deref())
        };

        loader.is_foreign = file.is_none()
            && self.files.sysroot().is_none()
            && is_for_other_system(object, interpreter);
        loader.interpreter = Some(interpreter.to_owned());
        loader
    }

    /// Sets up glibc's loader from its own `file`. Without that file there are no default
    /// directories, no cache and no preloads.
    fn glibc_loader(&self, object: &Object, file: Option<&Object>) -> Loader {
        let (_, arch) = object.binary.platform();
        let mut builtins = file.map(Builtins::read).unwrap_or_default();
        builtins.version = builtins.version.or_else(|| self.version_of_libc(&builtins));
        Loader {
            glibc_version: builtins.version,
            preloads: if file.is_some() { self.preloads() } else { Vec::new() },
            ..Loader::new(
                LoaderKind::Glibc,
                Glibc::new(arch, builtins, self.environment.cache.clone()),
            )
        }
    }

    /// Reads the version of the libc in the default directories. Before 2.33, the loader's own file
    /// does not hold its version.
    fn version_of_libc(&self, builtins: &Builtins) -> Option<Version> {
        let mut dirs = builtins.default_dirs.iter().map(|dir| self.files.rooted(dir));
        let libc = dirs.find_map(|dir| self.files.object(&dir.join("libc.so.6")))?;
        interpreter::release_of_libc(&libc)
    }

    /// Reads `LD_PRELOAD` and `/etc/ld.so.preload` as `dl_main` in glibc's `elf/rtld.c` does.
    fn preloads(&self) -> Vec<PathBuf> {
        let list = self.files.text(&self.files.rooted("/etc/ld.so.preload".as_ref()));
        let lines = list.lines().filter_map(|line| line.split('#').next());

        let variable = self.environment.variable("LD_PRELOAD");
        variable
            .into_iter()
            .chain(lines)
            .flat_map(|line| line.split([' ', '\t', ':']))
            .filter(|name| !name.is_empty())
            .map(PathBuf::from)
            .collect()
    }
}

fn is_musl(interpreter: &Path) -> bool {
    name_of(interpreter).starts_with("ld-musl-")
}

/// Whether an object is built for another architecture, operating system or libc than this
/// machine's.
fn is_for_other_system(object: &Object, interpreter: &Path) -> bool {
    // If the loader is missing from its usual directory, and either the object or this machine uses
    // musl, the object is assumed to be for the other libc. A loader that is missing from any other
    // directory is an error in the program.
    let is_in_usual_place = interpreter.starts_with("/lib") || interpreter.starts_with("/lib64");
    let is_other_libc = is_in_usual_place && (is_musl(interpreter) || cfg!(target_env = "musl"));

    let native = Platform::native();
    object.binary.platform() != (native.os, native.arch) || is_other_libc
}

impl Loader {
    fn new(kind: LoaderKind, rules: impl SearchRules + 'static) -> Self {
        Self {
            kind,
            rules: Box::new(rules),
            interpreter: None,
            glibc_version: None,
            is_foreign: false,
            preloads: Vec::new(),
        }
    }
}
