//! Real client crates on a machine without CUDA. Each is built untouched with `cargo cudalink
//! build`, and then after `init` with plain cargo.

use crate::prelude::*;

/// Returns the project as `init` has left it.
#[track_caller]
fn starts_both_ways(name: &str, expected: &str) -> Project {
    let project = Project::client(&bare_machine(), name);

    project.build_untouched(&[]).logs("Installed").logs("B\n");
    run_bare(&project.program()).ok().prints(expected);
    project.sandbox.audit(&project.program(), &[]).is_clean();

    project.set_up();
    project.run_bare().ok().prints(expected);
    project.audit(&[]).is_clean();
    project
}

#[test]
fn cust_starts_without_a_driver() {
    let project = starts_both_ways("cust", "started");
    dynamic_section(&project.program()).never_says("libcuda.so");
}

#[test]
fn crates_on_cuda_config_start() {
    starts_both_ways("cuda-sys", "started, runtime 13");
}

#[test]
#[ignore = "slow: builds two crates three times"]
fn kernel_builders_compile_for_the_oldest_gpu_and_again_when_it_changes() {
    for name in ["bindgen-cuda", "cudaforge"] {
        let project = starts_both_ways(name, ".target sm_75");

        fs::remove_dir_all(project.path(".cargo")).unwrap();
        project.build_untouched(&["--gpu", "sm_89", "--gpu", "8.6"]);
        run_bare(&project.program()).ok().prints(".target sm_86");
    }
}

#[test]
fn sppark_starts() {
    starts_both_ways("sppark", "started, GPU");
}

#[test]
fn cc_gets_the_list_of_gpus() {
    let project = starts_both_ways("cc", "started, status");

    fs::remove_dir_all(project.path(".cargo")).unwrap();
    project.build_untouched(&["--gpu=sm_80,sm_90"]);
    let audit = project.sandbox.audit(&project.program(), &["--gpu", "sm_75"]);
    audit.has("error[no-gpu-code]", "sm_80").has("error[no-gpu-code]", "sm_90");
}

#[test]
#[ignore = "slow: builds a large crate twice"]
fn bindgen_reads_the_headers_of_the_runtime_and_cudnn() {
    starts_both_ways("bindgen", "cuDNN 9");
}

#[test]
#[ignore = "slow: builds a large crate twice"]
fn cubecl_compiles_a_kernel_with_an_empty_environment() {
    let project = starts_both_ways("cubecl", "compiled a kernel");
    let sandbox = &project.sandbox;
    assert!(!project.read("Cargo.toml").contains("nccl"));

    // The headers travel only on request, and the copy in the bundle then outranks the installed one.
    let (program, dist) = (project.program(), sandbox.path("dist"));
    let bundle = ["bundle", text(&program), "--out", text(&dist)];
    sandbox.cudalink(&bundle).exits(1).logs("--include headers").prints("not-portable");
    sandbox.cudalink(&[&bundle[..], &["--include", "headers"]].concat()).ok();

    project.replace_in("Cargo.toml", "run-time-files = [\"headers\"]", "");
    project.run_bare().exits(101).logs("CUDA installation not found");
    project.audit(&[]).is(&["error[missing-run-time-file]"]);
    sandbox.audit(&project.binary(), &[]).is(&["error[missing-run-time-file]"]);

    fs::remove_dir_all(sandbox.path("home")).unwrap();
    run_bare(&dist.join("bin").join(&project.name)).ok().prints("compiled a kernel");
    sandbox.audit(&program, &[]).has("error[missing-run-time-file]", "cuda_runtime.h");
}

/// This release downloads its own LLVM while it builds, so only its graph is read here.
#[test]
fn the_newest_cubecl_gets_libdevice_unless_it_uses_nvrtc() {
    let sandbox = bare_machine();
    for (features, name, file) in [
        ("", "libdevice", "nvvm/libdevice/libdevice.10.bc"),
        ("\"cpp\"", "headers", "include/crt/mma.h"),
    ] {
        let dependency = format!(
            "[dependencies]\ncubecl-cuda = {{ version = \"=0.12.0-pre.1\", features = [{features}] }}"
        );
        let project = Project::bare(&sandbox, name, &dependency);
        project.write("src/main.rs", "fn main() {}");

        project
            .cudalink(&["exec", "--", "sh", "-c", &format!("test -f \"$CUDA_PATH/{file}\"")])
            .ok();
        project.cudalink(&["init", "-n"]).ok().logs(format!("run-time-files = [\"{name}\"]"));
    }
}

#[test]
#[ignore = "slow: builds a large crate twice"]
fn cutile_finds_tileiras() {
    let project = starts_both_ways("cutile", "started, Ok(");
    project.run_bare().ok().prints("/bin/tileiras").prints("cuRAND: true");

    let (program, dist) = (project.program(), project.sandbox.path("dist"));
    project.cudalink(&["bundle", text(&program), "--out", text(&dist), "--include=tileiras"]).ok();

    project.replace_in("Cargo.toml", "run-time-files = [\"tileiras\"]", "");
    project.run_bare().ok().prints("started, Err(");
    project.audit(&[]).is(&["error[missing-run-time-file]"]);

    fs::remove_dir_all(project.sandbox.path("home")).unwrap();
    run_bare(&dist.join("bin").join(&project.name)).ok().prints("started, Ok(");
}

#[test]
fn nvml_wrapper_needs_nothing() {
    let project = Project::client(&bare_machine(), "nvml");
    project.build_untouched(&[]).never_says("Install");
    run_bare(&project.program()).ok().prints("started");

    let before = project_files(&project.dir);
    project.cudalink(&["init"]).ok().logs("needs nothing of CUDA installed");
    assert!(project_files(&project.dir) == before);
    project.apart().audit(&[]).is_clean();
    assert!(!project.sandbox.path("home/sets").exists());
}

#[test]
fn ort_links_the_wheel() {
    let project = starts_both_ways("ort-linked", "started");

    // The provider links the driver. With one, it loads, and gets as far as asking for a GPU.
    for program in [project.program(), project.binary()] {
        let mut command = std::process::Command::new(program);
        let run = command.env_clear().env("LD_LIBRARY_PATH", real_driver()).run();
        run.ok().never_says("Failed to load").never_says("cannot open shared object");
    }
}

#[test]
fn cudarc_opens_nccl_by_the_name_that_the_wheel_lacks() {
    let project = starts_both_ways("cudarc-nccl", "NCCL Ok(2");

    fs::remove_dir_all(project.path(".cargo")).unwrap();
    project.run_bare().exits(101);
    project.audit(&[]).has("error[missing-dlopen]", "cargo cudalink env --write");
}

/// The examples that `clients.rs` sets up with `init`.
#[test]
#[ignore = "slow: builds a large crate twice"]
fn tch_and_orts_load_dynamic_work_untouched() {
    let sandbox = bare_machine();
    let tch = Project { name: "tch-example".into(), ..without_cudalink(&sandbox, "tch") };
    let torch = wheel_with_dependencies("torch==2.15.0");
    tch.with("CUDALINK_SOURCES", "").with("CUDALINK_ROOT", torch).build_untouched(&[]);
    run_bare(&tch.program()).ok().prints("sum 6, has_cudart true");
    sandbox.audit(&tch.program(), &[]).is_clean();

    let ort = Project { name: "ort-example".into(), ..without_cudalink(&sandbox, "ort") };
    ort.write("src/main.rs", fs::read(fixture("clients/ort-linked/src/main.rs")).unwrap());
    ort.build_untouched(&[]);
    run_bare(&ort.program()).ok().prints("started");
    sandbox
        .audit(&ort.program(), &[])
        .is_clean()
        .loads("libonnxruntime_providers_cuda", &sandbox.dir);
}
