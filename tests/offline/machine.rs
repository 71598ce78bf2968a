//! Choosing for the declared machine or for this one, and what `doctor` says of this one.

use crate::prelude::*;
use cudalink_tests::stand_ins;

const DRIVER_DIR: &str = "system/usr/lib64";

/// Runs `install` with installers that print what they are asked for, and then fail.
fn asked_for(sandbox: &Sandbox, table: &str) -> Run {
    let script = r#"[ "$1" = --version ] && echo uv 1.0 && exit; echo "asked for $*" >&2; exit 1"#;
    sandbox.script("bin/uv", script);
    sandbox.script("bin/micromamba", script);

    let project = Project::bare(sandbox, "app", &format!("[package.metadata.cudalink]\n{table}"));
    project.write("src/lib.rs", "");
    Project { sandbox: sandbox.with_on_path(&sandbox.path("bin")), ..project }
        .cudalink(&["install"])
        .exits(2)
}

#[test]
fn each_list_of_gpus_decides_the_release() {
    let sandbox = Sandbox::new();
    for declared in ["gpus = ['sm_70']", "audit.gpus = [70]", "gpus = [90]\naudit.gpu = 70"] {
        let run = asked_for(&sandbox, &format!("link = ['cudnn']\n{declared}"));
        run.logs("nvidia-cudnn-cu12<9.11");
    }
    asked_for(&sandbox, "kernels = { sources = 'a.cu', gpus = ['70-real', '120'] }")
        .logs("<13,>=12.8")
        .logs("cuda-nvcc-impl");
    asked_for(&sandbox, "link = ['cudnn']\ngpus = [75]").logs("nvidia-cudnn-cu13").never_says("<9");
}

#[test]
fn this_machine_decides_only_where_nothing_is_declared() {
    let sandbox = Sandbox::new();
    sandbox.driver_in(DRIVER_DIR, "595.45.04");
    asked_for(&sandbox, "tools = ['nvcc']").logs("==13.*,<13.3");
    asked_for(&sandbox, "tools = ['nvcc']\nmin-driver = 580").logs("==13.*,<13.1");
    asked_for(&sandbox, "tools = ['nvcc']\ncuda-version = 13.5").logs("==13.5.*").never_says("<13");

    let with_volta = sandbox.with_gpu("Tesla V100, 7.0");
    asked_for(&with_volta, "link = ['cudnn']").logs("nvidia-cudnn-cu12<9.11");
    asked_for(&with_volta, "link = ['cudnn']\ncuda-version = 13").never_says("<9.11");
    asked_for(&with_volta, "link = ['cudnn']\ngpus = [90]").logs("nvidia-cudnn-cu13");
}

#[test]
fn another_members_machine_counts_too() {
    let sandbox = Sandbox::new();
    sandbox.write("Cargo.toml", "[workspace]\nmembers = ['app', 'other']\nresolver = '3'");
    let table = "[package.metadata.cudalink]\nlink = ['cudart']\ngpus = [70]";
    Project::bare(&sandbox, "other", table).write("src/lib.rs", "");

    asked_for(&sandbox, "link = ['cudart']").logs("==12.*");
    asked_for(&sandbox, "link = ['cudart']\ncuda-version = 13")
        .logs("==13.*")
        .logs("suits all members");
}

#[test]
fn only_a_package_that_does_not_exist_leads_to_another_release() {
    let sandbox = Sandbox::new();
    let sandbox = sandbox.with_on_path(&sandbox.path("bin"));
    for (output, goes_on) in
        [("Could not solve for environment specs", true), ("Download error", false)]
    {
        // The channel has packages, and only those for cuFFT fail.
        let nothing_to_do = r#"echo '{"actions": {"LINK": []}}'"#;
        let script =
            format!("case $* in *cufft*) ! echo {output} >&2 ;; *) {nothing_to_do} ;; esac");
        sandbox.script("bin/micromamba", &script);
        let run = sandbox.cudalink(&["install", "static cufft"]).refuses(2, output);
        assert_eq!(run.stderr.contains("cuda-version>=12,<13"), goes_on, "{run}");
    }
}

#[test]
fn settings_that_contradict_each_other_are_both_named() {
    let sandbox = Sandbox::new();
    asked_for(&sandbox, "link = ['cudart']\ncuda-version = 13\ngpus = [70]")
        .logs("`cuda-version` in")
        .logs("sm_70 needs CUDA 12 or older (`gpus` in");
    asked_for(&sandbox, "link = ['cudnn >=9.12']\ngpus = [70]").logs("a cuDNN before 9.11");
    asked_for(&sandbox, "tools = ['nvcc']\nmin-driver = 470").logs("install NVIDIA's toolkit");
}

#[test]
fn a_build_passes_over_a_release_that_the_declared_machine_cannot_run() {
    let sandbox = Sandbox::new().with_stand_ins(&[stand_ins::CUDART_13]);
    let project = sandbox.project("link = ['cudart']\ngpus = [70]", "cudart");
    project.run_setup().ok().prints("libcudart.so.13").prints("will not run: sm_70 needs CUDA 12");

    let project =
        project.with("CUDA_HOME", sandbox.stand_in_site("twelve", &[stand_ins::CUDART_12]));
    project.run_setup().ok().prints("libcudart.so.12").never_says("will not run");
}

#[test]
fn doctor_finds_the_driver_as_the_loader_would() {
    let sandbox = Sandbox::new().with_stand_ins(&[stand_ins::CUDART_12]);
    sandbox.driver_in(DRIVER_DIR, "550.54.14");
    sandbox.cudalink(&["doctor"]).ok().prints("version 550.54.14");

    sandbox.driver_in("system/opt/driver", "570.86.10");
    sandbox.write("system/etc/ld.so.conf", "/opt/driver\n");
    sandbox.command("/sbin/ldconfig").args(["-r", "system"]).run().ok();
    sandbox.cudalink(&["doctor"]).ok().prints("opt/driver/libcuda.so.1, version 570.86.10");

    sandbox.driver_in("own", "580.95.05");
    let own = sandbox.path("own").display().to_string();
    for value in [own.clone(), format!("/absent;{own}"), "/absent:own".to_owned()] {
        sandbox.with("LD_LIBRARY_PATH", value).cudalink(&["doctor"]).ok().prints("version 580.95");
    }
}

#[test]
fn doctor_warns_of_a_kernel_module_of_another_version() {
    let sandbox = Sandbox::new();
    sandbox.driver_in(DRIVER_DIR, "595.45.04");
    sandbox
        .write("system/proc/driver/nvidia/gpus/0000:01:00.0/information", "Model: \t\t Tesla T4\n");
    let load_module = |version: &str| {
        let line = format!("NVRM version: NVIDIA UNIX x86_64 Kernel Module  {version}  Tue Sep 23");
        sandbox.write("system/proc/driver/nvidia/version", line);
    };

    load_module("595.45.04");
    sandbox.cudalink(&["doctor"]).ok().prints("GPU: Tesla T4").never_says("warning");
    load_module("580.95.05");
    sandbox
        .cudalink(&["doctor"])
        .ok()
        .prints("version 595.45.04, but the kernel module is 580.95.05");
}

#[test]
fn doctor_warns_of_a_choice_that_this_machine_cannot_run() {
    let sandbox = Sandbox::new().with_gpu("Tesla V100, 7.0");
    sandbox.driver_in(DRIVER_DIR, "550.54.14");
    let doctor = |name, wheel| {
        let site = sandbox.stand_in_site(name, &[wheel]);
        sandbox.with("CUDALINK_ROOT", site).cudalink(&["doctor", "cudart"]).ok()
    };

    doctor("site-12", stand_ins::CUDART_12).prints("GPU: Tesla V100 (sm_70)").never_says("warning");
    doctor("site-13", stand_ins::CUDART_13)
        .prints("will not run: sm_70 needs CUDA 12 or older")
        .prints("will not run: driver 550 needs CUDA 12 or older");
}
