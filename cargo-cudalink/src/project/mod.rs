//! The user's project: how cargo describes it, and what it requires of CUDA.
//!
//! `cargo` runs cargo and reads its configuration. `clients` recognises the third-party crates in a
//! build that use CUDA. [`ProjectRequirements`] combines their needs with the `cudalink` tables in
//! the manifests, for one [`Scope`].

pub mod cargo;
pub mod clients;
pub mod conditional_code;
pub mod dlopen;
pub mod installation_index;
pub mod lazy_loads;
pub mod local_driver;
pub mod memos;
mod requirements;
pub mod rust_source;
pub mod source_files;
mod warnings;

pub use requirements::{Project, ProjectRequirements, Scope};
