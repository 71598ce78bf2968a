//! What a process records of each object and each request.

use super::{GroupId, LoadError, Object, ObjectId, RequestId, SearchDir, Via};
use std::cell::OnceCell;
use std::ffi::OsString;
use std::ops::Index;
use std::path::PathBuf;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LoaderKind {
    Glibc,
    Musl,
    Windows,
}

#[derive(Debug)]
pub struct LoadedObject {
    pub object: Rc<Object>,
    /// As it was opened: symlinks are not resolved.
    pub path: PathBuf,
    /// The value of its `$ORIGIN`.
    pub origin: PathBuf,
    /// Whose search path it inherits. An object opened at run time has nobody's.
    pub parent: Option<ObjectId>,
    /// The request that brought it in.
    pub request: Option<RequestId>,
    /// What it loaded together with.
    pub group: GroupId,
    pub(super) places: OnceCell<Vec<SearchDir>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RequestKind {
    Needed,
    /// The loader goes on without it.
    Dispensable,
    /// A Windows import that loads at its first call.
    Delayed,
    Opened,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Found {
        index: ObjectId,
        via: Via,
        by_origin: bool,
    },
    Bad {
        path: PathBuf,
        why: LoadError,
    },
    Missing,
    /// The operating system has it.
    System,
}

#[derive(Debug)]
pub struct Request {
    pub requester: ObjectId,
    pub name: OsString,
    pub kind: RequestKind,
    pub group: GroupId,
    pub outcome: Outcome,
}

impl Request {
    pub fn found(&self) -> Option<ObjectId> {
        match self.outcome {
            Outcome::Found { index, .. } => Some(index),
            _ => None,
        }
    }
}

impl Index<ObjectId> for Vec<LoadedObject> {
    type Output = LoadedObject;

    fn index(&self, id: ObjectId) -> &LoadedObject {
        &self[id.0]
    }
}

impl Index<RequestId> for Vec<Request> {
    type Output = Request;

    fn index(&self, id: RequestId) -> &Request {
        &self[id.0]
    }
}
