//! `env`: pointing other crates' build scripts at the chosen installation.

mod cargo_config;
mod library_dirs;
mod setting;
mod toolkit_view;
mod variables;
mod view_contents;

pub use cargo_config::write_to_cargo_config;
pub use library_dirs::library_path_setting;
pub use variables::for_build_scripts;
