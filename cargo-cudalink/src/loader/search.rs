//! What the three loaders have in common when they look for a name.

use super::{LoadError, Object, ObjectId, Process};
use std::ffi::OsStr;
use std::path::PathBuf;
use std::rc::Rc;

/// The rule by which a library was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Via {
    Rpath,
    Runpath,
    LibraryPath,
    Cache,
    Default,
    /// The name is a path.
    Path,
    Interpreter,
    /// An object of that name was loaded already.
    Loaded,
    /// The directory of a Windows program, or of a Python extension.
    ApplicationDir,
    /// Part of the operating system, or of the program that loads the artifact.
    System,
}

impl Via {
    pub fn name(self) -> &'static str {
        match self {
            Self::Rpath => "rpath",
            Self::Runpath => "runpath",
            Self::LibraryPath => "LD_LIBRARY_PATH",
            Self::Cache => "ld.so.cache",
            Self::Default => "default",
            Self::Path => "path",
            Self::Interpreter => "interpreter",
            Self::Loaded => "loaded",
            Self::ApplicationDir => "application-dir",
            Self::System => "system",
        }
    }
}

/// A directory that is searched, and why.
#[derive(Clone, Debug)]
pub struct SearchDir {
    pub dir: PathBuf,
    pub via: Via,
    /// Whether it moves with the object that names it.
    pub by_origin: bool,
}

impl SearchDir {
    pub fn fixed(dir: PathBuf, via: Via) -> Self {
        Self { dir, via, by_origin: false }
    }
}

#[derive(Debug)]
pub(super) enum Hit {
    File {
        path: PathBuf,
        object: Rc<Object>,
        via: Via,
        by_origin: bool,
    },
    /// The loader stops at this file.
    Bad {
        path: PathBuf,
        why: LoadError,
    },
    Missing,
    System,
}

#[derive(Debug)]
pub(super) struct Query<'a> {
    pub process: &'a Process<'a>,
    pub requester: ObjectId,
    pub name: &'a OsStr,
    /// Whether a run-time load led to it.
    pub is_at_run_time: bool,
}

impl Query<'_> {
    /// A library is itself opened by whatever uses it.
    pub fn is_dlopen(&self) -> bool {
        self.is_at_run_time || !self.process.root().is_executable()
    }
}

pub(super) trait Rules: std::fmt::Debug {
    fn find(&self, query: &Query<'_>) -> Hit;

    /// Where `find` looks, in order, to tell of a miss.
    fn places(&self, query: &Query<'_>) -> Vec<SearchDir>;

    /// The directories of one object's own search path.
    fn own_search_dirs(&self, process: &Process<'_>, index: ObjectId) -> Vec<SearchDir>;
}
