//! PyTorch's wheel, untouched and as programs link it.

use crate::prelude::*;

fn lib(name: &str) -> PathBuf {
    torch().join("torch/lib").join(name)
}

#[test]
fn an_untouched_install_has_no_complaint() {
    let sandbox = Sandbox::new();
    let extension = torch()
        .join("torch")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .find(|path| text(path).contains("/_C.cpython"));
    for file in [lib("libtorch.so"), lib("libtorch_python.so"), extension.unwrap()] {
        sandbox.audit(&file, &[]).is_clean().loads("libcudnn_graph", &torch());
    }
    for dir in ["torch", "nvidia"] {
        sandbox.audit(&torch().join(dir), &[]).passes();
    }
}

#[test]
fn gpu_coverage() {
    let sandbox = Sandbox::new();
    sandbox.audit(&lib("libtorch.so"), &["--gpu", "sm_90", "--driver", "580"]).is_clean();
    sandbox
        .audit(&lib("libtorch.so"), &["--gpu", "sm_70"])
        .has("error[no-gpu-code]", "libtorch_cuda.so has no code for sm_70 in 477 of its 477");
}

#[test]
fn string_abi() {
    let sandbox = Sandbox::new();
    let audit = |abi, least| {
        sandbox.audit(
            &lib("libtorch_cpu.so"),
            &["--cxx-abi", abi, "--cxx-namespace=c10,at,caffe2,torch", "--cxx-min-symbols", least],
        )
    };
    audit("cxx11", "1900").is_clean().has("note[cxx-abi]", "and 0 pre-cxx11");
    audit("cxx11", "2300").is(&["error[cxx-abi]"]);
    audit("pre-cxx11", "0").is(&["error[cxx-abi]"]);
    // cuDNN's old-ABI symbols are in other namespaces.
    sandbox
        .audit(
            &lib("libtorch.so"),
            &["--cxx-abi=cxx11", "--cxx-namespace=c10", "--cxx-min-symbols=100"],
        )
        .is_clean();
}

#[test]
fn a_dropped_libtorch_cuda() {
    let sandbox = Sandbox::new();
    let app = |library| sandbox.cc().program("app", MAIN, &[text(&lib(library)), &rpath(lib(""))]);
    sandbox.audit(&app("libtorch_cpu.so"), &[]).is(&["warning[not-loaded]"]);
    sandbox
        .audit(&sandbox.path("app"), &["--expect", "libtorch_cuda.so"])
        .is(&["error[not-loaded]"]);
    sandbox.audit(&app("libtorch.so"), &["--expect", "libtorch_cuda.so"]).is_clean();
}

#[test]
fn setup_links_and_keeps_torch() {
    let project = Sandbox::new()
        .with("CUDALINK_ROOT", torch())
        .project(r#"link = [{ name = "torch", keep = true }]"#, "empty");
    project.run_bare().ok();
    project.audit(&["--expect", "libtorch_cuda.so"]).is_clean();
}
