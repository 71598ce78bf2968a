//! Defines a [`Case`]: one audited file (the *artifact*) after loading, with the queries that
//! several rules share.
//!
//! A *group* is the set of objects that load together, either at start or through one `dlopen`.

use super::code::Code;
use super::contents::cuda_major;
use super::extension::{ExtensionKind, is_in_python_package};
use super::finding::{Finding, Level};
use super::packages::{Owner, Preload};
use super::subject::Subject;
use super::vendor::{is_driver, is_in_catalog, is_system_library, is_vendor_file};
use crate::helper::catalog::{CUDART, FileName, LibrarySpec};
use crate::helper::util::files::name_of;
use crate::loader::{
    GroupId, LoaderKind, Object, ObjectId, Outcome, Process, Request, RequestKind, SearchDir, Via,
};
use crate::project::clients::Clients;
use crate::project::dlopen::{Dlopen, Likelihood};
use crate::util::text::display_path;
use rustc_hash::FxHashMap;
use std::cell::{OnceCell, RefCell};
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

/// One artifact as the loader would start it, with every library that it is expected to open.
#[derive(Debug)]
pub struct Case<'s> {
    pub subject: &'s Subject,
    pub process: Process<'s>,
    /// The interpreter that the artifact is an extension module for, if any.
    pub extension: Option<ExtensionKind>,
    /// The `dlopen` that started each group. The group that loads at start has no entry, and nor
    /// does a delay-loaded DLL.
    pub(super) dlopens: FxHashMap<GroupId, Dlopen>,
    /// The cache of [`Self::cuda_major_of`], by the library's link name.
    cuda_majors: RefCell<FxHashMap<&'static str, Option<u32>>>,
    /// The cache of [`Self::clients`], for an artifact that cargo has not just built.
    clients_by_content: OnceCell<Clients>,
    /// The libraries that Python code loads first, by the name under which they are requested.
    pub(super) preloads: FxHashMap<OsString, Preload>,
    /// For each missing library that an absent Python or Debian package may bring, that package's
    /// name.
    pub(super) absent_providers: FxHashMap<OsString, String>,
    /// For each missing library of an archive that another machine may have in a standard place,
    /// the library's path there.
    pub(super) standard_places: FxHashMap<OsString, PathBuf>,
    /// The cache of [`Self::python_package`].
    python_package: OnceCell<Option<Owner>>,
    /// The cache of [`Self::global_preloads`].
    global_preloads: OnceCell<Vec<PathBuf>>,
}

impl<'s> Case<'s> {
    /// Wraps a process that has just started, and has not called `dlopen` yet.
    pub(super) fn new(
        subject: &'s Subject,
        process: Process<'s>,
        extension: Option<ExtensionKind>,
    ) -> Self {
        Self {
            subject,
            process,
            extension,
            dlopens: FxHashMap::default(),
            cuda_majors: RefCell::default(),
            clients_by_content: OnceCell::new(),
            preloads: FxHashMap::default(),
            absent_providers: FxHashMap::default(),
            standard_places: FxHashMap::default(),
            python_package: OnceCell::new(),
            global_preloads: OnceCell::new(),
        }
    }

    /// Returns the client crates, such as cudarc, through which the artifact uses CUDA. If cargo
    /// has just built the artifact, cargo lists them. Otherwise they are detected in the file's
    /// content.
    pub fn clients(&self) -> &Clients {
        if let Some(facts) = &self.subject.facts {
            return &facts.clients;
        }
        self.clients_by_content.get_or_init(|| {
            if self.subject.is_vendors() {
                Clients::default()
            } else {
                Clients::detect_in_file(self.process.root())
            }
        })
    }

    /// Returns the Python package that the artifact lies in.
    pub(super) fn python_package(&self) -> Option<&Owner> {
        self.python_package
            .get_or_init(|| self.subject.owner().filter(Owner::is_for_python))
            .as_ref()
    }

    /// Returns the Python package whose code loads the artifact. Returns `None` for a program, for
    /// a Windows file, and for a file outside any package.
    pub(super) fn loading_package(&self) -> Option<&Owner> {
        if self.process.loader_kind() == LoaderKind::Windows || !is_in_python_package(self.subject)
        {
            return None;
        }
        self.python_package()
    }

    /// Lists the libraries that Python code may load with `RTLD_GLOBAL` before the artifact.
    pub(super) fn global_preloads(&self) -> &[PathBuf] {
        self.global_preloads
            .get_or_init(|| self.loading_package().map_or(Vec::new(), Owner::global_preloads))
    }

    /// Returns the level of a finding about a failure in `group`.
    ///
    /// The result is the mildest level in the chain of `dlopen` calls that loaded the group. If a
    /// library is optional, everything that it needs is optional too.
    pub fn severity(&self, group: GroupId) -> Level {
        // Milder levels compare as greater.
        let levels = self.process.ancestry(group).map(|group| self.own_severity(group));
        levels.max().unwrap_or(Level::Error)
    }

    /// Returns the level of a failure in `group` by its own `dlopen` alone, ignoring its ancestors.
    fn own_severity(&self, group: GroupId) -> Level {
        if group == GroupId::START {
            return Level::Error;
        }

        // A group without a `dlopen` is a delayed import on Windows.
        let Some(dlopen) = self.dlopens.get(&group) else { return Level::Warning };
        match dlopen.likelihood {
            Likelihood::Always | Likelihood::IfInstalled => Level::Error,
            Likelihood::Optional | Likelihood::Extra => Level::Warning,
            Likelihood::Possible | Likelihood::NeverCalled => Level::Note,
        }
    }

    /// Whether a failure of `request` is an error.
    pub fn is_required(&self, request: &Request) -> bool {
        self.severity(request.group) == Level::Error
    }

    /// Yields the requests for libraries that are missing or unusable. It leaves out the libraries
    /// that the loader would silently skip, such as those in `LD_PRELOAD`.
    pub fn failures(&self) -> impl Iterator<Item = &Request> {
        self.process.requests.iter().filter(|request| {
            request.kind != RequestKind::Dispensable
                && matches!(request.outcome, Outcome::Missing | Outcome::Bad { .. })
        })
    }

    /// Yields the *faults*: the [`failures`](Self::failures) that the artifact's author can fix. A
    /// failure to load the driver is not a fault, and nor is an [unchecked](Self::is_unchecked)
    /// library.
    pub fn faults(&self) -> impl Iterator<Item = &Request> {
        self.failures().filter(|request| {
            !is_driver(&request.name.to_string_lossy()) && !self.is_unchecked(request)
        })
    }

    /// Whether a library that the artifact requires is missing or unusable. Only the
    /// [`faults`](Self::faults) are considered, so the driver and optional libraries are ignored.
    pub fn lacks_required_library(&self) -> bool {
        self.faults().any(|request| self.is_required(request))
    }

    /// Returns the Python or Debian package that probably provides the requested library. Only the
    /// packages that the artifact's package depends on, and that are not here, are considered.
    pub(super) fn absent_dependency_for(&self, request: &Request) -> Option<&str> {
        self.absent_providers.get(&request.name).map(String::as_str)
    }

    /// Whether a library is missing here, but may well be present where the artifact will run.
    ///
    /// A dependency of the artifact's package may provide the library, or an archive may rely on
    /// a standard place. Or the artifact is built for another processor, OS or libc. That system
    /// is assumed to have every library except CUDA's, or with `--portable` only the libraries that
    /// every system has.
    pub fn is_unchecked(&self, request: &Request) -> bool {
        if !matches!(request.outcome, Outcome::Missing) {
            return false;
        }
        if self.absent_dependency_for(request).is_some()
            || self.standard_places.contains_key(&request.name)
        {
            return true;
        }
        if !self.process.is_foreign_system() {
            return false;
        }

        let name = name_of(request.name.as_ref());
        if self.subject.policy.portable {
            return is_system_library(&name);
        }
        !is_driver(&name) && !is_in_catalog(&name)
    }

    /// Returns the `dlopen` that caused a request, whether the request is for the opened library or
    /// for one of that library's dependencies.
    pub fn dlopen_behind(&self, request: &Request) -> Option<&Dlopen> {
        self.dlopens.get(&request.group)
    }

    /// Returns the `dlopen` that made a request, if the request is for the opened library itself.
    pub fn dlopen_for(&self, request: &Request) -> Option<&Dlopen> {
        if request.kind == RequestKind::Opened { self.dlopen_behind(request) } else { None }
    }

    /// Parses the name that an object has for itself: its soname, which survives a renaming of the
    /// file, or else its file name.
    pub fn own_name(&self, id: ObjectId) -> Option<FileName<'_>> {
        let loaded = &self.process.objects[id];
        let soname = loaded.object.soname.as_ref().and_then(|soname| soname.to_str());
        soname.and_then(FileName::parse).or_else(|| FileName::from_path(&loaded.path))
    }

    /// Returns the catalog library that an object belongs to. For example, both `libcudnn.so.9` and
    /// `libcudnn_graph.so.9` belong to cuDNN.
    pub fn family_of(&self, id: ObjectId) -> Option<&'static LibrarySpec> {
        self.own_name(id)?.family()
    }

    /// Whether an object is from NVIDIA or a framework, so that the user cannot rebuild it.
    pub fn is_vendors(&self, id: ObjectId) -> bool {
        let loaded = &self.process.objects[id];
        is_vendor_file(self.process.files(), &loaded.path, &loaded.object)
    }

    /// Yields the loaded objects whose name has this stem, such as `cudart`.
    pub fn with_stem(&self, stem: &str) -> impl Iterator<Item = ObjectId> {
        let ids = self.process.object_ids();
        ids.filter(move |id| self.own_name(*id).is_some_and(|name| name.has_stem(stem)))
    }

    /// Returns the CUDA major of the first cudart that is loaded.
    pub fn runtime_major(&self) -> Option<u32> {
        let cudart = self.with_stem(CUDART.name).next()?;
        self.own_name(cudart)?.abi()
    }

    /// Returns the CUDA major that the loaded copy of an add-on, such as cuDNN, is built for.
    pub(super) fn cuda_major_of(&self, add_on: &'static LibrarySpec) -> Option<u32> {
        let mut cache = self.cuda_majors.borrow_mut();
        *cache.entry(add_on.name).or_insert_with(|| self.read_cuda_major(add_on))
    }

    /// Reads an add-on's CUDA major from the content of its loaded files, or else from the files
    /// that are installed beside its main file.
    fn read_cuda_major(&self, add_on: &LibrarySpec) -> Option<u32> {
        // Each mark names a file of the add-on, and text in that file that is followed by the
        // major. For example, a reference to `libcublasLt.so.12` means CUDA 12.
        for mark in add_on.cuda_marks {
            if let Some(part) = self.with_stem(mark.part).next()
                && let Some(major) =
                    cuda_major::from_mark(&self.process.objects[part].object, mark.text)
            {
                return Some(major);
            }
        }

        let main_file = self.with_stem(add_on.name).next()?;
        cuda_major::from_installation(self.process.files(), &self.process.objects[main_file].path)
    }

    /// Yields the artifact, and then the loaded libraries that are shipped with it.
    pub(super) fn members(&self) -> impl Iterator<Item = &Object> {
        self.process
            .objects
            .iter()
            .filter(|loaded| loaded.is_root() || self.subject.ships_with(&loaded.path))
            .map(|loaded| &*loaded.object)
    }

    /// Returns the directories of the artifact's own search path, such as its rpath.
    pub fn search_dirs(&self) -> &[SearchDir] {
        &self.process.objects[ObjectId::ROOT].search_dirs
    }

    /// Returns how the loader found an object, such as by the rpath. Returns `None` for the
    /// artifact.
    pub fn found_via(&self, id: ObjectId) -> Option<Via> {
        match self.process.first_request_for(id)?.outcome {
            Outcome::Found { via, .. } => Some(via),
            _ => None,
        }
    }

    /// Whether an object was found by a path that moves with its requester, as `$ORIGIN` does.
    pub fn is_found_by_origin(&self, id: ObjectId) -> bool {
        let Some(request) = self.process.first_request_for(id) else { return false };
        matches!(request.outcome, Outcome::Found { by_origin: true, .. })
    }

    /// Whether an object is the loader itself, or was found in `ld.so.cache` or a default
    /// directory.
    pub fn is_from_system(&self, id: ObjectId) -> bool {
        matches!(self.found_via(id), Some(Via::LdCache | Via::Default | Via::Interpreter))
    }

    /// Returns the name that `opener` passes to `dlopen` to open `file` in its own directory.
    pub(super) fn beside(&self, opener: ObjectId, file: &str) -> OsString {
        match self.process.loader_kind() {
            LoaderKind::Glibc => format!("$ORIGIN/{file}").into(),
            LoaderKind::Musl | LoaderKind::Windows => {
                self.process.objects[opener].origin().join(file).into()
            }
        }
    }

    /// Returns an object's path in the form of [`Self::readable_path`].
    pub fn path_of(&self, id: ObjectId) -> PathBuf {
        match id {
            ObjectId::ROOT => self.readable_path(&self.subject.path),
            _ => self.readable_path(&self.process.objects[id].path),
        }
    }

    /// Returns an object's path as text for a message.
    pub fn display_path(&self, id: ObjectId) -> String {
        display_path(self.path_of(id))
    }

    /// Returns the form of `path` that is shown to the user. It has no `..`, and for a member of a
    /// wheel or package it starts with that archive's path.
    pub fn readable_path(&self, path: &Path) -> PathBuf {
        let wheel = self.subject.wheel.as_ref();
        let goes_up = path.components().any(|part| part == Component::ParentDir);

        let path: PathBuf = match (path.parent(), path.file_name()) {
            // Only the file system can resolve `..`, because of symlinks.
            (Some(dir), Some(name)) if goes_up || wheel.is_some() => {
                self.process.files().real(dir).join(name)
            }
            // This drops each `.` and each repeated separator.
            _ => path.components().collect(),
        };

        match wheel.and_then(|wheel| wheel.member_path(&path)) {
            Some(member) => member,
            None => self.process.files().shown_path(&path),
        }
    }

    /// Makes an error about a loaded object. Its help is the general advice in [`Code::fix`].
    pub(super) fn finding(&self, code: &'static Code, id: ObjectId, message: String) -> Finding {
        self.finding_about(&self.process.name_of(id), code, id, message)
    }

    /// Makes an error about `name`, such as a library or symbol that the object `through` lacks.
    /// The finding's chain lists the objects from the artifact to `through`.
    pub(super) fn finding_about(
        &self,
        name: &str,
        code: &'static Code,
        through: ObjectId,
        message: String,
    ) -> Finding {
        let mut finding = Finding::about_file(code, name, &self.path_of(ObjectId::ROOT), message);
        let libraries = self.process.chain(through).into_iter().skip(1);
        finding.chain.extend(libraries.map(|id| self.process.name_of(id).into_owned()));
        finding
    }
}
