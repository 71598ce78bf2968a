//! The machine that a program is imagined to start on.

use super::glibc::Glibc;
use super::musl::Musl;
use super::search::Rules;
use super::windows::Windows;
use super::{FileId, Files, LoaderKind, Object, Process, interpreter};
use crate::helper::host::files::name_of;
use crate::helper::target::Target;
use anyhow::Result;
use cudalink_build::Version;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

#[derive(Debug, Default)]
pub struct Machine {
    pub files: Files,
    systems: RefCell<FxHashMap<Option<PathBuf>, Rc<System>>>,
    pub(super) bindings: RefCell<FxHashMap<FileId, super::binding::Binding>>,
}

/// Departures from an empty environment.
#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    pub library_path: Vec<PathBuf>,
    /// A directory to treat as deleted.
    pub deleted_dir: Option<PathBuf>,
    /// Whether a path that leads nowhere is searched for by its file name.
    pub searches_for_pinned: bool,
}

/// One loader, with what it has read of the machine.
#[derive(Debug)]
pub(super) struct System {
    pub rules: Box<dyn Rules>,
    pub loader_kind: LoaderKind,
    pub interpreter: Option<PathBuf>,
    pub glibc: Option<Version>,
    /// Whether it is another machine's, so that its own libraries cannot be checked.
    pub is_foreign_system: bool,
    pub preloads: Vec<PathBuf>,
}

impl Machine {
    pub fn new(sysroot: Option<PathBuf>) -> Self {
        Self { files: Files::new(sysroot), ..Self::default() }
    }

    /// Loads what a program needs to start, or what a library needs when it is opened.
    pub fn start(
        &self,
        path: &Path,
        object: Rc<Object>,
        options: &LoadOptions,
    ) -> Result<Process<'_>> {
        let interpreter = interpreter::of(&object);
        let known = self.systems.borrow().get(&interpreter).cloned();
        let system = known.unwrap_or_else(|| Rc::new(self.system(&object, interpreter.clone())));
        self.systems.borrow_mut().insert(interpreter, system.clone());
        Process::start(self, system, path, object, options)
    }

    fn system(&self, object: &Object, interpreter: Option<PathBuf>) -> System {
        let Some(path) = &interpreter else {
            let rules = Box::new(Windows::default());
            return System {
                rules,
                loader_kind: LoaderKind::Windows,
                interpreter,
                glibc: None,
                is_foreign_system: false,
                preloads: Vec::new(),
            };
        };
        let files = &self.files;
        let (platform, native) = (object.binary.platform(), Target::native());
        let loader = files.object(&files.rooted(path));
        let is_musl = name_of(path).starts_with("ld-musl-");
        // A loader missing from a usual place is another kind of machine's; from any other, a fault.
        let is_usual = path.starts_with("/lib") || path.starts_with("/lib64");
        let is_foreign_system = loader.is_none()
            && files.sysroot.is_none()
            && (platform != (native.os, native.arch)
                || is_usual && (is_musl || cfg!(target_env = "musl")));
        if is_musl {
            return System {
                rules: Box::new(Musl::new(files, path)),
                loader_kind: LoaderKind::Musl,
                interpreter,
                glibc: None,
                is_foreign_system,
                preloads: Vec::new(),
            };
        }
        let builtins = loader.as_deref().map(interpreter::builtins).unwrap_or_default();
        let listed = loader
            .and_then(|_| files.read(&files.rooted("/etc/ld.so.preload".as_ref())))
            .map(|list| crate::text::lossy(&list));
        let lines =
            listed.iter().flat_map(|list| list.lines()).filter_map(|line| line.split('#').next());
        let preloads = lines
            .flat_map(|line| line.split([' ', '\t', ':']))
            .filter(|name| !name.is_empty())
            .map(PathBuf::from)
            .collect();
        System {
            glibc: builtins.glibc,
            rules: Box::new(Glibc::new(platform.1, builtins)),
            loader_kind: LoaderKind::Glibc,
            interpreter,
            is_foreign_system,
            preloads,
        }
    }
}
