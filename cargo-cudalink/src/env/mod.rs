//! `env`: pointing other crates' build scripts at the chosen installation.

pub mod settings;
mod toolkit_view;
