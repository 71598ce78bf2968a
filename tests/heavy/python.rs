//! Python extensions: building them, and auditing their wheels as installed.

use crate::prelude::*;

const TRY_IT: &str = "import cuda_probe as c; print(c.runtime_version(), '.entry' in c.compile_kernel('__global__ void k() {}'))";

fn real_venv(sandbox: &Sandbox, name: &str) -> PathBuf {
    sandbox.command("python3").args(["-m", "venv", name]).run().ok();
    sandbox.path(name)
}

#[track_caller]
fn assert_works(venv: &Path) {
    std::process::Command::new(venv.join("bin/python"))
        .env_clear()
        .current_dir("/")
        .args(["-c", TRY_IT])
        .run()
        .ok()
        .prints("13000 True");
}

#[test]
fn an_extension_finds_the_wheels_beside_it() {
    let sandbox = Sandbox::new().with_callers_path();
    let project = without_cudalink(&sandbox, "python-extension");
    project.write(
        "pyproject.toml",
        project.read("pyproject.toml").replace("auditwheel = \"warn\"\n", ""),
    );
    project.write(
        "src/lib.rs",
        project
            .read("src/lib.rs")
            .replace("    unsafe extern", "    #[link(name = \"cudart\")]\n    unsafe extern"),
    );
    project.cudalink(&["init"]).ok().logs(r#"rpath = "wheel""#).logs(r#"auditwheel = "warn""#);

    // pip's isolated build environment is the only place with CUDA.
    let installed = real_venv(&sandbox, "installed");
    project.command(installed.join("bin/pip")).args(["install", "."]).run().ok();
    assert_works(&installed);

    let developing = real_venv(&sandbox, "developing");
    project
        .command(developing.join("bin/pip"))
        .args(["install", "maturin", "patchelf", CUDART_13, NVRTC_13])
        .run()
        .ok();
    let project = Project {
        sandbox: sandbox.with("VIRTUAL_ENV", &developing).with_on_path(&developing.join("bin")),
        ..project
    };
    let maturin = |arguments: &[&str]| project.command("maturin").args(arguments).run().ok();
    maturin(&["build", "--out", "wheels"]);
    let built = project.path("wheels").read_dir().unwrap().next().unwrap().unwrap().path();
    assert!(
        text(&built).contains("manylinux") && built.metadata().unwrap().len() < 2 << 20,
        "{built:?}"
    );
    project
        .sandbox
        .audit(&built, &["--portable"])
        .is_clean()
        .loads("libnvrtc-builtins", &developing);
    let fresh = real_venv(&sandbox, "fresh");
    project.command(fresh.join("bin/pip")).arg("install").arg(&built).run().ok();
    assert_works(&fresh);

    maturin(&["develop"]);
    assert_works(&developing);
    project.cargo(&["clean", "-p", "cuda-probe"]).ok();
}

#[test]
fn uv_run_with_layers_its_environments() {
    let sandbox = Sandbox::new().with_callers_path();
    sandbox.command("uv").args(["venv", "outer"]).run().ok();
    let outer = sandbox.with("VIRTUAL_ENV", sandbox.path("outer"));

    let mut command = outer.command("uv");
    command.args(["run", "--no-project", "--with", CUDART_12, text(cli()), "doctor", "cudart"]);
    command.run().ok().prints("chooses CUDA 12.9");
}
