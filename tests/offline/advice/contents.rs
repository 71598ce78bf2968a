//! Cures for what is wrong in a file itself, or in the way that it is shipped.

use super::Patient;
use crate::prelude::*;

#[test]
fn duplicate_symbol() {
    let patient = Patient::new(&[]);
    let library =
        patient.library("dist/libf.so", "int g() { return 0; } int f() { return g(); }", &[]);
    let link = |attribute: &str| {
        patient.link(
            &format!("{attribute} int g() {{ return 1; }} {CALL_F}"),
            &[&library, &rpath("$ORIGIN")],
        )
    };
    link("");
    patient.fails_to_run();

    assert!(patient.help("duplicate-symbol").contains("hide the export"));
    link("__attribute__((visibility(\"hidden\")))");
    patient.is_cured();
}

#[test]
fn cxx_abi() {
    let patient = Patient::new(&["--cxx-abi=pre-cxx11"]);
    let source = "#include <string>\nint main() { return std::string(\"\").size(); }";
    let link = |flags: &[&str]| patient.sandbox.compiler("c++").program("dist/app", source, flags);
    link(&[]);

    link(&[patient.help("cxx-abi").rsplit(' ').next().unwrap()]);
    patient.is_cured();
}

#[test]
fn glibc_too_new() {
    // A build on an older system takes the older version of a symbol, as this directive does.
    let patient = Patient::new(&["--glibc=2.28"]);
    let source = "double exp(double); void _exit(int); volatile double x;
        void _start() { _exit(exp(x) != 1); }";
    let flags = ["-nostartfiles", "-mstackrealign", "-lm"];
    patient.link(source, &flags);

    assert!(patient.help("glibc-too-new").contains("as old as the floor"));
    patient.link(&format!("__asm__(\".symver exp,exp@GLIBC_2.2.5\"); {source}"), &flags);
    patient.is_cured();
}

fn with_ptx(version: &str, gpu: &str) -> String {
    format!(r#"const char *ptx = ".version {version}\n.target {gpu}\n"; {MAIN}"#)
}

#[test]
fn no_gpu_code() {
    let patient = Patient::new(&["--gpu=sm_80"]);
    patient.link(&with_ptx("8.0", "sm_90"), &[]);
    assert!(patient.help("no-gpu-code").starts_with("Add the GPU"));
    patient.link(&with_ptx("8.0", "sm_80"), &[]);
    patient.is_cured();
}

#[test]
fn no_cuda() {
    let patient = Patient::new(&["--gpu=sm_80"]);
    patient.link(MAIN, &[]);
    assert!(patient.help("no-cuda").starts_with("audit the build that has CUDA"));
    patient.link(&with_ptx("8.0", "sm_80"), &[]);
    patient.is_cured();
}

#[test]
fn driver_too_old() {
    let patient = Patient::new(&["--driver=550"]);
    patient.link(&with_ptx("8.8", "sm_80"), &[]);
    assert!(patient.help("driver-too-old").starts_with("Build with an older CUDA"));
    patient.link(&with_ptx("8.4", "sm_80"), &[]);
    patient.is_cured();
}

/// A program that opens the driver if there is one, and a copy of the driver in `dir`.
fn deleting_the_driver_cures(patient: &Patient, code: &str, dir: &str) {
    patient.sandbox.driver_with(dir, "int cuInit(void) { return 0; }");
    patient.link(
        &(dlopen_note("libcuda.so.1", "suggested") + MAIN),
        &[&rpath("$ORIGIN:$ORIGIN/compat")],
    );

    assert!(patient.help(code).to_lowercase().contains("delete the"));
    patient.remove(&format!("{dir}/libcuda.so.1"));
    patient.is_cured();
}

#[test]
fn bundled_driver() {
    deleting_the_driver_cures(&Patient::new(&["--portable"]), "bundled-driver", "dist");
}

#[test]
fn wrong_driver() {
    deleting_the_driver_cures(&Patient::new(&[]), "wrong-driver", "dist/compat");
}

#[test]
fn unsupported_libc() {
    let patient = Patient::new(&["--load=libcufft.so.12"]);
    patient.library("dist/libcufft.so.12", "", &[]);
    patient.link(MAIN, &["-static"]);

    assert!(patient.help("unsupported-libc").contains("link it dynamically"));
    patient.link(MAIN, &[&rpath("$ORIGIN")]);
    patient.is_cured();
}

#[test]
fn not_checked() {
    let sandbox = Sandbox::new();
    let app = sandbox.cc().program("dist/app", MAIN, &[]);
    symlink("absent", &sandbox.path("dist/tool"));

    assert!(sandbox.audit(&sandbox.path("dist"), &[]).help("not-checked").contains("put the file"));
    copy_tree(&app, &sandbox.path("dist/absent"));
    sandbox.audit(&sandbox.path("dist"), &[]).is_clean();
    run_bare(&sandbox.path("dist/tool")).ok();
}

#[test]
fn unused_allow() {
    let mut patient = Patient::new(&["--allow=cxx-abi"]);
    patient.link(MAIN, &[]);
    assert_eq!(patient.help("unused-allow"), "Remove the entry.");
    patient.flags.clear();
    patient.is_cured();
}

#[test]
fn not_executable() {
    let patient = Patient::new(&[]);
    set_mode(&patient.link(MAIN, &[]), 0o644);
    patient.sandbox.command("sh").args(["-c", "dist/app"]).run().exits(126);

    patient.obey("not-executable", "chmod");
    patient.is_cured();
}

#[test]
fn private_library() {
    let patient = Patient::new(&["--sysroot=."]);
    copy_tree(&minimal_root(&patient.sandbox), &patient.sandbox.dir);
    let library = patient.library("dist/lib/libf.so", DEFINE_F, &[]);
    let app = patient.link(CALL_F, &[&library, &rpath("$ORIGIN/lib")]);
    for path in [&app, &patient.sandbox.path("dist"), Path::new(&library)] {
        set_mode(path, 0o755);
    }
    set_mode(&patient.sandbox.path("dist/lib"), 0o700);

    patient.obey("private-library", "chmod");
    patient.is_cured();
}
