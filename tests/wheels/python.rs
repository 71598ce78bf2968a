//! Python extensions: building them, and auditing their wheels as installed.

use crate::prelude::*;

#[test]
fn a_wheel_is_audited_as_installed() {
    let sandbox = with_patchelf(&Sandbox::new().with_venv(&[CUDART_12]));
    let runtime = sandbox.path("venv").join(SITE).join("nvidia/cuda_runtime/lib/libcudart.so.12");
    let extension = |list: &str, runtime: &Path| {
        fs::read(sandbox.cc().library("ext.abi3.so", "", &[text(runtime), &rpath(list)])).unwrap()
    };
    let audit = |requires: &str, members: &[(&str, &[u8])]| {
        sandbox.audit(&make_wheel(&sandbox, requires, members), &[])
    };
    let (required, beside) =
        ("nvidia_cuda_runtime_cu12 >=12", "$ORIGIN/../nvidia/cuda_runtime/lib");

    let sound = extension(beside, &runtime);
    audit(required, &[("ext/ext.abi3.so", &sound)])
        .is_clean()
        .loads("libcudart", &sandbox.path("venv"));
    let without_cuda = sandbox.with("VIRTUAL_ENV", "").with_callers_path();
    let wheel = make_wheel(&sandbox, required, &[("ext/ext.abi3.so", &sound)]);
    without_cuda.audit(&wheel, &[]).is(&["warning[not-checked]"]);
    without_cuda.cudalink(&["install", "cudart", "--cuda", "12"]).ok();
    without_cuda.audit(&wheel, &[]).is_clean();

    audit("cuda-toolkit[cudart]==12.*", &[("ext-1.0.data/platlib/ext/ext.abi3.so", &sound)])
        .is_clean();
    for (requires, complaints) in [
        ("nvidia-cuda-runtime-cu12; sys_platform == 'linux' and python_version > '3'", &[][..]),
        ("nvidia-cuda-runtime-cu12; platform_system != 'Darwin'", &[]),
        ("nvidia-cuda-runtime-cu12; sys_platform == 'win32'", &["error[missing-library]"]),
        ("cuda-toolkit[cudart]>=13", &["error[missing-library]"]),
        ("nvidia-cuda-runtime-cu12; extra == 'dev'", &["warning[missing-library]"]),
    ] {
        audit(requires, &[("ext/ext.abi3.so", &sound)]).is(complaints);
    }
    audit("numpy", &[("ext/ext.abi3.so", &sound)]).is(&["error[missing-library]"]).has(
        "error[missing-library]",
        "nvidia-cuda-runtime-cu12, which the wheel does not require",
    );
    audit(required, &[("ext/deeper/ext.abi3.so", &sound)])
        .is(&["error[missing-library]"])
        .has("error[missing-library]", ".whl/ext/deeper/ext.abi3.so");
    audit(
        required,
        &[("ext/ext.abi3.so", &extension(&format!("{beside}:/home/builder/lib"), &runtime))],
    )
    .is(&["error[build-dir-path]"]);

    // As `auditwheel repair` leaves it.
    let renamed = sandbox.path("libcudart-1a2b3c4d.so.12");
    copy_tree(&runtime, &renamed);
    sandbox
        .command("sh")
        .args([
            "-c",
            "\"$PATCHELF\" --set-soname libcudart-1a2b3c4d.so.12 libcudart-1a2b3c4d.so.12",
        ])
        .run()
        .ok();
    let members = [
        ("ext/ext.abi3.so", &*extension("$ORIGIN/../ext.libs", &renamed)),
        ("ext.libs/libcudart-1a2b3c4d.so.12", &fs::read(&renamed).unwrap()),
    ];
    audit("numpy", &members).is(&["error[renamed-library]"]);
}

#[test]
fn an_extension_is_not_tied_to_one_minor_unless_its_wheel_is() {
    let sandbox = Sandbox::new().with_venv(&[NVRTC_13]);
    let project = sandbox.project("load = [\"nvrtc\"]\nrpath = \"wheel\"\n[lib]\ncrate-type = [\"cdylib\"]\npath = \"src/main.rs\"", "open_nvrtc");
    project
        .audit(&["--lib"])
        .is_clean()
        .has("note[not-checked]", "as pip would install it")
        .loads("libnvrtc-builtins", &sandbox.path("venv"));
    let built = project.artifacts(&["build", "--lib"]).pop().unwrap();
    dynamic_section(&built).prints("libnvrtc.so.13").never_says("builtins");

    let builtins =
        sandbox.path("venv").join(SITE).join("nvidia/cu13/lib/libnvrtc-builtins.so.13.0");
    let tied = fs::read(sandbox.cc().library(
        "ext.so",
        "",
        &[text(&builtins), &rpath("$ORIGIN/../nvidia/cu13/lib")],
    ))
    .unwrap();
    let audit =
        |requires| sandbox.audit(&make_wheel(&sandbox, requires, &[("ext/ext.so", &tied)]), &[]);
    audit("nvidia-cuda-nvrtc").has("error[missing-library]", "nvidia-cuda-nvrtc==13.0.*");
    audit("nvidia-cuda-nvrtc (==13.0.*)").is_clean();
}
