//! Run-time loads that are optional, shared, or made by one release of cudarc.

use crate::fix::with_patchelf;
use crate::prelude::*;

#[test]
fn what_a_required_load_shares_with_an_optional_one_is_required() {
    let sandbox = Sandbox::new();
    let gone = sandbox.cc().library("elsewhere/libgone.so", "", &[]);
    sandbox.cc().library("libplug.so", "", &[text(&gone)]);
    let app = sandbox.cc().program(
        "app",
        &(dlopen_note("libplug.so", "recommended") + MAIN),
        &[&rpath("$ORIGIN")],
    );
    sandbox.audit(&app, &[]).is(&["warning[missing-dlopen]"]);
    sandbox.audit(&app, &["--load", "libplug.so"]).is(&["error[missing-dlopen]"]);
    sandbox.audit(&app, &["--expect", "libplug.so"]).has("error[not-loaded]", "libplug.so");
    copy_tree(&gone, &sandbox.path("libgone.so"));
    sandbox.audit(&app, &["--expect", "libplug.so"]).is_clean();
}

fn with_cudarc(sandbox: &Sandbox, release: &str, module: &str, call: &str) -> Project {
    let dependency = format!(
        "[dependencies]\ncudarc = {{ version = \"{release}\", default-features = false, features = [\"std\", \"{module}\", \"dynamic-loading\", \"cuda-12040\"] }}"
    );
    let project = Project::bare(sandbox, "app", &dependency);
    project.write("src/main.rs", format!("fn main() {{ {call}; }}"));
    project
}

#[test]
fn a_bare_cudarc_program_tells_its_cuda_major() {
    let sandbox = with_patchelf(&Sandbox::new().with_venv(&[NVRTC_13]));
    let app = with_cudarc(&sandbox, "0.19", "nvrtc", r#"cudarc::nvrtc::compile_ptx("").unwrap()"#)
        .binary_at("copy");
    sandbox.cudalink(&["fix", "copy"]).exits(1).says("libnvrtc.so.12");
    sandbox.venv("venv", &[NVRTC_12]);
    sandbox.cudalink(&["fix", "copy"]).ok();
    run_bare(&app).ok();
    sandbox.audit(cli(), &[]).is_clean();
}

#[test]
#[ignore = "compiles two more releases of cudarc"]
fn an_older_cudarc_never_tries_cudnn_9() {
    let sandbox = Sandbox::new();
    for (release, opens_it) in [("=0.16.6", false), ("=0.19.2", true)] {
        let project = with_cudarc(
            &sandbox,
            release,
            "cudnn",
            "println!(\"{}\", unsafe { cudarc::cudnn::sys::cudnnGetVersion() })",
        );
        let lib = wheel(CUDNN_9_29).join("nvidia/cudnn/lib");
        project.write(
            "build.rs",
            format!("fn main() {{ println!(\"cargo::rustc-link-arg={}\"); }}", rpath(lib)),
        );
        let app = project.binary_at("copy");
        assert_eq!(run_bare(&app).stdout.contains("92900"), opens_it);
        assert_eq!([project.audit(&[]).passed(), sandbox.audit(&app, &[]).passed()], [opens_it; 2]);
    }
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
