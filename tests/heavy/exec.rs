//! `exec` with the real nvcc, from wheels and from conda.

use crate::prelude::*;

const RUNTIME_VERSION: &str = "#include <cstdio>\n#include <cublas_v2.h>\n\
    __global__ void nothing() {}\n\
    int main() { int major; cublasGetProperty(MAJOR_VERSION, &major); printf(\"%d\", major); }";
const PLAIN_C: &str = "#include <stdio.h>\n#include <cuda_runtime.h>\n\
    int main() { int version; cudaRuntimeGetVersion(&version); printf(\"%d\", version); }";

#[test]
fn the_cmake_example_runs_with_conda_too() {
    let sandbox = bare_machine();
    let example = Project { name: "cmake-example".into(), ..Project::example(&sandbox, "cmake") };
    example.build_untouched(&["--locked"]).logs("CUDA 13");
    run_bare(&example.program()).ok().prints("GPU");

    let conda = conda(&["cuda-nvcc-impl", "cuda-version=12.9", "cuda-cudart-dev"]);
    let with_conda = example.with("CUDALINK_SOURCES", "conda").with("CONDA_PREFIX", &conda);
    with_conda.build_untouched(&[]).logs("Using CUDA 12.9").logs("sm_70");
    run_bare(&example.program()).ok().prints("GPU");
    sandbox.audit(&example.program(), &["--gpu", "sm_70"]).is_clean().loads("libcudart", &conda);

    example.with("CUDALINK_SOURCES", "installed").set_up();
    example.with("CUDALINK_SOURCES", "installed").run_bare().ok().prints("GPU");
}

#[test]
fn cmake_and_nvcc_make_programs_that_start_outside_any_project() {
    let sandbox = bare_machine();
    sandbox.write("main.cu", RUNTIME_VERSION);
    sandbox.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(app CXX CUDA)\nfind_package(CUDAToolkit)\n\
         add_executable(app main.cu)\ntarget_link_libraries(app CUDA::cublas)",
    );

    let failed = sandbox.cudalink(&["exec", "--", "cmake", "-B", "first"]).exits(1);
    failed.logs("run `cargo cudalink exec cublas -- cmake -B first`");

    sandbox.cudalink(&["exec", "cublas", "--gpu=90", "--", "cmake", "-B", "build"]).ok();
    sandbox.cudalink(&["exec", "cublas", "--", "cmake", "--build", "build"]).ok();
    run_bare(&sandbox.path("build/app")).ok().prints("13");
    sandbox.audit(&sandbox.path("build/app"), &["--gpu=sm_80"]).has("error[no-gpu-code]", "sm_90");

    sandbox.cudalink(&["exec", "cublas", "--", "nvcc", "main.cu", "-lcublas", "-o", "app"]).ok();
    run_bare(&sandbox.path("app")).ok().prints("13");

    // These are make's own rules for a C program.
    sandbox.write("plain.c", PLAIN_C);
    sandbox.cudalink(&["exec", "cudart", "--", "make", "plain", "LDLIBS=-lcudart"]).ok();
    run_bare(&sandbox.path("plain")).ok().prints("13");
    sandbox.audit(&sandbox.path("plain"), &[]).is_clean();
}

#[test]
fn cargo_install_gets_what_a_crate_needs_that_no_graph_shows() {
    let sandbox = bare_machine().with("CARGO_TARGET_DIR", "");
    let project = Project::client(&sandbox, "ggml");
    for step in ["init -q", "add .", "-c user.name=a -c user.email=a@a.invalid commit -qm a"] {
        project.command("git").args(step.split(' ')).run().ok();
    }

    let url = format!("file://{}", text(&project.dir));
    let install = ["cargo", "install", "--git", &url, "--root", "tools", &project.name];
    let installed = sandbox.cudalink(&[&["exec", "--"], &install[..]].concat()).ok();
    installed.logs("Needs cudart and nvcc").logs("Needs cublas").logs("no static cublas");
    run_bare(&sandbox.path("tools/bin").join(&project.name)).ok().prints("cuBLAS 13");
}

#[test]
fn a_cross_build_links_for_both_machines() {
    let sandbox = bare_machine().cross(cross::AARCH64);
    let project = with_cuda_at_build_time(&sandbox).apart();
    project.cudalink(&["build"]).ok().logs("the program is for another machine");
    let program = sandbox.path("target/aarch64-unknown-linux-gnu/debug").join(&project.name);
    dynamic_section(&program).prints("libcudart.so.13").never_says("RPATH");
}
