//! `install`, with the real installers and with ones that misbehave.

use crate::prelude::*;
use std::process::Stdio;

fn sets(sandbox: &Sandbox) -> usize {
    sandbox.path("home/sets/x86_64-linux").read_dir().map_or(0, Iterator::count)
}

/// A uv that copies the real runtime wheel into its target, and then does `finally`.
fn with_uv(sandbox: &Sandbox, finally: &str) -> Sandbox {
    sandbox.with_uv_that_copies(&wheel(CUDART_13), finally)
}

#[test]
fn what_the_project_asks_for_is_installed_once_and_then_chosen() {
    let sandbox = Sandbox::new().with_callers_path().with("CUDALINK_SOURCES", "installed");
    let project = sandbox.project("link = [\"cudart\"]\ncuda-version = \"12.9\"", "cudart");
    project.cudalink(&["install"]).ok().logs("cuda-toolkit==12.9").logs("nvidia-cuda-runtime-cu12");
    project.run_bare().ok().prints("cudart 12090");
    let first = project.binary_at("first");
    assert_eq!(project.cudalink(&["install", "--message-format=json"]).ok().json()["new"], false);

    // A later library joins the earlier ones, in a new set, and programs built on the old one live
    // on.
    project.cudalink(&["install", "nvtx"]).ok().logs("(CUDA 12.9)");
    sandbox.cudalink(&["doctor", "cudart", "nvtx"]).ok();
    run_bare(&first).ok().prints("cudart 12090");
    assert_eq!(sets(&sandbox), 2);

    // A set is still one when `env` names it as the root.
    project.cudalink(&["env", "--write"]).ok();
    project.run_bare().ok().prints("cudart 12090");
}

#[test]
fn the_runtimes_headers_compile() {
    for release in ["12.9", "13.0"] {
        let sandbox = bare_machine();
        sandbox.write("a.cpp", "#include <cuda_runtime.h>\n#include <cuda_fp16.h>\n");
        sandbox.cudalink(&["install", "cudart", "--cuda", release]).ok();

        let settings = sandbox.cudalink(&["env", "cudart"]).ok().stdout;
        let script = format!("{settings}\nc++ -fsyntax-only a.cpp");
        sandbox.command("sh").args(["-c", &script]).run().ok();
    }
}

#[test]
fn pip_is_used_where_uv_does_not_work() {
    let sandbox = Sandbox::new().with_callers_path();
    sandbox.script("bin/uv", "exit 127");
    sandbox
        .with_on_path(&sandbox.path("bin"))
        .cudalink(&["install", "cudart", "--cuda", "13.0"])
        .ok()
        .logs("Successfully installed");
    sandbox
        .with("CUDALINK_SOURCES", "installed")
        .cudalink(&["doctor", "cudart"])
        .ok()
        .prints("chooses CUDA 13.0");
    sandbox.with("PATH", "/absent").cudalink(&["install", "nvrtc"]).exits(2).logs("neither uv nor");
}

#[test]
fn a_failed_or_killed_run_leaves_no_set() {
    let sandbox = Sandbox::new();
    with_uv(&sandbox, "exit 1")
        .cudalink(&["install", "cudart"])
        .exits(2)
        .logs("nothing was changed");
    with_uv(&sandbox, "").cudalink(&["install", "cudart", "nvrtc"]).exits(2).logs("lacks nvrtc");
    assert_eq!(with_uv(&sandbox, "kill -9 $PPID").cudalink(&["install", "cudart"]).code, None);
    sandbox.cudalink(&["doctor", "cudart"]).exits(1);
    with_uv(&sandbox, "").cudalink(&["install", "cudart"]).ok();
    assert_eq!(
        (sets(&sandbox), sandbox.path("home/unfinished").read_dir().unwrap().count()),
        (1, 0)
    );
}

#[test]
fn concurrent_runs_make_one_set() {
    let sandbox = with_uv(&Sandbox::new(), "sleep 0.3");
    let start = |_| {
        sandbox.command(cli()).args(["install", "cudart"]).stderr(Stdio::null()).spawn().unwrap()
    };
    assert!([0; 4].map(start).into_iter().all(|mut run| run.wait().unwrap().success()));
    assert_eq!(sets(&sandbox), 1);
}

#[test]
fn a_set_of_a_later_format_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.site("home/sets/x86_64-linux/1", &[CUDART_13]);
    let description = sandbox.write("home/sets/x86_64-linux/1/cudalink-set.toml", "format = 99\n");
    sandbox.cudalink(&["doctor", "cudart"]).exits(1).prints("it has format 99");
    with_uv(&sandbox, "").cudalink(&["install", "cudart"]).ok();
    assert_eq!(
        (sets(&sandbox), fs::read_to_string(description).unwrap().as_str()),
        (2, "format = 99\n")
    );
}

#[test]
fn the_release_follows_the_request_and_the_toolkit_rather_than_earlier_sets() {
    let sandbox = Sandbox::new();
    with_uv(&sandbox, "").cudalink(&["install", "cudart"]).ok();
    let failing = with_uv(&sandbox, "exit 1");
    let asks = |sandbox: &Sandbox, name: &str| sandbox.cudalink(&["install", name]).exits(2);
    asks(&failing, "nvrtc").logs("==13.0.*");
    asks(&failing, "nvrtc >=13.2").never_says("==13.0.*");
    asks(&failing, "cudart 12").logs("nvidia-cuda-runtime-cu12==12.*");
    asks(&failing, "cudnn 8").logs("nvidia-cudnn-cu12==8.*");
    asks(&failing, "cudnn").logs("nvidia-cudnn-cu13");
    let project = failing.project("link = [\"cudart\"]\ncuda-version = \"11\"", "empty");
    project.cudalink(&["install", "nvrtc"]).exits(2).logs("==11.*");
    project.cudalink(&["install", "nvrtc", "--cuda=12"]).exits(2).logs("==12.*");
    let excluded = failing.with("CUDALINK_SOURCES", "conda");
    excluded.cudalink(&["install", "cudart"]).ok().logs("builds will not look there");
    let beside_twelve = failing.with_venv(&[CUDART_12]);
    asks(&beside_twelve, "cudnn").logs("nvidia-cudnn-cu12");
    beside_twelve.cudalink(&["install", "cudart"]).ok().logs("builds here find CUDA 12.9 first");
}
