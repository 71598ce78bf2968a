//! One artifact with everything that it loads.

use super::{Code, Finding, Level, Policy, is_driver, is_system_library, run_time};
use crate::cargo::BuildFacts;
use crate::helper::catalog::FileName;
use crate::helper::host::files::name_of;
use crate::inputs::wheel::Wheel;
use crate::loader::{
    GroupId, LoadOptions, LoaderKind, Machine, Object, ObjectId, Outcome, Process, Request,
    RequestKind, Via,
};
use crate::run_time_load::RunTimeLoad;
use crate::text::display_path;
use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use std::cell::OnceCell;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

/// A file to audit, and what is known of where it came from.
#[derive(Clone, Debug)]
pub struct Subject {
    pub path: PathBuf,
    pub object: Rc<Object>,
    pub machine: Rc<Machine>,
    pub policy: Rc<Policy>,
    pub facts: Option<Rc<BuildFacts>>,
    /// The directory or unpacked wheel that it is a member of.
    pub dir: Option<Rc<Path>>,
    pub wheel: Option<Rc<Wheel>>,
}

#[derive(Debug)]
pub struct Case<'s> {
    pub subject: &'s Subject,
    pub process: Process<'s>,
    /// The run-time load behind each group that has one.
    pub(super) loads: FxHashMap<GroupId, RunTimeLoad>,
    cudnn_major: OnceCell<Option<u32>>,
}

impl<'s> Case<'s> {
    pub fn load(subject: &'s Subject, options: &LoadOptions) -> Result<Self> {
        let load = || {
            let process = subject.machine.start(&subject.path, subject.object.clone(), options)?;
            let mut case = Self {
                subject,
                process,
                loads: FxHashMap::default(),
                cudnn_major: OnceCell::new(),
            };
            run_time::load_all(&mut case)?;
            subject.machine.files.ensure_all_were_read().map(|()| case)
        };
        load().with_context(|| format!("cannot audit {}", display_path(&subject.path)))
    }

    /// How grave a failure in a group is: the program may cope without an optional part.
    pub fn severity(&self, group: GroupId) -> Level {
        let is_required = |group| {
            group == GroupId::START || self.loads.get(&group).is_some_and(|load| load.is_required)
        };
        if self.process.ancestry(group).all(is_required) { Level::Error } else { Level::Warning }
    }

    /// The requests that the loader cannot meet.
    pub fn failures(&self) -> impl Iterator<Item = &Request> {
        let has_failed =
            |request: &&Request| matches!(request.outcome, Outcome::Missing | Outcome::Bad { .. });
        self.process
            .requests
            .iter()
            .filter(|request| request.kind != RequestKind::Dispensable)
            .filter(has_failed)
    }

    /// Whether a miss may be one of another machine's own libraries. CUDA is not counted on there,
    /// and with `--portable` only what every system has.
    pub fn is_unchecked(&self, request: &Request) -> bool {
        let name = request.name.to_string_lossy();
        let is_cuda =
            || is_driver(&name) || FileName::parse(&name).is_some_and(|name| name.is_in_catalog());
        let may_be_there = || {
            if self.subject.policy.portable {
                is_system_library(&name_of(request.name.as_ref()))
            } else {
                !is_cuda()
            }
        };
        self.process.is_foreign_system()
            && matches!(request.outcome, Outcome::Missing)
            && may_be_there()
    }

    /// The failures that the artifact's author can do something about.
    pub fn faults(&self) -> impl Iterator<Item = &Request> {
        self.failures().filter(|request| {
            !is_driver(&request.name.to_string_lossy()) && !self.is_unchecked(request)
        })
    }

    /// Whether a run-time load has no other names to fall back on.
    pub fn tries_one_name(&self, request: &Request) -> bool {
        self.loads.get(&request.group).is_none_or(|load| load.names.len() == 1)
    }

    /// The CUDA major that the opener of a run-time load is built for, if that is known.
    pub fn major_wanted_by(&self, request: &Request) -> Option<u32> {
        self.loads.get(&request.group)?.cuda_major
    }

    /// An object's own name: its soname, which survives renaming, or else its file's.
    pub fn own_name(&self, index: ObjectId) -> Option<FileName<'_>> {
        let loaded = &self.process.objects[index];
        let names = [loaded.object.soname.as_deref(), loaded.path.file_name()];
        names.into_iter().flatten().find_map(|name| FileName::parse(name.to_str()?))
    }

    /// The indices of the loaded libraries that have a stem, such as `cudart`.
    pub fn with_stem(&self, stem: &str) -> impl Iterator<Item = ObjectId> {
        self.process
            .object_ids()
            .filter(move |index| self.own_name(*index).is_some_and(|name| name.has_stem(stem)))
    }

    /// The CUDA major that its cuDNN is built for.
    pub(super) fn cudnn_major(&self) -> Option<u32> {
        *self.cudnn_major.get_or_init(|| super::cudnn::cuda_major(self))
    }

    /// The artifact, and the libraries of its directory that are judged through it.
    pub(super) fn members(&self) -> impl Iterator<Item = &Object> {
        let files = self.process.files();
        let dir = self.subject.dir.as_ref().map(|dir| files.real(dir));
        let libraries = self.process.objects[1..].iter().filter(move |loaded| {
            dir.as_ref().is_some_and(|dir| files.real(&loaded.path).starts_with(dir))
        });
        [self.process.root()].into_iter().chain(libraries.map(|loaded| &*loaded.object))
    }

    /// The rule by which an object was found, and whether that rule moves with its requester.
    pub fn found_via(&self, index: ObjectId) -> Option<(Via, bool)> {
        match self.process.requests[self.process.objects[index].request?].outcome {
            Outcome::Found { via, by_origin, .. } => Some((via, by_origin)),
            _ => None,
        }
    }

    pub fn is_from_system(&self, index: ObjectId) -> bool {
        matches!(self.found_via(index), Some((Via::Cache | Via::Default | Via::Interpreter, _)))
    }

    /// The name under which an object opens a file in its own directory.
    pub(super) fn beside(&self, opener: ObjectId, file: &str) -> OsString {
        match self.process.loader_kind() {
            LoaderKind::Glibc => format!("$ORIGIN/{file}").into(),
            _ => self.process.objects[opener].origin.join(file).into(),
        }
    }

    /// Where an object is, for people.
    pub fn path_of(&self, index: ObjectId) -> PathBuf {
        self.readable_path(if index == ObjectId::ROOT {
            &self.subject.path
        } else {
            &self.process.objects[index].path
        })
    }

    /// `path` without its `..`, which only the file system can resolve, and without a wheel's scratch directory.
    pub fn readable_path(&self, path: &Path) -> PathBuf {
        let needs_resolving = self.subject.wheel.is_some()
            || path.components().any(|part| part == Component::ParentDir);
        let path: PathBuf = match (needs_resolving, path.parent(), path.file_name()) {
            (true, Some(dir), Some(name)) => self.process.files().real(dir).join(name),
            _ => path.components().collect(),
        };
        self.subject.wheel.as_ref().and_then(|wheel| wheel.member_path(&path)).unwrap_or(path)
    }

    pub fn display_path(&self, index: ObjectId) -> String {
        display_path(self.path_of(index))
    }

    /// An error about `name`, reached through an object, with the rule's general fix.
    pub(super) fn finding(
        &self,
        code: &'static Code,
        through: ObjectId,
        name: &str,
        message: String,
    ) -> Finding {
        let link = |index| {
            if index == ObjectId::ROOT {
                self.display_path(ObjectId::ROOT)
            } else {
                self.process.name_of(index).into_owned()
            }
        };
        let chain = self.process.chain(through).into_iter().map(link).collect();
        Finding {
            code,
            level: Level::Error,
            name: name.to_owned(),
            message,
            chain,
            notes: Vec::new(),
            help: code.fix.to_owned(),
        }
    }
}
