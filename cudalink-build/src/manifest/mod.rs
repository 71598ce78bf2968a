//! The only reader of `[package.metadata.cudalink]` and `[workspace.metadata.cudalink]`.
//!
//! A [`Manifest`] holds a package's table and the workspace's table that it inherits from. From
//! these it reads the [`BuildSettings`] (which the `Config` builder can also produce), the
//! [`TargetKeys`] and the [`AuditSettings`]. The module `table` defines the keys, and `layers`
//! implements the inheritance.

#[cfg(feature = "command")]
mod audit_settings;
mod build_settings;
mod building;
mod kernels;
mod layers;
mod library;
mod modes;
mod reader;
mod request;
#[cfg(feature = "command")]
pub mod schema;
mod table;
mod target_keys;
mod tool;
pub mod workspace;

#[cfg(feature = "command")]
pub use audit_settings::{AllowEntry, AuditSettings};
pub use build_settings::BuildSettings;
pub use building::BuildingWorkspace;
pub use kernels::{Context, Kernels, Output};
pub use library::Library;
pub use modes::{Driver, Rpath};
pub use reader::Manifest;
pub use request::{LibraryRequest, LinkMode};
pub use target_keys::{Origin, Sourced, TargetKeys, parse_driver, parse_glibc};
pub use tool::Tool;
