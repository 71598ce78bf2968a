//! What the audit reads inside a file, beyond what the loader reads.

pub mod cuda_major;
pub mod cxx;
pub mod fatbin;
pub mod gpu_code;
pub mod notes;
pub mod stub;
