//! Models of the loaders of glibc, musl and Windows. They know nothing of CUDA, and run nothing.

pub mod binding;
mod cpu;
mod error;
mod files;
mod forwards;
mod glibc;
mod ids;
mod interpreter;
pub mod ld_cache;
mod machine;
mod musl;
mod object;
pub mod pe_imports;
mod process;
mod python_package;
mod records;
mod search;
mod symbols;
pub mod tokens;
mod versions;
mod windows;

pub use error::LoadError;
pub use files::{Dir, Files, Opened};
pub use ids::{GroupId, ObjectId, RequestId};
pub use machine::{LoadOptions, Machine};
pub use object::{FileId, Object};
pub use process::Process;
pub use records::{LoadedObject, LoaderKind, Outcome, Request, RequestKind};
pub use search::{SearchDir, Via};
pub use symbols::{Import, Name};
pub use versions::VersionNeed;
pub use windows::{is_extension, is_redistributable};
