//! What the package around a file declares, and what its Python code does before the file loads.
//!
//! A [`Package`] has files and requirements. They come from a wheel's `.dist-info` or from conda's
//! `conda-meta`. A [`Site`] is the directory that packages are installed in, and a [`PackageIndex`]
//! caches the sites for all artifacts. The index gives each file its [`Owner`]: a package together
//! with its site.
//!
//! The owner answers three questions, each in a file of its own:
//!
//! - `always_loaded`: does importing the package load this file?
//! - `preloads`: does Python code load this library before the package's native files?
//! - `requirements`: which other packages does it count on, and does that involve CUDA?

mod always_loaded;
mod code;
mod package;
mod preloads;
mod requirements;
mod site;

pub use package::{Package, PackageKind};
pub use preloads::Preload;
pub use requirements::is_named_after_cuda;
pub use site::{Owner, PackageIndex, Site, environment_above};
