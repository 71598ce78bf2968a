//! `bundle`: move the result, hide where it came from, and run it.

use crate::prelude::*;

/// Bundles the project, moves the bundle, deletes `source`, and runs the program.
#[track_caller]
fn run_elsewhere(project: &Project, source: &str) -> Run {
    let sandbox = &project.sandbox;
    project
        .cudalink(&["bundle", "--out", text(&sandbox.path("dist"))])
        .ok()
        .says(" MB")
        .never_says("no licence text");
    let moved = sandbox.path("moved, far");
    fs::rename(sandbox.path("dist"), &moved).unwrap();
    fs::remove_dir_all(sandbox.path(source)).unwrap();
    sandbox.audit(&moved, &["--portable"]).is_clean();
    let names: Vec<String> = moved
        .join("lib")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    assert!(
        !names.iter().any(|name| ["libc.so", "libm.so", "ld-linux", "libcuda.so"]
            .iter()
            .any(|start| name.starts_with(start))),
        "{names:?}"
    );
    run_bare(&moved.join("bin").read_dir().unwrap().next().unwrap().unwrap().path()).ok()
}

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

/// With a good patchelf from its wheel.
fn with_patchelf(sandbox: &Sandbox) -> Sandbox {
    sandbox.with("PATCHELF", wheel("patchelf==0.19.*").join("bin/patchelf"))
}

#[test]
fn nvrtc_from_wheels_with_its_builtins_and_licence() {
    let sandbox = Sandbox::new().with_venv(&[NVRTC_13]).with("PATCHELF", "/absent");
    run_elsewhere(&sandbox.project(r#"load = ["nvrtc"]"#, "open_nvrtc"), "venv")
        .says("nvrtc status 0");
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
    run_elsewhere(&Project::example(&sandbox, "pinned/app"), "venv").says("compiled");
}

#[test]
fn a_program_that_does_not_run_here_is_bundled_from_what_is_installed() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    hand_linked(&sandbox);
    run_bare(&sandbox.path("app")).exits(127);
    sandbox
        .cudalink(&["bundle", "app", "--out", "dist", "--dry-run"])
        .ok()
        .says("kB  lib/libcudart.so.12");
    assert!(!sandbox.path("dist").exists());
    sandbox
        .cudalink(&["bundle", "app", "--out", "small", "--exclude", "libcudart*"])
        .ok()
        .never_says("lib/libcudart");
    sandbox.cudalink(&["bundle", "app", "--out", "dist"]).ok();
    fs::remove_dir_all(sandbox.path("venv")).unwrap();
    run_bare(&sandbox.path("dist/bin/app")).ok();
    dynamic_section(&sandbox.path("dist/lib/libown.so")).never_says("venv");
    sandbox.cudalink(&["bundle", "app", "--out", "none"]).exits(1).says("missing-library");
    assert!(!sandbox.path("none").exists());
}

#[test]
fn it_replaces_only_what_it_wrote() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    hand_linked(&sandbox);
    let bundle = || sandbox.cudalink(&["bundle", "app", "--out", "dist"]);
    let (notes, in_the_way) =
        (sandbox.write("dist/lib/notes.txt", "mine"), sandbox.write("dist/lib/libown.so", "mine"));
    bundle().exits(2).refuses("libown.so is in the way");
    assert!(!sandbox.path("dist/bin").exists());
    fs::remove_file(&in_the_way).unwrap();
    bundle().ok();

    fs::remove_dir_all(sandbox.path("venv")).unwrap();
    sandbox.venv("venv", &[CUDART_12_4]);
    bundle().ok();
    run_bare(&sandbox.path("dist/bin/app")).says("cudart 12040");
    write(&in_the_way, "changed by hand");
    bundle().exits(2).refuses("is in the way");
    assert_eq!(
        [notes, in_the_way].map(|file| fs::read_to_string(file).unwrap()),
        ["mine", "changed by hand"]
    );

    // A limit on file size stands in for a full disk.
    let limited = "trap '' XFSZ; ulimit -f 400; exec cargo-cudalink bundle app --out full";
    sandbox.command("sh").args(["-c", limited]).run().exits(2).refuses("cannot write");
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
        .says("matches no library");
    assert!(!half.exists());
    sandbox
        .cudalink(&["bundle", "app", "--out=dist", "--exclude=libinner*"])
        .ok()
        .says("stay in dist: lib/libinner.so");
    fs::remove_dir_all(sandbox.path("far")).unwrap();
    run_bare(&sandbox.path("dist/bin/app")).ok();
}
