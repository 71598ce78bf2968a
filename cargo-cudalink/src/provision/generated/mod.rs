//! The directories that `env` and `exec` generate in the store.
//!
//! A *toolkit view* is a tree of symlinks that gives installed packages the layout of NVIDIA's
//! toolkit. A *shim* has a few files such as a wrapper script. Each is named by a hash of its
//! inputs, and can be made again from them. [`ensure`] makes one that is missing or damaged.
//! [`GeneratedUser`] records who uses which, and [`Cleanup`] finds those that can go.

mod cleanup;
mod make;
mod marker;
mod users;

pub use cleanup::Cleanup;
pub use make::ensure;
pub use marker::{FORMAT, is_in_damaged_dir};
pub use users::GeneratedUser;

use crate::helper::store::Store;
use std::path::PathBuf;

/// The two kinds of generated directory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GeneratedKind {
    View,
    Shim,
}

impl GeneratedKind {
    const ALL: [Self; 2] = [Self::View, Self::Shim];

    /// The directory of the store that has all directories of this kind.
    fn parent_in(self, store: &Store) -> PathBuf {
        match self {
            Self::View => store.views_dir(),
            Self::Shim => store.shims_dir(),
        }
    }
}
