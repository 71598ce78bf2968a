//! `--gpu` and `--driver`, on what the real nvcc makes.

use crate::prelude::*;

#[test]
fn nvidias_static_libraries_have_modules_for_single_gpus() {
    let sandbox = Sandbox::new();
    let lib = conda(&["libcublas-static=12.8", "cuda-cudart-static"]).join(CONDA_LIB);
    let archives = ["cublas_static", "cublasLt_static", "culibos", "cudart_static"]
        .map(|name| lib.join(format!("lib{name}.a")));
    let source = "extern \"C\" int cublasSgemm_v2(); int main() { return cublasSgemm_v2(); }";
    let app = sandbox.compiler("c++").program(
        "app",
        source,
        &archives.each_ref().map(|archive| text(archive)),
    );
    sandbox
        .audit(&app, &["--gpu", "sm_90"])
        .is_clean()
        .has("note[not-checked]", "NVIDIA's static libraries");
    fs::remove_dir_all(&sandbox.dir).unwrap();
}
