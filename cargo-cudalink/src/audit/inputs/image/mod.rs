//! A container image as an input. The audit judges the files that a container of the image would
//! run, as NVIDIA's container runtime starts it.
//!
//! `start` follows the entry point through `launchers` and the scripts that `shell` reads, as far as
//! it can without running them. It returns a `Startup`: the programs that are started, each with its
//! possible [`ProcessSettings`]. `native_files` lists all binaries of the image, and detects which
//! of them use CUDA. `selection` chooses the files to judge from both lists, and `machines` makes
//! what they start on. `survey` and `waste` then collect the facts about the image as a whole.

mod file_changes;
mod launchers;
mod machines;
mod native_files;
mod process_settings;
mod programs;
pub mod runtime;
mod selection;
mod shell;
mod start;
mod start_problems;
mod startup;
mod survey;
mod waste;

pub use process_settings::ProcessSettings;
pub use selection::add;
