//! Makes other people's build scripts find the chosen CUDA.
//!
//! [`env`] works out an [`env::BuildEnvironment`]: the variables that build scripts read, and the
//! directories that those variables point at. It can also store the variables in a project. An
//! [`exec::Execution`] runs one command in that environment, with the
//! compilers of `toolchain` and the [`wrappers`] around cargo's tools. [`init`] instead adds the helper,
//! `cudalink-build`, to a crate, so that the crate's own build script finds CUDA.

pub mod env;
pub mod exec;
pub mod init;
mod toolchain;
pub mod wrappers;
