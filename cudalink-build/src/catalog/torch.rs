//! PyTorch's C++ library, libtorch.

use super::opens::{DlopenNeed, Naming, Opens};
use super::packaging::{Conda, Wheel};
use super::spec::{CudaMark, HeaderVersion, LibrarySpec, Split, Vendor, VersionFile};

pub(super) static ROWS: &[&LibrarySpec] = &[&TORCH];

/// libtorch, from PyTorch's wheel, its conda package or its zip archive.
pub static TORCH: LibrarySpec = LibrarySpec {
    aliases: &["pytorch"],
    title: Some("PyTorch"),
    vendor: Vendor::Framework,
    conda: Conda::whole("libtorch"),
    // torch-sys compiles against the installation that this variable names.
    deciding_variable: Some("LIBTORCH"),
    extra_include_dir: Some("torch/csrc/api/include"),
    header_version: Some(HeaderVersion::MacrosIn {
        headers: &["torch/headeronly/version.h", "torch/csrc/api/include/torch/version.h"],
        macros: &["TORCH_VERSION_MAJOR", "TORCH_VERSION_MINOR", "TORCH_VERSION_PATCH"],
    }),
    // The wheel has `version.py`, and libtorch's zip archives have `build-version`.
    version_files: &[
        VersionFile { name: "version.py", after: Some("\n__version__ = ") },
        VersionFile { name: "build-version", after: None },
    ],
    cuda_marks: &[CudaMark { part: "c10_cuda", text: "cudart" }],
    linked_with: &["torch_cuda", "torch_cpu", "c10_cuda", "c10"],
    opens: &[Opens::new(
        "torch_cuda",
        "torch_cuda_linalg",
        DlopenNeed::Optional,
        Naming::Unversioned,
    )],
    has_cxx_interface: true,
    split: Some(Split { cpu_part: "torch_cpu", gpu_part: "torch_cuda" }),
    ..LibrarySpec::add_on(
        "torch",
        "torch/script.h",
        Wheel { bundles_cuda: true, ..Wheel::new("torch", &["torch"]) },
    )
};
