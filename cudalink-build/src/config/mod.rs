//! What the user asks for.
//!
//! The manifest's table and the `Config` builder both fill in [`Settings`], which keep what was
//! written. [`Needs`] is what the settings come to in one build, and is what the search reads.

mod kernels;
mod library;
mod manifest;
mod modes;
mod needs;
mod request;
mod settings;

pub use kernels::{Context, Kernels, Output};
pub use library::Library;
pub use manifest::{TABLE_KEYS, read_manifest};
pub use modes::{Driver, Rpath};
pub use needs::Needs;
pub use request::{LibraryRequest, LinkMode};
pub use settings::Settings;
