//! The check under `tests/gpu`, as far as it goes with no GPU.

use crate::prelude::*;
use std::process::Command;

const CHECKS_OF_KERNELS: [&str; 5] = ["launches", "scalars", "atomics", "streams", "crates"];

/// A command with the caller's cargo, and with a home that keeps the installed set between runs.
fn in_workspace(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(checkout().join("tests/gpu"));
    command.env("CUDALINK_HOME", cache().join("gpu-check-home"));
    command
}

#[test]
#[ignore = "slow: builds the GPU check"]
fn the_folder_is_small_and_its_script_reports_what_it_finds() {
    let sandbox = Sandbox::new();
    let folder = sandbox.path("check");
    in_workspace(checkout().join("tests/gpu/build.sh")).arg(&folder).run().ok();
    let size = sandbox.command("du").args(["-sb", "check"]).run().ok().stdout;
    assert!(size.split('\t').next().unwrap().parse::<u64>().unwrap() < 60_000_000, "{size}");

    let run = |sandbox: &Sandbox| sandbox.command(folder.join("run.sh")).run();
    let without_gpu = sandbox.with("LD_LIBRARY_PATH", real_driver());
    run(&without_gpu).refuses(2, "has no GPU that works, so nothing was checked");

    // The stand-in runs every program but those with a function that it lacks.
    let sandbox = with_lenient_driver(&sandbox);
    let agrees = |program| format!("the audit agrees with the driver on {program}\n");
    run(&sandbox)
        .exits(1)
        .prints("ok    doctor")
        .prints("ok    bundle")
        .prints("ok    the audit passes the bundle")
        .prints("FAIL  kernels: launches")
        .prints("FAIL  cudnn")
        .prints(format!("ok    {}", agrees("sm_90.fatbin")))
        .prints(format!("ok    {}", agrees("ptx-9.0")))
        .prints(format!("ok    {}", agrees("function-of-13.1")))
        .prints(format!("FAIL  {}", agrees("sm_80.cubin")))
        .prints(format!("FAIL  {}", agrees("ptx-9.1")))
        .prints(format!("FAIL  {}", agrees("function-of-13.0")));

    let target_dir = checkout().join("target/gpu-check");
    in_workspace(sandbox.cargo())
        .args(["build", "--locked", "--package=numbers", "--target-dir", text(&target_dir)])
        .env("CUDALINK_CONTEXT", "cpu")
        .run()
        .ok();
    for name in CHECKS_OF_KERNELS {
        sandbox.command(target_dir.join("debug/numbers")).arg(name).run().ok();
    }
}

/// With the wheels that the check was built with, too.
fn with_lenient_driver(sandbox: &Sandbox) -> Sandbox {
    let source = include_str!("../fixtures/lenient_driver.c");
    sandbox.cc().library("driver/libcuda.so.580.95.05", source, &["-Wl,-soname,libcuda.so.1"]);
    symlink("libcuda.so.580.95.05", &sandbox.path("driver/libcuda.so.1"));
    let smi = "case $1 in *driver_version) echo 580.95.05 ;; *) echo 'H100, 9.0' ;; esac";
    sandbox.script("driver/nvidia-smi", smi);

    sandbox
        .with("CUDALINK_HOME", cache().join("gpu-check-home"))
        .with("LD_LIBRARY_PATH", sandbox.path("driver"))
        .with_on_path(&sandbox.path("driver"))
}
