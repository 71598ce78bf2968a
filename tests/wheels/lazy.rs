//! `lazy = true`: one program that runs with CUDA and without it.

use crate::prelude::*;

const LAZY_NVRTC: &str = "link = [\"nvrtc\"]\nlazy = true";

fn remove_cuda(sandbox: &Sandbox) {
    fs::rename(sandbox.path("venv"), sandbox.path("gone")).unwrap();
}

#[test]
fn a_library_is_opened_at_its_first_call_and_named_if_it_is_absent() {
    let sandbox = Sandbox::new().with_venv(&[NVRTC_13]);
    let project = sandbox.project(LAZY_NVRTC, "nvrtc");
    project.replace_in("src/main.rs", "let mut program", "println!(\"started\"); let mut program");
    project.audit(&["--deny", "warnings"]).is_clean();

    let binary = project.binary_at("app-by-lld");
    sandbox.command("strip").arg(&binary).run().ok();
    for binary in [&binary, &project.linked_by_gnu_ld(&[])] {
        dynamic_section(binary).never_says("libnvrtc");
        run_bare(binary).ok().prints("nvrtc status 0");
        sandbox.audit(binary, &[]).is_clean().loads("libnvrtc-builtins", &sandbox.path("venv"));
    }

    remove_cuda(&sandbox);
    run_bare(&binary)
        .exits(127)
        .prints("started")
        .logs("calls nvrtcCreateProgram, but libnvrtc.so.13 cannot be loaded");
    sandbox.audit(&binary, &[]).is(&["error[missing-dlopen]"]);
}

#[test]
fn every_kind_of_argument_arrives_from_every_thread() {
    let sandbox = Sandbox::new();
    let project = with_every_kind_of_argument(&sandbox, "cc");
    let binary = project.binary_at("app-alone");
    dynamic_section(&binary).never_says("libcurand");
    for _ in 0..20 {
        run_bare(&binary).ok().prints("every argument arrived");
    }

    // A release that lacks a function is caught by the audit, and never gives a made-up result.
    let older = include_str!("../fixtures/arguments.c").replace("variadic(", "renamed(");
    sandbox.cc().library("cuda/lib/libcurand.so.10", &older, &[]);
    run_bare(&binary).exits(127).logs("calls variadic, but libcurand.so.10 lacks it");
    sandbox
        .audit(&binary, &[])
        .is(&["error[missing-symbol]"])
        .has("error[missing-symbol]", "variadic");
}

#[test]
fn without_the_runtime_kernels_register_and_their_launch_finds_no_device() {
    let sandbox = with_nvcc().with("CUDALINK_LAZY", "1");
    let keys = "sources = [\"k.cu\"]\ngpus = [\"sm_80\"]";
    let binary = kernels(&sandbox, keys, &[NOTHING], LAUNCH_NOTHING).binary_at("app-alone");
    dynamic_section(&binary).never_says("libcudart");
    run_bare(&binary).ok().never_says("no CUDA runtime is installed");
    sandbox.audit(&binary, &["--gpu", "sm_80"]).is_clean();

    remove_cuda(&sandbox);
    run_bare(&binary).ok().prints("Err(").prints("100");
}

#[test]
fn a_bundle_has_the_libraries_unless_they_are_excluded() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_13, NVRTC_13]);
    let project = sandbox.project("link = [\"cudart\", \"nvrtc\"]\nlazy = true", "cudart");
    // The program calls nothing of NVRTC, so it does not need that.
    project.audit(&[]).is(&["warning[not-loaded]"]);

    let small = sandbox.path("small");
    project.cudalink(&["bundle", "--out", text(&small), "--exclude", "cudart"]).ok();
    run_bare(&small.join("bin").join(&project.name)).ok().prints("cudart 0, status 100");

    run_elsewhere(&project, "venv").prints("cudart 13000, status 0");
    assert!(!sandbox.path("moved, far/lib/libnvrtc.so.13").exists());
}

#[test]
fn a_dependent_of_a_lazy_crate_finds_its_libraries_and_starts_without_them() {
    let sandbox = with_patchelf(&Sandbox::new().with_venv(&[NVRTC_13]));
    let program = dependent_of(&sys_crate(&sandbox, LAZY_NVRTC, "nvrtc"));
    let binary = program.binary_at("alone");
    dynamic_section(&binary).never_says("libnvrtc");
    run_bare(&binary).ok().prints("nvrtc status 0");
    program.audit(&[]).is_clean();

    // The small download must not fall back on this machine's copy.
    let small = sandbox.path("small");
    program.cudalink(&["bundle", "--out", text(&small), "--exclude", "lib*"]).ok();
    run_bare(&small.join("bin").join(&program.name)).exits(127);

    run_elsewhere(&program, "venv").prints("nvrtc status 0");
    run_bare(&binary).exits(127).logs("libnvrtc.so.13 cannot be loaded");
}

#[test]
fn a_shared_library_opens_what_its_lazy_library_cannot_find() {
    let sandbox = Sandbox::new().with_venv(&[NVRTC_13]);
    let project =
        sandbox.project(&format!("{LAZY_NVRTC}\n[lib]\ncrate-type = [\"cdylib\"]"), "nvrtc");
    let exported = "#[unsafe(no_mangle)]\npub extern \"C\" fn report()";
    project.write("src/lib.rs", project.read("src/main.rs").replace("fn main()", exported));
    fs::remove_file(project.path("src/main.rs")).unwrap();

    let library = project.binary();
    dynamic_section(&library).never_says("libnvrtc");
    let host = "void report(void); int main(void) { report(); }";
    run_bare(&sandbox.cc().program("host", host, &[text(&library)])).ok().prints("nvrtc status 0");
    project.audit(&[]).is_clean();
}

#[test]
fn the_drivers_other_libraries_are_lazy_too() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    let project = sandbox.project("link = [\"nvcuvid\"]\nlazy = true", "empty");
    // Nothing declares the encoder, as when a dependency links it.
    let source = r#"#[link(name = "nvidia-encode")] #[link(name = "nvcuvid")]
        unsafe extern "C" {
            safe fn cuvidCtxLock(lock: usize, flags: u32) -> i32;
            safe fn NvEncodeAPIGetMaxSupportedVersion(version: &mut u32) -> i32;
        }
        fn main() { println!("{} {}", cuvidCtxLock(0, 2), NvEncodeAPIGetMaxSupportedVersion(&mut 0)); }"#;
    project.write("src/main.rs", source);
    let binary = project.binary();
    dynamic_section(&binary).never_says("libnv");
    project.audit(&["--deny", "warnings"]).passes();

    let cc = sandbox.cc();
    cc.library("driver/libnvcuvid.so.1", "int cuvidCtxLock(void *l, int f) { return f; }", &[]);
    let with_driver = sandbox.with("LD_LIBRARY_PATH", sandbox.path("driver"));
    if !has_driver() {
        with_driver
            .command(&binary)
            .run()
            .exits(127)
            .logs("libnvidia-encode.so.1 cannot be loaded");
    }
    let encoder = "int NvEncodeAPIGetMaxSupportedVersion(int *v) { return 7; }";
    cc.library("driver/libnvidia-encode.so.1", encoder, &[]);
    with_driver.command(&binary).run().ok().prints("2 7");
}

#[test]
fn what_cannot_be_lazy_is_linked_as_usual_with_a_warning() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    let project =
        sandbox.project("link = [{ name = \"cudart\", keep = true }]\nlazy = true", "cudart");
    project.build().ok().logs("cudart cannot be lazy, because `keep`");
    project.run_bare().ok().prints("cudart 12090");
    project.audit(&[]).has("warning[not-as-linked]", "cannot start without libcudart.so.12");

    let project = with_every_kind_of_argument(&Sandbox::new(), "cc");
    project.sandbox.cc().library("cuda/lib/libcurand.so.10", "int state;", &[]);
    project.run_setup().ok().prints("curand cannot be lazy, because it exports the variable state");
}

#[test]
fn the_lazy_driver_links_beside_a_shared_library_that_calls_the_driver() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    let cc = sandbox.cc();
    let driver = cc.library("stub/libcuda.so.1", "int cuDriverGetVersion() { return 0; }", &[]);
    let calls = "int cuDriverGetVersion(int *); int f(void) { return cuDriverGetVersion(0); }";
    let own = cc.library("own/libown.so", calls, &[text(&driver)]);

    let project = sandbox.project("driver = \"lazy\"", "driver");
    let dir = format!("-L{}", text(own.parent().unwrap()));
    for linker in ["lld", "bfd"] {
        let linker = format!("-Clink-arg=-fuse-ld={linker}");
        let keep = "-Clink-args=-Wl,--no-as-needed -lown -Wl,--allow-shlib-undefined";
        project.cargo(&["rustc", "--", &dir, &linker, keep]).ok();
    }
}

#[test]
fn a_crates_own_archive_may_be_named_like_the_driver() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    let object = sandbox.cc().program("own/answer.o", "int answer(void) { return 42; }", &["-c"]);
    sandbox.command("ar").args(["rcs", "own/libcuda.a", text(&object)]).run().ok();

    let project = sandbox.project("driver = \"lazy\"", "empty");
    let directives = format!(
        "cargo::rustc-link-search={}\ncargo::rustc-link-lib=static=cuda",
        text(&sandbox.path("own"))
    );
    project.write(
        "build.rs",
        format!("fn main() {{ cudalink_build::setup(); println!({directives:?}); }}"),
    );
    let main = r#"unsafe extern "C" { safe fn answer() -> i32; safe fn cuInit(flags: u32) -> i32; }
        fn main() { cuInit(0); println!("{}", answer()); }"#;
    project.write("src/main.rs", main);
    project.run_bare().ok().prints("42");
}
