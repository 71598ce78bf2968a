//! Whole Python packages as people install them. The audit must agree with really importing each,
//! both as it is and with one library taken away.

use crate::prelude::*;

struct Package {
    /// What is installed, with its dependencies.
    requirements: &'static [&'static str],
    /// Python code that loads its native parts, and needs no GPU.
    code: &'static str,
    /// A library, or a directory of them, without which that code fails.
    vital: &'static str,
}

#[track_caller]
fn agrees(python: &str, package: Package) {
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
    agrees(
        "3.11",
        Package {
            requirements: &["cupy-cuda13x[ctk]==14.2.0"],
            code: "import cupy; \
                   from cupy_backends.cuda.libs import cublas, curand, cusolver, cusparse",
            vital: "nvidia/cu13/lib/libcurand.so.10",
        },
    );
}

#[test]
fn faiss() {
    agrees(
        "3.11",
        Package {
            requirements: &["faiss-gpu-cu12==1.14.1.post1"],
            code: "import faiss; faiss.IndexFlatL2(2)",
            vital: "nvidia/cuda_runtime/lib/libcudart.so.12",
        },
    );
}

#[test]
fn tensorrt_8() {
    agrees(
        "3.10",
        Package {
            requirements: &["tensorrt==8.6.0", CUDNN_8, CUBLAS_12],
            code: "import tensorrt; tensorrt.Logger()",
            vital: "nvidia/cudnn/lib/libcudnn.so.8",
        },
    );
}

#[test]
fn tensorrt_lean() {
    agrees(
        "3.11",
        Package {
            requirements: &[
                "tensorrt-lean-cu13-bindings==11.4.*",
                "tensorrt-lean-cu13-libs==11.4.*",
            ],
            code: "import tensorrt_lean_bindings as trt; trt.Logger()",
            vital: "tensorrt_lean_libs/libnvinfer_lean.so.11",
        },
    );
}

#[test]
fn tensorrt_rtx() {
    agrees(
        "3.11",
        Package {
            requirements: &["tensorrt-rtx-cu13-bindings==1.7.*", "tensorrt-rtx-cu13-libs==1.7.*"],
            code: "import tensorrt_rtx_bindings as trt; trt.Logger()",
            vital: "tensorrt_rtx_libs/libtensorrt_rtx.so.1",
        },
    );
}

#[test]
fn ctranslate2() {
    agrees(
        "3.11",
        Package {
            requirements: &["ctranslate2==4.9.5"],
            code: "import ctranslate2; ctranslate2.get_cuda_device_count()",
            vital: "ctranslate2.libs",
        },
    );
}

#[test]
fn xgboost() {
    agrees(
        "3.11",
        Package {
            requirements: &["xgboost==3.2.0"],
            code: "import xgboost",
            vital: "xgboost.libs",
        },
    );
}

#[test]
fn jax() {
    agrees(
        "3.11",
        Package {
            requirements: &["jax[cuda13-local]==0.10.2"],
            code: "import jax, jax_cuda13_plugin._versions",
            vital: "jaxlib/libjax_common.so",
        },
    );
}

#[test]
fn bitsandbytes() {
    agrees(
        "3.11",
        Package {
            requirements: &["bitsandbytes==0.51.0", "torch==2.16.0"],
            code: "import bitsandbytes as b, ctypes; \
                   ctypes.CDLL(b.__path__[0] + '/libbitsandbytes_cuda130.so')",
            vital: "nvidia/cu13/lib/libcublasLt.so.13",
        },
    );
}

#[test]
fn onnx_runtime() {
    agrees(
        "3.11",
        Package {
            requirements: &["onnxruntime-gpu[cuda,cudnn]==1.32.0"],
            code: "import ctypes, onnxruntime as ort; ort.preload_dlls(); \
               ctypes.CDLL('libcurand.so.10')",
            vital: "nvidia/cu13/lib/libcurand.so.10",
        },
    );
}

#[test]
fn rmm() {
    agrees(
        "3.11",
        Package {
            requirements: &["rmm-cu12==26.10.*"],
            code: "import rmm",
            vital: "rapids_logger/lib64/librapids_logger.so",
        },
    );
}

#[test]
fn nvcomp() {
    agrees(
        "3.11",
        Package {
            requirements: &["nvidia-nvcomp-cu12==6.0.0.12"],
            code: "import nvidia.nvcomp",
            vital: "nvidia/libnvcomp/lib64/libnvcomp.so.6",
        },
    );
}

#[test]
fn kornia() {
    agrees(
        "3.11",
        Package {
            requirements: &["kornia-rs[cuda]==0.2.0"],
            code: "import ctypes, kornia_rs; ctypes.CDLL('libnvrtc.so.12')",
            vital: "nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
        },
    );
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
