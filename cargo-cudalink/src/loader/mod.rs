//! Models of the loaders of glibc, musl and Windows. They know nothing of CUDA, and run nothing.

pub mod binding;
mod cpu;
mod files;
mod forwards;
mod glibc;
mod interpreter;
pub mod ld_cache;
mod machine;
mod musl;
mod process;
mod python_package;
mod records;
mod search;
pub mod tokens;
mod windows;

pub use files::{Dir, Files, Opened};
pub use machine::{Machine, Options};
pub use process::Process;
pub use records::{Flavor, Kind, Loaded, Outcome, Request};
pub use search::{Place, Via};
pub use windows::{is_extension, is_redistributable};
