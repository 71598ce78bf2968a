//! Compiling kernels, with the real nvcc from its wheels.

use crate::prelude::*;

fn with_nvcc() -> Sandbox {
    Sandbox::new().with_venv(&NVCC_13)
}

/// A crate with these keys in its kernels table, and `main` in a scope with the generated items.
fn kernels(sandbox: &Sandbox, keys: &str, files: &[(&str, &str)], main: &str) -> Project {
    let project = sandbox.project(&format!("[package.metadata.cudalink.kernels]\n{keys}"), "empty");
    files.iter().for_each(|(name, text)| project.write(name, text));
    let items = r#"include!(concat!(env!("OUT_DIR"), "/cudalink_kernels.rs"));"#;
    project.write("src/main.rs", format!("#![deny(warnings)]\n{items}\n#[allow(unused_unsafe)]\nfn main() {{ unsafe {{ {main} }} }}"));
    project
}

const NOTHING: (&str, &str) = ("k.cu", "#include <cudalink.h>\nCUDALINK_KERNEL nothing() {}");

const LAUNCH_NOTHING: &str = r#"println!("{CONTEXT} {:?}", nothing(Launch::threads(1)));"#;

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
    list(&project, "-lelf").says("sm_75.cubin").never_says("sm_80");
    list(&project, "-lptx").says("sm_75.ptx");
    let project = project.with("CUDAARCHS", "80-real;90a-real;100");
    list(&project, "-lelf")
        .says("sm_80.cubin")
        .says("sm_90a.cubin")
        .says("sm_100.cubin")
        .never_says("sm_75");
    list(&project, "-lptx").says("sm_100.ptx").never_says("sm_80");
    let example = Project::example(&project.sandbox, "kernels");
    list(&example, "-lelf").says("sm_80.cubin").says("sm_90.cubin").never_says("sm_100");
}

#[test]
fn nvcc_from_conda() {
    let sandbox = Sandbox::new()
        .with("CONDA_PREFIX", conda(&["cuda-nvcc-impl", "cuda-version=12.9", "cuda-cudart-dev"]));
    let project = kernels(&sandbox, "sources = [\"k.cu\"]", &[NOTHING], LAUNCH_NOTHING);
    project.run_bare().ok().says("cuda ");
    project.audit(&["--gpu", "sm_70"]).is_clean();
}
