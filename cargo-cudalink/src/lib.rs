//! The implementation of `cargo cudalink`. The command line is the stable interface; this library
//! exists for the project's own tests and fuzzers.

#![doc(hidden)]

pub mod audit;
pub mod bundle;
pub mod cargo;
pub mod cli;
pub mod clients;
pub mod doctor;
pub mod env;
pub mod error;
pub mod fix;
pub mod init;
pub mod inputs;
pub mod install;
pub mod limits;
pub mod loader;
pub mod report;
pub mod requirements;
pub mod run_time_load;
pub mod text;

/// The parts of `cudalink-build` that are shared, so that both crates see CUDA alike.
use cudalink_build::internal as helper;
