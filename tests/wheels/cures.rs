//! The cures of `explain` work. Each test provokes an error with the real tool, gives its output to
//! `explain`, and follows the answer.

use crate::prelude::*;

const BY_BUILD: &str = "Build with `cargo cudalink build`";
const BY_FIX: &str = "cargo cudalink fix FILE";

/// A crate that knows nothing of cudalink, and links these libraries by hand.
fn linking(sandbox: &Sandbox, libraries: &str, program: &str) -> Project {
    let project = Project::bare(sandbox, "app", "").apart();
    let source = fs::read_to_string(fixture(&format!("programs/{program}.rs"))).unwrap();
    let block = format!("#[link(name = {libraries:?})]\nunsafe extern");
    project.write("src/main.rs", source.replacen("unsafe extern", &block, 1));
    project
}

/// A crate whose build script runs a shell command.
fn built_by(sandbox: &Sandbox, line: &str) -> Project {
    let project = Project::bare(sandbox, "app", "[dependencies]\nnative.path = 'native'").apart();
    project.add_dependency_with_script("native", line);
    project.write("native/k.cu", "__global__ void k() {}");
    project.write("src/main.rs", "fn main() {}");
    project
}

fn cudart_12_dir() -> PathBuf {
    wheel(CUDART_12).join("nvidia/cuda_runtime/lib")
}

#[test]
fn a_library_that_the_loader_does_not_find() {
    let sandbox = with_patchelf(&bare_machine());
    let library = cudart_12_dir().join("libcudart.so.12");
    let app = sandbox.cc().caller("app", "CUDART", &[text(&library)]);
    let failure = run_bare(&app).exits(127);
    sandbox.explains(&failure, BY_FIX).prints("cargo cudalink install cudart --cuda 12");

    sandbox.cudalink(&["install", "cudart", "--cuda", "12"]).ok();
    sandbox.cudalink(&["bundle", "app", "--out", "dist"]).ok();
    run_bare(&sandbox.path("dist/bin/app")).ok();
    sandbox.cudalink(&["fix", "app"]).ok();
    run_bare(&app).ok();
}

#[test]
fn a_library_that_only_an_earlier_release_has() {
    let sandbox = with_patchelf(&bare_machine());
    app_that_lacks(&sandbox, "libnvToolsExt.so.1");
    let by_ldd = sandbox.command("ldd").arg("app").run();
    sandbox.explains(&by_ldd, BY_FIX).prints("cargo cudalink install nvToolsExt --cuda 12.8");

    sandbox.cudalink(&["install", "nvToolsExt", "--cuda", "12.8"]).ok();
    sandbox.cudalink(&["fix", "app"]).ok();
    run_bare(&sandbox.path("app")).ok();
}

#[test]
fn a_library_that_the_linker_does_not_find() {
    let project = linking(&bare_machine(), "cudart", "cudart");
    project.sandbox.explains(&project.build().fails(), BY_BUILD);

    project.cudalink(&["build"]).ok();
    run_bare(&project.program()).ok();
}

#[test]
fn a_header_or_nvcc_that_a_build_script_does_not_find() {
    for line in
        ["echo '#include <cuda_runtime.h>' | cc -E -", "bash -c 'nvcc -c k.cu -o $OUT_DIR/k.o'"]
    {
        let project = built_by(&bare_machine(), line);
        project.sandbox.explains(&project.build().fails(), BY_BUILD);
        project.cudalink(&["build"]).ok();
    }
}

#[test]
fn a_build_script_that_finds_no_installation() {
    let project = bare_machine().project(LINK_CUDART, "cudart");
    project.sandbox.explains(&project.build().fails(), "Run `cargo cudalink install`");

    project.cudalink(&["install"]).ok();
    project.run_bare().ok();
}

#[test]
fn a_driver_that_is_absent_or_only_a_stub() {
    let sandbox = with_patchelf(&bare_machine());
    let source = "int cuInit(int flags) { return 34; }";
    let stub =
        sandbox.cc().library("stubs/libcuda.so.1", source, &["-O2", "-Wl,-soname,libcuda.so.1"]);
    let main = r#"int cuInit(int), printf(const char *, ...);
                  int main(void) { printf("cuInit returned %d\n", cuInit(0)); }"#;
    let app = sandbox.cc().program("app", main, &[text(&stub), &rpath(sandbox.path("stubs"))]);
    sandbox.explains(&run_bare(&app).prints("34"), BY_FIX);

    sandbox.cudalink(&["fix", "app"]).ok();
    let without_stub = run_bare(&app).never_says("returned 34");
    if !has_driver() {
        sandbox.explains(&without_stub, "start without a GPU, build with `cargo cudalink build`");
    }

    let project = Project::bare(&sandbox, "project", "").apart();
    let main = "#[link(name = \"cuda\")] unsafe extern \"C\" { safe fn cuInit(flags: u32) -> i32; }
                fn main() { cuInit(0); }";
    project.write("src/main.rs", main);
    project.cudalink(&["build"]).ok();
    run_bare(&project.program()).ok();
}

#[test]
fn nvrtc_without_its_builtins() {
    let sandbox = with_patchelf(&Sandbox::new().with_venv(&[NVRTC_13]));
    let lib = sandbox.path("venv").join(SITE).join("nvidia/cu13/lib");
    let source = r#"int printf(const char *, ...), nvrtcCreateProgram(), nvrtcCompileProgram(), nvrtcGetProgramLog();
        int main(void) {
            void *program; char log[4096];
            nvrtcCreateProgram(&program, "__global__ void k() {}", 0L, 0, 0L, 0L);
            int status = nvrtcCompileProgram(program, 0, 0L);
            nvrtcGetProgramLog(program, log);
            printf("%s", log);
            return status;
        }"#;
    let arguments =
        ["-std=gnu17", text(&lib.join("libnvrtc.so.13")), &runpath(&lib)].map(String::from);
    let app = sandbox.cc().program("app", source, &arguments.each_ref().map(String::as_str));
    sandbox.explains(&run_bare(&app).fails(), BY_FIX).prints("NVRTC has loaded");

    sandbox.cudalink(&["fix", "app"]).ok();
    run_bare(&app).ok();
}

#[test]
fn a_library_that_a_dependency_built() {
    let sandbox = with_patchelf(&Sandbox::new());
    let project = Project::bare(&sandbox, "app", "").apart();
    write_crate_that_builds_a_library(&project.dir, "");
    project.build().ok();
    sandbox.explains(&run_bare(&project.program()).exits(127), BY_FIX).prints("not part of CUDA");

    sandbox.cudalink(&["fix", text(&project.program())]).ok();
    run_bare(&project.program()).ok();
}

#[test]
fn kernels_that_need_a_newer_gpu_get_a_hint_after_the_build() {
    let project = built_by(&with_nvcc(), "nvcc -c k.cu -o $OUT_DIR/k.o");
    project.write("native/k.cu", r#"__global__ void k() { asm("cp.async.wait_all;"); }"#);
    let failure = project.cudalink(&["build", "--gpu", "sm_75"]).fails();
    let failure = failure.logs("hint: The kernels use something");
    project.sandbox.explains(&failure, "cargo cudalink build --gpu sm_80");

    project.cudalink(&["build", "--gpu", "sm_80"]).ok().never_says("hint: ");
}

#[test]
fn cudarc_without_its_cuda_version() {
    let project = with_cudarc(&Sandbox::new(), "0.19", "nvrtc", "()");
    project.replace_in("Cargo.toml", ", \"cuda-12040\"", "");
    project.sandbox.explains(&project.build().fails(), "cargo add cudarc --features cuda-13000");

    project.cargo(&["add", "cudarc", "--features", "cuda-13000"]).ok();
    project.build().ok();
}

#[test]
fn thread_local_data_that_does_not_fit() {
    let sandbox = Sandbox::new();
    let source = "__thread char big[65536]; char *f(void) { return big; }";
    let library = sandbox.cc().library("libbig.so", source, &["-ftls-model=initial-exec"]);
    let main = r#"#include <dlfcn.h>
                  #include <stdio.h>
                  int main(int n, char **words) { return !dlopen(words[1], RTLD_NOW) && puts(dlerror()); }"#;
    let app = sandbox.cc().program("app", main, &["-ldl"]);
    sandbox.explains(&sandbox.command(&app).arg(&library).run().fails(), "LD_PRELOAD");

    sandbox.command(&app).arg(&library).env("LD_PRELOAD", &library).run().ok();
}
