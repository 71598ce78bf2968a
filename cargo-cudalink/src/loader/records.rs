//! What a process records of each object and each request.

use super::{Object, SearchDir, Via};
use std::cell::OnceCell;
use std::ffi::OsString;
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
    pub parent: Option<usize>,
    /// The request that brought it in.
    pub request: Option<usize>,
    /// 0 for what loads at start; each run-time load begins a further group.
    pub group: usize,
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
        index: usize,
        via: Via,
        by_origin: bool,
    },
    Bad {
        path: PathBuf,
        why: String,
    },
    Missing,
    /// The operating system has it.
    System,
}

#[derive(Debug)]
pub struct Request {
    pub requester: usize,
    pub name: OsString,
    pub kind: RequestKind,
    pub group: usize,
    pub outcome: Outcome,
}

impl Request {
    pub fn found(&self) -> Option<usize> {
        match self.outcome {
            Outcome::Found { index, .. } => Some(index),
            _ => None,
        }
    }
}
