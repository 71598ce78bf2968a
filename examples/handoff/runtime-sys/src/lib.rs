//! Bindings that choose the CUDA installation for everything above them.

unsafe extern "C" {
    pub safe fn cudaRuntimeGetVersion(version: &mut i32) -> i32;
}
