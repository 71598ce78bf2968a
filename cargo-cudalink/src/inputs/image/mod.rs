//! A container image. What is judged is what its containers run.
//!
//! `start` follows the entry point as far as that can be read. Where a script or an interpreter
//! hides the rest, `census` tells which files use CUDA, and `selection` judges those. `waste` then
//! lists the libraries that nothing loads.

mod census;
mod selection;
mod shell;
mod start;
mod waste;

pub use selection::add;
