//! Talking to cargo: its flags, its configuration, the dependency graph and a build's messages.

mod build;
pub mod config;
mod flags;
pub mod graph;
mod owners;

pub use build::{BuildFacts, Built, build};
pub use flags::{BuildFlags, CargoFlags, Verbosity};
pub use graph::Graph;
pub use owners::Owners;
