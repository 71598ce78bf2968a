//! What the helper costs a build.

use crate::measure::{Bench, compare, medians, processor_seconds, row, seconds};
use cudalink_tests::packages::torch;
use cudalink_tests::{Project, Runner, Sandbox, symlink};
use std::path::PathBuf;

const LIBRARIES: [&str; 8] =
    ["cudart", "nvrtc", "cublas", "cufft", "cusparse", "cusolver", "cudnn", "nccl"];

/// cuda-pathfinder's public function would load each library too, so only its search is called.
const PATHFINDER_SEARCH: &str = "\
import sys
from cuda.pathfinder._dynamic_libs.load_nvidia_dynamic_lib import *
for name in sys.argv[1:]:
    context = search_context(LIB_DESCRIPTORS[name], current_platform())
    assert run_find_steps(context, EARLY_FIND_STEPS).abs_path";

/// A program that could call cuBLAS and NVRTC, and only prints its own status.
const ONLY_STARTS: &str = r#"unsafe extern "C" {
    safe fn cublasCreate_v2(handle: &mut usize) -> i32;
    safe fn nvrtcVersion(major: &mut i32, minor: &mut i32) -> i32;
}
fn main() {
    if std::env::args().len() > 1 {
        cublasCreate_v2(&mut 0);
        nvrtcVersion(&mut 0, &mut 0);
    }
    print!("{}", std::fs::read_to_string("/proc/self/status").unwrap());
}"#;

/// A program that only searches, unoptimised as build scripts are.
pub fn searcher(sandbox: &Sandbox) -> PathBuf {
    let project = Project::bare(
        sandbox,
        "searcher",
        &Project::helper_dependency().replace("build-dependencies", "dependencies"),
    );
    let links: String = LIBRARIES.iter().map(|name| format!(".link({name:?})")).collect();
    project.write(
        "src/main.rs",
        format!("fn main() {{ cudalink_build::Config::new(){links}.probe().unwrap(); }}"),
    );
    project.binary()
}

pub fn run(bench: &Bench) {
    discovery(bench);
    lazy_start(bench);
    cold_compile(bench);
}

fn discovery(bench: &Bench) {
    let sandbox = bench.sandbox.with_callers_path();
    sandbox.command("python3").args(["-m", "venv", "--without-pip", "venv"]).run().ok();
    let site = sandbox
        .path("venv/lib")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path()
        .join("site-packages");
    std::fs::remove_dir(&site).unwrap();
    symlink(torch(), &site);

    let sandbox = sandbox.with("VIRTUAL_ENV", sandbox.path("venv"));
    let mut pathfinder = sandbox
        .with("PYTHONDONTWRITEBYTECODE", "")
        .with("PYTHONPYCACHEPREFIX", sandbox.path("bytecode"))
        .command(sandbox.path("venv/bin/python"));
    pathfinder.args(["-c", PATHFINDER_SEARCH]).args(LIBRARIES);

    compare(
        "Discovery of 8 libraries",
        sandbox.command(searcher(&sandbox)),
        "cuda-pathfinder",
        pathfinder,
        21,
        0.1,
    );
}

fn lazy_start(bench: &Bench) {
    let sandbox = bench.sandbox.with("CUDALINK_ROOT", torch());
    let start = |name: &str, lazy: bool| {
        let table = format!("link = [\"cublas\", \"nvrtc\"]\nlazy = {lazy}");
        let project = Project::new(&sandbox, name, &table, "empty");
        project.write("src/main.rs", ONLY_STARTS);
        sandbox.command(project.binary())
    };
    let (mut lazy, mut linked) = (start("lazy", true), start("linked", false));
    let [ours, peers] =
        [&mut lazy, &mut linked].map(|program| peak_megabytes(&program.run().stdout));

    let times = medians(21, || seconds(&mut lazy), || seconds(&mut linked));
    row("Start with cuBLAS and NVRTC, `lazy`", "Linked", times, 0.1, "");

    let verdict = if ours / peers <= 0.1 { "" } else { " MISSED" };
    let ratio = ours / peers;
    println!(
        "| Its peak memory | {ours:.1} MB | Linked | {peers:.1} MB | {ratio:.3} | 0.1{verdict} | |"
    );
}

/// Reads the peak resident size from the text of `proc_pid_status(5)`.
fn peak_megabytes(status: &str) -> f64 {
    let line = status.lines().find(|line| line.starts_with("VmHWM:")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
}

fn cold_compile(bench: &Bench) {
    let cold = |name: &str, dependency: String| {
        let project = Project::bare(&bench.sandbox, name, &dependency)
            .with("CARGO_TARGET_DIR", bench.sandbox.path("cold"));
        project.write("build.rs", "fn main() {}");
        project.write("src/lib.rs", "");
        project.cargo(&["fetch"]).ok();
        move || {
            project.cargo(&["clean"]).ok();
            processor_seconds(project.command(env!("CARGO")).args(["build", "--offline"]))
        }
    };
    let times = medians(
        5,
        cold("ours", Project::helper_dependency().replace(" }", ", default-features = false }")),
        cold("peer", "[build-dependencies]\nbindgen = \"0.72\"".to_owned()),
    );
    row("Cold compile of the helper, without kernels", "bindgen", times, 1.0, "");
}
