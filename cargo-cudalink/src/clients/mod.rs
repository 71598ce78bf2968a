//! Client crates: well-known crates that use CUDA without knowing of cudalink.
//!
//! Each has a file here that implements [`Client`], and one line in `list`. Other modules ask
//! [`Clients`], and never test for a crate by name.

mod candle;
mod client;
mod cudarc;
mod list;
mod ort;
mod tch;

pub use client::{Build, BuiltFile, Chosen, Crate, ExpectedRelease};
pub use list::Clients;
