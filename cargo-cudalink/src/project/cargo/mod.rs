//! Runs cargo, and reads its flags, configuration, dependency graph and build messages.
//!
//! [`CargoFlags`] holds the flags that are passed on to cargo. They come from our own command line,
//! or from the cargo command that `exec` runs, which [`Invocation`] parses. From the flags,
//! [`config`] works out the variables that a build script would see, and [`Graph`] loads the
//! packages and their dependencies. `as_built` trims a graph to one build, and `memo` caches it.
//!
//! The audit calls [`build()`], which returns each built file with its [`BuildFacts`]. For a file
//! that was built earlier, [`Owners`] finds the package, and [`build_outputs`] finds what its build
//! scripts made. [`env_table`] edits cargo's `[env]` table for `env --write` and `init`.

mod as_built;
mod build;
pub mod build_outputs;
pub mod config;
mod cuda_feature;
pub mod env_table;
mod facts;
mod features;
mod flags;
mod graph;
mod invocation;
mod lock_backup;
mod memo;
mod metadata;
mod owners;
mod package_spec;

pub use as_built::recall_as_built;
pub use build::build;
pub use cuda_feature::CudaFeature;
pub use facts::BuildFacts;
pub use features::AllBuilds;
pub use flags::{BuildFlags, CargoFlags, Verbosity, program};
pub use graph::{DevDependencies, Graph, HELPER, ResolvedPackage, depends_on_helper, package_dir};
pub use invocation::{Invocation, Purpose};
pub use lock_backup::LockBackup;
pub use owners::Owners;
