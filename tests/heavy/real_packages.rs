//! Whole Python packages as people install them. The audit must agree with really importing each,
//! both as it is and with one library taken away.

use crate::prelude::*;
use cudalink_tests::python_packages::*;

#[track_caller]
fn agrees(package: &Package) {
    let python = package.python;
    let sandbox = Sandbox::new();
    let site = sandbox.path(&format!("lib/python{python}/site-packages"));
    link_tree(&wheels_for_python(python, package.requirements), &site);
    let python = conda(&[&format!("python={python}")]).join("bin/python");
    let import = || {
        let mut python = std::process::Command::new(&python);
        python
            .env_clear()
            .env("PYTHONUSERBASE", &sandbox.dir)
            .env("HOME", &sandbox.dir)
            .current_dir(&sandbox.dir);
        python.args(["-B", "-c", package.code]).run()
    };

    import().ok();
    let healthy = sandbox.audit(&site, &["--gpu=sm_80"]).passes();
    assert!(!healthy.0.to_string().contains("cudalink install cublas"), "{:#}", healthy.0);

    fs::rename(site.join(package.vital), sandbox.path("taken")).unwrap();
    import().fails();
    sandbox.cudalink(&["audit", text(&site), "--gpu=sm_80"]).exits(1);
}

#[test]
fn cupy() {
    agrees(&CUPY);
}

#[test]
fn faiss() {
    agrees(&FAISS);
}

#[test]
fn tensorrt_8() {
    agrees(&TENSORRT_8);
}

#[test]
fn tensorrt_lean() {
    agrees(&TENSORRT_LEAN);
}

#[test]
fn tensorrt_rtx() {
    agrees(&TENSORRT_RTX);
}

#[test]
fn ctranslate2() {
    agrees(&CTRANSLATE2);
}

#[test]
fn xgboost() {
    agrees(&XGBOOST);
}

#[test]
fn jax() {
    agrees(&JAX);
}

#[test]
fn bitsandbytes() {
    agrees(&BITSANDBYTES);
}

#[test]
fn onnx_runtime() {
    agrees(&ONNX_RUNTIME);
}

#[test]
fn rmm() {
    agrees(&RMM);
}

#[test]
fn nvcomp() {
    agrees(&NVCOMP);
}

#[test]
fn kornia() {
    agrees(&KORNIA);
}

/// Python brings Tcl's plug-ins, which load only in their host.
#[test]
fn a_conda_environment() {
    let sandbox = Sandbox::new();
    let environment = sandbox.path("env");
    link_tree(&conda(&["python=3.11", "cuda-version=12.9", "cuda-nvrtc"]), &environment);
    let compile = || {
        let code = "import ctypes, sys; nvrtc = ctypes.CDLL(sys.prefix + '/lib/libnvrtc.so.12'); \
                    ctypes.CDLL(sys.prefix + '/lib/libnvrtc-builtins.so.12.9')";
        let mut python = std::process::Command::new(environment.join("bin/python"));
        python.env_clear().args(["-B", "-c", code]).run()
    };

    compile().ok();
    sandbox.audit(&environment, &[]).is_clean();

    let builtins = fs::canonicalize(environment.join("lib/libnvrtc-builtins.so.12.9")).unwrap();
    assert!(builtins.starts_with(&environment));
    fs::remove_file(builtins).unwrap();
    compile().fails();
    sandbox.cudalink(&["audit", "env"]).exits(1).prints("libnvrtc-builtins");
}
