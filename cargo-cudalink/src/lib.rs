//! The implementation of `cargo cudalink`. The command line is the stable interface; this library
//! exists for the project's own tests and fuzzers.
//!
//! Each module uses only those before it: `limits`, `binary`, `loader`, `project`, `audit`,
//! `report`, `install`, `ship`, `commands`.

#![doc(hidden)]

pub mod audit;
pub mod binary;
pub mod commands;
pub mod install;
pub mod limits;
pub mod loader;
pub mod project;
pub mod report;
pub mod ship;

/// The parts of `cudalink-build` that are shared, so that both crates see CUDA alike.
use cudalink_build::internal as helper;
