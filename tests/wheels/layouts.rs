//! Layouts that no package here installs, rebuilt from real files.

use crate::prelude::*;

#[test]
fn a_runtime_image_has_only_versioned_files() {
    let sandbox = Sandbox::new();
    let lib =
        sandbox.unpack(&[CUDART_12], "system/usr/local/cuda-12.9/targets/x86_64-linux/lib", None);
    fs::rename(lib.join("libcudart.so.12"), lib.join("libcudart.so.12.9.79")).unwrap();
    symlink("libcudart.so.12.9.79", &lib.join("libcudart.so.12"));
    sandbox
        .project("link = [\"cudart\"]\ncuda-version = \"12.9\"", "cudart")
        .run_bare()
        .ok()
        .prints("cudart 12090");
}

#[test]
fn debian_keeps_libraries_by_architecture() {
    let sandbox = Sandbox::new();
    sandbox.unpack(&[CUDART_12], "system/usr/lib/x86_64-linux-gnu", Some("system/usr/include"));
    sandbox.script("system/usr/bin/nvcc", "");
    sandbox
        .cudalink(&["doctor", "cudart", "nvcc"])
        .ok()
        .prints("#1 system/usr (")
        .prints("chooses CUDA 12.9 from #1\n");
    sandbox.project(LINK_CUDART, "cudart").run_bare().ok().prints("cudart 12090");
}

#[test]
fn pkg_config_files_carry_the_version_in_their_names() {
    let sandbox = Sandbox::new();
    let toolkit = sandbox.toolkit("system/somewhere", &[CUDART_12]);
    let description = [
        "cudaroot=/somewhere",
        "libdir=${cudaroot}/targets/x86_64-linux/lib",
        "Name: cudart",
        "Description: CUDA Runtime Library",
        "Version: 12.9",
        "Libs: -L${libdir} -lcudart",
    ];
    sandbox.write("pc/cudart-12.9.pc", description.join("\n"));
    sandbox.cudalink(&["doctor", "cudart"]).exits(1);
    assert_eq!(chosen(&sandbox.with("PKG_CONFIG_PATH", sandbox.path("pc"))), toolkit);
}

#[test]
fn the_hpc_sdk_keeps_math_libraries_apart() {
    let sandbox = Sandbox::new();
    let sdk = "system/opt/nvidia/hpc_sdk/Linux_x86_64/25.7";
    let toolkit = sandbox.toolkit(&format!("{sdk}/cuda/12.9"), &[CUDART_12]);
    sandbox.cc().library(&format!("{sdk}/math_libs/12.9/lib64/libcublas.so.12"), "", &[]);
    sandbox.cc().library(&format!("{sdk}/math_libs/11.8/lib64/libcufft.so.10"), "", &[]);
    sandbox.cc().library(&format!("{sdk}/comm_libs/12.9/nccl/lib/libnccl.so.2"), "", &[]);
    for sandbox in [
        sandbox.clone(),
        sandbox.with("CUDALINK_ROOT", &toolkit),
        sandbox.with("CUDALINK_ROOT", sandbox.path(sdk)),
    ] {
        sandbox
            .cudalink(&["doctor", "cudart", "cublas", "nccl"])
            .ok()
            .prints("math_libs/12.9/lib64/libcublas.so.12");
        sandbox.cudalink(&["doctor", "cudart", "cufft"]).exits(1);
    }
}

#[test]
fn nix_outputs_together_are_one_toolkit() {
    let sandbox = Sandbox::new();
    let output =
        |name: &str| format!("store/{}-{name}", &name.replace(['_', '-'], "").repeat(8)[..32]);
    let runtime = sandbox.unpack(
        &[CUDART_13],
        &(output("cuda_cudart") + "/lib"),
        Some(&(output("cuda_cudart-dev") + "/include")),
    );
    let nvrtc = sandbox.unpack(&[NVRTC_13], &(output("cuda_nvrtc-lib") + "/lib"), None);
    fs::create_dir_all(sandbox.path("system/run/opengl-driver/lib")).unwrap();
    let roots = ["cuda_cudart", "cuda_cudart-dev", "cuda_nvrtc-lib"]
        .map(|name| text(&sandbox.path(&output(name))).to_owned());
    for (variable, value) in [
        ("NIX_LDFLAGS", format!("-rpath /out/lib -L{} -L{}", text(&runtime), text(&nvrtc))),
        ("CUDAToolkit_ROOT", roots.join(";")),
        ("CUDALINK_ROOT", roots.join(":")),
    ] {
        let project =
            sandbox.with(variable, value).project(r#"link = ["cudart", "nvrtc"]"#, "nvrtc");
        project.run_bare().ok().prints("nvrtc status 0");
        dynamic_section(&project.binary()).prints("/run/opengl-driver/lib]");
    }
}

#[test]
fn the_drivers_of_wsl_and_jetson_are_linked_but_not_put_on_the_path() {
    for dir in
        ["usr/lib/wsl/lib", "usr/lib/x86_64-linux-gnu/nvidia", "usr/lib/x86_64-linux-gnu/tegra"]
    {
        let sandbox = Sandbox::new();
        let project = sandbox.project(r#"link = ["cuda"]"#, "driver");
        project.build().refuses(101, "cargo cudalink install cuda");
        sandbox.cc().library(
            &format!("system/{dir}/libcuda.so.1"),
            "int cuDriverGetVersion(){} int cuMemAlloc_v2(){} int cuProfilerStart(){}",
            &[],
        );
        sandbox.write(&format!("system/{dir}/libcuda.so"), "another file");
        dynamic_section(&project.binary()).prints("[libcuda.so.1]").never_says("RPATH");
        sandbox.cudalink(&["doctor"]).ok().prints(format!("{dir}/libcuda.so.1"));
    }
}

#[test]
fn torch_may_carry_its_own_cuda_and_libtorch_decides_which_torch() {
    let sandbox = Sandbox::new();
    let cc = sandbox.cc();
    let runtime = sandbox
        .unpack(&[CUDART_12], &format!("venv/{SITE}/torch/lib"), None)
        .join("libcudart.so.12");
    for dir in [format!("venv/{SITE}/torch/lib"), "libtorch/lib".to_owned()] {
        cc.library(&format!("{dir}/libtorch.so"), "", &[]);
        cc.library(&format!("{dir}/libc10_cuda.so"), "", &[text(&runtime)]);
    }
    let sandbox = sandbox.with_venv(&[]);
    sandbox
        .cudalink(&["doctor", "cudart", "torch"])
        .ok()
        .prints("torch/lib/libcudart.so.12")
        .prints("site-packages/torch/lib/libtorch.so");
    sandbox
        .with("LIBTORCH", sandbox.path("libtorch"))
        .cudalink(&["doctor", "cudart", "torch"])
        .ok()
        .prints(" libtorch/lib/libtorch.so");
    sandbox
        .with("LIBTORCH", sandbox.path("nowhere"))
        .cudalink(&["doctor", "torch"])
        .exits(2)
        .logs("LIBTORCH names");
}

#[test]
fn tensorrt_wheels_tell_their_cuda_by_name() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    sandbox.cc().library(&format!("venv/{SITE}/tensorrt_libs/libnvinfer.so.10"), "", &[]);
    let record =
        sandbox.write(&format!("venv/{SITE}/tensorrt_cu13_libs-10.16.1.dist-info/RECORD"), "");
    sandbox
        .cudalink(&["doctor", "cudart", "tensorrt"])
        .exits(1)
        .prints("built for CUDA 13, not 12")
        .prints("tensorrt-cu12-libs");
    fs::rename(
        record.parent().unwrap(),
        sandbox.path(&format!("venv/{SITE}/tensorrt_cu12_libs-10.16.1.dist-info")),
    )
    .unwrap();
    sandbox.cudalink(&["doctor", "cudart", "nvinfer >=10.16"]).ok();
}

#[test]
fn odd_characters_in_a_path_work_and_a_colon_is_refused() {
    let sandbox = Sandbox::new();
    let project = sandbox.project(LINK_CUDART, "cudart");
    let odd = project.with("CUDA_HOME", sandbox.toolkit("my cuda, 12 (é)", &[CUDART_12]));
    odd.run_bare().ok().prints("cudart 12090");
    run_bare(&odd.linked_by_gnu_ld(&[])).ok();
    odd.audit(&[]).is_clean();
    for variable in ["CUDA_HOME", "CUDALINK_ROOT"] {
        project
            .with(variable, sandbox.toolkit("cuda:12", &[CUDART_12]))
            .build()
            .refuses(101, "a colon separates the entries");
    }
    let forged = sandbox.toolkit("x\ncargo::rustc-cfg=forged", &[CUDART_12]);
    project.with("CUDA_HOME", forged).build().refuses(101, "control character");
}
