//! Compiling kernels, with the real nvcc from its wheels.

use crate::prelude::*;

#[test]
fn cuobjdump_confirms_the_architectures() {
    let project = kernels(&with_nvcc(), "sources = [\"k.cu\"]", &[NOTHING], LAUNCH_NOTHING);
    let list = |project: &Project, what| {
        project
            .command(conda(&["cuda-cuobjdump=13"]).join("bin/cuobjdump"))
            .arg(what)
            .arg(project.binary())
            .run()
    };
    list(&project, "-lelf").prints("sm_75.cubin").never_says("sm_80");
    list(&project, "-lptx").prints("sm_75.ptx");
    let project = project.with("CUDAARCHS", "80-real;90a-real;100");
    list(&project, "-lelf")
        .prints("sm_80.cubin")
        .prints("sm_90a.cubin")
        .prints("sm_100.cubin")
        .never_says("sm_75");
    list(&project, "-lptx").prints("sm_100.ptx").never_says("sm_80");
    let example = Project::example(&project.sandbox, "kernels");
    list(&example, "-lelf").prints("sm_80.cubin").prints("sm_90.cubin").never_says("sm_100");
}

#[test]
fn nvcc_from_conda() {
    let sandbox = Sandbox::new()
        .with("CONDA_PREFIX", conda(&["cuda-nvcc-impl", "cuda-version=12.9", "cuda-cudart-dev"]));
    let project = kernels(&sandbox, "sources = [\"k.cu\"]", &[NOTHING], LAUNCH_NOTHING);
    project.run_bare().ok().prints("cuda ");
    project.audit(&["--gpu", "sm_70"]).is_clean();
}
