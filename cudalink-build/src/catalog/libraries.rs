//! The table. A new library is one row.

use super::Abi::{Own, PerCuda, SameAsCuda};
use super::{LibrarySpec, Role};

const TOOLKIT: LibrarySpec = LibrarySpec {
    name: "",
    role: Role::Toolkit,
    abi: SameAsCuda,
    dll: "",
    pip: "",
    extra: "",
    wheel_dirs: &[],
    conda: "",
    header: "",
    macros: &[],
    needs: &[],
    archives: &[],
    linked_with: &[],
    cuda_marks: &[],
};
const DRIVER: LibrarySpec = LibrarySpec { role: Role::Driver, abi: Own(&[1]), ..TOOLKIT };
const ADD_ON: LibrarySpec = LibrarySpec { role: Role::AddOn, ..TOOLKIT };

#[rustfmt::skip]
mod families {
    use super::*;
    pub const CUBLAS: LibrarySpec = LibrarySpec { pip: "nvidia-cublas", extra: "cublas", wheel_dirs: &["nvidia/cublas"], conda: "libcublas", header: "cublas_api.h", macros: &["CUBLAS_VER_MAJOR", "CUBLAS_VER_MINOR", "CUBLAS_VER_PATCH"], ..TOOLKIT };
    pub const CUFFT: LibrarySpec = LibrarySpec { abi: PerCuda([10, 11, 12]), pip: "nvidia-cufft", extra: "cufft", wheel_dirs: &["nvidia/cufft"], conda: "libcufft", header: "cufft.h", macros: &["CUFFT_VER_MAJOR", "CUFFT_VER_MINOR", "CUFFT_VER_PATCH"], ..TOOLKIT };
    pub const CUSOLVER: LibrarySpec = LibrarySpec { abi: PerCuda([11, 11, 12]), pip: "nvidia-cusolver", extra: "cusolver", wheel_dirs: &["nvidia/cusolver"], conda: "libcusolver", header: "cusolver_common.h", macros: &["CUSOLVER_VER_MAJOR", "CUSOLVER_VER_MINOR", "CUSOLVER_VER_PATCH"], needs: &["cublas", "cusparse"], ..TOOLKIT };
    pub const NPP: LibrarySpec = LibrarySpec { pip: "nvidia-npp", extra: "npp", wheel_dirs: &["nvidia/npp"], conda: "libnpp", header: "npp.h", macros: &["NPP_VER_MAJOR", "NPP_VER_MINOR", "NPP_VER_PATCH"], ..TOOLKIT };
    pub const NVTX: LibrarySpec = LibrarySpec { abi: Own(&[1]), pip: "nvidia-nvtx", extra: "nvtx", wheel_dirs: &["nvidia/nvtx"], conda: "cuda-nvtx", header: "nvtx3/nvToolsExt.h", ..TOOLKIT };
    pub const TENSORRT: LibrarySpec = LibrarySpec { abi: Own(&[8, 10, 11]), pip: "tensorrt-cu{}-libs", wheel_dirs: &["tensorrt_libs"], header: "NvInferVersion.h", macros: &["NV_TENSORRT_MAJOR", "NV_TENSORRT_MINOR", "NV_TENSORRT_PATCH"], ..ADD_ON };
}
use families::*;

#[rustfmt::skip]
pub static LIBRARIES: &[LibrarySpec] = &[
    LibrarySpec { name: "cuda", dll: "nvcuda", pip: "nvidia-cuda-runtime", extra: "cudart", wheel_dirs: &["nvidia/cuda_runtime"], conda: "cuda-driver-dev", header: "cuda.h", ..DRIVER },
    LibrarySpec { name: "nvidia-ml", dll: "nvml", pip: "nvidia-nvml-dev", extra: "nvml", wheel_dirs: &["nvidia/nvml_dev"], conda: "cuda-nvml-dev", header: "nvml.h", ..DRIVER },

    LibrarySpec { name: "cudart", pip: "nvidia-cuda-runtime", extra: "cudart", wheel_dirs: &["nvidia/cuda_runtime"], conda: "cuda-cudart", header: "cuda_runtime_api.h", archives: &["cudart_static"], ..TOOLKIT },
    LibrarySpec { name: "nvrtc", pip: "nvidia-cuda-nvrtc", extra: "nvrtc", wheel_dirs: &["nvidia/cuda_nvrtc"], conda: "cuda-nvrtc", header: "nvrtc.h", archives: &["nvrtc_static", "nvrtc-builtins_static", "nvptxcompiler_static"], ..TOOLKIT },
    LibrarySpec { name: "nvJitLink", pip: "nvidia-nvjitlink", extra: "nvjitlink", wheel_dirs: &["nvidia/nvjitlink"], conda: "libnvjitlink", header: "nvJitLink.h", archives: &["nvJitLink_static", "nvptxcompiler_static"], ..TOOLKIT },
    LibrarySpec { name: "nvfatbin", pip: "nvidia-nvfatbin", extra: "nvfatbin", wheel_dirs: &["nvidia/nvfatbin"], conda: "libnvfatbin", header: "nvFatbin.h", archives: &["nvfatbin_static"], ..TOOLKIT },
    LibrarySpec { name: "nvvm", abi: Own(&[4]), pip: "nvidia-nvvm", extra: "nvcc", wheel_dirs: &["nvidia/cuda_nvcc/nvvm"], conda: "cuda-nvvm", header: "nvvm.h", ..TOOLKIT },
    LibrarySpec { name: "cublas", linked_with: &["cublasLt"], archives: &["cublas_static", "cublasLt_static", "?culibos"], ..CUBLAS },
    LibrarySpec { name: "cublasLt", archives: &["cublasLt_static", "?culibos"], ..CUBLAS },
    LibrarySpec { name: "cufft", archives: &["cufft_static", "?culibos"], ..CUFFT },
    LibrarySpec { name: "cufftw", archives: &["cufftw_static", "cufft_static", "?culibos"], ..CUFFT },
    LibrarySpec { name: "curand", abi: PerCuda([10, 10, 10]), pip: "nvidia-curand", extra: "curand", wheel_dirs: &["nvidia/curand"], conda: "libcurand", header: "curand.h", macros: &["CURAND_VER_MAJOR", "CURAND_VER_MINOR", "CURAND_VER_PATCH"], archives: &["curand_static", "?culibos"], ..TOOLKIT },
    LibrarySpec { name: "cusparse", abi: PerCuda([11, 12, 12]), pip: "nvidia-cusparse", extra: "cusparse", wheel_dirs: &["nvidia/cusparse"], conda: "libcusparse", header: "cusparse.h", macros: &["CUSPARSE_VER_MAJOR", "CUSPARSE_VER_MINOR", "CUSPARSE_VER_PATCH"], archives: &["cusparse_static", "?nvJitLink_static", "?nvptxcompiler_static", "?culibos"], ..TOOLKIT },
    LibrarySpec { name: "cusolver", archives: &["cusolver_static", "?cusolver_lapack_static", "?cusolver_metis_static", "?metis_static", "cusparse_static", "cublas_static", "cublasLt_static", "?nvJitLink_static", "?nvptxcompiler_static", "?culibos"], ..CUSOLVER },
    LibrarySpec { name: "cusolverMg", ..CUSOLVER },
    LibrarySpec { name: "nppc", archives: &["nppc_static", "?culibos"], ..NPP },
    LibrarySpec { name: "nppial", archives: &["nppial_static", "nppc_static", "?culibos"], ..NPP },
    LibrarySpec { name: "nppicc", archives: &["nppicc_static", "nppc_static", "?culibos"], ..NPP },
    LibrarySpec { name: "nppidei", archives: &["nppidei_static", "nppc_static", "?culibos"], ..NPP },
    LibrarySpec { name: "nppif", archives: &["nppif_static", "nppc_static", "?culibos"], ..NPP },
    LibrarySpec { name: "nppig", archives: &["nppig_static", "nppc_static", "?culibos"], ..NPP },
    LibrarySpec { name: "nppim", archives: &["nppim_static", "nppc_static", "?culibos"], ..NPP },
    LibrarySpec { name: "nppist", archives: &["nppist_static", "nppc_static", "?culibos"], ..NPP },
    LibrarySpec { name: "nppisu", archives: &["nppisu_static", "nppc_static", "?culibos"], ..NPP },
    LibrarySpec { name: "nppitc", archives: &["nppitc_static", "nppc_static", "?culibos"], ..NPP },
    LibrarySpec { name: "npps", archives: &["npps_static", "nppc_static", "?culibos"], ..NPP },
    LibrarySpec { name: "nvjpeg", pip: "nvidia-nvjpeg", extra: "nvjpeg", wheel_dirs: &["nvidia/nvjpeg"], conda: "libnvjpeg", header: "nvjpeg.h", macros: &["NVJPEG_VER_MAJOR", "NVJPEG_VER_MINOR", "NVJPEG_VER_PATCH"], archives: &["nvjpeg_static", "?culibos"], ..TOOLKIT },
    LibrarySpec { name: "cufile", abi: Own(&[0]), pip: "nvidia-cufile", extra: "cufile", wheel_dirs: &["nvidia/cufile"], conda: "libcufile", header: "cufile.h", archives: &["cufile_static", "?culibos"], ..TOOLKIT },
    LibrarySpec { name: "cupti", pip: "nvidia-cuda-cupti", extra: "cupti", wheel_dirs: &["nvidia/cuda_cupti"], conda: "cuda-cupti", header: "cupti.h", archives: &["cupti_static"], ..TOOLKIT },
    LibrarySpec { name: "nvtx3interop", ..NVTX },
    LibrarySpec { name: "nvToolsExt", ..NVTX },

    LibrarySpec { name: "cudnn", abi: Own(&[8, 9]), pip: "nvidia-cudnn-cu{}", wheel_dirs: &["nvidia/cudnn", "nvidia/cudnn_jit"], conda: "cudnn", header: "cudnn_version.h", macros: &["CUDNN_MAJOR", "CUDNN_MINOR", "CUDNN_PATCHLEVEL"], needs: &["cublas", "nvrtc"], cuda_marks: &[("cudnn_adv", "cublasLt"), ("cudnn_ops_infer", "cublasLt"), ("cudnn_engines_precompiled", "cublasLt")], ..ADD_ON },
    LibrarySpec { name: "nccl", abi: Own(&[2]), pip: "nvidia-nccl-cu{}", wheel_dirs: &["nvidia/nccl"], conda: "nccl", header: "nccl.h", macros: &["NCCL_MAJOR", "NCCL_MINOR", "NCCL_PATCH"], archives: &["nccl_static", "cudart_static"], cuda_marks: &[("nccl", "+cuda")], ..ADD_ON },
    LibrarySpec { name: "cutensor", abi: Own(&[1, 2]), pip: "cutensor-cu{}", wheel_dirs: &["cutensor"], conda: "cutensor", header: "cutensor.h", macros: &["CUTENSOR_MAJOR", "CUTENSOR_MINOR", "CUTENSOR_PATCH"], needs: &["cublas"], archives: &["cutensor_static", "cublasLt_static", "?culibos"], cuda_marks: &[("cutensor", "cublasLt")], ..ADD_ON },
    LibrarySpec { name: "cusparseLt", abi: Own(&[0]), pip: "nvidia-cusparselt-cu{}", wheel_dirs: &["nvidia/cusparselt", "cusparselt"], conda: "cusparselt", header: "cusparseLt.h", macros: &["CUSPARSELT_VER_MAJOR", "CUSPARSELT_VER_MINOR", "CUSPARSELT_VER_PATCH"], ..ADD_ON },
    LibrarySpec { name: "cudss", abi: Own(&[0, 1]), pip: "nvidia-cudss-cu{}", conda: "libcudss", header: "cudss.h", needs: &["cublas"], cuda_marks: &[("cudss", "cublas")], ..ADD_ON },
    LibrarySpec { name: "nvshmem_host", abi: Own(&[3]), pip: "nvidia-nvshmem-cu{}", wheel_dirs: &["nvidia/nvshmem"], conda: "libnvshmem3", header: "nvshmem.h", ..ADD_ON },
    LibrarySpec { name: "nvinfer", ..TENSORRT },
    LibrarySpec { name: "nvinfer_plugin", ..TENSORRT },
    LibrarySpec { name: "nvonnxparser", ..TENSORRT },
    LibrarySpec { name: "torch", abi: Own(&[]), pip: "torch", wheel_dirs: &["torch"], conda: "libtorch", header: "torch/script.h", macros: &["TORCH_VERSION_MAJOR", "TORCH_VERSION_MINOR", "TORCH_VERSION_PATCH"], linked_with: &["torch_cuda", "torch_cpu", "c10_cuda", "c10"], cuda_marks: &[("c10_cuda", "cudart")], ..ADD_ON },
    LibrarySpec { name: "onnxruntime", abi: Own(&[1]), pip: "onnxruntime-gpu", wheel_dirs: &["onnxruntime/capi"], conda: "onnxruntime-cpp", header: "onnxruntime_c_api.h", needs: &["cudart", "cublas", "curand", "cufft", "cudnn"], cuda_marks: &[("onnxruntime_providers_cuda", "cudart")], ..ADD_ON },
];
