//! The crate's public API. Some of its types are re-exported from the modules that use them.

mod config;
pub(crate) mod package_watch;
mod probe;

pub use crate::manifest::{Context, Driver, Kernels, Library, Output, Rpath};
pub use crate::util::error::{Error, ErrorKind};
pub use crate::util::requirement::Requirement;
pub use crate::util::version::Version;
pub use config::Config;
pub use package_watch::{PackageWatch, watch_package};
pub use probe::{FoundLibrary, Probe};
