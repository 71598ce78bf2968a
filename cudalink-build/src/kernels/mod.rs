//! Compiling `.cu` files, and writing the Rust that calls them.
//!
//! `units` reads each source and works out its wrappers, by way of `tokens` and `signature`.
//! `compile` turns each unit into an object, with the `toolchain` and through the `cache`.
//! `bindings` writes the Rust side. `steps` puts these in order.

mod bindings;
mod cache;
mod compile;
mod conditionals;
mod flags;
mod gpus;
mod headers;
mod host_compiler;
mod instance;
mod jobs;
mod launchers;
mod nvcc;
mod objects;
mod rename_symbols;
pub mod signature;
mod sources;
mod steps;
mod tokens;
mod toolchain;
mod types;
mod units;
mod wrapper;

pub use steps::{Compiled, compile, declare};
