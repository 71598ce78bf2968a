//! The files that cudalink stores, and that both the helper and the command read.
//!
//! [`Store`] is the layout of `CUDALINK_HOME`. There, [`InstalledSets`] holds the *sets*:
//! directories of NVIDIA's packages that were installed together. A project's `lock` selects a
//! set. A `receipt` records what one build script chose.

mod find_lock;
mod layout;
pub mod lock;
pub mod receipt;
mod sets;
pub mod use_mark;

pub use find_lock::find_lock;
pub use layout::Store;
pub use sets::{DESCRIPTION_FILE, InstalledSets, SetDescription, source_of};
