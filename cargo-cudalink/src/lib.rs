//! The implementation of `cargo cudalink`. The command line is the stable interface; this library
//! exists for the project's own tests and fuzzers. `docs/architecture.md` is a map of it.

#![doc(hidden)]

mod archive;
pub mod audit;
mod bundle;
mod cargo;
pub mod cli;
mod clients;
mod doctor;
mod draft;
mod edits;
mod env;
mod error;
mod exec;
mod file_lock;
mod fix;
mod home;
mod image;
mod init;
mod inputs;
mod install;
mod installation_index;
mod library_path;
mod limits;
pub mod loader;
mod memo;
pub mod parsers;
mod report;
mod requirements;
mod run_time_load;
mod rust_source;
mod sets;
mod signals;
mod source_files;
pub mod storage;
mod terminal;
mod text;
mod this_machine;

/// The parts of `cudalink-build` that are shared, so that both crates see CUDA alike.
use cudalink_build::internal as helper;
