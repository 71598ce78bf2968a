//! `env`: pointing other crates' build scripts at the chosen installation. `exec` builds on it.

mod cargo_config;
mod gpus;
mod library_dirs;
mod setting;
mod shim;
mod toolkit;
mod toolkit_view;
mod variables;
mod view_contents;

pub use cargo_config::write_to_cargo_config;
pub use gpus::GpuList;
pub use library_dirs::library_path_setting;
pub use shim::{shim, write_script};
pub use toolkit::prepare as prepare_toolkit;
pub use variables::{BuildEnvironment, OnPath, for_build_scripts};
