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

fn with_nvcc_12() -> Sandbox {
    let prefix = conda(&["cuda-nvcc-impl", "cuda-version=12.9", "cuda-cudart-dev"]);
    Sandbox::new().with("CONDA_PREFIX", prefix)
}

#[test]
fn nvcc_from_conda() {
    let project = kernels(&with_nvcc_12(), "sources = [\"k.cu\"]", &[NOTHING], LAUNCH_NOTHING);
    project.run_bare().ok().prints("cuda ");
    project.audit(&["--gpu", "sm_70"]).is_clean();
}

#[test]
fn a_glibc_that_is_too_new_for_nvcc_is_named_as_the_cause() {
    let sandbox = with_nvcc_12();
    let project = kernels(&sandbox, "sources = [\"k.cu\"]", &[("k.cu", "mistake")], "");
    project.run_setup().refuses(1, "cannot compile k.cu").never_says("glibc 2");

    // This adds to the system's header what glibc 2.41 added.
    let header = "#include_next <bits/mathcalls.h>\ndouble cospi(double) noexcept(true);";
    sandbox.write("newer/bits/mathcalls.h", header);
    project.write(NOTHING.0, NOTHING.1);
    let run = project.with("CPLUS_INCLUDE_PATH", sandbox.path("newer")).run_setup();
    run.refuses(1, "glibc 2.41").logs("cuda-version = \">=13.0\"");
}
