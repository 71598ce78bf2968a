//! Windows programs, linked to NVIDIA's real DLLs and run under Wine.

use crate::prelude::*;
use cudalink_tests::cross::*;

#[test]
fn discovery_follows_the_target() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    install_as_on_windows(&sandbox);
    let doctor = |sandbox: &Sandbox, names: &[&str]| {
        sandbox.cudalink(&[&["doctor", "--target", WINDOWS_MSVC], names].concat())
    };
    doctor(&sandbox, &["cudart"]).exits(1);
    let installed = sandbox.with("ProgramFiles", sandbox.path("Program Files"));
    doctor(&installed, &["cudart", "cudnn"])
        .ok()
        .prints("#2/bin/x64/cudart64_13.dll")
        .prints("bin/13.1/x64/CUDNN64_9.DLL");
    doctor(&installed.with("CUDALINK_CUDA_VERSION", "12.9"), &["cudart", "cudnn"])
        .ok()
        .prints("#3/bin/cudart64_12.dll")
        .prints("bin/12.6/CUDNN64_9.DLL");
    doctor(&installed.with("CONDA_PREFIX", sandbox.path("conda")), &["cudart"])
        .ok()
        .prints("/Library/bin/cudart64_12.dll");
    doctor(&windows_venv(&installed, &[CUDART_13]), &["cudart"])
        .ok()
        .prints("cu13/bin/x86_64/cudart64_13.dll");
}
