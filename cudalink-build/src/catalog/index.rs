//! Lists the catalog's rows, one for each library, and finds a row by its link name, its header or
//! its wheel.

use super::spec::{LibrarySpec, Role};
use super::{add_ons, cudnn, driver, onnxruntime, tensorrt, toolkit, torch};
use crate::util::text::unique;
use std::sync::LazyLock;

/// All rows, grouped by the file that defines them. Libraries are listed in this order, and their
/// `root_variables` are searched in this order.
static FAMILIES: [&[&LibrarySpec]; 7] = [
    driver::ROWS,
    toolkit::ROWS,
    cudnn::ROWS,
    add_ons::ROWS,
    tensorrt::ROWS,
    torch::ROWS,
    onnxruntime::ROWS,
];

/// An `#include` path that starts with one of these prefixes names a header of the CUDA runtime, or
/// a header that ships with the runtime.
#[rustfmt::skip]
const RUNTIME_HEADER_PREFIXES: [&str; 29] = [
    "builtin_types.h", "channel_descriptor.h", "cooperative_groups", "crt/", "cub/", "cuComplex.h",
    "cuda/", "cuda_", "cudaEGL", "cudaGL", "cudaProfilerTypedefs.h", "cudaTypedefs.h", "cudaVDPAU",
    "device_atomic_functions.h", "device_double_functions.h", "device_functions.h",
    "device_launch_parameters.h", "device_types.h", "driver_functions.h", "driver_types.h",
    "library_types.h", "math_constants.h", "mma.h", "nv/target", "surface_types.h",
    "texture_types.h", "thrust/", "vector_functions.h", "vector_types.h",
];

/// The prefixes of the `#include` paths that do not start with the name of their library, each with
/// that name.
const IRREGULAR_HEADERS: [(&str, &str); 9] = [
    ("cudalibxt.h", "cufft"),
    ("cuda_stdint.h", "cupti"),
    ("nppdefs.h", "nppc"),
    ("nppi.h", "nppc"),
    ("nppi_", "nppc"),
    ("nvblas.h", "cublas"),
    ("nvperf_", "cupti"),
    ("nvtx3/", "nvtx3interop"),
    ("nvtxw3/", "nvtx3interop"),
];

/// Every row of the catalog.
pub fn libraries() -> impl Iterator<Item = &'static LibrarySpec> + Clone {
    FAMILIES.iter().copied().flatten().copied()
}

/// Finds the row with this name, ignoring case.
pub fn by_name(name: &str) -> Option<&'static LibrarySpec> {
    libraries().find(|spec| spec.name.eq_ignore_ascii_case(name))
}

/// Finds the library that `-l<name>` links, shared or static: `cufft`, `cufft_static` and
/// `cufft_static_nocallback` are all cuFFT.
pub fn by_link_name(name: &str) -> Option<&'static LibrarySpec> {
    by_archive_stem(name).or_else(|| by_name(name))
}

/// Finds the library that a static archive such as `cufft_static` is named after.
pub(super) fn by_archive_stem(stem: &str) -> Option<&'static LibrarySpec> {
    let (library, _edition) = stem.split_once("_static")?;
    by_name(library)
}

/// Finds the NVIDIA library that a header belongs to, given the path in the `#include`.
pub fn by_header(header: &str) -> Option<&'static LibrarySpec> {
    if let Some(spec) = by_header_prefix(header) {
        return Some(spec);
    }
    if let Some(spec) = libraries().find(|spec| spec.is_from_nvidia() && spec.header == header) {
        return Some(spec);
    }

    if let Some((_, name)) = IRREGULAR_HEADERS.iter().find(|(start, _)| header.starts_with(start)) {
        return by_name(name);
    }

    let is_runtime_header = RUNTIME_HEADER_PREFIXES.iter().any(|prefix| header.starts_with(prefix));
    is_runtime_header.then_some(&toolkit::CUDART)
}

/// Finds the library whose name is a prefix of a header's name, as in `cublas_v2.h` and
/// `cusolverDn.h`. The longest name wins, so `cublasLt.h` is not taken for a header of `cublas`.
fn by_header_prefix(header: &str) -> Option<&'static LibrarySpec> {
    let lower = header.to_lowercase();
    let stem = lower.split('.').next()?;
    if stem.contains('/') {
        return None;
    }

    // Skip the driver. Its name is `cuda`, so it would match `cuda_runtime.h`, which is cudart's.
    libraries()
        .filter(|spec| spec.is_from_nvidia() && spec.role != Role::Driver)
        .filter(|spec| stem.starts_with(&spec.name.to_lowercase()))
        .max_by_key(|spec| spec.name.len())
}

/// The directories at the top of site-packages that hold libraries of the catalog.
pub fn wheel_top_dirs() -> &'static [&'static str] {
    static TOP_DIRS: LazyLock<Vec<&str>> = LazyLock::new(|| {
        let dirs = libraries().flat_map(|spec| spec.wheel.dirs);
        unique(dirs.filter_map(|dir| dir.split('/').next()))
    });
    &TOP_DIRS
}

/// Whether a wheel may hold CUDA libraries, judging by its normalised name. This is true for names
/// that start with `nvidia` or `cu`, and for every wheel that a row names.
pub fn may_hold_cuda(wheel_name: &str) -> bool {
    wheel_name.starts_with("nvidia")
        || wheel_name.starts_with("cu")
        || libraries().any(|spec| is_wheel_of(spec, wheel_name))
}

/// Whether `wheel_name` is a wheel of `spec`, for any CUDA major. A wheel may also be named after
/// the library itself, as `onnxruntime` is.
fn is_wheel_of(spec: &LibrarySpec, wheel_name: &str) -> bool {
    match spec.wheel.name.split_once("-cu{}") {
        Some((product, _)) => wheel_name.starts_with(product),
        None => wheel_name == spec.wheel.name || wheel_name == spec.name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::Naming;

    #[test]
    fn rows_are_unique_and_refer_to_rows() {
        for spec in libraries() {
            let name = spec.name;
            assert_eq!(libraries().filter(|other| *other == spec).count(), 1, "{name}");
            assert!(spec.needs.iter().all(|needed| by_name(needed).is_some()), "{name}");
            assert_eq!(spec.driver_api.is_some(), spec.role == Role::Driver, "{name}");
            assert_eq!(spec.wheel.toolkit_extra.is_none(), spec.role == Role::AddOn, "{name}");
            for opens in spec.opens {
                assert_eq!(
                    by_name(opens.opened).is_some(),
                    opens.naming == Naming::Soname,
                    "{opens:?}"
                );
            }
        }
    }

    #[test]
    fn a_link_name_may_name_an_archive() {
        for (link_name, library) in [
            ("cublasLt", Some("cublasLt")),
            ("cublasLt_static", Some("cublasLt")),
            ("cufft_static_nocallback", Some("cufft")),
            ("nvptxcompiler_static", None),
            ("culibos", None),
            ("tensorrt", None),
        ] {
            assert_eq!(by_link_name(link_name).map(|spec| spec.name), library, "{link_name}");
        }
    }

    #[test]
    fn a_header_leads_to_its_library() {
        for (header, library) in [
            ("cuda.h", Some("cuda")),
            ("cuda_runtime.h", Some("cudart")),
            ("thrust/sort.h", Some("cudart")),
            ("cublas_v2.h", Some("cublas")),
            ("cublasLt.h", Some("cublasLt")),
            ("cudnn.h", Some("cudnn")),
            ("NvInfer.h", Some("nvinfer")),
            ("nvml.h", Some("nvidia-ml")),
            ("curl/curl.h", None),
            ("cudart/mine.h", None),
        ] {
            assert_eq!(by_header(header).map(|spec| spec.name), library, "{header}");
        }
    }

    #[test]
    fn a_soname_does_not_tell_the_major_and_the_future_is_accepted() {
        for (name, abi, major, fits) in [
            ("cufft", 12, 13, true),
            ("cufft", 11, 13, false),
            ("cufft", 12, 12, false),
            ("cusparse", 12, 12, true),
            ("cusparse", 12, 13, true),
            ("cusparse", 12, 11, false),
            ("cudart", 14, 14, true),
            ("cufft", 13, 14, true),
            ("curand", 11, 13, true),
        ] {
            assert_eq!(
                by_name(name).unwrap().abi_fits(abi, major),
                fits,
                "{name} {abi} in CUDA {major}"
            );
        }
    }

    #[test]
    fn toolkit_wheels_lost_their_suffix_with_cuda_13() {
        for (name, major, wheel) in [
            ("cudart", 12, "nvidia-cuda-runtime-cu12"),
            ("cudart", 13, "nvidia-cuda-runtime"),
            ("nvvm", 12, "nvidia-cuda-nvcc-cu12"),
            ("nvvm", 13, "nvidia-nvvm"),
            ("cudnn", 13, "nvidia-cudnn-cu13"),
            ("nvinfer", 12, "tensorrt-cu12-libs"),
        ] {
            assert_eq!(by_name(name).unwrap().wheel_name(major), wheel);
        }
    }
}
