//! Windows programs, linked to NVIDIA's real DLLs and run under Wine.

use crate::prelude::*;
use cudalink_tests::cross::*;

fn windows_venv(sandbox: &Sandbox, wheels: &[&str]) -> Sandbox {
    wheels.iter().for_each(|wheel| {
        link_tree(&foreign_wheel("windows", wheel), &sandbox.path("venv/Lib/site-packages"))
    });
    sandbox.write("venv/pyvenv.cfg", "");
    sandbox.with("VIRTUAL_ENV", sandbox.path("venv"))
}

/// NVIDIA's installers and conda, rebuilt from the wheels' DLLs.
fn lay_out(sandbox: &Sandbox) {
    let twelve = foreign_wheel("windows", CUDART_12).join("nvidia/cuda_runtime");
    let thirteen = foreign_wheel("windows", CUDART_13).join("nvidia/cu13");
    let toolkits = sandbox.path("Program Files/NVIDIA GPU Computing Toolkit/CUDA");
    link_tree(&twelve, &toolkits.join("v12.9"));
    link_tree(&thirteen.join("bin/x86_64"), &toolkits.join("v13.0/bin/x64"));
    for level in ["12.6", "13.1/x64"] {
        link_tree(
            &twelve.join("bin/cudart64_12.dll"),
            &sandbox.path(&format!("Program Files/NVIDIA/CUDNN/v9.19/bin/{level}/CUDNN64_9.DLL")),
        );
    }
    link_tree(&twelve, &sandbox.path("conda/Library"));
    sandbox.write("conda/conda-meta/cuda-version-12.9-h0_0.json", "{}");
}

#[test]
fn discovery_follows_the_target() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    lay_out(&sandbox);
    let doctor = |sandbox: &Sandbox, names: &[&str]| {
        sandbox.cudalink(&[&["doctor", "--target", WINDOWS_MSVC], names].concat())
    };
    doctor(&sandbox, &["cudart"]).exits(1);
    let installed = sandbox.with("ProgramFiles", sandbox.path("Program Files"));
    doctor(&installed, &["cudart", "cudnn"])
        .ok()
        .says("v13.0/bin/x64/cudart64_13.dll")
        .says("bin/13.1/x64/CUDNN64_9.DLL");
    doctor(&installed.with("CUDALINK_CUDA_VERSION", "12.9"), &["cudart", "cudnn"])
        .ok()
        .says("v12.9/bin/cudart64_12.dll")
        .says("bin/12.6/CUDNN64_9.DLL");
    doctor(&installed.with("CONDA_PREFIX", sandbox.path("conda")), &["cudart"])
        .ok()
        .says("conda/Library/bin/cudart64_12.dll");
    doctor(&windows_venv(&installed, &[CUDART_13]), &["cudart"])
        .ok()
        .says("cu13/bin/x86_64/cudart64_13.dll");
}
