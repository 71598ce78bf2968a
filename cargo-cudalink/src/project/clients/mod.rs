//! Client crates: crates that use CUDA without knowing of cudalink.
//!
//! A [`Build`] lists the crates that go into a package. Each detector in `list.rs` examines the
//! build, and returns `ClientFacts` if the build uses its client. Some clients are recognised by
//! their package name, such as cudarc. Others are recognised by how they build, such as with CMake.
//! [`Clients`] holds the facts of all detected clients. Other modules query [`Clients`], and never
//! test for a crate by name.
//!
//! After detection, [`Clients`] has two more uses. `env` and `exec` pass it the
//! [`ChosenInstallation`], and get the variables for build scripts. The audit passes it a
//! [`BuiltFile`], and gets that file's `dlopen` calls.

mod build;
mod built_file;
mod chosen;
mod detected;
mod facts;
mod ggml;
mod list;
mod native_sources;
mod quirks;
mod row;

mod bindgen;
mod cc;
mod cmake;
mod cubecl;
mod cuda_bindings;
mod cudarc;
mod cutile;
mod find_cuda_helper;
mod kernel_builders;
mod linked_by_hand;
mod llama_cpp;
mod nvml_wrapper;
mod ort;
mod tch;

pub use build::{Build, Crate, SourceScans};
pub use built_file::{BuiltFile, BuiltLibrary, has_message};
pub use chosen::{ChosenInstallation, ToolkitPaths, Variable};
pub use cmake::imported_targets;
pub use detected::Clients;
pub use facts::{ExpectedRelease, RunTimeFile};
pub use linked_by_hand::Links;
pub use ort::{CUDA_PROVIDER as ORT_CUDA_PROVIDER, RUNTIME_VARIABLE as ORT_RUNTIME_VARIABLE};
pub use quirks::BuildQuirks;
