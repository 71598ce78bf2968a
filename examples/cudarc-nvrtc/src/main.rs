//! cudarc opens NVRTC at run time, so `ldd` sees no CUDA in this program.

fn main() {
    let source = r#"extern "C" __global__ void twice(float *x) { x[threadIdx.x] *= 2; }"#;
    let ptx = cudarc::nvrtc::compile_ptx(source).expect("the kernel compiles").to_src();
    println!("compiled {}", ptx.lines().find(|line| line.contains(".entry")).unwrap_or(&ptx));
}
