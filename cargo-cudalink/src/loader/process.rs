//! The objects of one imagined process, loaded breadth-first as all three loaders do.

use super::machine::System;
use super::musl::Musl;
use super::search::{Hit, Query};
use super::{
    FileId, Files, GroupId, LoadError, LoadOptions, LoadedObject, LoaderKind, Machine, Object,
    ObjectId, Opened, Outcome, Request, RequestId, RequestKind, SearchDir, Via, pe_imports,
};
use crate::helper::binary::tag;
use crate::helper::host::files::dir_of;
use crate::limits;
use crate::text::os_string;
use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;
use std::cell::{Cell, OnceCell};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::rc::Rc;

#[derive(Debug)]
pub struct Process<'m> {
    pub objects: Vec<LoadedObject>,
    pub requests: Vec<Request>,
    pub(super) machine: &'m Machine,
    pub(super) system: Rc<System>,
    library_path: Vec<SearchDir>,
    deleted_dir: Option<PathBuf>,
    searches_for_pinned: bool,
    /// Each name that an object answers to, with the group that it was given in.
    names: FxHashMap<OsString, Vec<(ObjectId, GroupId)>>,
    by_id: FxHashMap<FileId, ObjectId>,
    /// For each group, the one whose object opened it.
    group_parents: Vec<Option<GroupId>>,
    files_tried: Cell<usize>,
}

impl<'m> Process<'m> {
    pub(super) fn start(
        machine: &'m Machine,
        system: Rc<System>,
        path: &Path,
        object: Rc<Object>,
        options: &LoadOptions,
    ) -> Result<Self> {
        let mut process = Self {
            objects: Vec::new(),
            requests: Vec::new(),
            machine,
            system: system.clone(),
            library_path: options
                .library_path
                .iter()
                .map(|dir| SearchDir::fixed(dir.clone(), Via::LibraryPath))
                .collect(),
            deleted_dir: options.deleted_dir.clone(),
            searches_for_pinned: options.searches_for_pinned,
            names: FxHashMap::default(),
            by_id: FxHashMap::default(),
            group_parents: vec![None],
            files_tried: Cell::new(0),
        };
        // The kernel tells a program its real path. A library keeps the path that it was opened by.
        let path = if object.is_executable() { machine.files.real(path) } else { path.to_owned() };
        let is_static = object.is_static();
        process.add(object, path, None, GroupId::START)?;
        if is_static {
            return Ok(process);
        }
        if let Some(interpreter) = &system.interpreter {
            process.load_interpreter(interpreter)?;
        }
        for name in &system.preloads {
            process.request(
                ObjectId::ROOT,
                name.as_os_str(),
                RequestKind::Dispensable,
                GroupId::START,
            )?;
        }
        process.load_dependencies(0, GroupId::START)?;
        // Whatever opens a library has libc.
        if process.loader_kind() == LoaderKind::Glibc
            && !process.root().is_executable()
            && process.object_named("libc.so.6".as_ref()).is_none()
        {
            process.request(
                ObjectId::ROOT,
                "libc.so.6".as_ref(),
                RequestKind::Dispensable,
                GroupId::START,
            )?;
        }
        // And Python has libm.
        if process.loader_kind() == LoaderKind::Glibc
            && [".cpython-", ".abi3."]
                .iter()
                .any(|mark| process.name_of(ObjectId::ROOT).contains(mark))
        {
            process.request(
                ObjectId::ROOT,
                "libm.so.6".as_ref(),
                RequestKind::Dispensable,
                GroupId::START,
            )?;
        }
        Ok(process)
    }

    /// The kernel loads it, so it is there before any search.
    fn load_interpreter(&mut self, name: &Path) -> Result<()> {
        let path = self.files().rooted(name);
        let outcome = match self.files().open(&path) {
            Opened::Object(object) if object.id == self.root().id => return Ok(()),
            Opened::Object(object) => Outcome::Found {
                index: self.add(object, path, None, GroupId::START)?,
                via: Via::Interpreter,
                by_origin: false,
            },
            Opened::Absent => Outcome::Missing,
            Opened::Failed(why) | Opened::Damaged { why, .. } => {
                Outcome::Bad { path, why: LoadError::Unreadable(why) }
            }
        };
        self.requests.push(Request {
            requester: ObjectId::ROOT,
            name: name.into(),
            kind: RequestKind::Needed,
            group: GroupId::START,
            outcome,
        });
        Ok(())
    }

    /// Opens `name` as `dlopen` would from an object, with all that it needs. Returns the request.
    ///
    /// Nothing says in which order run-time loads happen, so one may rely on another only if that
    /// other is what loaded its opener.
    pub fn open(&mut self, opener: ObjectId, name: &OsStr) -> Result<RequestId> {
        self.open_as(opener, name, RequestKind::Opened)
    }

    fn open_as(&mut self, opener: ObjectId, name: &OsStr, kind: RequestKind) -> Result<RequestId> {
        let (group, first) = (GroupId(self.group_parents.len()), self.objects.len());
        self.group_parents.push(Some(self.objects[opener].group));
        let request = self.request(opener, name, kind, group)?;
        self.load_dependencies(first, group)?;
        Ok(request)
    }

    /// What `open` would do about `name` itself, leaving no trace: the file, or `None` for a miss.
    pub fn peek(&self, opener: ObjectId, name: &OsStr) -> Option<PathBuf> {
        if let Some(index) = self.reusable(name, self.objects[opener].group) {
            return Some(self.objects[index].path.clone());
        }
        match self.search(opener, name, RequestKind::Opened, GroupId(usize::MAX)) {
            Hit::File { path, .. } => Some(path),
            _ => None,
        }
    }

    fn load_dependencies(&mut self, first: usize, group: GroupId) -> Result<()> {
        let (mut next, mut delayed) = (first, Vec::new());
        while let Some(object) = self.objects.get(next).map(|loaded| loaded.object.clone()) {
            for (tag, name) in object.elf().iter().flat_map(|elf| &elf.names) {
                let kind = match (*tag, self.loader_kind()) {
                    (tag::NEEDED, _) | (tag::FILTER, LoaderKind::Glibc) => RequestKind::Needed,
                    (tag::AUXILIARY, LoaderKind::Glibc) => RequestKind::Dispensable,
                    _ => continue,
                };
                self.request(ObjectId(next), &os_string(name), kind, group)?;
            }
            for dll in object.pe().map(pe_imports::imports).unwrap_or_default() {
                match dll.is_delayed {
                    true => delayed.push((ObjectId(next), os_string(dll.name))),
                    false => self.import_dll(ObjectId(next), &dll, group)?,
                }
            }
            next += 1;
        }
        ensure!(self.ancestry(group).count() < 200, "run-time loads are nested more than 200 deep");
        delayed.into_iter().try_for_each(|(requester, name)| {
            self.open_as(requester, &name, RequestKind::Delayed).map(drop)
        })
    }

    pub(super) fn request(
        &mut self,
        requester: ObjectId,
        name: &OsStr,
        kind: RequestKind,
        group: GroupId,
    ) -> Result<RequestId> {
        ensure!(
            self.requests.len() < limits::REQUESTS,
            "it asks for more than {} libraries",
            limits::REQUESTS
        );
        ensure!(
            self.files_tried.get() < limits::FILES_TRIED,
            "its search tries more than {} files",
            limits::FILES_TRIED
        );
        let outcome = match self.reusable(name, group) {
            Some(index) => Outcome::Found { index, via: Via::Loaded, by_origin: false },
            None => match self.search(requester, name, kind, group) {
                Hit::File { path, object, via, by_origin } => {
                    let parent = (kind != RequestKind::Opened).then_some(requester);
                    let index = self
                        .by_id
                        .get(&object.id)
                        .copied()
                        .map_or_else(|| self.add(object, path, parent, group), Ok)?;
                    self.name(index, name, group);
                    Outcome::Found { index, via, by_origin }
                }
                Hit::Bad { path, why } => Outcome::Bad { path, why },
                Hit::Missing => Outcome::Missing,
                Hit::System => Outcome::System,
            },
        };

        self.requests.push(Request { requester, name: name.to_owned(), kind, group, outcome });
        Ok(RequestId(self.requests.len() - 1))
    }

    fn search(&self, requester: ObjectId, name: &OsStr, kind: RequestKind, group: GroupId) -> Hit {
        let find = |name| self.system.rules.find(&self.query(requester, name, kind, group));
        match (find(name), Path::new(name).file_name()) {
            (Hit::Missing, Some(file))
                if self.searches_for_pinned && Path::new(name).is_absolute() =>
            {
                find(file)
            }
            (hit, _) => hit,
        }
    }

    fn query<'q>(
        &'q self,
        requester: ObjectId,
        name: &'q OsStr,
        kind: RequestKind,
        group: GroupId,
    ) -> Query<'q> {
        // musl's `dlopen` ignores its caller.
        let requester = if kind == RequestKind::Opened && self.loader_kind() == LoaderKind::Musl {
            ObjectId::ROOT
        } else {
            requester
        };
        Query { process: self, requester, name, is_at_run_time: group != GroupId::START }
    }

    fn add(
        &mut self,
        object: Rc<Object>,
        path: PathBuf,
        parent: Option<ObjectId>,
        group: GroupId,
    ) -> Result<ObjectId> {
        let index = ObjectId(self.objects.len());
        ensure!(
            index.0 < limits::LOADED_OBJECTS,
            "it loads more than {} libraries",
            limits::LOADED_OBJECTS
        );
        let too_long = object.search_path().nth(limits::SEARCH_PATH_ENTRIES).is_some();
        ensure!(
            !too_long,
            "{} has more than {} entries in its search path",
            path.display(),
            limits::SEARCH_PATH_ENTRIES
        );
        match self.loader_kind() {
            LoaderKind::Glibc => {
                object.soname.iter().for_each(|soname| self.name(index, soname, group))
            }
            LoaderKind::Windows => {
                path.file_name().into_iter().for_each(|name| self.name(index, name, group))
            }
            LoaderKind::Musl => {}
        }
        self.by_id.insert(object.id, index);
        let (origin, request) = (
            dir_of(&path).to_owned(),
            (index != ObjectId::ROOT).then_some(RequestId(self.requests.len())),
        );
        self.objects.push(LoadedObject {
            object,
            path,
            origin,
            parent,
            request,
            group,
            places: OnceCell::new(),
        });
        Ok(index)
    }

    fn name(&mut self, index: ObjectId, name: &OsStr, group: GroupId) {
        // A name with a token means something else to each requester.
        if !name.as_encoded_bytes().contains(&b'$') {
            let key = self.key(name).into_owned();
            self.names.entry(key).or_default().push((index, group));
        }
    }

    fn key<'n>(&self, name: &'n OsStr) -> std::borrow::Cow<'n, OsStr> {
        if self.loader_kind() == LoaderKind::Windows {
            name.to_ascii_lowercase().into()
        } else {
            name.into()
        }
    }

    fn reusable(&self, name: &OsStr, group: GroupId) -> Option<ObjectId> {
        if self.loader_kind() == LoaderKind::Musl && Musl::is_libc(name.as_encoded_bytes()) {
            return self.requests.first().and_then(Request::found);
        }
        let mut known = self.names.get(&*self.key(name))?.iter();
        known
            .find(|(_, named_in)| self.ancestry(group).any(|group| group == *named_in))
            .map(|(index, _)| *index)
    }

    /// A group and those that led to it.
    pub fn ancestry(&self, group: GroupId) -> impl Iterator<Item = GroupId> {
        std::iter::successors(Some(group), |group| self.group_parents[group.0])
    }

    /// The first object that answers to a name, whenever it was loaded.
    pub fn object_named(&self, name: &OsStr) -> Option<ObjectId> {
        self.names.get(&*self.key(name))?.first().map(|(index, _)| *index)
    }

    pub fn index_of(&self, id: FileId) -> Option<ObjectId> {
        self.by_id.get(&id).copied()
    }

    /// Where a request was looked for, in order.
    pub fn searched(&self, request: &Request) -> Vec<SearchDir> {
        let is_path = request.name.as_encoded_bytes().contains(&b'/');
        if is_path {
            Vec::new()
        } else {
            let Request { requester, name, kind, group, .. } = request;
            self.system.rules.places(&self.query(*requester, name, *kind, *group))
        }
    }

    /// The directories of one object's own search path.
    pub fn own_search_dirs(&self, index: ObjectId) -> &[SearchDir] {
        self.objects[index].places.get_or_init(|| self.system.rules.own_search_dirs(self, index))
    }

    pub(super) fn library_path(&self) -> &[SearchDir] {
        &self.library_path
    }

    pub(super) fn count_tries(&self, count: usize) {
        self.files_tried.set(self.files_tried.get() + count);
    }

    pub(super) fn try_open(&self, path: &Path) -> Opened {
        self.count_tries(1);
        let is_deleted = |dir: &PathBuf| {
            self.files().real(dir_of(path)).starts_with(dir)
                || self.files().real(path).starts_with(dir)
        };
        if self.deleted_dir.as_ref().is_some_and(is_deleted) {
            Opened::Absent
        } else {
            self.files().open(path)
        }
    }

    pub fn files(&self) -> &'m Files {
        &self.machine.files
    }

    /// Every object in load order, the root first.
    pub fn object_ids(&self) -> impl Iterator<Item = ObjectId> + Clone + use<> {
        (0..self.objects.len()).map(ObjectId)
    }

    /// Every object but the root, in load order.
    pub fn library_ids(&self) -> impl Iterator<Item = ObjectId> + Clone + use<> {
        self.object_ids().skip(1)
    }

    pub fn objects_with_ids(&self) -> impl Iterator<Item = (ObjectId, &LoadedObject)> {
        self.object_ids().zip(&self.objects)
    }

    pub fn requests_with_ids(&self) -> impl Iterator<Item = (RequestId, &Request)> {
        (0..).map(RequestId).zip(&self.requests)
    }

    /// The request that brought an object in. The root has none.
    pub fn first_request_for(&self, id: ObjectId) -> Option<&Request> {
        self.objects[id].request.map(|request| &self.requests[request])
    }

    /// The object that first asked for this one. The root has none.
    pub fn requester_of(&self, id: ObjectId) -> Option<ObjectId> {
        self.first_request_for(id).map(|request| request.requester)
    }

    pub fn root(&self) -> &Object {
        &self.objects[ObjectId::ROOT].object
    }

    pub fn loader_kind(&self) -> LoaderKind {
        self.system.loader_kind
    }

    /// Whether the system that it is built for is not at hand.
    pub fn is_foreign_system(&self) -> bool {
        self.system.is_foreign_system
    }

    /// The name by which an object was first asked for.
    pub fn name_of(&self, index: ObjectId) -> std::borrow::Cow<'_, str> {
        let loaded = &self.objects[index];
        crate::helper::host::files::name_of(
            loaded.request.map_or(&*loaded.path, |request| Path::new(&self.requests[request].name)),
        )
    }

    /// The objects from the artifact down to this one.
    pub fn chain(&self, index: ObjectId) -> Vec<ObjectId> {
        let requester = |index: &ObjectId| {
            self.objects[*index].request.map(|request| self.requests[request].requester)
        };
        let mut chain: Vec<ObjectId> = std::iter::successors(Some(index), requester).collect();
        chain.reverse();
        chain
    }
}
