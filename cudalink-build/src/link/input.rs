//! What the linker gets for each `-l` option.

use super::lazy::{LazyLibrary, OpenedFile, Opening};
use crate::catalog::{LibrarySpec, Role};
use crate::discover::DriverSource;
use std::path::PathBuf;

/// One library that the linker is given as `-l<name>`.
#[derive(Debug)]
pub struct Link {
    pub name: String,
    pub input: Input,
    /// Whether the library stays a dependency even if none of its symbols is used.
    pub keep: bool,
}

/// What `-l<name>` resolves to.
#[derive(Debug, PartialEq)]
pub enum Input {
    /// A shared library or DLL.
    Shared(PathBuf),
    /// A shared library whose directory has no file named after its soname. `DT_NEEDED` must hold
    /// the library's file name instead, or the loader would not find it.
    SharedByFileName(PathBuf),
    /// A shared library and then its companions, for a file that has no rpath.
    Pinned(Vec<Dependency>),
    /// A static library, and the archives that it depends on.
    Archives {
        files: Vec<PathBuf>,
        /// The archive in `files` that `nvcc -dlink` must process, if any.
        needs_device_link: Option<PathBuf>,
    },
    /// A driver library, such as `libcuda`, that the program needs in order to start.
    Driver(&'static LibrarySpec, DriverSource),
    /// A library that is opened only at the first call to it.
    Lazy(LazyLibrary),
    /// An object that opens some files before `main`.
    OpenedAtStart(Opening),
    /// No file at all.
    Nothing,
}

/// One shared library of [`Input::Pinned`].
#[derive(Debug, PartialEq)]
pub struct Dependency {
    pub path: PathBuf,
    /// Whether `DT_NEEDED` holds the absolute path, rather than the soname.
    pub is_by_path: bool,
    /// Whether the library stays a dependency even if none of its symbols is used.
    pub keep: bool,
}

impl Input {
    /// The lazy library, if this is one.
    pub fn as_lazy(&self) -> Option<&LazyLibrary> {
        match self {
            Self::Lazy(library) => Some(library),
            _ => None,
        }
    }

    /// The files that cudalink's own code opens for this input.
    pub fn opened_files(&self) -> &[OpenedFile] {
        match self {
            Self::Lazy(LazyLibrary { opening, .. }) | Self::OpenedAtStart(opening) => {
                &opening.files
            }
            _ => &[],
        }
    }

    /// Whether this is one of the driver's libraries, lazy or not.
    pub fn is_from_driver(&self) -> bool {
        matches!(self, Self::Driver(..))
            || self.as_lazy().is_some_and(|library| library.spec.role == Role::Driver)
    }
}
