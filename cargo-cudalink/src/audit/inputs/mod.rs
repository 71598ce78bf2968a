//! Turning what the user names into the files that are judged.
//!
//! [`gather`] takes an [`InputRequest`] from the command line, and returns [`Inputs`]: a
//! [`Subject`](super::Subject) for each program and library, with the machine that it would start
//! on and the policy that applies to it. [`Inputs::audit`] then loads and judges the subjects.
//!
//! Each kind of input has a module here with a function `add`, which adds subjects to the inputs.
//! To support another kind, write its module and give it a branch in `gather::add_path`.

mod archive;
mod cargo_build;
mod collection;
mod coverage;
mod deb;
pub mod directory;
pub mod file;
mod file_types;
mod gather;
mod image;
mod locked;
mod packed;
mod policies;
mod recorded;
mod sysroot;
mod unpack;
mod walk;
mod wheel;
mod wheelhouse;

pub use collection::{InputPurpose, Inputs};
pub use gather::{InputRequest, gather, gather_one};
