//! `exec`: runs a command so that any crate in it finds and links the chosen CUDA.
//!
//! An [`Execution`] works out what a [`CommandLine`] needs, and `provide` finds or installs that.
//! `variables` makes the command's environment. It starts from the variables of `env`, and adds the
//! linker arguments that a build script calling `cudalink_build::setup()` would add. `linking`
//! plans those arguments, `wrappers` passes them to cargo, and `other_tools` passes them to other
//! commands. `stale` cleans the crates that would keep old kernels. Last, `process` runs the
//! command, and `hints` reads the output of a build that failed.

mod execution;
mod hints;
mod linking;
mod other_tools;
mod process;
mod relay;
#[cfg(unix)]
mod signals;
mod stale;
mod streams;
mod variables;
mod wrappers;

pub use execution::{CommandLine, Execution};
pub use process::end_like;
