//! The libraries of the CUDA toolkit.

use super::name_formats::{Dll, IrregularName};
use super::opens::{DlopenNeed, Naming, Opens};
use super::packaging::{Archive, Conda, Wheel};
use super::spec::{Abi, HeaderVersion, LibrarySpec};

/// Environment variables in which users give a toolkit's directory. They are searched in this
/// order.
pub const TOOLKIT_VARIABLES: [&str; 6] = [
    "CUDA_HOME",
    "CUDA_PATH",
    "CUDA_ROOT",
    "CUDA_TOOLKIT_ROOT_DIR",
    "CUDAToolkit_ROOT",
    "NVHPC_ROOT",
];

/// The libraries whose own version shows an installation's CUDA release, the most reliable first.
pub const NUMBERED_AS_CUDA: [&str; 4] = ["cudart", "nvrtc", "cupti", "nvJitLink"];

/// The CUDA runtime.
pub static CUDART: LibrarySpec = LibrarySpec {
    irregular_names: &[IrregularName {
        abi: 11,
        linux: "libcudart.so.11.0",
        windows: "cudart64_110.dll",
    }],
    conda: Conda::split("cuda-cudart"),
    header_version: Some(HeaderVersion::Packed("CUDART_VERSION")),
    follows_cuda_version: true,
    archives: &[Archive::required("cudart_static")],
    opens: &[Opens::library("cudart", "cuda", DlopenNeed::Always)],
    has_kernels: false,
    ..LibrarySpec::toolkit(
        "cudart",
        "cuda_runtime_api.h",
        Wheel::in_toolkit("nvidia-cuda-runtime", "cudart", &["nvidia/cuda_runtime"]),
    )
};

pub(super) static ROWS: &[&LibrarySpec] = &[
    &CUDART,
    &LibrarySpec {
        dll: Dll::WidthAndRelease,
        irregular_names: &[IrregularName {
            abi: 11,
            linux: "libnvrtc.so.11.2",
            windows: "nvrtc64_112_0.dll",
        }],
        conda: Conda::split("cuda-nvrtc"),
        follows_cuda_version: true,
        archives: &[
            Archive::required("nvrtc_static"),
            Archive::required("nvrtc-builtins_static"),
            Archive::required("nvptxcompiler_static"),
        ],
        opens: &[Opens::new(
            "nvrtc",
            "nvrtc-builtins",
            DlopenNeed::Always,
            Naming::OpenersMinor { version_function: "nvrtcVersion" },
        )],
        has_kernels: false,
        writes_ptx: true,
        ..LibrarySpec::toolkit(
            "nvrtc",
            "nvrtc.h",
            Wheel::in_toolkit("nvidia-cuda-nvrtc", "nvrtc", &["nvidia/cuda_nvrtc"]),
        )
    },
    &LibrarySpec {
        dll: Dll::Release,
        conda: Conda::split("libnvjitlink"),
        follows_cuda_version: true,
        first_cuda_major: Some(12),
        archives: &[
            Archive::required("nvJitLink_static"),
            Archive::required("nvptxcompiler_static"),
        ],
        has_kernels: false,
        ..LibrarySpec::toolkit(
            "nvJitLink",
            "nvJitLink.h",
            Wheel::in_toolkit("nvidia-nvjitlink", "nvjitlink", &["nvidia/nvjitlink"]),
        )
    },
    &LibrarySpec {
        dll: Dll::Release,
        conda: Conda::split("libnvfatbin"),
        follows_cuda_version: true,
        first_cuda_major: Some(12),
        archives: &[Archive::required("nvfatbin_static")],
        has_kernels: false,
        ..LibrarySpec::toolkit(
            "nvfatbin",
            "nvFatbin.h",
            Wheel::in_toolkit("nvidia-nvfatbin", "nvfatbin", &["nvidia/nvfatbin"]),
        )
    },
    &LibrarySpec {
        abi: Abi::Own(&[4]),
        dll: Dll::WidthAndRelease,
        conda: Conda::whole("cuda-nvvm-impl"),
        writes_ptx: true,
        ..LibrarySpec::toolkit(
            "nvvm",
            "nvvm.h",
            Wheel {
                earlier_name: Some("nvidia-cuda-nvcc"),
                ..Wheel::in_toolkit("nvidia-nvvm", "nvcc", &["nvidia/cuda_nvcc/nvvm"])
            },
        )
    },
    &LibrarySpec {
        archives: &[
            Archive::required("cublas_static"),
            Archive::required("cublasLt_static"),
            CULIBOS,
        ],
        linked_with: &["cublasLt"],
        same_release_as: Some("cublasLt"),
        ..cublas("cublas")
    },
    &LibrarySpec {
        archives: &[Archive::required("cublasLt_static"), CULIBOS],
        opens: &[Opens::library("cublasLt", "nvrtc", DlopenNeed::Optional)],
        ..cublas("cublasLt")
    },
    &LibrarySpec {
        archives: &[CUFFT, CULIBOS],
        opens: &[
            Opens::library("cufft", "nvJitLink", DlopenNeed::Possible),
            Opens::library("cufft", "nvrtc", DlopenNeed::Possible),
        ],
        ..cufft("cufft")
    },
    &LibrarySpec {
        archives: &[Archive::required("cufftw_static"), CUFFT, CULIBOS],
        ..cufft("cufftw")
    },
    &LibrarySpec {
        abi: Abi::PerCuda([10, 10, 10]),
        conda: Conda::split("libcurand"),
        header_version: Some(HeaderVersion::Macros(&[
            "CURAND_VER_MAJOR",
            "CURAND_VER_MINOR",
            "CURAND_VER_PATCH",
        ])),
        archives: &[Archive::required("curand_static"), CULIBOS],
        ..LibrarySpec::toolkit(
            "curand",
            "curand.h",
            Wheel::in_toolkit("nvidia-curand", "curand", &["nvidia/curand"]),
        )
    },
    &LibrarySpec {
        abi: Abi::PerCuda([11, 12, 12]),
        conda: Conda::split("libcusparse"),
        header_version: Some(HeaderVersion::Macros(&[
            "CUSPARSE_VER_MAJOR",
            "CUSPARSE_VER_MINOR",
            "CUSPARSE_VER_PATCH",
        ])),
        archives: &[
            Archive::required("cusparse_static"),
            Archive::optional("nvJitLink_static"),
            Archive::optional("nvptxcompiler_static"),
            CULIBOS,
        ],
        opens: &[Opens::library("cusparse", "nvJitLink", DlopenNeed::Possible)],
        ..LibrarySpec::toolkit(
            "cusparse",
            "cusparse.h",
            Wheel::in_toolkit("nvidia-cusparse", "cusparse", &["nvidia/cusparse"]),
        )
    },
    &LibrarySpec {
        archives: &[
            Archive::required("cusolver_static"),
            Archive::optional("cusolver_lapack_static"),
            Archive::optional("cusolver_metis_static"),
            Archive::optional("metis_static"),
            Archive::required("cusparse_static"),
            Archive::required("cublas_static"),
            Archive::required("cublasLt_static"),
            Archive::optional("nvJitLink_static"),
            Archive::optional("nvptxcompiler_static"),
            CULIBOS,
        ],
        ..cusolver("cusolver")
    },
    &cusolver("cusolverMg"),
    &npp("nppc", &[NPPC, CULIBOS]),
    &npp("nppial", &[Archive::required("nppial_static"), NPPC, CULIBOS]),
    &npp("nppicc", &[Archive::required("nppicc_static"), NPPC, CULIBOS]),
    &npp("nppidei", &[Archive::required("nppidei_static"), NPPC, CULIBOS]),
    &npp("nppif", &[Archive::required("nppif_static"), NPPC, CULIBOS]),
    &npp("nppig", &[Archive::required("nppig_static"), NPPC, CULIBOS]),
    &npp("nppim", &[Archive::required("nppim_static"), NPPC, CULIBOS]),
    &npp("nppist", &[Archive::required("nppist_static"), NPPC, CULIBOS]),
    &npp("nppisu", &[Archive::required("nppisu_static"), NPPC, CULIBOS]),
    &npp("nppitc", &[Archive::required("nppitc_static"), NPPC, CULIBOS]),
    &npp("npps", &[Archive::required("npps_static"), NPPC, CULIBOS]),
    &LibrarySpec {
        conda: Conda::split("libnvjpeg"),
        header_version: Some(HeaderVersion::Macros(&[
            "NVJPEG_VER_MAJOR",
            "NVJPEG_VER_MINOR",
            "NVJPEG_VER_PATCH",
        ])),
        archives: &[Archive::required("nvjpeg_static"), CULIBOS],
        ..LibrarySpec::toolkit(
            "nvjpeg",
            "nvjpeg.h",
            Wheel::in_toolkit("nvidia-nvjpeg", "nvjpeg", &["nvidia/nvjpeg"]),
        )
    },
    &LibrarySpec {
        abi: Abi::Own(&[0]),
        conda: Conda::split("libcufile"),
        archives: &[Archive::required("cufile_static"), CULIBOS],
        ..LibrarySpec::toolkit(
            "cufile",
            "cufile.h",
            Wheel::in_toolkit("nvidia-cufile", "cufile", &["nvidia/cufile"]),
        )
    },
    &LibrarySpec {
        conda: Conda::split("cuda-cupti"),
        follows_cuda_version: true,
        archives: &[Archive::required("cupti_static")],
        opens: &[Opens::new("cupti", "nvperf_host", DlopenNeed::Possible, Naming::Unversioned)],
        ..LibrarySpec::toolkit(
            "cupti",
            "cupti.h",
            Wheel::in_toolkit("nvidia-cuda-cupti", "cupti", &["nvidia/cuda_cupti"]),
        )
    },
    &LibrarySpec { aliases: &["nvtx"], ..nvtx("nvtx3interop") },
    &LibrarySpec { last_cuda_release: Some([12, 8]), ..nvtx("nvToolsExt") },
];

/// The threading layer that the static math libraries of most releases share.
const CULIBOS: Archive = Archive::optional("culibos");
/// cuFFT's archive, whose GPU code nvcc must link first (a *device link*). See "Static Library and
/// Callback Support" in <https://docs.nvidia.com/cuda/cufft/index.html>.
const CUFFT: Archive = Archive {
    without_device_link: Some("cufft_static_nocallback"),
    ..Archive::required("cufft_static")
};
/// NPP's core, which every other NPP archive needs.
const NPPC: Archive = Archive::required("nppc_static");

/// Makes a row with the fields that all libraries of the cuBLAS package share.
const fn cublas(name: &'static str) -> LibrarySpec {
    LibrarySpec {
        conda: Conda::split("libcublas"),
        header_version: Some(HeaderVersion::Macros(&[
            "CUBLAS_VER_MAJOR",
            "CUBLAS_VER_MINOR",
            "CUBLAS_VER_PATCH",
        ])),
        ..LibrarySpec::toolkit(
            name,
            "cublas_api.h",
            Wheel::in_toolkit("nvidia-cublas", "cublas", &["nvidia/cublas"]),
        )
    }
}

/// Makes a row with the fields that all libraries of the cuFFT package share.
const fn cufft(name: &'static str) -> LibrarySpec {
    LibrarySpec {
        abi: Abi::PerCuda([10, 11, 12]),
        conda: Conda::split("libcufft"),
        header_version: Some(HeaderVersion::Macros(&[
            "CUFFT_VER_MAJOR",
            "CUFFT_VER_MINOR",
            "CUFFT_VER_PATCH",
        ])),
        ..LibrarySpec::toolkit(
            name,
            "cufft.h",
            Wheel::in_toolkit("nvidia-cufft", "cufft", &["nvidia/cufft"]),
        )
    }
}

/// Makes a row with the fields that all libraries of the cuSOLVER package share.
const fn cusolver(name: &'static str) -> LibrarySpec {
    LibrarySpec {
        abi: Abi::PerCuda([11, 11, 12]),
        conda: Conda::split("libcusolver"),
        header_version: Some(HeaderVersion::Macros(&[
            "CUSOLVER_VER_MAJOR",
            "CUSOLVER_VER_MINOR",
            "CUSOLVER_VER_PATCH",
        ])),
        needs: &["cublas", "cusparse"],
        ..LibrarySpec::toolkit(
            name,
            "cusolver_common.h",
            Wheel::in_toolkit("nvidia-cusolver", "cusolver", &["nvidia/cusolver"]),
        )
    }
}

/// Makes a row with the fields that all libraries of the NPP package share.
const fn npp(name: &'static str, archives: &'static [Archive]) -> LibrarySpec {
    LibrarySpec {
        conda: Conda::split("libnpp"),
        header_version: Some(HeaderVersion::Macros(&[
            "NPP_VER_MAJOR",
            "NPP_VER_MINOR",
            "NPP_VER_PATCH",
        ])),
        archives,
        ..LibrarySpec::toolkit(
            name,
            "npp.h",
            Wheel::in_toolkit("nvidia-npp", "npp", &["nvidia/npp"]),
        )
    }
}

/// Makes a row with the fields that all libraries of the NVTX package share.
const fn nvtx(name: &'static str) -> LibrarySpec {
    LibrarySpec {
        abi: Abi::Own(&[1]),
        conda: Conda::split("cuda-nvtx"),
        ..LibrarySpec::toolkit(
            name,
            "nvtx3/nvToolsExt.h",
            Wheel::in_toolkit("nvidia-nvtx", "nvtx", &["nvidia/nvtx"]),
        )
    }
}
