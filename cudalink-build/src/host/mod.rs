//! The machine that builds: its variables, its disk and its programs.
//!
//! [`Host`] is the only reader of the environment. It remembers every variable and path that a
//! choice depended on, so that cargo can rerun the build script exactly when one of them changes.

pub mod cargo_config;
mod cargo_process;
mod disk;
mod environment;
mod file_source;
mod gpus;
pub mod nvidia_smi;
pub mod project_links;

pub use environment::Host;
pub use file_source::{FileSource, OnDisk};
pub use gpus::InstalledGpu;
