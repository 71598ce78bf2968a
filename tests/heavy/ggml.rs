//! llama-cpp-2 and whisper-rs. The real crates compile for long, so the regular tests use a small
//! CMake project with the same link lines.

use crate::prelude::*;

const IN_BUILD_DIR: &str = "warning[build-dir-path]";

fn imitation(features: &str) -> Project {
    let project = Project::client(&bare_machine(), "ggml").apart();
    project.replace_in("Cargo.toml", "\"cuda\"", features);
    project
}

#[track_caller]
fn starts_both_ways(project: &Project, expected: &str, complaints: &[&str]) {
    run_bare(&project.program()).ok().prints(expected);
    project.sandbox.audit(&project.program(), &[]).is(complaints);

    project.set_up();
    let project = project.with("CARGO_TARGET_DIR", checkout().join("target/e2e"));
    project.run_bare().ok().prints(expected);
    project.audit(&[]).is(complaints);
}

#[test]
fn llama_links_shared_cublas_in_place_of_static() {
    let project = imitation("\"cuda\"");
    // What a plain build leaves behind must not get in the way.
    project.build().exits(101);
    project.build_untouched(&[]).logs("no static cublas").logs("sm_75");
    dynamic_section(&project.program()).prints("libcublas.so.13").never_says("libcuda.so");

    project.build_untouched(&["--gpu", "sm_86"]).logs("Compiling llama-cpp-sys-2");
    run_bare(&project.program()).ok().prints("GPU 860");

    project.cudalink(&["exec", "nccl", "--", env!("CARGO"), "build"]).ok();
    run_bare(&project.program()).ok().prints("NCCL 2");

    // NCCL is installed now, and must be left out where nothing links it.
    project.build_untouched(&[]);
    starts_both_ways(&project, "cuBLAS 13, NCCL 0, GPU 750", &[]);
}

#[test]
fn llamas_shared_libraries_load_without_a_driver() {
    let project = imitation("\"cuda\", \"dynamic-link\"");
    project.build_untouched(&["--gpu", "sm_86"]).never_says("no static");
    project.build_untouched(&[]);
    starts_both_ways(&project, "cuBLAS 13, NCCL 0, GPU 750", &[IN_BUILD_DIR]);
}

#[test]
fn llamas_backends_are_audited_and_bundled() {
    let project = imitation("\"cuda\", \"dynamic-backends\"");
    let sandbox = &project.sandbox;
    project.build_untouched(&[]);
    let dist = sandbox.path("dist");
    project.cudalink(&["bundle", text(&project.program()), "--out", text(&dist)]).ok();
    assert!(dist.join("bin/libggml-cuda.so").is_file());
    starts_both_ways(&project, "cuBLAS 13", &[IN_BUILD_DIR]);

    fs::remove_dir_all(sandbox.path("home")).unwrap();
    run_bare(&project.program()).ok().prints("no backend");
    sandbox.audit(&project.program(), &[]).has("error[missing-dlopen]", "libcublas.so.13");
    run_bare(&dist.join("bin").join(&project.name)).ok().prints("cuBLAS 13");
}

#[test]
fn whisper_links_from_its_fixed_directories() {
    let project = imitation("\"cuda\"");
    for manifest in ["Cargo.toml", "sys/Cargo.toml"] {
        project.replace_in(manifest, "\"llama-cpp-sys-2\"", "\"whisper-rs-sys\"");
    }
    project.build_untouched(&[]);
    starts_both_ways(&project, "cuBLAS 13, NCCL 0, GPU 750", &[]);
}

/// These compile ggml's kernels, so they are in the slow tier.
mod the_real_crates {
    use super::*;

    /// What ggml logs once its CUDA backend has loaded and has asked the runtime for a GPU.
    const ASKED_FOR_A_GPU: &str = "ggml_cuda_init";
    /// The program links libllama, libggml and libggml-base from the target directory.
    const EACH_IN_BUILD_DIR: [&str; 3] = [IN_BUILD_DIR; 3];

    fn real(name: &str, features: &str) -> Project {
        // These make ggml's kernels compile faster.
        let sandbox = bare_machine()
            .with("CMAKE_CUDA_ARCHITECTURES", "75-virtual")
            .with("CMAKE_CUDA_FLAGS_RELEASE", "-DNDEBUG -Xcicc -O1")
            .with("CMAKE_CXX_FLAGS_RELEASE", "-DNDEBUG")
            .with("GGML_CUDA_FA", "OFF");
        // ggml uses ccache by itself. These let it reuse an object that another directory built.
        let sandbox = sandbox
            .with("CCACHE_DIR", cache().join("ccache"))
            .with("CCACHE_BASEDIR", &sandbox.dir)
            .with("CCACHE_NOHASHDIR", "1")
            .with("CCACHE_COMPILERCHECK", "content");
        let project = Project::client(&sandbox, name).apart();
        project.replace_in("Cargo.toml", "\"cuda\"", features);
        project
    }

    #[track_caller]
    fn starts(project: &Project, complaints: &[&str]) {
        run_bare(&project.program()).ok().logs(ASKED_FOR_A_GPU);
        project.sandbox.audit(&project.program(), &[]).is(complaints);
    }

    /// CMake must configure again, so the target directory goes.
    #[track_caller]
    fn starts_after_init(project: &Project, complaints: &[&str]) {
        fs::remove_dir_all(project.sandbox.path("target")).unwrap();
        project.set_up();
        project.run_bare().ok().logs(ASKED_FOR_A_GPU);
        project.audit(&[]).is(complaints);
    }

    #[test]
    #[ignore = "slow: compiles ggml's kernels"]
    fn llama() {
        let project = real("llama", "\"cuda\"");
        project.build_untouched(&[]).logs("no static cublas");
        starts(&project, &[]);
        starts_after_init(&project, &[]);
    }

    #[test]
    #[ignore = "slow: compiles ggml's kernels"]
    fn llama_with_dynamic_link() {
        let project = real("llama", "\"cuda\", \"dynamic-link\"");
        project.build_untouched(&[]);
        starts(&project, &EACH_IN_BUILD_DIR);
        starts_after_init(&project, &EACH_IN_BUILD_DIR);
    }

    #[test]
    #[ignore = "slow: compiles ggml's kernels"]
    fn llama_with_dynamic_backends() {
        let project = real("llama", "\"cuda\", \"dynamic-backends\"");
        let loads = "fn main() {\n    llama_cpp_2::llama_backend::load_backends();";
        project.replace_in("src/main.rs", "fn main() {", loads);
        project.build_untouched(&[]);
        starts(&project, &EACH_IN_BUILD_DIR);

        let dist = project.sandbox.path("dist");
        project.cudalink(&["bundle", text(&project.program()), "--out", text(&dist)]).ok();
        starts_after_init(&project, &EACH_IN_BUILD_DIR);

        for dir in ["target", "home"] {
            fs::remove_dir_all(project.sandbox.path(dir)).unwrap();
        }
        run_bare(&dist.join("bin").join(&project.name)).ok().logs(ASKED_FOR_A_GPU);
    }

    /// The newest release turns NCCL off, so this takes one that does not.
    #[test]
    #[ignore = "slow: compiles ggml's kernels"]
    fn llama_with_nccl() {
        let project = real("llama", "\"cuda\"");
        project.replace_in("Cargo.toml", "=0.1.161", "=0.1.150");
        let pinned = "[dependencies]\nllama-cpp-sys-2 = \"=0.1.150\"";
        project.replace_in("Cargo.toml", "[dependencies]", pinned);

        project.cudalink(&["exec", "nccl", "--", env!("CARGO"), "build"]).ok();
        dynamic_section(&project.program()).prints("libnccl.so.2");
        starts(&project, &[]);

        project.set_up();
        project.replace_in("Cargo.toml", "link = [", "link = [\"nccl\", ");
        starts_after_init(&project, &[]);
        dynamic_section(&project.program()).prints("libnccl.so.2");
    }

    #[test]
    #[ignore = "slow: compiles ggml's kernels"]
    fn whisper() {
        let project = real("whisper", "\"cuda\"");
        project.build_untouched(&[]);
        starts(&project, &[]);
        starts_after_init(&project, &[]);
    }
}
