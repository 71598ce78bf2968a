//! `init`: adds the helper, `cudalink-build`, to an existing crate.
//!
//! [`plan`] works out every change as `Edits`, which the caller then applies or only shows.
//! `packages` lists the workspace's members to set up, each with the `feature` that turns its CUDA
//! on, and any `further_features`. `member` plans the edits to each. There, `inference` works out
//! the libraries and tools that the member needs, and `table` writes them into its manifest.
//! `helper_dependency` adds the build dependency from a [`HelperSource`], and `build_script` adds
//! the call to `build.rs`. `maturin` and `environment` edit `pyproject.toml` and cargo's
//! configuration, and `notes` says what is left to do.

mod build_dependency;
mod build_script;
mod environment;
mod feature;
mod further_features;
mod helper_dependency;
mod inference;
mod maturin;
mod member;
mod notes;
mod packages;
mod plan;
mod source;
mod table;

pub use plan::plan;
pub use source::HelperSource;
