//! The driver's libraries. Their packages hold only headers and link-time stubs.

use super::name_formats::Dll;
use super::packaging::{Conda, Wheel};
use super::spec::{Abi, DriverApi, HeaderVersion, LibrarySpec, Role};

pub(super) static ROWS: &[&LibrarySpec] = &[&DRIVER, &NVML, &VIDEO_DECODER, &VIDEO_ENCODER];

/// The wheel that has `cuda.h`.
const DRIVER_WHEEL: Wheel =
    Wheel::in_toolkit("nvidia-cuda-runtime", "cudart", &["nvidia/cuda_runtime"]);

/// The CUDA driver API.
pub static DRIVER: LibrarySpec = LibrarySpec {
    aliases: &["driver", "nvcuda"],
    role: Role::Driver,
    abi: Abi::Own(&[1]),
    dll: Dll::Named("nvcuda"),
    conda: Conda::whole("cuda-driver-dev"),
    header_version: Some(HeaderVersion::Packed("CUDA_VERSION")),
    follows_cuda_version: true,
    driver_api: Some(DriverApi {
        function_prefix: "cu",
        extra_headers: &[
            "cudaProfiler.h",
            "cudaProfilerTypedefs.h",
            "cudaGL.h",
            "cudaEGL.h",
            "cudaVDPAU.h",
        ],
        import_library: "cuda.lib",
        functions: &[],
    }),
    ..LibrarySpec::toolkit("cuda", "cuda.h", DRIVER_WHEEL)
};

/// The NVIDIA Management Library, which `nvidia-smi` is built on.
static NVML: LibrarySpec = LibrarySpec {
    aliases: &["nvml"],
    role: Role::Driver,
    abi: Abi::Own(&[1]),
    dll: Dll::Named("nvml"),
    conda: Conda::whole("cuda-nvml-dev"),
    driver_api: Some(DriverApi {
        function_prefix: "nvml",
        extra_headers: &[],
        import_library: "nvml.lib",
        functions: &[],
    }),
    ..LibrarySpec::toolkit(
        "nvidia-ml",
        "nvml.h",
        Wheel::in_toolkit("nvidia-nvml-dev", "nvml", &["nvidia/nvml_dev"]),
    )
};

// The headers of the two video libraries come only with NVIDIA's Video Codec SDK. See
// <https://docs.nvidia.com/video-technologies/video-codec-sdk/13.0/index.html>.

/// NVDEC, the video decoder.
static VIDEO_DECODER: LibrarySpec = LibrarySpec {
    aliases: &["nvdec"],
    dll: Dll::Named("nvcuvid"),
    driver_api: Some(DriverApi {
        function_prefix: "cuvid",
        extra_headers: &[],
        import_library: "nvcuvid.lib",
        functions: &[
            "cuvidCreateDecoder",
            "cuvidCreateVideoParser",
            "cuvidCreateVideoSource",
            "cuvidCreateVideoSourceW",
            "cuvidCtxLock",
            "cuvidCtxLockCreate",
            "cuvidCtxLockDestroy",
            "cuvidCtxUnlock",
            "cuvidDecodePicture",
            "cuvidDestroyDecoder",
            "cuvidDestroyVideoParser",
            "cuvidDestroyVideoSource",
            "cuvidGetDecodeStatus",
            "cuvidGetDecoderCaps",
            "cuvidGetSourceAudioFormat",
            "cuvidGetSourceVideoFormat",
            "cuvidGetVideoSourceState",
            "cuvidMapVideoFrame",
            "cuvidMapVideoFrame64",
            "cuvidParseVideoData",
            "cuvidReconfigureDecoder",
            "cuvidSetVideoSourceState",
            "cuvidUnmapVideoFrame",
            "cuvidUnmapVideoFrame64",
        ],
    }),
    ..video_library("nvcuvid", "nvcuvid.h")
};

/// NVENC, the video encoder. Its other functions are reached through a table that the first fills.
static VIDEO_ENCODER: LibrarySpec = LibrarySpec {
    aliases: &["nvenc"],
    dll: Dll::Named("nvEncodeAPI64"),
    driver_api: Some(DriverApi {
        function_prefix: "NvEncode",
        extra_headers: &[],
        import_library: "nvencodeapi.lib",
        functions: &["NvEncodeAPICreateInstance", "NvEncodeAPIGetMaxSupportedVersion"],
    }),
    ..video_library("nvidia-encode", "nvEncodeAPI.h")
};

/// Makes a row with the fields that the video libraries share. Both are used with the driver API, so
/// they have its packages.
const fn video_library(name: &'static str, header: &'static str) -> LibrarySpec {
    LibrarySpec {
        role: Role::Driver,
        abi: Abi::Own(&[1]),
        conda: Conda::whole("cuda-driver-dev"),
        ..LibrarySpec::toolkit(name, header, DRIVER_WHEEL)
    }
}
