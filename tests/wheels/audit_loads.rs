//! Run-time loads that are optional, shared, or made by one release of cudarc.

use crate::prelude::*;

#[test]
fn a_bare_cudarc_program_tells_its_cuda_major() {
    let sandbox = with_patchelf(&Sandbox::new().with_venv(&[NVRTC_13]));
    let app = with_cudarc(&sandbox, "0.19", "nvrtc", r#"cudarc::nvrtc::compile_ptx("").unwrap()"#)
        .binary_at("copy");
    sandbox.cudalink(&["fix", "copy"]).exits(1).prints("libnvrtc.so.12");
    sandbox.venv("venv", &[NVRTC_12]);
    sandbox.cudalink(&["fix", "copy"]).ok();
    run_bare(&app).ok();
    sandbox.audit(cli(), &[]).is_clean();
}

#[test]
fn a_library_with_the_static_runtime_opens_the_driver_too() {
    let sandbox = Sandbox::new();
    let archive = wheel(CUDART_12).join("nvidia/cuda_runtime/lib/libcudart_static.a");
    let own = sandbox.cc().library(
        "libown.so",
        "int cudaFree(void *); int f(void) { return cudaFree(0); }",
        &[text(&archive)],
    );
    let app = sandbox.cc().program(
        "app",
        "int f(void); int main(void) { return f(); }",
        &[text(&own), &rpath("$ORIGIN")],
    );
    sandbox.audit(&app, &[]).is_clean();
    let stub = sandbox.cc().library(
        "apart/libcuda.so.1",
        "int cuInit(int flags) { return 34; }",
        &["-O2"],
    );
    sandbox
        .with("LD_LIBRARY_PATH", sandbox.path("apart"))
        .audit(&app, &[])
        .is(&["warning[env-shadowing]"]);
    copy_tree(&stub, &sandbox.path("libcuda.so.1"));
    sandbox.audit(&app, &[]).is(&["error[stub-library]"]);
}
