//! Talking to cargo: its flags, its configuration, the dependency graph and a build's messages.

mod build;
pub mod config;
mod facts;
mod flags;
mod graph;
mod owners;

pub use build::build;
pub use facts::BuildFacts;
pub use flags::{BuildFlags, CargoFlags, Verbosity};
pub use graph::{Graph, package_dir};
pub use owners::Owners;
