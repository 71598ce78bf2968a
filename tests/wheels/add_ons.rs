//! Add-ons that lie apart from the toolkit. Each is a stand-in that links the real runtime.

use crate::prelude::*;

/// A venv with NVRTC 12.9, and an NCCL that links cudart.
fn with_nccl(sandbox: &Sandbox) -> Sandbox {
    let sandbox = sandbox.with_venv(&[NVRTC_12]);
    let runtime = wheel(CUDART_12).join("nvidia/cuda_runtime/lib/libcudart.so.12");
    sandbox.cc().library(
        &format!("venv/{SITE}/nvidia/nccl/lib/libnccl.so.2"),
        "",
        &[text(&runtime)],
    );
    sandbox.write(&format!("venv/{SITE}/nvidia_nccl_cu12-2.20.5.dist-info/METADATA"), "");
    sandbox
}

const KEEP_NCCL: &str = r#"link = [{ name = "nccl", keep = true }]"#;

#[test]
fn what_it_needs_comes_from_a_toolkit_of_its_major() {
    let sandbox = with_nccl(&Sandbox::new());
    let project = sandbox.project(KEEP_NCCL, "empty");
    project
        .with("CUDA_HOME", sandbox.toolkit("thirteen", &[CUDART_13]))
        .build()
        .ok()
        .logs("libnccl.so.2 needs libcudart.so.12, which no installation has");
    let project = project.with("CUDA_HOME", sandbox.toolkit("twelve", &[CUDART_12_4]));
    project.build().ok().never_says("no installation");
    project.run_bare().ok();
    project.audit(&[]).is_clean().loads("libcudart", &sandbox.path("twelve"));
}

#[test]
fn its_sys_crate_hands_on_only_the_major() {
    let sandbox = with_nccl(&Sandbox::new());
    let sandbox = sandbox.with("CUDA_HOME", sandbox.toolkit("twelve", &[CUDART_12_4]));
    let sys = Project::new(&sandbox, "sys", "", "empty");
    sys.set_manifest(&format!(
        "links = \"nccl\"\n{}[package.metadata.cudalink]\n{KEEP_NCCL}",
        Project::helper_dependency()
    ));
    sys.write("src/lib.rs", "");
    let table = format!("{LINK_CUDART}\n[dependencies]\n{} = {{ path = \"../sys\" }}", sys.name);
    sandbox.project(&table, "cudart").run_bare().ok().prints("cudart 12040");
}
