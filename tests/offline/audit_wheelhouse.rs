//! Wheels that are audited together serve each other.

use crate::prelude::*;

const RUNTIME: &str = "nvidia/cuda_runtime/lib/libcudart.so.12";

/// Packs `house/NAME-….whl` with one file, which is taken from `build/`.
fn pack(sandbox: &Sandbox, name: &str, requirement: &str, member: &str) -> PathBuf {
    let name = name.replace('-', "_");
    let metadata = format!("Name: {name}\nRequires-Dist: {requirement}\n");
    sandbox.write(&format!("build/{name}-12.9.dist-info/METADATA"), metadata);

    let wheel = sandbox.path(&format!("house/{name}-12.9-py3-none-linux_x86_64.whl"));
    fs::create_dir_all(sandbox.path("house")).unwrap();
    let script = "import sys, zipfile
with zipfile.ZipFile(sys.argv[1], 'w') as wheel:
    for name in sys.argv[2:]: wheel.write(name)";
    let mut python = sandbox.command("python3");
    python.current_dir(sandbox.path("build")).args(["-c", script, text(&wheel), member]);
    python.arg(format!("{name}-12.9.dist-info/METADATA")).run().ok();
    wheel
}

/// Builds the runtime, and an extension that links it with this search path.
fn build(sandbox: &Sandbox, search_path: &str) {
    let runtime = sandbox.cc().library(&format!("build/{RUNTIME}"), DEFINE_F, &[]);
    sandbox.cc().library("build/m/x.abi3.so", "", &[text(&runtime), &rpath(search_path)]);
}

#[test]
fn a_wheel_finds_the_wheels_that_it_requires_at_any_depth() {
    let sandbox = Sandbox::new();
    build(&sandbox, "$ORIGIN/../nvidia/cuda_runtime/lib");
    sandbox.write("build/glue.py", "");
    let own = pack(&sandbox, "m", "glue", "m/x.abi3.so");
    let glue = pack(&sandbox, "glue", "nvidia-cuda-runtime-cu12", "glue.py");
    let runtime = pack(&sandbox, "nvidia-cuda-runtime-cu12", "", RUNTIME);

    sandbox.audit(&sandbox.path("house"), &[]).is_clean().loads("libcudart", &runtime);
    sandbox.audit(&own, &[text(&glue), text(&runtime)]).is_clean();

    for requirement in ["numpy", "nvidia-cuda-runtime-cu12>=13"] {
        pack(&sandbox, "glue", requirement, "glue.py");
        sandbox.audit(&sandbox.path("house"), &[]).is(&["error[missing-library]"]);
    }
}

#[test]
fn a_requirement_that_is_not_here_cannot_be_told() {
    let sandbox = Sandbox::new();
    let audit = |requirement| sandbox.audit(&pack(&sandbox, "m", requirement, "m/x.abi3.so"), &[]);

    build(&sandbox, "$ORIGIN/../nvidia/cuda_runtime/lib");
    for requirement in ["nvidia-cuda-runtime-cu12", "cuda-toolkit[cudart]==12.*", "torch"] {
        audit(requirement).is(&["warning[not-checked]"]);
    }
    for requirement in ["numpy", "nvidia-cuda-runtime", "nvidia-cuda-runtime-cu12; os_name == 'nt'"]
    {
        let help = audit(requirement).is(&["error[missing-library]"]).help("missing-library");
        assert_eq!(help, "have the wheel require `nvidia-cuda-runtime-cu12`");
    }

    // No requirement helps a file that would not look in its directory.
    build(&sandbox, "$ORIGIN");
    audit("nvidia-cuda-runtime-cu12").is(&["error[missing-library]"]);
}
