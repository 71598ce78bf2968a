//! What a build needs, and the machines that it is for.
//!
//! [`Needs`] is the input of the search: a package's settings after features and variables have
//! been applied. Its [`Target`], the machines to run on, puts [`Limit`]s on the releases of CUDA,
//! and gives the [`Architectures`] that kernels are compiled for.

#[cfg(feature = "kernels")]
mod architectures;
mod build;
pub mod coverage;
mod inherited;
mod limits;
pub mod majors;
mod target;

#[cfg(feature = "kernels")]
pub use architectures::Architectures;
pub use build::{LAZY_VARIABLE, Needs};
pub use limits::{Consequence, Limit};
pub use target::{
    DRIVER_VARIABLE, GLIBC_VARIABLE, GPUS_VARIABLE, Job, OTHER_GPU_VARIABLES, Target, TargetFlags,
    TargetSources,
};
