//! `env`.

use crate::prelude::*;

#[test]
fn a_crate_with_no_build_script_links_through_cuda_home() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_13, NVRTC_13]);
    let features = r#"["std", "driver", "runtime", "nvrtc", "dynamic-linking", "cuda-version-from-build-system"]"#;
    let project = Project::bare(
        &sandbox,
        "app",
        &format!(
            "[dependencies]\ncudarc = {{ version = \"0.19\", default-features = false, features = {features} }}"
        ),
    );
    project.write(
        "src/main.rs",
        fs::read(checkout().join("examples/cudarc-nvrtc/src/main.rs")).unwrap(),
    );
    let block = project
        .cudalink(&["env", "--format", "cargo", "--gpu", "8.6"])
        .ok()
        .prints(r#"CUDARC_CUDA_VERSION = { value = "13000""#)
        .prints(r#"CUDA_COMPUTE_CAP = { value = "86""#);
    project.write(".cargo/config.toml", &block.stdout);
    let binary = project.binary();
    // The editor's environment differs from the shell's.
    assert!(!project.with("VIRTUAL_ENV", "").with("CUDA_HOME", "/elsewhere").rebuilds());
    assert_eq!(
        project
            .with("VIRTUAL_ENV", "")
            .cudalink(&["env", "--format", "cargo", "--gpu", "86"])
            .ok()
            .stdout,
        block.stdout
    );

    run_bare(&binary).exits(127);
    let script =
        format!("eval \"$(cargo-cudalink env --library-path)\" && exec '{}'", text(&binary));
    project.command("sh").args(["-c", &script]).run().ok().prints("compiled");
}

#[test]
fn the_view_of_wheels_is_a_working_toolkit() {
    let sandbox = Sandbox::new().with_venv(&NVCC_13);
    sandbox.write("main.c", "#include <cuda_runtime.h>\n#include <cuda.h>\nint main(void) { int v; return cudaRuntimeGetVersion(&v) + cuInit(0); }");
    sandbox.write("kernel.cu", "__global__ void k() {}");
    let script = r#"eval "$(cargo-cudalink env)" && cc main.c -I"$CUDA_HOME/include" -L"$CUDA_HOME/lib64" -L"$CUDA_HOME/lib/stubs" -lcudart -lcuda &&
        "$CUDA_HOME/bin/nvcc" -ptx kernel.cu && "$NVCC" --version && echo "$CUDA_HOME""#;
    sandbox
        .command("sh")
        .args(["-c", script])
        .run()
        .ok()
        .prints("release 13.0")
        .prints(text(&sandbox.path("home/toolkits")));
}

#[test]
fn a_whole_toolkit_is_its_own_home() {
    let sandbox = Sandbox::new();
    let toolkit = sandbox.toolkit("system/usr/local/cuda-12.9", &[CUDART_12]);
    sandbox
        .cudalink(&["env", "--format", "github"])
        .ok()
        .prints(format!("\nCUDA_HOME={}\n", text(&toolkit)))
        .prints("CUDARC_CUDA_VERSION=12090");
}

#[test]
fn sh_reads_back_what_was_written() {
    round_trips("sh", &["sh", "-c"], ". ./settings.ps1; printenv CUDALINK_ROOT");
}

#[test]
fn the_library_path_is_checked_first() {
    let sandbox = Sandbox::new().with_venv(&[NVRTC_13]);
    sandbox
        .with("LD_LIBRARY_PATH", "/mine")
        .cudalink(&["env", "nvrtc", "--library-path"])
        .ok()
        .prints("cu13/lib:/mine\n");
    fs::remove_file(
        sandbox.path("venv").join(SITE).join("nvidia/cu13/lib/libnvrtc-builtins.so.13.0"),
    )
    .unwrap();
    let run = sandbox
        .cudalink(&["env", "nvrtc", "--library-path"])
        .exits(2)
        .logs("libnvrtc-builtins.so.13.0");
    assert_eq!(run.stdout, "");
}

#[test]
fn cargos_env_table_is_honoured_as_cargo_does() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12, CUDART_13]);
    let project = sandbox.project(LINK_CUDART, "cudart").with("CUDALINK_CUDA_VERSION", "13");
    for (setting, printed, chosen) in [
        ("\"12\"", "cudart 13000", "13.0"),
        ("{ value = \"12\", force = true }", "cudart 12090", "12.9"),
    ] {
        sandbox.write(".cargo/config.toml", format!("[env]\nCUDALINK_CUDA_VERSION = {setting}\nCUDALINK_HOME = {{ value = \"here\", relative = true, force = true }}"));
        project.run_bare().ok().prints(printed);
        project.cudalink(&["doctor"]).ok().prints(format!("chooses CUDA {chosen}"));
        project.cudalink(&["env"]).ok().prints(format!("here/toolkits/cuda-{chosen}"));
    }
}
