//! The wrappers or constants that a package's build script has written.

include!(concat!(env!("OUT_DIR"), "/cudalink_kernels.rs"));
