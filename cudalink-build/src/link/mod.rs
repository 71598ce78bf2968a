//! Turns a selection of libraries into the linker's inputs.
//!
//! [`Plan::new`] decides what is linked, what is only opened with `dlopen`, and what the rpath is.
//! It writes nothing. [`stage()`] then writes the files that the plan calls for into a private *link
//! directory*, using the target's C [`Compiler`], and describes them in a [`Staged`]. Finally
//! [`arguments`] converts the plan to linker arguments, which `emit` passes to cargo.
//!
//! The staged files are [`linker_script`]s that point at the real libraries, link-time [`stub`]s,
//! the trampolines of [`lazy`] libraries, and [`marks`], which are objects that record information
//! in the built file. [`lookup_mode`] explains how a dependent crate finds the libraries, and
//! [`agreement`] how all crates are held to one CUDA. Windows has no rpath and needs import
//! libraries, so [`windows`] stages the files for Windows targets.

mod agreement;
pub mod arguments;
pub mod build_dir;
mod compiler;
mod device_link;
pub mod driver_functions;
mod import_library;
mod input;
pub mod lazy;
mod linker_script;
pub mod lookup_mode;
pub mod marks;
pub mod old_constructors;
mod package;
pub mod paths;
mod plan;
pub mod search_path;
mod stage;
pub mod stub;
pub mod toolkit_default;
mod windows;

pub use compiler::Compiler;
pub use input::Link;
pub use package::CargoPackage;
pub use plan::Plan;
pub use stage::{Staged, stage};
