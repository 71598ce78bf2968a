//! `install`: getting a matching set of NVIDIA's wheels into `CUDALINK_HOME`.
//!
//! `releases` works out which CUDA releases will do, `sets` reuses or makes a set, and `installer`
//! runs uv or pip.

mod installer;
mod releases;
mod sets;

pub use sets::{Outcome, install, why_builds_may_differ};
