//! `doctor`, `env`, `init` and `install`.

use super::{app, app_with_table, sandbox_without_python};
use crate::transcript::Transcript;
use cudalink_tests::stand_ins::{CUDART_12, CUDART_13, NCCL_12, NVRTC_13};

#[test]
fn doctor() {
    let sandbox = sandbox_without_python().with_stand_ins(&[CUDART_12, NCCL_12]);
    sandbox.stand_in_site("home/sets/x86_64-linux/1", &[CUDART_13, NVRTC_13]);
    sandbox.write("home/sets/x86_64-linux/1/cudalink-set.toml", "format = 1\nnames = [\"cudart\"]");
    let project = app_with_table(&sandbox, r#"link = ["cudart", "nvrtc"]"#);

    let mut transcript = Transcript::new(&sandbox);
    transcript.cudalink(&sandbox, "doctor");
    transcript.cudalink(&sandbox, "doctor cudart cudnn");
    transcript.cudalink(&sandbox, "doctor cudart cudnn --message-format json");
    transcript.cudalink(&sandbox, "doctor cudnnn");
    transcript.cudalink(&sandbox.with("CUDALINK_SOURCES", "conda"), "doctor");

    sandbox.cc().library("system/usr/lib/libcuda.so.580.65.06", "", &[]);
    cudalink_tests::symlink("libcuda.so.580.65.06", &sandbox.path("system/usr/lib/libcuda.so.1"));
    transcript.cudalink_in(&project, "doctor");
    transcript.cudalink_in(&project, "doctor --message-format json");
    transcript.assert_matches("doctor");
}

#[test]
fn env() {
    let sandbox = sandbox_without_python().with_stand_ins(&[CUDART_13, NVRTC_13]);
    let project =
        app_with_table(&sandbox, r#"link = ["cudart", "nvrtc"]"#).reading("CUDA_HOME CPATH");
    project.write(".cargo/config.toml", "[alias]\nb = \"build\"\n");

    let mut transcript = Transcript::new(&sandbox);
    for format in ["sh", "fish", "powershell", "github", "cargo"] {
        transcript.cudalink(&sandbox, &format!("env cudart --gpu 8.6 --format {format}"));
    }
    transcript.listing(&sandbox.path("home/toolkits"));
    transcript.cudalink(&sandbox, "env nvrtc --library-path");
    transcript.cudalink(&sandbox, "env cudnn");
    transcript.cudalink_in(&project, "env --write");
    transcript.file("app/.cargo/config.toml");
    transcript.assert_matches("env");
}

#[test]
fn init() {
    let sandbox = sandbox_without_python().with_stand_ins(&[CUDART_12]);
    let project = app(&sandbox, "");
    project
        .write("src/main.rs", "#[link(name = \"cudart\")]\nunsafe extern \"C\" {}\nfn main() {}");

    let mut transcript = Transcript::new(&sandbox);
    transcript.cudalink_in(&project, "init --dry-run");
    transcript.cudalink_in(&project, "init");
    transcript.file("app/Cargo.toml");
    transcript.file("app/build.rs");
    transcript.cudalink_in(&project, "init");
    transcript.cudalink_in(&project, "init --path src");
    transcript.assert_matches("init");
}

#[test]
fn init_beside_a_client_crate_and_a_build_script() {
    let sandbox = sandbox_without_python();
    let features = "[features]\nnvrtc = []\ndriver = []\ndynamic-loading = []\ncuda-13000 = []";
    let package = "[package]\nname = \"cudarc\"\nversion = \"0.19.0\"\nedition = \"2024\"";
    sandbox.write("cudarc/Cargo.toml", format!("{package}\n{features}"));
    sandbox.write("cudarc/src/lib.rs", "");
    let manifest = r#"
[features]
cuda = ["dep:cudarc"]

[dependencies.cudarc]
path = "../cudarc"
optional = true
features = ["nvrtc", "driver", "dynamic-loading", "cuda-13000"]"#;
    let project = app(&sandbox, manifest);
    project.write("build.rs", "fn main() {\n    println!(\"mine\");\n}\n");

    let mut transcript = Transcript::new(&sandbox);
    transcript.cudalink_in(&project, "init");
    transcript.file("app/Cargo.toml");
    transcript.file("app/build.rs");
    transcript.assert_matches("init-client");
}

#[test]
fn install() {
    let sandbox = sandbox_without_python().with_stand_in_uv(&[CUDART_13]);
    let mut transcript = Transcript::new(&sandbox);
    transcript.cudalink(&sandbox, "install cudart --cuda 13.0");

    let sandbox = sandbox.with_stand_in_uv(&[CUDART_13, NVRTC_13]);
    for arguments in [
        "install cudart",
        "install nvrtc --message-format json",
        "install nvrtc --quiet",
        "install cublas",
        "install nvcc --cuda 12",
        "install",
    ] {
        transcript.cudalink(&sandbox, arguments);
    }
    transcript.file("home/sets/x86_64-linux/2/cudalink-set.toml");
    transcript.assert_matches("install");
}
