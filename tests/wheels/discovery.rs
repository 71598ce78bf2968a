//! The order of the search, and the choosing rules.

use crate::prelude::*;

#[test]
fn a_runtime_wheel_alone_is_enough() {
    for (wheel, printed) in [
        (CUDART_12, "cudart 12090, status 0"),
        (CUDART_13, "cudart 13000, status 0"),
        (CUDART_11, "status"),
    ] {
        let sandbox = Sandbox::new().with_venv(&[wheel]);
        let project = sandbox.project(LINK_CUDART, "cudart");
        project.run_bare().ok().prints(printed);
        project.audit(&[]).is_clean().loads("libcudart", &sandbox.path("venv"));
    }
}

#[test]
fn without_its_rpath_the_same_program_fails_the_run_and_the_audit() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]).with("CUDALINK_RPATH", "none");
    let project = sandbox.project(LINK_CUDART, "cudart");
    project.run_bare().exits(127).logs("libcudart.so.12: cannot open shared object file");
    project.cargo(&["run"]).exits(127);
    let audit = sandbox.audit(&project.binary_at("broken"), &[]).is(&["error[missing-library]"]);
    audit
        .has("error[missing-library]", "cudalink_build::setup()")
        .has("error[missing-library]", "nvidia/cuda_runtime/lib");
}

#[test]
fn the_toolkit_that_has_every_library_wins() {
    let sandbox = Sandbox::new();
    sandbox.toolkit("system/usr/local/cuda-13.3", &[CUDART_13_3]);
    let full = sandbox.toolkit("system/usr/local/cuda-13.0", &[CUDART_13, NVRTC_13]);
    symlink("cuda-13.3", &sandbox.path("system/usr/local/cuda"));
    let project = sandbox.project(LINK_CUDART, "cudart");
    project.run_bare().ok().prints("cudart 13030");
    project.set_table(r#"link = ["cudart", { name = "nvrtc", keep = true }]"#);
    project.run_bare().ok().prints("cudart 13000");
    project.audit(&[]).is_clean().loads("libnvrtc.so", &full);
    project.cudalink(&["doctor"]).ok().prints("CUDA 13.3: lacks nvrtc");
}

#[test]
fn toolkit_libraries_are_not_gathered_from_two_places() {
    let sandbox = Sandbox::new().with_venv(&[NVRTC_13]);
    let sandbox = sandbox.with("CUDA_HOME", sandbox.toolkit("cuda", &[CUDART_13]));
    sandbox
        .cudalink(&["doctor", "cudart", "nvrtc"])
        .exits(1)
        .prints("lacks cudart")
        .prints("lacks nvrtc")
        .prints("pip install 'nvidia-cuda-runtime==13.0.*'");
}

#[test]
fn an_absent_library_gets_a_report_with_the_install_command() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    let project = sandbox.project(LINK_CUDNN, "cudnn");
    let report = project.build().refuses(101, "(VIRTUAL_ENV), CUDA 12.9: lacks cudnn");
    report.logs("`pip install nvidia-cudnn-cu12`").logs("cargo cudalink install cudnn --cuda 12");
    sandbox.write("venv/pyvenv.cfg", "uv = 0.9.0\n");
    project.cudalink(&["doctor"]).exits(1).prints("`uv pip install nvidia-cudnn-cu12`");
}

#[test]
fn each_step_outranks_the_later_ones() {
    let mut sandbox = Sandbox::new();
    let wheels = [CUDART_12];
    let conda = |sandbox: &Sandbox, name: &str| {
        sandbox.write(&format!("{name}/conda-meta/cuda-version-12.9-h0_0.json"), "{}");
        sandbox.toolkit(name, &wheels)
    };
    let expect = |sandbox: &Sandbox, dir: PathBuf| {
        assert!(chosen(sandbox).starts_with(&dir), "{} should win", dir.display())
    };

    sandbox
        .write("home/sets/x86_64-linux/1/cudalink-set.toml", "format = 1\nnames = [\"cudart\"]\n");
    expect(&sandbox, sandbox.site("home/sets/x86_64-linux/1", &wheels));
    sandbox = sandbox.with_on_path(sandbox.script("python/bin/python3", "").parent().unwrap());
    expect(&sandbox, sandbox.site(&format!("python/{SITE}"), &wheels));
    sandbox = sandbox.with("PYTHONNOUSERSITE", "").with("PYTHONUSERBASE", sandbox.path("user"));
    expect(&sandbox, sandbox.site(&format!("user/{SITE}"), &wheels));
    expect(&sandbox, sandbox.toolkit("system/usr/local/cuda-12.9", &wheels));
    sandbox =
        sandbox.with_on_path(sandbox.script("system/elsewhere/bin/nvcc", "").parent().unwrap());
    expect(&sandbox, sandbox.toolkit("system/elsewhere", &wheels));
    sandbox = sandbox.with("CUDA_PATH", sandbox.path("by-variable"));
    expect(&sandbox, sandbox.toolkit("by-variable", &wheels));
    expect(&sandbox, conda(&sandbox, ".pixi/envs/default"));
    expect(&sandbox, sandbox.venv(".venv", &wheels));
    sandbox = sandbox.with("CONDA_PREFIX", sandbox.path("conda"));
    expect(&sandbox, sandbox.site(&format!("conda/{SITE}"), &wheels));
    assert_eq!(conda(&sandbox, "conda"), chosen(&sandbox));
    sandbox = sandbox.with_venv(&wheels);
    expect(&sandbox, sandbox.path("venv"));
    sandbox = sandbox.with("PYO3_PYTHON", sandbox.script("pyo3/bin/python", ""));
    expect(&sandbox, sandbox.venv("pyo3", &wheels));
    sandbox = sandbox.with("PYTHONPATH", sandbox.path("pip-build-env-x/site"));
    expect(&sandbox, sandbox.site(&format!("pip-build-env-x/overlay/{SITE}"), &wheels));

    expect(&sandbox.with("CUDALINK_SOURCES", "conda,wheel"), sandbox.path("conda"));
    expect(&sandbox.with("CUDALINK_SOURCES", "system"), sandbox.path("by-variable"));
    expect(&sandbox.with("CUDALINK_SOURCES", "installed"), sandbox.path("home"));
    sandbox = sandbox.with("CUDALINK_ROOT", sandbox.path("root"));
    expect(&sandbox, sandbox.toolkit("root", &wheels));
    expect(
        &sandbox.with("CUDALINK_ROOT_x86_64_unknown_linux_gnu", sandbox.path("venv")),
        sandbox.path("venv"),
    );
    expect(
        &sandbox.with("CUDALINK_ROOT_aarch64_unknown_linux_gnu", sandbox.path("venv")),
        sandbox.path("root"),
    );
}

#[test]
fn a_python_shim_is_asked_only_if_the_search_gets_that_far() {
    let sandbox = Sandbox::new();
    let python = sandbox.script("versions/3.11/bin/python3", "");
    let site = sandbox.site(&format!("versions/3.11/{SITE}"), &[CUDART_12]);
    sandbox.script(
        "shims/python3",
        &format!("echo >> '{}'; echo '{}'", text(&sandbox.path("asked")), text(&python)),
    );
    let project = sandbox.with_on_path(&sandbox.path("shims")).project(LINK_CUDART, "cudart");
    project
        .with("VIRTUAL_ENV", sandbox.venv("venv", &[CUDART_13]))
        .run_bare()
        .ok()
        .prints("cudart 13000");
    assert!(!sandbox.path("asked").exists());
    project.audit(&[]).loads("libcudart", &site);
    assert_eq!(fs::read_to_string(sandbox.path("asked")).unwrap(), "\n");
}

#[test]
fn wheels_of_several_majors_in_one_place_stay_apart() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_11, CUDART_12, CUDART_13, NVRTC_12]);
    let libraries =
        |sandbox: &Sandbox, names: &[&str]| sandbox.cudalink(&[&["doctor"], names].concat()).ok();
    libraries(&sandbox, &["cudart"]).prints("chooses CUDA 13.0");
    libraries(&sandbox, &["cudart", "nvrtc"]).prints("chooses CUDA 12.9").prints("libcudart.so.12");
    libraries(&sandbox.with("CUDALINK_CUDA_VERSION", "11"), &["cudart"])
        .prints("libcudart.so.11.0");
}

#[test]
fn a_release_newer_than_any_known_is_accepted() {
    let sandbox = Sandbox::new();
    let cc = sandbox.cc();
    cc.library(
        "site/nvidia/cu15/lib/libcudart.so.15",
        "int cudaRuntimeGetVersion(int *v) { *v = 15020; return 0; }",
        &[],
    );
    cc.library("site/nvidia/cu15/lib/libcufft.so.14", "", &[]);
    sandbox.write("site/nvidia_cuda_runtime-15.2.1.dist-info/RECORD", "");
    let project = sandbox
        .with("CUDALINK_ROOT", sandbox.path("site"))
        .project("link = [\"cudart\", \"cufft\"]\ncuda-version = \">=15.1\"", "cudart");
    project.run_bare().ok().prints("cudart 15020");
}

#[test]
fn the_builder_returns_data() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    let project = sandbox.project("", "cudart");
    project.write("build.rs", fs::read(fixture("programs/builder.rs")).unwrap());
    project
        .build()
        .ok()
        .logs("12.9 12.9.79 wheel VIRTUAL_ENV")
        .logs("header true, library true, nvcc false, cudnn absent true");
    project.run_bare().ok().prints("cudart 12090");
}
