//! One modelled process: its objects, and every request that they made. `loading` fills it, and
//! `lookup` resolves names in it.

use super::environment::Environment;
use super::files::Files;
use super::host_program::HostProgram;
use super::ids::{GroupId, ObjectId, RequestId};
use super::object::Object;
use super::options::LoadOptions;
use super::records::{LoadedObject, LoaderKind, Request};
use super::search::Hit;
use super::search_dir::{SearchDir, Via};
use super::system::{Loader, LoaderSystem};
use super::tokens;
use crate::helper::util::files::name_of;
use crate::util::limits;
use crate::vfs::FileId;
use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::cell::Cell;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// The result of loading one program or library, the *root*, on a [`LoaderSystem`].
#[derive(Debug)]
pub struct Process<'m> {
    /// The loaded objects in load order, the root first.
    pub objects: Vec<LoadedObject>,
    /// Every request for a library in the order that it was made, whether or not it was met.
    pub requests: Vec<Request>,
    pub(super) machine: &'m LoaderSystem,
    pub(super) loader: Rc<Loader>,
    pub(super) options: LoadOptions,
    /// The directories of `LD_LIBRARY_PATH`, or of `PATH` on Windows.
    pub(super) library_path: Vec<SearchDir>,
    /// The program that opens the root library, if the caller has described one.
    pub(super) host: Option<HostProgram>,
    /// For each library name, the objects that are loaded under that name, each with the group in
    /// which it got the name.
    names: FxHashMap<OsString, Vec<(ObjectId, GroupId)>>,
    by_file: FxHashMap<FileId, ObjectId>,
    /// The libraries that are opened before anything asks for them by name, by that name.
    pub(super) opened_in_advance: FxHashMap<OsString, Hit>,
    /// For each group, the group of the object that opened it.
    group_parents: Vec<Option<GroupId>>,
    /// How many files the searches have tried. Loading fails when this reaches `FILES_TRIED`.
    pub(super) files_tried: Cell<usize>,
}

impl<'m> Process<'m> {
    /// Makes a process with no objects. The caller must add the root next.
    pub(super) fn empty(
        machine: &'m LoaderSystem,
        loader: Rc<Loader>,
        host: Option<HostProgram>,
        options: &LoadOptions,
    ) -> Self {
        let dirs = options.library_path.iter().cloned();
        Self {
            objects: Vec::new(),
            requests: Vec::new(),
            machine,
            loader,
            options: options.clone(),
            library_path: dirs.map(|dir| SearchDir::fixed(dir, Via::LibraryPath)).collect(),
            host,
            names: FxHashMap::default(),
            by_file: FxHashMap::default(),
            opened_in_advance: FxHashMap::default(),
            group_parents: vec![None],
            files_tried: Cell::new(0),
        }
    }

    /// Appends the machine's `LD_LIBRARY_PATH` to the search, with `$ORIGIN` expanded to `origin`.
    pub(super) fn add_machines_library_path(&mut self, origin: &Path) {
        for entry in &self.machine.environment.library_path {
            let entry = entry.as_os_str().as_encoded_bytes();
            if let Some(dir) = tokens::at_origin(self.files(), entry, origin) {
                self.library_path.push(SearchDir { via: Via::LibraryPath, ..dir });
            }
        }
    }

    /// Returns the environment of the machine that the process is on.
    pub fn environment(&self) -> &'m Environment {
        &self.machine.environment
    }

    /// Returns the files of the machine that the process is on.
    pub fn files(&self) -> &'m Files {
        &self.machine.files
    }

    /// Whether an object is loaded by `dlopen` rather than at start.
    ///
    /// If the root is a library, some program is assumed to `dlopen` it, so this is true of the
    /// root and its dependencies too. It is never true of glibc's loader, libc and libm.
    pub(super) fn is_opened(&self, id: ObjectId) -> bool {
        (self.objects[id].group != GroupId::START || !self.root().is_executable())
            && !self.is_glibc_core(id)
    }

    /// Returns which of the three loaders the process uses.
    pub fn loader_kind(&self) -> LoaderKind {
        self.loader.kind
    }

    /// Whether the root is built for a kind of system that is not installed here, so that its
    /// system libraries cannot be checked.
    pub fn is_foreign_system(&self) -> bool {
        self.loader.is_foreign
    }

    /// Returns glibc's minor version, such as 36 for 2.36, if the loader is glibc's and its version
    /// is known.
    pub fn glibc_minor(&self) -> Option<u32> {
        self.loader.glibc_version?.minor()
    }

    /// Whether an object is glibc's loader, libc or libm. A program that opens a library is assumed
    /// to have loaded these at its start.
    pub(super) fn is_glibc_core(&self, id: ObjectId) -> bool {
        let name = self.name_of(id);
        name.starts_with("ld-linux") || name == "libc.so.6" || name == "libm.so.6"
    }

    /// Returns the program or library that the process was started from.
    pub fn root(&self) -> &Object {
        &self.objects[ObjectId::ROOT].object
    }

    /// Yields the ID of every object in load order, the root first.
    pub fn object_ids(&self) -> impl Iterator<Item = ObjectId> + use<> {
        (0..self.objects.len()).map(ObjectId)
    }

    /// Yields the ID of every object but the root, in load order.
    pub fn library_ids(&self) -> impl Iterator<Item = ObjectId> + use<> {
        self.object_ids().skip(1)
    }

    /// Returns every object but the root, in load order.
    pub fn libraries(&self) -> &[LoadedObject] {
        &self.objects.as_slice()[1..]
    }

    /// Yields every object with its ID, in load order.
    pub fn objects_with_ids(&self) -> impl Iterator<Item = (ObjectId, &LoadedObject)> {
        self.object_ids().zip(&self.objects)
    }

    /// Yields every request with its ID, in the order that they were made.
    pub fn requests_with_ids(&self) -> impl Iterator<Item = (RequestId, &Request)> {
        (0..).map(RequestId).zip(&self.requests)
    }

    /// Returns the request that loaded an object. The root has none.
    pub fn first_request_for(&self, id: ObjectId) -> Option<&Request> {
        self.objects[id].request.map(|request| &self.requests[request])
    }

    /// Returns the object that a request loaded, unless an earlier request had loaded it already.
    pub fn first_loaded_by(&self, request: RequestId) -> Option<ObjectId> {
        self.requests[request].found().filter(|id| self.objects[*id].request == Some(request))
    }

    /// Returns the object that first requested object `id`. The root has none.
    pub fn requester_of(&self, id: ObjectId) -> Option<ObjectId> {
        self.first_request_for(id).map(|request| request.requester)
    }

    /// Lists the objects from the root down to `id`, each of which first requested the next.
    pub fn chain(&self, id: ObjectId) -> Vec<ObjectId> {
        let mut chain: Vec<ObjectId> =
            std::iter::successors(Some(id), |id| self.requester_of(*id)).collect();
        chain.reverse();
        chain
    }

    /// Yields `group`, then the group of the object that opened it, and so on up to
    /// [`GroupId::START`].
    pub fn ancestry(&self, group: GroupId) -> impl Iterator<Item = GroupId> {
        std::iter::successors(Some(group), |group| self.group_parents[group.0])
    }

    /// Returns the file name by which an object was first requested, or the root's own file name.
    pub fn name_of(&self, id: ObjectId) -> Cow<'_, str> {
        match self.first_request_for(id) {
            Some(request) => name_of(Path::new(&request.name)),
            None => name_of(&self.objects[id].path),
        }
    }

    /// Returns the first object that has `name` as its soname or was requested by it, in any group.
    pub fn object_named(&self, name: &OsStr) -> Option<ObjectId> {
        self.objects_named(name).first().map(|(id, _)| *id)
    }

    /// Returns every object that is loaded under `name`, each with the group in which it got the
    /// name.
    pub(super) fn objects_named(&self, name: &OsStr) -> &[(ObjectId, GroupId)] {
        self.names.get(&*self.name_key(name)).map_or(&[], Vec::as_slice)
    }

    /// Returns the object that was loaded from a file, by whichever path.
    pub fn object_of_file(&self, file: FileId) -> Option<ObjectId> {
        self.by_file.get(&file).copied()
    }

    /// Returns the object that `requester` gets for a library's name.
    pub fn resolved(&self, requester: ObjectId, name: &OsStr) -> Option<ObjectId> {
        // Among the objects that load at start, a name refers to one object. A later `dlopen` may
        // find another file for the name, so there the requester's own request takes precedence.
        if self.objects[requester].group == GroupId::START {
            self.object_named(name).or_else(|| self.request_by(requester, name)?.found())
        } else {
            let requested = self.request_by(requester, name).and_then(Request::found);
            requested.or_else(|| self.object_named(name))
        }
    }

    /// Finds the request that `requester` made for `name`.
    pub(super) fn request_by(&self, requester: ObjectId, name: &OsStr) -> Option<&Request> {
        self.requests.iter().find(|request| request.requester == requester && request.name == name)
    }

    /// Starts a group for the objects that one `dlopen` in `opener` loads.
    pub(super) fn add_group(&mut self, opener: ObjectId) -> GroupId {
        self.group_parents.push(Some(self.objects[opener].group));
        GroupId(self.group_parents.len() - 1)
    }

    /// Adds an object to the process. Unless the object is the root, the caller must call
    /// [`Self::add_request`] next, with the request that loaded it.
    pub(super) fn add_object(
        &mut self,
        object: Rc<Object>,
        path: PathBuf,
        parent: Option<ObjectId>,
        group: GroupId,
    ) -> Result<ObjectId> {
        use limits::{LOADED_OBJECTS, SEARCH_PATH_ENTRIES};
        let id = ObjectId(self.objects.len());
        ensure!(id.0 < LOADED_OBJECTS, "it loads more than {LOADED_OBJECTS} libraries");
        ensure!(
            object.search_path().nth(SEARCH_PATH_ENTRIES).is_none(),
            "{} has more than {SEARCH_PATH_ENTRIES} entries in its search path",
            path.display()
        );

        // The name by which later requests find this object without a search.
        let own_name = match self.loader_kind() {
            LoaderKind::Glibc => object.soname.as_deref(),
            LoaderKind::Windows => path.file_name(),
            LoaderKind::Musl => None,
        };
        if let Some(name) = own_name {
            self.add_name(id, name, group);
        }
        self.by_file.insert(object.id, id);

        let request = (id != ObjectId::ROOT).then_some(RequestId(self.requests.len()));
        let mut loaded =
            LoadedObject { object, path, parent, request, group, search_dirs: Vec::new() };
        loaded.search_dirs =
            self.loader.rules.own_search_dirs(self.files(), &loaded, self.host.as_ref());
        self.objects.push(loaded);
        Ok(id)
    }

    /// Records that `name` refers to object `id`, for requests from `group` and from the groups
    /// that are opened from it.
    pub(super) fn add_name(&mut self, id: ObjectId, name: &OsStr, group: GroupId) {
        // A name with a token such as `$ORIGIN` is not recorded, because it expands differently for
        // each requester.
        if !name.as_encoded_bytes().contains(&b'$') {
            let key = self.name_key(name).into_owned();
            self.names.entry(key).or_default().push((id, group));
        }
    }

    /// Records a request. Fails if the process has made too many, or has tried too many files.
    pub(super) fn add_request(&mut self, request: Request) -> Result<RequestId> {
        use limits::{FILES_TRIED, REQUESTS};
        ensure!(self.requests.len() < REQUESTS, "it asks for more than {REQUESTS} libraries");
        ensure!(
            self.files_tried.get() < FILES_TRIED,
            "its search tries more than {FILES_TRIED} files"
        );

        self.requests.push(request);
        Ok(RequestId(self.requests.len() - 1))
    }

    /// Normalises a name for comparison. Windows ignores case.
    fn name_key<'n>(&self, name: &'n OsStr) -> Cow<'n, OsStr> {
        match self.loader_kind() {
            LoaderKind::Windows => name.to_ascii_lowercase().into(),
            LoaderKind::Glibc | LoaderKind::Musl => name.into(),
        }
    }
}
