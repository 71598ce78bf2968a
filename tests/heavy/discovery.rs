//! The order of the search, and the choosing rules.

use crate::prelude::*;

#[test]
fn an_active_conda_environment_outranks_cuda_home() {
    let sandbox = Sandbox::new();
    let sandbox = sandbox
        .with("CONDA_PREFIX", conda_13())
        .with("CUDA_HOME", sandbox.toolkit("cuda", &[CUDART_12]));
    let project = sandbox.project(LINK_CUDART, "cudart");
    project.run_bare().ok().prints("cudart 13000");
    // Only the narrow directory is on the path, not all of conda.
    dynamic_section(&project.binary())
        .prints(format!("rpath: [{}]", text(&conda_13().join(CONDA_LIB))));

    project.set_table("link = [\"cudart\"]\ncuda-version = \">=12, <13\"");
    project.build().ok().logs("not the active environment").logs("has CUDA 13.0");
    project.run_bare().ok().prints("cudart 12090");
}

#[test]
fn a_conda_package_build_uses_its_host_prefix() {
    let sandbox = Sandbox::new()
        .with("CONDA_BUILD", "1")
        .with("CONDA_PREFIX", conda_13())
        .with_venv(&[CUDART_13]);
    let project = sandbox.project(LINK_CUDART, "cudart");
    project.with("PREFIX", conda_12()).run_bare().ok().prints("cudart 12090");
    project
        .with("PREFIX", sandbox.path("system"))
        .build()
        .refuses(101, "only its host environment");
    project.build().refuses(101, "PREFIX is not set");

    let tools = sandbox.script("build/bin/nvcc", "");
    let doctor = sandbox
        .with("PREFIX", conda_12())
        .with("BUILD_PREFIX", sandbox.path("build"))
        .cudalink(&["doctor", "nvcc", "--message-format=json"]);
    assert_eq!(doctor.ok().json()["choices"][0]["chosen"]["nvcc"], text(&tools));
}

#[test]
fn a_toolkit_takes_its_cudnn_from_a_wheel() {
    let sandbox = Sandbox::new().with_venv(&[CUDNN_9_29, CUBLAS_12, NVRTC_12]);
    let project = sandbox
        .with("CUDA_HOME", sandbox.toolkit("cuda", &[CUDART_12]))
        .project(LINK_CUDNN, "cudnn");
    project.build().ok().logs("nvidia-cuda-runtime-cu12");
    project.run_bare().ok().prints("cudart 12090, cudnn 92900");
    project
        .audit(&[])
        .is_clean()
        .loads("libcudart", &sandbox.path("cuda"))
        .loads("libcudnn.so", &sandbox.path("venv"));
}

#[test]
fn cudnn_is_never_paired_with_another_major() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]).with("CONDA_PREFIX", conda_13());
    let project = sandbox.project(LINK_CUDNN, "cudnn");
    project.run_bare().ok().prints("cudart 13000, cudnn 92000");
    project.audit(&[]).is_clean();
    project
        .with("CUDALINK_CUDA_VERSION", "12")
        .build()
        .refuses(101, "is built for CUDA 13, not 12");

    // With no package metadata, the files themselves tell.
    let loose = sandbox.unpack(&[CUDNN_9_1], "cudnn/lib", None);
    let sandbox = sandbox.with("CONDA_PREFIX", "").with("CUDNN_PATH", loose.parent().unwrap());
    sandbox.cudalink(&["doctor", "cudart", "cudnn"]).ok();
    sandbox
        .with("VIRTUAL_ENV", sandbox.venv("thirteen", &[CUDART_13]))
        .cudalink(&["doctor", "cudart", "cudnn"])
        .exits(1)
        .prints("built for CUDA 12, not 13");
}

#[test]
fn a_version_requirement_chooses_among_cudnns() {
    let sandbox = Sandbox::new();
    let roots = [("old", CUDNN_8), ("new", CUDNN_9_1)]
        .map(|(name, cudnn)| sandbox.site(name, &[CUDART_12, cudnn, CUBLAS_12, NVRTC_12]));
    let project = sandbox
        .with("CUDALINK_ROOT", std::env::join_paths(roots).unwrap())
        .project(LINK_CUDNN, "cudnn");
    project.run_bare().ok().prints("cudnn 8907");
    project.audit(&[]).is_clean();
    project.set_table(r#"link = ["cudart", "cudnn >=9.1"]"#);
    project.run_bare().ok().prints("cudnn 90100");
    project.set_table(r#"link = ["cudart", { name = "cudnn", version = ">=9.2" }]"#);
    project.build().refuses(101, "has cudnn 9.1.0.70, and `>=9.2` is required");
}
