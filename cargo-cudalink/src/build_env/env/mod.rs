//! `env`: points other crates' build scripts at the chosen installation. `exec` builds on this.
//!
//! [`KernelGpus`] chooses the GPUs to compile for. [`for_build_scripts`] then makes a
//! [`BuildEnvironment`], which is a list of *settings*: variables with their values. The settings
//! point at a directory laid out like NVIDIA's toolkit. That is either the installation itself, or
//! a *toolkit view*: a tree of symlinks into the installation. Some settings also point at small
//! generated directories called [`shim`]s.
//!
//! [`StoredSettings`] keeps the settings in the workspace's `.cargo/config.toml`. That file is
//! committed, so each path in it goes through one of the symlinks that `links` makes on each
//! machine.

mod gpus;
mod library_dirs;
mod links;
mod local_config;
mod nvcc_wrapper;
mod own_entries;
mod readers;
mod rustc_search;
mod setting;
mod shim;
mod stored;
mod stored_search;
mod symlink;
mod toolkit;
mod toolkit_view;
mod variables;
mod view_contents;

pub use gpus::KernelGpus;
pub use library_dirs::add_library_path;
pub use nvcc_wrapper::{NvccOptions, mirror_toolkit};
pub use own_entries::{
    derived_gpu_variables, has_broken_links, outranked_settings, stored_release,
};
pub use shim::{shim, write_script};
pub use stored::{StoredSettings, WriteMode, lock_entry};
pub use toolkit::prepare as prepare_toolkit;
pub use toolkit_view::{add_driver_stub, driver_sources};
pub use variables::{BuildEnvironment, OnPath, for_build_scripts};
