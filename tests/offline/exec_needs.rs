//! What `exec` takes a command to need, and which GPUs it compiles for.

use crate::prelude::*;

const SHOW_GPUS: &str = "echo $CUDAARCHS/$CMAKE_CUDA_ARCHITECTURES/$CUDA_COMPUTE_CAP; $NVCC -c";

/// Its venv has the runtime, and an nvcc that prints its arguments.
fn with_nvcc() -> Sandbox {
    let sandbox = Sandbox::new().with_stand_ins(&[stand_ins::CUDART_13]);
    sandbox.script(&format!("venv/{SITE}/nvidia/cu13/bin/nvcc"), r#"echo "nvcc $*""#);
    sandbox
}

#[test]
fn what_is_missing_is_installed_once_and_never_offline() {
    let sandbox = Sandbox::new().with_stand_in_uv(&[stand_ins::CUDART_13]);
    let project = Project::bare(&sandbox, "app", "").apart();
    project.write("src/main.rs", CALLS_CUDART);

    project.cudalink(&["build", "--offline"]).refuses(2, "cannot install CUDA offline");
    project.with("CUDALINK_SOURCES", "conda").cudalink(&["build"]).refuses(2, "CUDALINK_SOURCES");
    assert!(!sandbox.path("home/sets").exists());

    project.build_untouched(&[]).logs("Installed cudart (CUDA 13.0)").logs(" kB\n");
    run_bare(&project.program()).ok().prints("13000");

    // A later set with the same toolkit is no reason to build again.
    sandbox.with_stand_in_uv(&[stand_ins::NVRTC_13]).cudalink(&["install", "nvrtc"]).ok();
    project.cudalink(&["build", "--offline"]).ok().never_says("Compiling");
}

#[test]
fn only_the_features_and_packages_of_this_build_count() {
    let sandbox = Sandbox::new().with("CARGO_NET_OFFLINE", "true");
    let app = Project::bare(
        &sandbox,
        "app",
        "[features]\ndefault = ['sys?/extra']\nfast = ['dep:sys']\n\
         [dependencies]\nsys = { path = 'sys', optional = true }\n[workspace]",
    );
    app.write("src/main.rs", "fn main() {}");
    app.write(
        "sys/Cargo.toml",
        "[package]\nname = 'sys'\nedition = '2024'\n[features]\nextra = []",
    );
    app.write("sys/src/lib.rs", CALLS_CUDART);
    let app = app.apart();

    app.cudalink(&["build"]).ok().logs("nothing here is known to use CUDA");
    for flags in [&["-F", "fast"][..], &["--workspace"], &["-p", "sys", "--features=extra"]] {
        app.cudalink(&[&["build"], flags].concat()).ok().logs("going on without cudart");
    }

    // The graph is remembered only until a manifest changes.
    app.replace_in("Cargo.toml", "'sys?/extra'", "'fast'");
    app.cudalink(&["build"]).ok().logs("going on without cudart");
}

#[test]
fn code_behind_a_cuda_feature_counts_only_while_that_is_on() {
    let sandbox = Sandbox::new().with("CARGO_NET_OFFLINE", "true");
    let project = Project::bare(&sandbox, "app", "[features]\nwith-cuda = []").apart();
    project.write("src/lib.rs", format!("#![cfg(feature = \"with-cuda\")] {CALLS_CUDART}"));

    project.cudalink(&["build"]).ok().never_says("cudart");
    project.cudalink(&["build", "--all-features"]).ok().logs("going on without cudart");
}

#[test]
fn one_list_of_gpus_reaches_every_tool() {
    let sandbox = with_nvcc();
    let project = Project::bare(&sandbox, "app", "[package.metadata.cudalink]\ntools = ['nvcc']");
    project.write("src/lib.rs", "");
    let show = |project: &Project, flags: &[&str]| {
        project.cudalink(&[&["exec"], flags, &["--", "sh", "-c", SHOW_GPUS]].concat())
    };

    show(&project, &[]).ok().prints("75/75/75").logs("sm_75 and later GPUs by default");

    sandbox.script("bin/nvidia-smi", "echo 8.9; echo 8.6; echo 8.9");
    let project = Project { sandbox: sandbox.with_on_path(&sandbox.path("bin")), ..project };
    show(&project, &[]).ok().prints("86;89/86;89/86").logs("as in this machine");
    show(&project.with("CUDAARCHS", "80-virtual"), &[]).ok().prints("80-virtual/80-virtual/80");

    project.replace_in("Cargo.toml", "tools", "gpus = ['sm_90a']\ntools");
    show(&project.with("CUDAARCHS", "80"), &[]).ok().prints("90a/90a/90").never_says("Targeting");

    let by_flags =
        show(&project, &["--gpu", "sm_120", "--gpu", "8.0"]).ok().prints("80;120/80;120/80");
    by_flags.prints("code=sm_80").prints("code=compute_120");
    show(&project, &["--gpu", "sm_70"]).refuses(2, "cannot install cudart, nvcc for CUDA 12");
    show(&project, &["--gpu=sm_70", "--offline"]).refuses(2, "CUDA 13 cannot compile for sm_70");
}

#[test]
fn a_caller_of_nvcc_that_names_its_own_gpus_keeps_them() {
    let sandbox = with_nvcc();
    for (arguments, passed) in
        [("-arch=sm_90", "nvcc -arch=sm_90\n"), ("--ptx a.cu", "nvcc -arch=sm_80 --ptx a.cu\n")]
    {
        let command = ["exec", "--gpu=80,86", "--", "nvcc"].into_iter().chain(arguments.split(' '));
        assert_eq!(sandbox.command(cli()).args(command).run().ok().stdout, passed);
    }
}

#[test]
fn a_forced_setting_that_outranks_the_flag_is_named() {
    let sandbox = with_nvcc();
    sandbox.write(".cargo/config.toml", "[env]\nCUDAARCHS = { value = '80', force = true }");

    sandbox.cudalink(&["exec", "nvcc", "--", "true"]).ok().never_says("warning");
    sandbox
        .cudalink(&["exec", "nvcc", "--gpu=90", "--", "true"])
        .ok()
        .logs("forces another CUDAARCHS");
}
