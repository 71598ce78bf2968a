//! Parts of the toolkit that are not libraries. Wheels and conda package them separately, so an
//! installation that has the libraries may still lack them.

use crate::util::error::Result;
use crate::util::text::choose;

/// A part of the toolkit that is neither a library nor nvcc.
#[derive(Debug)]
pub struct Component {
    /// The name in the manifest and on the command line.
    pub name: &'static str,
    /// The name to use in messages.
    pub title: &'static str,
    /// The component is installed if all of these files exist. The paths are relative to the root
    /// of NVIDIA's toolkit.
    pub files: &'static [&'static str],
    /// The prefixes of the `#include` paths and function names that only this component has.
    pub prefixes: &'static [&'static str],
    /// The files and directories to ship with a program that uses the component.
    pub shipped: &'static [&'static str],
    /// Whether NVIDIA's licence lists the component as redistributable, in Attachment A of
    /// <https://docs.nvidia.com/cuda/eula/index.html>.
    pub is_redistributable: bool,
    /// The environment variable through which programs find the toolkit's root at run time.
    pub root_variable: &'static str,
    /// The first CUDA release that has the component, if older known releases do not.
    pub first_release: Option<&'static str>,
    /// The extras of the `cuda-toolkit` meta-package that install the component.
    pub wheel_extras: &'static [&'static str],
    /// The extras to use instead of `wheel_extras` for CUDA 12 and older.
    pub earlier_wheel_extras: &'static [&'static str],
    /// The directory under site-packages that has the component up to CUDA 12, if it has its own.
    pub earlier_wheel_dir: Option<&'static str>,
    /// The conda-forge packages that hold the component. `{}` is a placeholder for conda's name of
    /// the platform, such as `linux-64`.
    pub conda_packages: &'static [&'static str],
}

/// The components that a program may need while it runs.
pub static COMPONENTS: [&Component; 3] = [&HEADERS, &LIBDEVICE, &TILEIRAS];

/// The components that only a build needs. Each holds headers that come with no library of the
/// catalog.
static BUILD_COMPONENTS: [&Component; 5] = [
    &Component {
        prefixes: &["cuda_profiler_api", "cudaProfiler.h"],
        wheel_extras: &["profiler"],
        earlier_wheel_extras: &["profiler"],
        earlier_wheel_dir: Some("nvidia/cuda_profiler_api"),
        conda_packages: &["cuda-profiler-api"],
        ..for_builds("profiler", "the profiler's headers", &["include/cuda_profiler_api.h"])
    },
    &Component {
        prefixes: &["nvPTXCompiler", "nvptxcompiler"],
        wheel_extras: &["nvptxcompiler"],
        earlier_wheel_extras: &["nvcc"],
        conda_packages: &["cuda-nvcc-dev_{}"],
        ..for_builds("nvptxcompiler", "the PTX compiler's API", &["include/nvPTXCompiler.h"])
    },
    &Component {
        prefixes: &["nv_decode"],
        wheel_extras: &["cuxxfilt"],
        earlier_wheel_extras: &["cuxxfilt"],
        earlier_wheel_dir: Some("nvidia/cuda_cuxxfilt"),
        conda_packages: &["cuda-cuxxfilt"],
        ..for_builds("cuxxfilt", "the demangler's header", &["include/nv_decode.h"])
    },
    &Component {
        prefixes: &["CL/"],
        wheel_extras: &["opencl"],
        earlier_wheel_extras: &["opencl"],
        earlier_wheel_dir: Some("nvidia/cuda_opencl"),
        conda_packages: &["cuda-opencl-dev"],
        ..for_builds("opencl", "OpenCL's headers", &["include/CL/cl.h"])
    },
    &Component {
        prefixes: &["sanitizer.h", "sanitizer_", "generated_cuda_profiler_api"],
        wheel_extras: &["sanitizer"],
        earlier_wheel_extras: &["sanitizer"],
        earlier_wheel_dir: Some("nvidia/cuda_sanitizer_api"),
        conda_packages: &["cuda-sanitizer-api"],
        ..for_builds("sanitizer", "Compute Sanitizer's headers", &["include/sanitizer.h"])
    },
];

/// `cuda_runtime.h` and the headers that it includes, some of which are in other packages.
pub static HEADERS: Component = Component {
    name: "headers",
    title: "CUDA's headers",
    files: &["include/cuda_runtime.h", "include/crt/host_config.h", "include/nv/target"],
    prefixes: &[],
    shipped: &["include"],
    is_redistributable: false,
    root_variable: "CUDA_PATH",
    first_release: None,
    wheel_extras: &["cudart", "crt", "cccl"],
    earlier_wheel_extras: &["cudart", "nvcc", "cccl"],
    earlier_wheel_dir: Some("nvidia/cuda_cccl"),
    conda_packages: &["cuda-cudart-dev", "cuda-nvcc-dev_{}"],
};

/// The math functions for kernels, as LLVM bitcode.
pub static LIBDEVICE: Component = Component {
    name: "libdevice",
    title: "libdevice",
    files: &["nvvm/libdevice/libdevice.10.bc"],
    prefixes: &[],
    shipped: &["nvvm/libdevice"],
    is_redistributable: true,
    root_variable: "CUDA_PATH",
    first_release: None,
    wheel_extras: &["nvvm"],
    earlier_wheel_extras: &["nvcc"],
    earlier_wheel_dir: Some("nvidia/cuda_nvcc"),
    conda_packages: &["cuda-nvvm-tools"],
};

/// The program that compiles Tile IR.
pub static TILEIRAS: Component = Component {
    name: "tileiras",
    title: "the program tileiras",
    files: &["bin/tileiras"],
    prefixes: &[],
    shipped: &["bin/tileiras", "bin/ptxas", "nvvm/libdevice", "nvvm/lib64/libnvvm.so"],
    is_redistributable: false,
    root_variable: "CUDA_TOOLKIT_PATH",
    first_release: Some("13.1"),
    wheel_extras: &["tileiras"],
    earlier_wheel_extras: &[],
    earlier_wheel_dir: None,
    conda_packages: &["cuda-tileiras"],
};

/// Makes a component that is never shipped, and that has no packages yet.
const fn for_builds(
    name: &'static str,
    title: &'static str,
    files: &'static [&'static str],
) -> Component {
    Component {
        name,
        title,
        files,
        prefixes: &[],
        shipped: &[],
        is_redistributable: false,
        root_variable: "CUDA_PATH",
        first_release: None,
        wheel_extras: &[],
        earlier_wheel_extras: &[],
        earlier_wheel_dir: None,
        conda_packages: &[],
    }
}

impl Component {
    /// Every component.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        COMPONENTS.into_iter().chain(BUILD_COMPONENTS)
    }

    /// Finds the component that has a header, a function or a static library of this name.
    pub fn providing(name: &str) -> Option<&'static Self> {
        Self::all().find(|component| component.prefixes.iter().any(|start| name.starts_with(start)))
    }

    /// Finds one of the [`COMPONENTS`] by its name, ignoring case. The error suggests the nearest name.
    pub fn parse(name: &str) -> Result<&'static Self> {
        choose("run-time file", name, &COMPONENTS.map(|component| (component.name, component)))
    }
}

impl PartialEq for Component {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}
