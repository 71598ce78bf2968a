//! The build script runs again when the choice could change, and at no other time.

use crate::prelude::*;

#[test]
fn nothing_relevant_changed() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    let project = sandbox.project(LINK_CUDART, "cudart");
    assert!(project.rebuilds());
    assert!(!project.rebuilds());
    sandbox.write(&format!("venv/{SITE}/requests/__init__.py"), "");
    sandbox.write(&format!("venv/{SITE}/nvidia/cuda_runtime/__pycache__/x.pyc"), "");
    project.write("README.md", "");
    assert!(!project.with("CUDA_HOME", "/ranks/lower").rebuilds());
    project.cargo(&["cudalink", "audit"]).ok().never_says("Compiling");
    assert!(!project.rebuilds());
}

#[test]
fn an_optional_miss_waits_for_its_wheel() {
    for wheel in [CUDART_12, CUDART_13] {
        let sandbox = Sandbox::new().with_venv(&[]);
        let project = sandbox.project("link = [\"cudart\"]\noptional = true", "optional");
        project.run_bare().ok().prints("no CUDA");
        assert!(!project.rebuilds());
        sandbox.venv("venv", &[wheel]);
        project.run_bare().ok().prints("cudart 1");
        assert!(!project.rebuilds());
    }
}

#[test]
fn a_wheel_that_joins_the_merged_directory_is_noticed() {
    let sandbox = Sandbox::new().with_venv(&[NVRTC_13]);
    let project = sandbox.project("link = [\"cudart\"]\noptional = true", "optional");
    project.run_bare().ok().prints("no CUDA");
    sandbox.venv("venv", &[CUDART_13]);
    project.run_bare().ok().prints("cudart 13000");
}

#[test]
fn a_new_project_environment_or_installed_set_is_noticed() {
    let sandbox = Sandbox::new();
    let project = sandbox.project("link = [\"cudart\"]\noptional = true", "optional");
    project.run_bare().ok().prints("no CUDA");
    assert!(!project.rebuilds());
    sandbox.write("home/sets/x86_64-linux/1/cudalink-set.toml", "format = 1\nnames = []\n");
    sandbox.site("home/sets/x86_64-linux/1", &[CUDART_13]);
    project.run_bare().ok().prints("cudart 13000");
    sandbox.venv("app/.venv", &[CUDART_12]);
    project.run_bare().ok().prints("cudart 12090");
}

#[test]
fn the_table_and_the_environment_choose_again() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12_4, CUDART_13]);
    let project = sandbox.project(LINK_CUDART, "cudart");
    project.run_bare().ok().prints("cudart 13000");
    project.set_table("link = [\"cudart\"]\ncuda-version = \"12\"");
    project.run_bare().ok().prints("cudart 12040");

    // Upgraded in place, with the old time stamps that uv's hard links keep.
    fs::remove_dir_all(
        sandbox.path(&format!("venv/{SITE}/nvidia_cuda_runtime_cu12-12.4.127.dist-info")),
    )
    .unwrap();
    sandbox.venv("venv", &[CUDART_12]);
    assert!(project.rebuilds());
    project
        .with("VIRTUAL_ENV", sandbox.venv("other", &[CUDART_12_4]))
        .run_bare()
        .ok()
        .prints("cudart 12040");
}

#[test]
fn a_toolkit_link_that_is_pointed_elsewhere_chooses_again() {
    let sandbox = Sandbox::new();
    for (release, wheel, file) in [
        ("12.4", CUDART_12_4, "libcudart.so.12.4.127"),
        ("12.9", CUDART_12, "libcudart.so.12.9.79"),
    ] {
        let lib =
            sandbox.toolkit(&format!("system/usr/local/cuda-{release}"), &[wheel]).join("lib64");
        fs::rename(lib.join("libcudart.so.12"), lib.join(file)).unwrap();
        symlink(file, &lib.join("libcudart.so.12"));
    }
    let project = sandbox.project(LINK_CUDART, "cudart");
    for (release, printed) in [("cuda-12.4", "cudart 12040"), ("cuda-12.9", "cudart 12090")] {
        symlink(release, &sandbox.path("system/usr/local/cuda"));
        project.run_bare().ok().prints(printed);
        assert!(!project.rebuilds());
    }
}

#[test]
fn the_right_release_may_arrive_beside_a_wrong_one() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_11]);
    let project = sandbox
        .project("link = [\"cudart\"]\ncuda-version = \"12.9.1\"\noptional = true", "optional");
    project.run_bare().ok().prints("no CUDA");
    sandbox.venv("venv", &[CUDART_12]);
    project.run_bare().ok().prints("cudart 12090");
    assert!(!project.rebuilds());
}

#[test]
fn the_link_that_leads_to_nvcc_may_be_pointed_elsewhere() {
    let sandbox = Sandbox::new();
    for (name, runtime) in [("old", CUDART_12_4), ("new", CUDART_12)] {
        let lib = sandbox.toolkit(&format!("system/{name}"), &[runtime]).join("lib64");
        fs::rename(
            lib.join("libcudart.so.12"),
            lib.join(format!("libcudart.so.12.0.{}", runtime.len())),
        )
        .unwrap();
        symlink(format!("libcudart.so.12.0.{}", runtime.len()), &lib.join("libcudart.so.12"));
        sandbox.script(&format!("system/{name}/bin/nvcc"), "");
    }
    symlink("old", &sandbox.path("system/current"));
    let project =
        sandbox.with_on_path(&sandbox.path("system/current/bin")).project(LINK_CUDART, "cudart");
    project.run_bare().ok().prints("cudart 12040");
    assert!(!project.rebuilds());
    symlink("new", &sandbox.path("system/current"));
    project.run_bare().ok().prints("cudart 12090");
}
