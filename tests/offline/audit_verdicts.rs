//! The audit does not pass the wrong build, and its advice fits the file.

use crate::prelude::*;
use cudalink_tests::handmade::{dll, exe};

fn ptx(gpu: &str, kernel: &str) -> String {
    format!(r#"".version 7.0\n.target {gpu}\n.visible .entry {kernel}() {{ ret; }}""#)
}

#[test]
fn named_gpus_need_something_that_uses_cuda() {
    let sandbox = Sandbox::new();
    let app = sandbox.cc().program("dist/app", MAIN, &[]);
    let strict = sandbox.with("CUDALINK_REQUIRE", "1");
    strict.audit(&app, &[]).is_clean();
    sandbox.audit(&app, &["--gpu=sm_90"]).is(&["warning[no-cuda]"]);
    strict.audit(&app, &["--gpu=sm_90"]).is(&["error[no-cuda]"]);

    let opens =
        r#"void *dlopen(const char *, int); int main() { return !dlopen("libcuda.so.1", 2); }"#;
    sandbox.cc().program("dist/worker", opens, &[]);
    strict.audit(&sandbox.path("dist"), &["--gpu=sm_90"]).is_clean();
}

#[test]
fn a_project_with_cuda_behind_a_feature_needs_it_on() {
    let sandbox = Sandbox::new().with("CUDALINK_REQUIRE", "1");
    let project = Project::bare(&sandbox, "app", "[features]\nfast = []\nno-cuda = []");
    let kernel = format!(r#"#[cfg(feature = "cuda")] println!("{{}}", {});"#, ptx("sm_80", "k"));
    project.write("src/main.rs", format!("#![allow(unexpected_cfgs)] fn main() {{ {kernel} }}"));
    project.audit(&[]).is_clean();

    project.set_manifest("[features]\ncuda = []");
    project.audit(&[]).is(&["error[no-cuda]"]).has("error[no-cuda]", "--features cuda");
    project.audit(&[text(&project.binary())]).is(&["error[no-cuda]"]);
    project.cudalink(&["bundle", "--out=dist"]).exits(1).prints("error[no-cuda]");
    project.audit(&["--features=cuda"]).is_clean();
}

#[test]
fn ptx_counts_in_any_section_and_one_kernel_may_come_in_several_versions() {
    let sandbox = Sandbox::new();
    let covers = |texts: &[String], gpu: &str| {
        let mut source = MAIN.to_owned();
        for (number, text) in texts.iter().enumerate() {
            source +=
                &format!(r#"__attribute__((section(".oxart"))) const char p{number}[] = {text};"#);
        }
        let audit = sandbox.audit(&sandbox.cc().program("app", &source, &[]), &["--gpu", gpu]);
        audit.complaints().is_empty()
    };

    assert!(covers(&[ptx("sm_80", "a")], "sm_80") && !covers(&[ptx("sm_80", "a")], "sm_75"));
    assert!(covers(&[ptx("sm_80", "a"), ptx("sm_90", "a")], "sm_80"));
    assert!(!covers(&[ptx("sm_80", "a"), ptx("sm_90", "b")], "sm_80"));

    let gpus = [52, 60, 61, 70, 75, 80, 86, 89].iter().cycle().take(240).enumerate();
    let many: Vec<_> = gpus.map(|(n, gpu)| ptx(&format!("sm_{gpu}"), &format!("k{n}"))).collect();
    assert!(covers(&many, "sm_90") && !covers(&many, "sm_80"));
}

#[test]
fn ort_is_recognised_in_a_file_and_its_runtime_needs_the_cuda_provider() {
    let sandbox = Sandbox::new();
    let build = |provider: &str| {
        let texts = format!(r#""/ort-2.0.0-rc.10/src/lib.rs", "ORT_DYLIB_PATH", "{provider}""#);
        sandbox.cc().program("app/app", &format!("const char *t[] = {{ {texts} }}; {MAIN}"), &[])
    };
    let app = build("");
    sandbox.audit(&app, &[]).is(&["error[missing-dlopen]"]);

    let runtime = sandbox.cc().library("app/libonnxruntime.so", "", &[]);
    sandbox.audit(&app, &[]).is_clean();
    build("CUDAExecutionProvider");
    sandbox.audit(&app, &[]).has("error[missing-dlopen]", "providers_cuda");

    fs::create_dir(sandbox.path("cpu")).unwrap();
    fs::rename(runtime, sandbox.path("cpu/libonnxruntime.so")).unwrap();
    let in_shell = sandbox.with("ORT_DYLIB_PATH", sandbox.path("cpu/libonnxruntime.so"));
    in_shell.audit(&app, &[]).has("warning[missing-dlopen]", "no CUDA provider");
    sandbox.cc().library("cpu/libonnxruntime_providers_cuda.so", "", &[]);
    in_shell.audit(&app, &[]).is(&["error[missing-dlopen]"]);
}

#[test]
fn a_renamed_cxx_runtime_must_be_shipped() {
    let sandbox = Sandbox::new();
    sandbox.audit(&sandbox.write("app.exe", exe(&["msvcp140.dll"])), &[]).is_clean();

    let app = sandbox.write("app.exe", exe(&["msvcp140-a4c2229b.dll"]));
    sandbox.audit(&app, &[]).is(&["error[missing-library]"]);
    sandbox.write("msvcp140-a4c2229b.dll", dll(&[]));
    sandbox.audit(&app, &[]).is_clean();
}

#[test]
fn two_programs_of_one_release_must_load_the_same_dll() {
    let sandbox = Sandbox::new();
    for dir in ["dist", "dist/tools"] {
        sandbox.write(&format!("{dir}/app.exe"), exe(&["engine.dll"]));
        sandbox.write(&format!("{dir}/engine.dll"), dll(&[]));
    }
    sandbox.audit(&sandbox.path("dist"), &[]).is_clean();

    sandbox.write("dist/tools/engine.dll", dll(&["kernel32.dll"]));
    sandbox.audit(&sandbox.path("dist"), &[]).is(&["warning[not-as-linked]"]);
}

#[test]
fn the_library_that_lacks_a_symbol_is_named() {
    let sandbox = Sandbox::new();
    let other = sandbox.cc().library("libother.so", DEFINE_F, &[]);
    let engine = sandbox.cc().library("libengine.so", "int engine_start, engine_stop;", &[]);
    let source = "extern int engine_stop; int *f() { return &engine_stop; }";
    let user = sandbox.cc().library(
        "libuser.so",
        source,
        &[text(&other), text(&engine), &rpath("$ORIGIN")],
    );

    sandbox.cc().library("libengine.so", "int engine_start;", &[]);
    sandbox.audit(&user, &[]).has("error[missing-symbol]", "libengine.so");
}

#[test]
fn a_missing_plain_name_is_cured_by_a_symlink() {
    let sandbox = Sandbox::new();
    let library = sandbox.cc().library("libf.so", DEFINE_F, &[]);
    let app = sandbox.cc().program("dist/app", CALL_F, &[text(&library), &rpath("$ORIGIN")]);
    sandbox.cc().library("dist/libf.so.2", DEFINE_F, &[]);
    run_bare(&app).fails();

    let help = sandbox.audit(&app, &[]).help("missing-library");
    sandbox.command("sh").args(["-c", help.split('`').nth(1).unwrap()]).run().ok();
    sandbox.audit(&app, &[]).is_clean();
    run_bare(&app).ok();
}

#[test]
fn advice_about_rust_is_only_for_a_rust_program() {
    let sandbox = Sandbox::new();
    let runtime = sandbox.cc().library("lib/libcudart.so.12", "", &[]);
    for (mark, is_rust) in [(AS_IF_RUST, true), ("", false)] {
        let source = format!("{mark} {MAIN}");
        let app = sandbox.cc().program("app", &source, &[text(&runtime)]);
        let help = sandbox.audit(&app, &[]).help("missing-library");
        assert_eq!(help.contains("cudalink_build::setup()"), is_rust, "{help}");
    }

    // A program that has an rpath is not told to set one.
    let source = format!("{AS_IF_RUST} {MAIN}");
    let app = sandbox.cc().program("app", &source, &[text(&runtime), &rpath("/gone")]);
    let help = sandbox.audit(&app, &[]).help("missing-library");
    assert!(help.starts_with("build it again, so that its rpath leads to"), "{help}");
}

#[test]
fn an_rpath_that_already_has_the_directory_is_not_advised() {
    let sandbox = Sandbox::new();
    let inner = sandbox.cc().library("lib/libf.so", DEFINE_F, &[]);
    let outer = sandbox.cc().library("lib/libouter.so", "", &[text(&inner), &runpath("/gone")]);
    let flags = [text(&outer), &rpath(sandbox.path("lib"))];
    let app = sandbox.cc().program("app", MAIN, &flags);
    run_bare(&app).fails();

    let help = sandbox.audit(&app, &[]).help("missing-library");
    assert!(help.starts_with("link libf.so itself"), "{help}");
    run_bare(&sandbox.cc().program("app", MAIN, &[flags[0], flags[1], text(&inner)])).ok();
}
