//! How `build` gets what a build turns out to need, and what it says of the result.

use crate::prelude::*;

/// A build script that links NVRTC under a name which no reader of its source could know.
const LINKS_NVRTC: &str = r#"fn main() { println!("cargo::rustc-link-lib=nv{}", "rtc"); }"#;

const OPENS_NVRTC: &str = r#"
    unsafe extern "C" { safe fn dlopen(name: *const std::ffi::c_char, flags: i32) -> *mut u8; }
    fn main() { assert!(!dlopen(c"libnvrtc.so.13".as_ptr(), 2).is_null()); }"#;

/// A project on a machine that has no CUDA, and can install the runtime and NVRTC.
fn project_without_cuda(manifest: &str) -> Project {
    let sandbox = Sandbox::new().with_stand_in_uv(&[stand_ins::CUDART_13, stand_ins::NVRTC_13]);
    let project = Project::bare(&sandbox, "app", manifest).apart();
    project.write("src/main.rs", "fn main() {}");
    project
}

#[test]
fn a_library_that_the_link_lacks_is_installed_and_nothing_else_is_compiled_again() {
    let project = project_without_cuda("[dependencies]\nunrelated.path = 'unrelated'");
    project.write("build.rs", LINKS_NVRTC);
    project.add_dependency_with_script("unrelated", "");

    let run = project.build_untouched(&[]).logs("Needs nvrtc").logs(" kB\n");
    assert_eq!(run.stderr.matches("Compiling unrelated").count(), 1, "{}", run.stderr);
    run_bare(&project.program()).ok();

    // The answer is remembered, so even a fresh build takes one round.
    project.cargo(&["clean"]).ok();
    project.cudalink(&["build", "--offline"]).ok().never_says("error").never_says("Needs");

    project.write("src/main.rs", "fn main() { cublas_is_missing }");
    project.cudalink(&["build"]).exits(101).never_says("Needs").never_says("hint:");
}

#[test]
fn the_lack_is_seen_whatever_the_format_of_cargos_messages() {
    let project = project_without_cuda("");
    project.write("build.rs", LINKS_NVRTC);
    project.cudalink(&["build", "--message-format=json"]).ok().logs("Needs nvrtc");
}

#[test]
fn offline_and_a_binding_lock_refuse_what_the_build_lacks() {
    let project = project_without_cuda("[package.metadata.cudalink]\nlink = 'cudart'");
    let only_runtime = project.sandbox.stand_in_site("runtime", &[stand_ins::CUDART_13]);
    project.sandbox.with_uv_that_copies(&only_runtime, "");
    project.cudalink(&["install"]).ok();
    project.write("build.rs", LINKS_NVRTC);

    project.cudalink(&["build", "--offline"]).refuses(2, "cannot install CUDA offline");
    for binding in [
        project.cudalink(&["build", "--locked"]),
        project.with("CUDALINK_REQUIRE", "1").cudalink(&["build"]),
    ] {
        binding.refuses(2, "--locked forbids it").logs("`cargo cudalink install nvrtc` adds");
    }

    // Otherwise a second set serves the build, now and later, and the lock stays as it is.
    project.sandbox.with_stand_in_uv(&[stand_ins::CUDART_13, stand_ins::NVRTC_13]);
    project.build_untouched(&[]).logs("Needs nvrtc");
}

#[test]
fn a_guess_neither_refuses_a_build_nor_downloads_a_large_library() {
    let project = project_without_cuda("[features]\nfast = []");
    project.write(
        "build.rs",
        r#"fn main() {
               let is_fast = cfg!(feature = "fast");
               if is_fast { println!("cargo:rustc-link-lib=cudnn"); }
           }"#,
    );

    project.cudalink(&["build", "--offline"]).ok().logs("going on without cudnn");
    project.cudalink(&["build"]).ok().never_says("Install");
    project.cudalink(&["build", "--offline", "-F", "fast"]).refuses(2, "that has cudnn");
}

#[test]
fn a_script_that_fails_for_want_of_a_toolkit_gets_one() {
    let project = project_without_cuda("");
    let site = project.sandbox.path("index/nvidia/cu13/include");
    for header in ["crt/host_config.h", "nv/target"] {
        write(&site.join(header), "");
    }

    project.write("build.rs", r#"fn main() { panic!("protoc is too old"); }"#);
    project.cudalink(&["build"]).exits(101).never_says("Needs");

    project.write(
        "build.rs",
        r#"fn main() {
               let dir = std::env::var("CUDA_INCLUDE_PATH").expect("where is CUDA?");
               assert!(std::path::Path::new(&dir).join("cuda.h").exists());
           }"#,
    );
    project.build_untouched(&[]).logs("Needs cudart and headers");
}

#[test]
fn a_script_that_silently_does_without_nvcc_gets_it() {
    let project = project_without_cuda("");
    project.sandbox.script("index/nvidia/cu13/bin/nvcc", "true");
    project.write(
        "build.rs",
        r#"fn main() {
               let asked = std::process::Command::new(["nv", "cc"].concat()).arg("-V").status();
               println!("cargo::rustc-env=HAS_GPU={}", asked.is_ok_and(|status| status.success()));
           }"#,
    );
    project.write("src/main.rs", r#"fn main() { print!(env!("HAS_GPU")); }"#);

    project.cudalink(&["run", "--offline"]).ok().logs("goes without nvcc").prints("false");
    let program = project.read("src/main.rs");
    project.write("src/main.rs", "fn main() { mistake }");
    project.cudalink(&["run", "--offline"]).exits(101).logs("goes without nvcc");

    project.write("src/main.rs", program);
    project.cudalink(&["run"]).ok().logs("Needs nvcc").prints("true");
}

#[test]
fn a_script_that_copes_only_with_no_nvcc_at_all_builds_offline() {
    let project = project_without_cuda("");
    project.add_dependency_with_script("optional", "! command -v nvcc || nvcc -V");
    project.set_manifest("[dependencies]\noptional.path = 'optional'");
    project.cudalink(&["build", "--offline"]).ok().logs("goes without nvcc");
    project.cudalink(&["build", "--offline"]).ok().never_says("Compiling");

    project.add_dependency_with_script("optional", "nvcc -V");
    project
        .cudalink(&["build", "--offline"])
        .exits(2)
        .logs("offline: found no CUDA installation that has cudart, nvcc");
}

#[test]
fn a_library_that_a_program_opens_is_provided_for_as_long_as_it_does() {
    let project = project_without_cuda("");
    project.write("src/main.rs", OPENS_NVRTC);
    project.cudalink(&["build", "--offline"]).ok().logs("warning: the build goes without nvrtc");

    project.build_untouched(&[]).logs("Needs nvrtc, which a program opens by name");
    run_bare(&project.program()).ok();
    project.sandbox.audit(&project.program(), &["--expect", "libnvrtc.so.13"]).is_clean();

    project.write("src/main.rs", OPENS_NVRTC.replace("libnvrtc.so.13", "libm.so.6"));
    project.build_untouched(&[]);
    let audit = project.sandbox.audit(&project.program(), &["--expect", "libnvrtc.so.13"]);
    audit.is(&["error[not-loaded]"]);
}

#[test]
fn cargo_install_goes_on_from_its_first_round() {
    let project = project_without_cuda("[dependencies]\nunrelated.path = 'unrelated'");
    project.write("src/main.rs", OPENS_NVRTC);
    project.add_dependency_with_script("unrelated", "");
    project.command("git").args(["init", "--quiet"]).run().ok();
    project.clone_elsewhere();

    let url = format!("file://{}", text(&project.dir));
    let sandbox = project.sandbox.with("CARGO_TARGET_DIR", "");
    let sandbox = sandbox.with("CARGO_HOME", sandbox.path("cargo-home"));
    let run = sandbox.cudalink(&["exec", "--", "cargo", "install", "--git", &url]).ok();
    assert_eq!(run.stderr.matches("Compiling unrelated").count(), 1, "{}", run.stderr);
    run_bare(&sandbox.path("cargo-home/bin").join(&project.name)).ok();
}

#[test]
fn a_program_or_a_test_runs_once_and_another_command_gets_a_hint() {
    let project = project_without_cuda("");
    project.write("build.rs", LINKS_NVRTC);
    project.write(
        "src/main.rs",
        r#"fn main() { println!("ran"); eprintln!("ld: cannot find -lcufft"); std::process::exit(3) }
           #[test] fn fails() { println!("ran"); panic!("ld: cannot find -lcufft") }"#,
    );

    let by_make = "all:\n\t@echo ran; cargo build";
    project.write("Makefile", by_make);
    let failed = project.cudalink(&["exec", "--", "make"]).exits(2);
    assert_eq!(failed.stdout, "ran\n");
    failed.logs("run `cargo cudalink exec nvrtc -- make`").logs(r#"`link = ["nvrtc"]`"#);

    assert_eq!(project.cudalink(&["run"]).exits(3).logs("Needs nvrtc").stdout, "ran\n");
    let tested = project.cudalink(&["test"]).exits(101).never_says("Needs");
    assert_eq!(tested.stdout.matches("\nran\n").count(), 1);
}

#[test]
fn a_program_that_will_not_load_is_named_after_each_build() {
    let project = project_without_cuda("[package.metadata.cudalink]\nlink = 'cudart'");
    let library = project.sandbox.cc().library("own/libf.so", DEFINE_F, &[]);
    let dir = text(library.parent().unwrap());
    project.write(
        "build.rs",
        format!(r#"fn main() {{ println!("cargo::rustc-link-search={dir}"); }}"#),
    );
    project.write(
        "src/main.rs",
        r#"#[link(name = "f")] unsafe extern "C" { safe fn f() -> i32; } fn main() { f(); }"#,
    );

    for _ in 0..2 {
        let path = format!("target/debug/{}", project.name);
        project
            .cudalink(&["build"])
            .ok()
            .logs("warning[missing-library]")
            .logs("libf.so")
            .logs(path);
    }
    run_bare(&project.program()).fails();

    project.write("src/main.rs", CALLS_CUDART);
    project.build_untouched(&[]).never_says("warning");
}

#[test]
fn bundle_builds_a_project_that_is_not_set_up() {
    let project = project_without_cuda("");
    project.write("src/main.rs", CALLS_CUDART);
    project.cudalink(&["audit"]).refuses(2, "the build failed");

    project.cudalink(&["bundle", "--out", "../dist"]).ok().prints("libcudart.so.13");
    fs::remove_dir_all(project.sandbox.path("home")).unwrap();
    run_bare(&project.sandbox.path("dist/bin").join(&project.name)).ok().prints("13000");
}
