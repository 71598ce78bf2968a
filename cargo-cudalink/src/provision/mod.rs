//! Installs CUDA on this machine, and removes it again.
//!
//! The *store* is the directory `CUDALINK_HOME`, and a *set* is a directory in it with packages
//! that were installed together. `install` makes sets with the user's package `tools`, and
//! maintains the project's `cudalink.lock`. `sets` records who uses each set, and lists and removes
//! sets. `generated` does the same for toolkit views and wrappers. [`LockedStore`] lets one command
//! at a time change the store.

mod checksums;
pub mod compilers;
pub mod generated;
pub mod install;
mod locked_store;
pub mod sets;
pub mod tools;

pub use locked_store::{LockedStore, StagedDir, locate_store};
