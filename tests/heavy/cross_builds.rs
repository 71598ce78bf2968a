//! Building for aarch64 and macOS.

use crate::prelude::*;
use cudalink_tests::cross::*;

#[test]
fn an_aarch64_program_runs_and_passes() {
    // This machine's own wheel is in the way, and must not be chosen.
    let sandbox =
        with_patchelf(&Sandbox::new().with_callers_path().cross(AARCH64).with_venv(&[CUDART_13]));
    let project = sandbox.project(LINK_CUDART, "cudart");
    project.build().refuses(101, "it is built for x86_64");
    project.cudalink(&["install", "cudart", "--cuda", "12.9", "--target", AARCH64]).ok();
    project.build().ok().logs("is left out of the search path");
    dynamic_section(&project.binary()).never_says("RPATH");
    run_in_qemu(&project.binary()).exits(127);
    project.audit(&[]).is(&["error[missing-library]", "warning[not-checked]"]);

    let asked = project.with("CUDALINK_RPATH", "absolute");
    run_in_qemu(&asked.binary()).ok().prints("cudart 12090");
    asked
        .audit(&[])
        .is(&["warning[not-checked]"])
        .has("warning[not-checked]", "--sysroot")
        .has("warning[not-checked]", "libc.so.6");

    project.cudalink(&["bundle", "--out", text(&sandbox.path("dist"))]).ok();
    run_in_qemu(&sandbox.path("dist/bin").join(&project.name)).ok().prints("cudart 12090");
    sandbox
        .audit(&sandbox.path("dist"), &["--portable", "--sysroot", AARCH64_ROOT])
        .is_clean()
        .loads("libc.so", AARCH64_ROOT.as_ref());
}

#[test]
fn a_toolkit_in_the_sysroot_is_named_as_the_target_sees_it() {
    for arm in ["sbsa-linux", "aarch64-linux"] {
        let sandbox = Sandbox::new().cross(AARCH64);
        let toolkit = sandbox.toolkit("system/usr/local/cuda-12.9", &[CUDART_12]);
        link_tree(
            &foreign_wheel("aarch64", CUDART_12).join("nvidia/cuda_runtime"),
            &toolkit.join("targets").join(arm),
        );
        let project = sandbox.project(LINK_CUDART, "cudart");
        dynamic_section(&project.binary())
            .prints(format!("rpath: [/usr/local/cuda-12.9/targets/{arm}/lib]"));
        copy_tree(&Path::new(AARCH64_ROOT).join("lib"), &sandbox.path("system/lib"));
        project.audit(&["--sysroot", text(&sandbox.path("system"))]).is_clean();
        sandbox
            .command("qemu-aarch64")
            .arg("-L")
            .arg(sandbox.path("system"))
            .arg(project.binary())
            .run()
            .ok()
            .prints("cudart 12090");
    }
}

#[test]
fn the_lazy_driver_and_pinning_work_on_aarch64() {
    let sandbox =
        Sandbox::new().cross(AARCH64).with("CUDALINK_ROOT", foreign_wheel("aarch64", CUDART_12));
    run_in_qemu(&sandbox.project("link = [\"cudart\"]\nrpath = \"pinned\"", "cudart").binary())
        .prints("cudart 12090");
    let binary = sandbox.project("driver = \"lazy\"", "driver").binary();
    run_in_qemu(&binary).ok().prints("driver status 100");
    let source = "int cuDriverGetVersion(int *v) { *v = 7; return 0; } int cuMemAlloc_v2(void *p, long n) { return n + 40; }";
    sandbox.compiler("aarch64-linux-gnu-gcc").library("driver/libcuda.so.1", source, &[]);
    let run = sandbox
        .command("qemu-aarch64")
        .args(["-L", AARCH64_ROOT, "-E", "LD_LIBRARY_PATH=driver"])
        .arg(binary)
        .run();
    run.prints("driver status 0, version 7").prints("41 500");
}

#[test]
fn every_kind_of_argument_reaches_a_lazy_library_on_aarch64() {
    let sandbox = Sandbox::new().cross(AARCH64);
    let project = with_every_kind_of_argument(&sandbox, "aarch64-linux-gnu-gcc");
    run_in_qemu(&project.binary()).ok().prints("every argument arrived");

    let sandbox = sandbox.with("CUDALINK_ROOT", foreign_wheel("aarch64", CUDART_12));
    let real = sandbox.project("link = [\"cudart\"]\nlazy = true\nrpath = \"absolute\"", "cudart");
    run_in_qemu(&real.binary()).ok().prints("cudart 12090");
}

#[test]
fn on_macos_there_is_no_cuda_and_optional_crates_build() {
    let sandbox = Sandbox::new().cross("aarch64-apple-darwin").with_venv(&[CUDART_12]);
    let project = sandbox.project(LINK_CUDART, "optional");
    project.cargo(&["check"]).refuses(101, "no CUDA here");
    project.set_table("link = [\"cudart\"]\noptional = true");
    project.cargo(&["check"]).ok().logs("no CUDA here");
    Project { dir: checkout().to_owned(), ..project }
        .cargo(&["check", "--locked", "-p", "cudalink-build"])
        .ok();
}

#[test]
fn what_is_a_foreign_programs_own_is_still_checked() {
    let sandbox = Sandbox::new();
    let cc = sandbox.compiler("aarch64-linux-gnu-gcc");
    let library = cc.library("dist/libown.so", "int f(void) { return 0; }", &[]);
    let app = cc.program(
        "dist/app",
        "int f(void); int main(void) { return f(); }",
        &[text(&library), &rpath("$ORIGIN")],
    );
    sandbox.audit(&app, &["--portable"]).is(&["warning[not-checked]"]);
    cc.library("dist/libown.so", "int g(void) { return 0; }", &[]);
    sandbox.audit(&app, &[]).has("error[missing-symbol]", "has f");
    fs::remove_file(library).unwrap();
    sandbox.audit(&app, &[]).is(&["warning[not-checked]"]);
    sandbox.audit(&app, &["--portable"]).has("error[missing-library]", "libown.so");
}
