//! Prints the version of the CUDA runtime, which needs no GPU.

unsafe extern "C" {
    safe fn cudaRuntimeGetVersion(version: &mut i32) -> i32;
}

fn main() {
    let mut version = 0;
    assert_eq!(cudaRuntimeGetVersion(&mut version), 0);
    println!("CUDA runtime {}.{}", version / 1000, version % 1000 / 10);
}
