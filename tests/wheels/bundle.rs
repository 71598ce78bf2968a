//! `bundle`: move the result, hide where it came from, and run it.

use crate::prelude::*;

fn hand_linked(sandbox: &Sandbox) {
    let runtime = sandbox.path("venv").join(SITE).join("nvidia/cuda_runtime/lib/libcudart.so.12");
    let own = sandbox.cc().library(
        "own/libown.so",
        "",
        &[text(&runtime), &runpath(runtime.parent().unwrap())],
    );
    sandbox.cc().caller(
        "app",
        "CUDART",
        &[text(&own), text(&runtime), &runpath(sandbox.path("own"))],
    );
}

#[test]
fn nvrtc_from_wheels_with_its_builtins_and_licence() {
    let sandbox = Sandbox::new().with_venv(&[NVRTC_13]);
    run_elsewhere(&sandbox.project(r#"load = ["nvrtc"]"#, "open_nvrtc"), "venv")
        .prints("nvrtc status 0");
    let lib = sandbox.path("moved, far/lib");
    assert!(
        fs::read(lib.join("libnvrtc.so.13")).unwrap()
            == fs::read(wheel(NVRTC_13).join("nvidia/cu13/lib/libnvrtc.so.13")).unwrap()
    );
    assert!(lib.join("licenses/nvidia-cuda-nvrtc/License.txt").is_file());
}

#[test]
fn a_pinned_program() {
    let sandbox = with_patchelf(&Sandbox::new().with_venv(&[NVRTC_13]));
    run_elsewhere(&Project::example(&sandbox, "library/app"), "venv").prints("compiled");
}

#[test]
fn a_program_that_does_not_run_here_is_bundled_from_what_is_installed() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    hand_linked(&sandbox);
    run_bare(&sandbox.path("app")).exits(127);
    sandbox
        .cudalink(&["bundle", "app", "--out", "dist", "--dry-run"])
        .ok()
        .prints("kB  lib/libcudart.so.12");
    assert!(!sandbox.path("dist").exists());
    sandbox
        .cudalink(&["bundle", "app", "--out", "small", "--exclude", "libcudart*"])
        .ok()
        .never_says("lib/libcudart");
    sandbox.cudalink(&["bundle", "app", "--out", "dist"]).ok();
    fs::remove_dir_all(sandbox.path("venv")).unwrap();
    run_bare(&sandbox.path("dist/bin/app")).ok();
    dynamic_section(&sandbox.path("dist/lib/libown.so")).never_says("venv");
    sandbox.cudalink(&["bundle", "app", "--out", "none"]).exits(1).prints("missing-library");
    assert!(!sandbox.path("none").exists());
}

#[test]
fn it_replaces_only_what_it_wrote() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    hand_linked(&sandbox);
    let bundle = || sandbox.cudalink(&["bundle", "app", "--out", "dist"]);
    let (notes, in_the_way) =
        (sandbox.write("dist/lib/notes.txt", "mine"), sandbox.write("dist/lib/libown.so", "mine"));
    bundle().refuses(2, "libown.so is in the way");
    assert!(!sandbox.path("dist/bin").exists());
    fs::remove_file(&in_the_way).unwrap();
    bundle().ok();

    fs::remove_dir_all(sandbox.path("venv")).unwrap();
    sandbox.venv("venv", &[CUDART_12_4]);
    bundle().ok();
    run_bare(&sandbox.path("dist/bin/app")).ok().prints("cudart 12040");
    write(&in_the_way, "changed by hand");
    bundle().refuses(2, "is in the way");
    assert_eq!(
        [notes, in_the_way].map(|file| fs::read_to_string(file).unwrap()),
        ["mine", "changed by hand"]
    );

    // A limit on file size stands in for a full disk.
    let limited = "trap '' XFSZ; ulimit -f 400; exec cargo-cudalink bundle app --out full";
    sandbox.command("sh").args(["-c", limited]).run().refuses(2, "cannot write");
    assert!(!sandbox.path("full/lib/libcudart.so.12").exists());
    sandbox.cudalink(&["bundle", "app", "--out", "full"]).ok();
}

#[test]
fn a_pinned_library_is_unpinned_and_a_killed_run_is_cleared_up() {
    let sandbox = with_patchelf(&Sandbox::new());
    let inner = sandbox.cc().program("far/libinner.so", "", &["-shared"]);
    let outer = sandbox.cc().library("far/libouter.so", "", &[text(&inner)]);
    sandbox.cc().program("app", MAIN, &[text(&outer), &rpath(sandbox.path("far"))]);
    let half = sandbox.write("dist/lib/.cudalink-copying-abc123", "\x7fELF");
    sandbox
        .cudalink(&["bundle", "app", "--out=dist", "--exclude=libx*"])
        .ok()
        .logs("matches no library");
    assert!(!half.exists());
    sandbox
        .cudalink(&["bundle", "app", "--out=dist", "--exclude=libinner*"])
        .ok()
        .logs("stay in dist: lib/libinner.so");
    fs::remove_dir_all(sandbox.path("far")).unwrap();
    run_bare(&sandbox.path("dist/bin/app")).ok();
}

#[test]
fn libdevice_comes_with_nvvm_or_on_request() {
    let sandbox = Sandbox::new().with_venv(&NVCC_13);
    let lib = sandbox.path("venv").join(SITE).join("nvidia/cu13/lib");
    let listing = |library: &str, flags: &[&str]| {
        sandbox.cc().program("app", MAIN, &[text(&lib.join(library)), &rpath(&lib)]);
        sandbox.cudalink(&[&["bundle", "app", "--out=dist", "-n"], flags].concat()).ok()
    };

    listing("libcudart.so.13", &[]).never_says("libdevice");
    listing("libcudart.so.13", &["--include=libdevice"])
        .prints("cuda/nvvm/libdevice/libdevice.10.bc");
    listing("libnvvm.so.4", &[]).prints("cuda/nvvm/libdevice/libdevice.10.bc");
}

#[test]
fn a_run_time_file_that_the_table_lists_is_shipped() {
    let table = "link = 'cudart'\ncuda-version = 13.0\nrun-time-files = ['libdevice']";
    let project = bare_machine().project(table, "empty");
    let read =
        r#"std::fs::read(std::env::var("CUDA_PATH").unwrap() + "/nvvm/libdevice/libdevice.10.bc")"#;
    project.write("src/main.rs", format!("fn main() {{ {read}.unwrap(); }}"));
    project.cudalink(&["install"]).ok();

    project.audit(&[]).passes();
    project.audit(&["--portable"]).has("error[not-portable]", "libdevice");

    project.cudalink(&["bundle", "--out=dist"]).ok();
    fs::remove_dir_all(project.sandbox.path("home")).unwrap();
    run_bare(&project.path("dist/bin").join(&project.name)).ok();
}
