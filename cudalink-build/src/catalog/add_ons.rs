//! NVIDIA's smaller add-ons: products that are released separately from the toolkit, and that each
//! consist of a single library.

use super::name_formats::Dll;
use super::opens::{DlopenNeed, Opens};
use super::packaging::{Archive, Conda, Wheel};
use super::spec::{Abi, CudaMark, HeaderVersion, LibrarySpec, OldestRelease};

pub(super) static ROWS: &[&LibrarySpec] = &[
    &LibrarySpec {
        abi: Abi::Own(&[2]),
        conda: Conda::whole("nccl"),
        root_variables: &["NCCL_HOME", "NCCL_ROOT"],
        header_version: Some(HeaderVersion::Macros(&["NCCL_MAJOR", "NCCL_MINOR", "NCCL_PATCH"])),
        cuda_marks: &[CudaMark { part: "nccl", text: "+cuda" }],
        archives: &[Archive::required("nccl_static"), Archive::required("cudart_static")],
        ..LibrarySpec::add_on("nccl", "nccl.h", Wheel::new("nvidia-nccl-cu{}", &["nvidia/nccl"]))
    },
    &LibrarySpec {
        abi: Abi::Own(&[1, 2]),
        dll: Dll::Plain,
        conda: Conda::whole("cutensor"),
        root_variables: &["CUTENSOR_ROOT"],
        header_version: Some(HeaderVersion::Macros(&[
            "CUTENSOR_MAJOR",
            "CUTENSOR_MINOR",
            "CUTENSOR_PATCH",
        ])),
        oldest_releases: &[OldestRelease { cuda_major: 13, own_major: 2 }],
        cuda_marks: &[CudaMark { part: "cutensor", text: "cublasLt" }],
        needs: &["cublas"],
        archives: &[
            Archive::required("cutensor_static"),
            Archive::required("cublasLt_static"),
            Archive::optional("culibos"),
        ],
        opens: &[Opens::library("cutensor", "nvrtc", DlopenNeed::Possible)],
        ..LibrarySpec::add_on("cutensor", "cutensor.h", Wheel::new("cutensor-cu{}", &["cutensor"]))
    },
    &LibrarySpec {
        abi: Abi::Own(&[0]),
        dll: Dll::Plain,
        conda: Conda::whole("cusparselt"),
        header_version: Some(HeaderVersion::Macros(&[
            "CUSPARSELT_VER_MAJOR",
            "CUSPARSELT_VER_MINOR",
            "CUSPARSELT_VER_PATCH",
        ])),
        opens: &[Opens::library("cusparseLt", "nvrtc", DlopenNeed::Possible)],
        ..LibrarySpec::add_on(
            "cusparseLt",
            "cusparseLt.h",
            Wheel::new("nvidia-cusparselt-cu{}", &["nvidia/cusparselt", "cusparselt"]),
        )
    },
    &LibrarySpec {
        abi: Abi::Own(&[0, 1]),
        conda: Conda::with_headers("libcudss", "libcudss-dev"),
        cuda_marks: &[CudaMark { part: "cudss", text: "cublas" }],
        needs: &["cublas"],
        ..LibrarySpec::add_on("cudss", "cudss.h", Wheel::new("nvidia-cudss-cu{}", &[]))
    },
    &LibrarySpec {
        aliases: &["nvshmem"],
        abi: Abi::Own(&[3]),
        conda: Conda::with_headers("libnvshmem3", "libnvshmem-dev"),
        root_variables: &["NVSHMEM_HOME"],
        opens: &[Opens::library("nvshmem_host", "nccl", DlopenNeed::Possible)],
        ..LibrarySpec::add_on(
            "nvshmem_host",
            "nvshmem.h",
            Wheel::new("nvidia-nvshmem-cu{}", &["nvidia/nvshmem"]),
        )
    },
];
