//! What the three loaders have in common when they look for a name.

use super::error::LoadError;
use super::files::{Files, Opened};
use super::host_program::HostProgram;
use super::ids::ObjectId;
use super::object::Object;
use super::records::LoadedObject;
use super::search_dir::{SearchDir, Via};
use crate::helper::util::files::dir_of;
use crate::util::text::has_separator;
use std::cell::Cell;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// How one loader searches.
pub trait SearchRules: std::fmt::Debug {
    /// Searches for the library that `query` names.
    fn find(&self, query: &Query<'_>) -> Hit;

    /// Lists the directories that `find` searches, in order, for reporting a missing library.
    fn dirs_searched(&self, query: &Query<'_>) -> Vec<SearchDir>;

    /// Lists the directories that a newly loaded object adds to the search, with tokens expanded.
    fn own_search_dirs(
        &self,
        files: &Files,
        loaded: &LoadedObject,
        host: Option<&HostProgram>,
    ) -> Vec<SearchDir>;
}

/// One name to look for, with everything that affects the search.
#[derive(Debug)]
pub struct Query<'a> {
    pub name: &'a OsStr,
    pub requester: ObjectId,
    /// Whether the search is for a library that `dlopen` opens, or for a dependency of such a
    /// library.
    pub is_at_run_time: bool,
    /// Whether the program that opens the root library has loaded this library already, so that the
    /// requester has no say in the search.
    pub is_loaded_by_host: bool,
    pub files: &'a Files,
    /// The objects that are loaded so far.
    pub objects: &'a [LoadedObject],
    /// The directories of `LD_LIBRARY_PATH`, or of `PATH` on Windows.
    pub library_path: &'a [SearchDir],
    /// The program that opens the root library, if the caller has described one.
    pub host: Option<&'a HostProgram>,
    /// The files and directories to treat as deleted.
    pub deleted: &'a [PathBuf],
    /// The process's count of files tried. Loading fails when it reaches `FILES_TRIED`.
    pub files_tried: &'a Cell<usize>,
}

/// The result of a search. It becomes the request's `Outcome` once the file is loaded.
#[derive(Clone, Debug)]
pub enum Hit {
    /// The loader can use this file.
    File { path: PathBuf, object: Rc<Object>, via: Via, by_origin: bool },
    /// The loader stops at this file, and cannot use it.
    Bad { path: PathBuf, why: LoadError },
    /// The search found no file.
    Missing,
    /// Windows or the host program provides the DLL, so its file is not examined.
    System,
}

impl Hit {
    /// Makes the result for a usable file in the directory `found_in`.
    pub fn file(path: PathBuf, object: Rc<Object>, found_in: &SearchDir) -> Self {
        Self::File { path, object, via: found_in.via, by_origin: found_in.by_origin }
    }
}

impl<'a> Query<'a> {
    /// Returns a loaded object by its ID.
    pub fn loaded(&self, id: ObjectId) -> &'a LoadedObject {
        &self.objects[id.index()]
    }

    /// Returns the program or library that the process was started from.
    pub fn root(&self) -> &'a Object {
        &self.loaded(ObjectId::ROOT).object
    }

    /// Yields the objects whose search paths the requester inherits: the requester itself, then the
    /// object that needed it, and so on. If the root is a program, the chain always ends with the
    /// root, even for an object that `dlopen` opened.
    pub fn inheritance_chain(&self) -> impl Iterator<Item = &'a LoadedObject> {
        std::iter::successors(Some(self.loaded(self.requester)), |loaded| match loaded.parent {
            Some(parent) => Some(self.loaded(parent)),
            None if loaded.is_root() || !self.root().is_executable() => None,
            None => Some(self.loaded(ObjectId::ROOT)),
        })
    }

    /// Whether the library would be loaded as part of a `dlopen`. If the root is a library, some
    /// program is assumed to `dlopen` it, so this is true for all its dependencies.
    pub fn is_dlopen(&self) -> bool {
        self.is_at_run_time || !self.root().is_executable()
    }

    /// Whether the name has a slash. Such a name is opened as a path, and never searched for.
    pub fn is_path(&self) -> bool {
        has_separator(self.name)
    }

    /// Adds to the process's count of files tried.
    pub fn count_tries(&self, count: usize) {
        self.files_tried.update(|tried| tried + count);
    }

    /// Opens a candidate file. A file that is `deleted`, or a symlink to one, is treated as absent.
    pub fn try_open(&self, path: &Path) -> Opened {
        self.count_tries(1);

        let is_in = |deleted| {
            [dir_of(path), path].iter().any(|part| self.files.real(part).starts_with(deleted))
        };
        if self.deleted.iter().any(is_in) {
            return Opened::Absent;
        }
        self.files.open(path)
    }
}
