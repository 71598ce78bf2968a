//! TensorRT.

use super::opens::{Naming, Need, Opens};
use super::packaging::Wheel;
use super::spec::{Abi, Dll, HeaderVersion, LibrarySpec};

pub(super) static ROWS: &[&LibrarySpec] = &[
    &LibrarySpec {
        aliases: &["tensorrt"],
        // Only building an engine needs the resources; running one does not.
        opens: &[Opens::new(
            "nvinfer",
            "nvinfer_builder_resource",
            Need::ByCalls(&["createInferBuilder"]),
            Naming::PerGpu,
        )],
        ..tensorrt("nvinfer")
    },
    &tensorrt("nvinfer_plugin"),
    &tensorrt("nvonnxparser"),
];

const fn tensorrt(name: &'static str) -> LibrarySpec {
    LibrarySpec {
        title: Some("TensorRT"),
        abi: Abi::Own(&[8, 10, 11]),
        dll: Dll::Major,
        // The usual index has only source packages, which point to NVIDIA's own.
        download_page: Some("https://developer.nvidia.com/tensorrt/download"),
        root_variables: &["TENSORRT_ROOT", "TENSORRT_HOME", "TRT_ROOT"],
        header_version: Some(HeaderVersion::Macros(&[
            "NV_TENSORRT_MAJOR",
            "NV_TENSORRT_MINOR",
            "NV_TENSORRT_PATCH",
        ])),
        ..LibrarySpec::add_on(
            name,
            "NvInferVersion.h",
            Wheel::new("tensorrt-cu{}-libs", &["tensorrt_libs"]),
        )
    }
}
