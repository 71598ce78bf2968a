//! Whole Python packages as people install them, for the heavy tests and the benchmark.

use crate::packages::{CUBLAS_12, CUDNN_8};

/// A package, with a way to see whether it loads.
pub struct Package {
    /// The version of Python that it is installed for.
    pub python: &'static str,
    /// What is installed, with its dependencies.
    pub requirements: &'static [&'static str],
    /// Python code that loads its native parts, and needs no GPU.
    pub code: &'static str,
    /// A library, or a directory of them, without which that code fails.
    pub vital: &'static str,
}

pub const ALL: &[Package] = &[
    CUPY,
    FAISS,
    TENSORRT_8,
    TENSORRT_LEAN,
    TENSORRT_RTX,
    CTRANSLATE2,
    XGBOOST,
    JAX,
    BITSANDBYTES,
    ONNX_RUNTIME,
    RMM,
    NVCOMP,
    KORNIA,
];

pub const CUPY: Package = Package {
    python: "3.11",
    requirements: &["cupy-cuda13x[ctk]==14.2.0"],
    code: "import cupy; \
           from cupy_backends.cuda.libs import cublas, curand, cusolver, cusparse",
    vital: "nvidia/cu13/lib/libcurand.so.10",
};

pub const FAISS: Package = Package {
    python: "3.11",
    requirements: &["faiss-gpu-cu12==1.14.1.post1"],
    code: "import faiss; faiss.IndexFlatL2(2)",
    vital: "nvidia/cuda_runtime/lib/libcudart.so.12",
};

pub const TENSORRT_8: Package = Package {
    python: "3.10",
    requirements: &["tensorrt==8.6.0", CUDNN_8, CUBLAS_12],
    code: "import tensorrt; tensorrt.Logger()",
    vital: "nvidia/cudnn/lib/libcudnn.so.8",
};

pub const TENSORRT_LEAN: Package = Package {
    python: "3.11",
    requirements: &["tensorrt-lean-cu13-bindings==11.4.*", "tensorrt-lean-cu13-libs==11.4.*"],
    code: "import tensorrt_lean_bindings as trt; trt.Logger()",
    vital: "tensorrt_lean_libs/libnvinfer_lean.so.11",
};

pub const TENSORRT_RTX: Package = Package {
    python: "3.11",
    requirements: &["tensorrt-rtx-cu13-bindings==1.7.*", "tensorrt-rtx-cu13-libs==1.7.*"],
    code: "import tensorrt_rtx_bindings as trt; trt.Logger()",
    vital: "tensorrt_rtx_libs/libtensorrt_rtx.so.1",
};

pub const CTRANSLATE2: Package = Package {
    python: "3.11",
    requirements: &["ctranslate2==4.9.5"],
    code: "import ctranslate2; ctranslate2.get_cuda_device_count()",
    vital: "ctranslate2.libs",
};

pub const XGBOOST: Package = Package {
    python: "3.11",
    requirements: &["xgboost==3.2.0"],
    code: "import xgboost",
    vital: "xgboost.libs",
};

pub const JAX: Package = Package {
    python: "3.11",
    requirements: &["jax[cuda13-local]==0.10.2"],
    code: "import jax, jax_cuda13_plugin._versions",
    vital: "jaxlib/libjax_common.so",
};

pub const BITSANDBYTES: Package = Package {
    python: "3.11",
    requirements: &["bitsandbytes==0.51.0", "torch==2.16.0"],
    code: "import bitsandbytes as b, ctypes; \
           ctypes.CDLL(b.__path__[0] + '/libbitsandbytes_cuda130.so')",
    vital: "nvidia/cu13/lib/libcublasLt.so.13",
};

pub const ONNX_RUNTIME: Package = Package {
    python: "3.11",
    requirements: &["onnxruntime-gpu[cuda,cudnn]==1.32.0"],
    code: "import ctypes, onnxruntime as ort; ort.preload_dlls(); \
       ctypes.CDLL('libcurand.so.10')",
    vital: "nvidia/cu13/lib/libcurand.so.10",
};

pub const RMM: Package = Package {
    python: "3.11",
    requirements: &["rmm-cu12==26.10.*"],
    code: "import rmm",
    vital: "rapids_logger/lib64/librapids_logger.so",
};

pub const NVCOMP: Package = Package {
    python: "3.11",
    requirements: &["nvidia-nvcomp-cu12==6.0.0.12"],
    code: "import nvidia.nvcomp",
    vital: "nvidia/libnvcomp/lib64/libnvcomp.so.6",
};

pub const KORNIA: Package = Package {
    python: "3.11",
    requirements: &["kornia-rs[cuda]==0.2.0"],
    code: "import ctypes, kornia_rs; ctypes.CDLL('libnvrtc.so.12')",
    vital: "nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
};
