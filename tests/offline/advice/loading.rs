//! Cures for libraries that do not load, or load from the wrong place.

use super::{Patient, quoted};
use crate::prelude::*;

#[test]
fn missing_library_by_a_linker_flag() {
    let patient = Patient::new(&[]);
    let library = patient.library("dist/lib/libf.so", DEFINE_F, &[]);
    patient.link(CALL_F, &[&library]);
    patient.fails_to_run();

    patient.link(CALL_F, &[&library, &quoted(&patient.help("missing-library"), "-Wl")]);
    patient.is_cured();
}

#[test]
fn missing_library_or_bad_library_for_a_lost_symlink() {
    let patient = Patient::new(&[]);
    let library = patient.library("dist/libf.so.1.2", DEFINE_F, &["-Wl,-soname,libf.so.1"]);
    patient.link(CALL_F, &[&library, &rpath("$ORIGIN")]);
    patient.obey("missing-library", "ln");
    patient.is_cured();

    patient.sandbox.write("dist/libf.so.1", "libf.so.1.2");
    patient.fails_to_run();
    patient.obey("bad-library", "ln");
    patient.is_cured();
}

#[test]
fn missing_library_in_a_privileged_program() {
    let patient = Patient::new(&[]);
    let library = patient.library("dist/libf.so", DEFINE_F, &[]);
    set_mode(&patient.link(CALL_F, &[&library, &rpath("$ORIGIN")]), 0o4755);

    let command = quoted(&patient.help("missing-library"), "chmod") + " dist/app";
    patient.sandbox.command("sh").args(["-c", &command]).run().ok();
    patient.is_cured();
}

#[test]
fn missing_library_behind_a_closed_directory() {
    let patient = Patient::new(&[]);
    let library = patient.library("closed/lib/libf.so", DEFINE_F, &[]);
    patient.link(CALL_F, &[&library, &rpath(patient.sandbox.path("closed/lib"))]);

    set_mode(&patient.sandbox.path("closed"), 0o000);
    let run = without_privileges(&patient.sandbox, cli()).args(["audit", "dist/app"]).run();
    set_mode(&patient.sandbox.path("closed"), 0o755);
    run.exits(1).prints("`chmod o+rX closed`");
    patient.is_cured();
}

#[test]
fn bad_library_with_an_executable_stack() {
    let patient = Patient::new(&["--portable", "--load=libf.so"]);
    patient.library("dist/libf.so", "", &["-Wl,-z,execstack"]);
    patient.link(MAIN, &[&rpath("$ORIGIN")]);

    let flag = quoted(&patient.help("bad-library"), "-Wl");
    patient.library("dist/libf.so", "", &["-Wl,-z,execstack", &flag]);
    patient.is_cured();
}

#[test]
fn bad_library_with_static_tls() {
    const SOURCE: &str = "static __thread char b[4096]; char *f(void) { return b; }";
    let patient = Patient::new(&["--load=libf.so"]);
    patient.library("dist/libf.so", SOURCE, &["-ftls-model=initial-exec"]);
    patient.link(
        "#include <dlfcn.h>\nint main() { return !dlopen(\"libf.so\", 2); }",
        &[&rpath("$ORIGIN")],
    );
    patient.fails_to_run();

    patient.library("dist/libf.so", SOURCE, &[&quoted(&patient.help("bad-library"), "-ftls")]);
    patient.is_cured();
}

#[test]
fn missing_symbol_of_a_library_that_was_never_linked() {
    const USER: &str = "int cuInit(void); int f(void) { return cuInit(); }";
    let patient = Patient::new(&[]);
    patient.sandbox.driver_with("dist", "int cuInit(void) { return 0; }");
    let library = patient.library("dist/libf.so", USER, &[]);
    patient.link(CALL_F, &[&library, &rpath("$ORIGIN")]);
    patient.fails_to_run();

    patient.library(
        "dist/libf.so",
        USER,
        &["-Ldist", &quoted(&patient.help("missing-symbol"), "-l")],
    );
    run_bare(&patient.sandbox.path("dist/app")).ok();
    patient.audit().passes();
}

#[test]
fn missing_version() {
    let patient = Patient::new(&[]);
    let versioned = |path: &str, version: &str| {
        patient.sandbox.write("versions", format!("{version} {{ global: *; }};"));
        patient.library(path, DEFINE_F, &["-Wl,--version-script=versions"])
    };
    versioned("dist/old/libf.so", "V1");
    patient.link(CALL_F, &[&versioned("dist/libf.so", "V2"), &rpath("$ORIGIN/old:$ORIGIN")]);
    patient.fails_to_run();

    assert!(patient.help("missing-version").contains("remove dist/old/libf.so"));
    patient.remove("dist/old/libf.so");
    patient.is_cured();
}

#[test]
fn missing_dlopen() {
    let patient = Patient::new(&["--load=libf.so"]);
    patient.library("dist/lib/libf.so", "", &[]);
    let source = "#include <dlfcn.h>\nint main() { return !dlopen(\"libf.so\", 2); }";
    patient.link(source, &[&room_for_a_search_path()]);
    patient.fails_to_run();

    patient.obey("missing-dlopen", "cargo cudalink fix");
    patient.is_cured();
}

#[test]
fn mixed_versions() {
    let patient = Patient::new(&[]);
    let library = |dir: &str, stem: &str, release: &str| {
        let file = format!("{dir}/lib{stem}.so.{release}");
        let file = patient.library(&file, "", &[&format!("-Wl,-soname,lib{stem}.so.13")]);
        symlink(&file, &patient.sandbox.path(&format!("{dir}/lib{stem}.so.13")));
        file
    };
    library("dist/old", "cublasLt", "13.0.0");
    let pair = [library("dist", "cublas", "13.1.0"), library("dist", "cublasLt", "13.1.0")];
    patient.link(MAIN, &[&pair[0], &pair[1], &rpath("$ORIGIN/old:$ORIGIN")]);

    assert!(patient.help("mixed-versions").contains("remove the other"));
    patient.remove("dist/old/libcublasLt.so.13");
    patient.is_cured();
}

#[test]
fn stub_library() {
    let patient = Patient::new(&[]);
    let stub = "char *text = \"You are using the stub version of cuFFT\"; int f() { return 34; }";
    patient.library("dist/first/libcufft.so.12", stub, &[]);
    let real = patient.library("dist/libcufft.so.12", DEFINE_F, &[]);
    patient.link(CALL_F, &[&real, &rpath("$ORIGIN/first:$ORIGIN")]);
    patient.fails_to_run();

    assert!(patient.help("stub-library").starts_with("delete the copy"));
    patient.remove("dist/first/libcufft.so.12");
    patient.is_cured();
}

/// Bundles `dist/app`, deletes the library's directory, and runs the bundle.
fn bundle_cures(patient: &Patient, code: &str, library_dir: &str) {
    let library = patient.library(&format!("{library_dir}/libf.so"), DEFINE_F, &[]);
    patient.link(CALL_F, &[&library, &rpath(patient.sandbox.path(library_dir))]);

    let command = quoted(&patient.help(code), "cargo cudalink bundle") + " dist/app --out out";
    patient.sandbox.command("sh").args(["-c", &command]).run().ok();
    fs::remove_file(library).unwrap();
    run_bare(&patient.sandbox.path("out/bin/app")).ok();
}

#[test]
fn build_dir_path() {
    let patient = Patient::new(&[]);
    patient.sandbox.write("target/CACHEDIR.TAG", "made by cargo");
    bundle_cures(&patient, "build-dir-path", "target/debug");
}

#[test]
fn not_portable() {
    bundle_cures(&Patient::new(&["--portable"]), "not-portable", "elsewhere");
}

#[test]
fn unsafe_search_path() {
    let patient = Patient::new(&[]);
    patient.link(MAIN, &[&rpath("/usr/local/nothing::lib")]);

    let command = quoted(&patient.help("unsafe-search-path"), "cargo cudalink fix") + " dist/app";
    patient.sandbox.command("sh").args(["-c", &command]).run().ok();
    patient.is_cured();
}

#[test]
fn env_shadowing() {
    let mut patient = Patient::new(&[]);
    patient.library("other/libf.so", "int f(void) { return 1; }", &[]);
    patient.link(CALL_F, &[&patient.library("dist/libf.so", DEFINE_F, &[]), &runpath("$ORIGIN")]);
    patient.sandbox = patient.sandbox.with("LD_LIBRARY_PATH", patient.sandbox.path("other"));

    assert_eq!(patient.help("env-shadowing"), "take other off LD_LIBRARY_PATH");
    patient.sandbox = patient.sandbox.with("LD_LIBRARY_PATH", "");
    patient.is_cured();
}
