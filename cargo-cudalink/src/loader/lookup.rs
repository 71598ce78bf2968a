//! Resolves a library's name within a process: first among the loaded objects, and then by the
//! search of the process's loader. Nothing here loads an object.

use super::ids::{GroupId, ObjectId};
use super::musl;
use super::process::Process;
use super::records::{LoaderKind, Request, RequestKind};
use super::search::{Hit, Query};
use super::search_dir::{SearchDir, Via};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

impl Process<'_> {
    /// Lists the directories that were searched for a request, in order.
    pub fn searched(&self, request: &Request) -> Vec<SearchDir> {
        let is_at_run_time = request.group != GroupId::START;
        let query = self.query(request.requester, &request.name, request.kind, is_at_run_time);
        if query.is_path() { Vec::new() } else { self.loader.rules.dirs_searched(&query) }
    }

    /// Lists the directories that a `dlopen` of `name` by `opener` would search, in order.
    pub fn dirs_searched_by(&self, opener: ObjectId, name: &OsStr) -> Vec<SearchDir> {
        let is_at_run_time = true;
        self.loader.rules.dirs_searched(&self.query(
            opener,
            name,
            RequestKind::Opened,
            is_at_run_time,
        ))
    }

    /// Returns the file that `opener` would get from a `dlopen` of `name`, without loading it.
    pub fn peek(&self, opener: ObjectId, name: &OsStr) -> Option<PathBuf> {
        if let Some(id) = self.already_loaded(name, self.objects[opener].group) {
            return Some(self.objects[id].path.clone());
        }
        match self.search_for_dlopen(opener, name) {
            Hit::File { path, .. } => Some(path),
            _ => None,
        }
    }

    /// Whether a `dlopen` of `name` would stop at a file that the loader cannot use.
    pub fn is_refused(&self, opener: ObjectId, name: &OsStr) -> bool {
        matches!(self.search_for_dlopen(opener, name), Hit::Bad { .. })
    }

    /// Records that `opener` opens the library `name` before anything else asks for it, from
    /// `fallback` if the search finds none. Every later request for `name` gets that file.
    pub fn open_in_advance(&mut self, opener: ObjectId, name: &OsStr, fallback: Option<&Path>) {
        let names = [Some(name), fallback.map(Path::as_os_str)];
        let mut hits = names.into_iter().flatten().map(|name| self.search_for_dlopen(opener, name));
        if let Some(hit) = hits.find(|hit| matches!(hit, Hit::File { .. })) {
            self.opened_in_advance.insert(name.to_owned(), hit);
        }
    }

    fn search_for_dlopen(&self, opener: ObjectId, name: &OsStr) -> Hit {
        let is_at_run_time = true;
        self.search(opener, name, RequestKind::Opened, is_at_run_time)
    }

    /// Returns the object that is loaded already under `name`, so that a request from `group` needs
    /// no search.
    ///
    /// The order of `dlopen` calls is not known. So only the names from `group` and from its
    /// [ancestors](Self::ancestry) are considered, because only those are certain to be loaded.
    pub(super) fn already_loaded(&self, name: &OsStr, group: GroupId) -> Option<ObjectId> {
        if self.loader_kind() == LoaderKind::Musl && musl::is_libc(name.as_encoded_bytes()) {
            // musl's loader is also its libc, and the loader is always the first request.
            return self.requests.first()?.found();
        }

        for (id, named_in) in self.objects_named(name) {
            if self.ancestry(group).any(|ancestor| ancestor == *named_in) {
                return Some(*id);
            }
        }
        None
    }

    /// Runs the loader's search for `name`. Two `LoadOptions` change the result: a `preloaded`
    /// library is returned without a search, and with `searches_for_pinned` a missing absolute path
    /// is searched for again by its file name.
    pub(super) fn search(
        &self,
        requester: ObjectId,
        name: &OsStr,
        kind: RequestKind,
        is_at_run_time: bool,
    ) -> Hit {
        if let Some(path) = self.options.preloaded.get(name)
            && let Some(object) = self.files().object(path)
        {
            return Hit::File { path: path.clone(), object, via: Via::Preloaded, by_origin: true };
        }

        if let Some(hit) = self.opened_in_advance.get(name) {
            return hit.clone();
        }

        let query = self.query(requester, name, kind, is_at_run_time);
        let hit = self.loader.rules.find(&query);
        if matches!(hit, Hit::Missing)
            && self.options.searches_for_pinned
            && Path::new(name).has_root()
            && let Some(file_name) = Path::new(name).file_name()
        {
            return self.loader.rules.find(&Query { name: file_name, ..query });
        }
        hit
    }

    /// Whether the root is a library, and the program that opens it has the library `name` already.
    fn is_loaded_by_host(&self, name: &OsStr) -> bool {
        let mut others = self.host.iter().flat_map(|host| host.loaded_libraries);
        !self.root().is_executable()
            && (name == "libc.so.6" || others.any(|soname| name == *soname))
    }

    fn query<'q>(
        &'q self,
        requester: ObjectId,
        name: &'q OsStr,
        kind: RequestKind,
        is_at_run_time: bool,
    ) -> Query<'q> {
        // musl's `dlopen` uses the program's search path, whichever object calls it. See its
        // `ldso/dynlink.c`.
        let ignores_caller = kind == RequestKind::Opened && self.loader_kind() == LoaderKind::Musl;
        Query {
            name,
            requester: if ignores_caller { ObjectId::ROOT } else { requester },
            is_at_run_time,
            is_loaded_by_host: self.is_loaded_by_host(name),
            files: self.files(),
            objects: &self.objects,
            library_path: &self.library_path,
            host: self.host.as_ref(),
            deleted: &self.options.deleted,
            files_tried: &self.files_tried,
        }
    }
}
