//! The user's cargo project: its configuration, its dependency graph, and what it builds.

mod artifacts;
mod cargo;
pub mod cargo_config;
pub mod checkup;
pub mod clients;
mod graph;
pub mod init;
mod owners;
mod wish;

pub use artifacts::{BuildFacts, Built, build};
pub use cargo::{BuildFlags, CargoFlags, Verbosity};
pub use graph::Graph;
pub use owners::Owners;
pub use wish::Wish;
