//! The cures of `explain` that need further tools. `tests/wheels/cures.rs` has the others.

use crate::prelude::*;

#[test]
#[cfg(target_arch = "x86_64")]
fn a_program_for_a_newer_processor() {
    let project = Project::bare(&Sandbox::new().with_callers_path(), "app", "").apart();
    let compile = "cc -O3 -march=native -fPIC -c sum.c -o $OUT_DIR/sum.o && ar rc $OUT_DIR/libsum.a $OUT_DIR/sum.o";
    project.write(
        "sum.c",
        "float x[64]; int sum(void) { for (int i = 0; i < 64; i++) x[i] += 2; return x[1]; }",
    );
    project.add_script(compile, &["static=sum"]);
    project.write(
        "src/main.rs",
        r#"unsafe extern "C" { safe fn sum() -> i32; } fn main() { sum(); }"#,
    );
    let run_on = |processor: &str| {
        let line = format!("ulimit -c 0; qemu-x86_64 -cpu {processor} \"$0\"; exit");
        project.command("bash").args(["-c", &line]).arg(project.program()).run()
    };

    project.build().ok();
    project.sandbox.explains(&run_on("Nehalem").fails(), "-C target-cpu=x86-64");

    project.cudalink(&["build"]).ok();
    run_on("Haswell").ok();
    project.with("RUSTFLAGS", "-C target-cpu=x86-64").cudalink(&["build"]).ok();
    run_on("Nehalem").ok();
}

#[test]
fn a_gpu_that_this_cuda_has_dropped() {
    let sandbox = bare_machine();
    let project = Project::bare(&sandbox, "app", "[dependencies]\nnative.path = 'native'").apart();
    project.add_dependency_with_script("native", "nvcc -arch=sm_61 -ptx k.cu -o $OUT_DIR/k.ptx");
    project.write("native/k.cu", "__global__ void k() {}");
    project.write("src/main.rs", "fn main() {}");

    let nvcc_13 = sandbox.site("nvcc", &NVCC_13).join("nvidia/cu13/bin");
    let with_nvcc_13 =
        Project { sandbox: project.sandbox.with_on_path(&nvcc_13), ..project.clone() };
    sandbox.explains(&with_nvcc_13.build().fails(), "cargo cudalink build --gpu sm_NN");

    project.cudalink(&["build", "--gpu", "sm_61"]).ok().logs("CUDA 12");
}

#[test]
fn cudnn_without_its_parts() {
    let sandbox = with_patchelf(&Sandbox::new().with_venv(&[CUDNN_9_29, CUBLAS_12, NVRTC_12]));
    let copy = sandbox.path("lib/libcudnn.so.9");
    link_tree(&wheel(CUDNN_9_29).join("nvidia/cudnn/lib/libcudnn.so.9"), &copy);
    let app = sandbox.cc().caller("app", "CUDNN", &[text(&copy), &rpath(sandbox.path("lib"))]);
    sandbox
        .explains(&run_bare(&app).fails(), "cargo cudalink fix FILE")
        .prints("several libraries");

    sandbox.cudalink(&["fix", "app"]).ok();
    run_bare(&app).ok();
}
