//! Determines where a library comes from: the driver, a vendor, or any Linux system.
//!
//! A *vendor* is NVIDIA, or a framework in the catalog such as PyTorch.

use crate::helper::catalog::{self, FileName, LibrarySpec, Role, has_so_extension};
use crate::helper::util::files::{dir_of, name_of};
use crate::loader::{Files, Object};
use std::path::Path;

/// The stems of the driver's libraries that are not in the catalog, because no build links them
/// through cudalink.
const OTHER_DRIVER_STEMS: &[&str] =
    &["cudadebugger", "nvoptix", "nvapi", "nvapi64", "nvEncodeAPI", "nvofapi", "nvofapi64"];

/// The stems of the libraries that come with the toolkit or an add-on, and are not in the catalog.
const OTHER_NVIDIA_STEMS: &[&str] = &[
    "accinj64",
    "checkpoint",
    "cufftw",
    "cufile_rdma",
    "cuinj64",
    "cusolverMg",
    "cutensorMg",
    "nvblas",
    "nvperf_host",
    "nvperf_target",
    "nvrtc.alt",
    "nvrtc-builtins.alt",
    "pcsamplingutil",
];

/// The toolkit's programs that projects ship in order to compile kernels at run time.
const TOOLKIT_PROGRAMS: &[&str] = &[
    "cicc",
    "cudafe++",
    "cuobjdump",
    "fatbinary",
    "nvcc",
    "nvdisasm",
    "nvlink",
    "ptxas",
    "tileiras",
];

/// The functions by which the CUDA driver, NVML and the PTX compiler are recognised. A file that
/// exports all the functions of one list is that library.
const DRIVER_EXPORTS: &[&[&str]] = &[
    &["cuInit", "cuDriverGetVersion", "cuMemAlloc_v2"],
    &["nvmlInit_v2", "nvmlShutdown", "nvmlDeviceGetCount_v2"],
    &["__cuda_CallJitEntryPoint"],
];

/// The prefixes of the file names of glibc's and musl's dynamic loaders.
const LOADER_PREFIXES: &[&str] = &["ld-linux", "ld64.so", "ld-musl-", "libc.musl-"];

/// The stems of the libraries that glibc consists of.
const GLIBC_STEMS: &[&str] =
    &["c", "m", "dl", "rt", "pthread", "util", "nsl", "resolv", "anl", "mvec", "BrokenLocale"];

/// The libraries besides glibc that every system has, according to auditwheel's
/// `manylinux-policy.json`.
const MANYLINUX_LIBRARIES: &[&str] = &[
    "libgcc_s.so",
    "libgcc_s.so.1",
    "libstdc++.so.6",
    "libatomic.so.1",
    "libz.so.1",
    "libexpat.so.1",
    "libX11.so.6",
    "libXext.so.6",
    "libXrender.so.1",
    "libICE.so.6",
    "libSM.so.6",
    "libGL.so.1",
    "libgobject-2.0.so.0",
    "libgthread-2.0.so.0",
    "libglib-2.0.so.0",
];

/// Whether a name belongs to the driver, and so comes from the machine that runs the program.
pub fn is_driver(name: &str) -> bool {
    let Some(parsed) = FileName::parse(name) else { return false };

    // `libnvidia-container` is named like the driver's libraries, but belongs to the container
    // runtime.
    parsed.library().is_some_and(|spec| spec.role == Role::Driver)
        || (parsed.stem.starts_with("nvidia-") && !parsed.stem.starts_with("nvidia-container"))
        || OTHER_DRIVER_STEMS.iter().any(|stem| parsed.has_stem(stem))
}

/// Whether a name is that of a library in the catalog, or of a part of one.
pub fn is_in_catalog(name: &str) -> bool {
    FileName::parse(name).is_some_and(|name| name.is_in_catalog())
}

/// Whether a name is that of one of NVIDIA's libraries in the catalog, or of a part of one. This is
/// false for a framework's library, such as libtorch.
pub fn is_from_nvidia(name: &str) -> bool {
    catalog::family_of(name).is_some_and(LibrarySpec::is_from_nvidia)
}

/// Whether a file is one of the driver's libraries, by its soname or its exports. The file's own
/// name does not matter.
pub fn is_driver_file(object: &Object) -> bool {
    if object.is_executable() {
        return false;
    }
    object.soname.as_ref().is_some_and(|soname| is_driver(&soname.to_string_lossy()))
        || DRIVER_EXPORTS.iter().any(|names| names.iter().all(|name| object.exports(name)))
}

/// Whether a file is from NVIDIA or from a framework in the catalog, so that the user cannot
/// rebuild it.
pub fn is_vendor_file(files: &Files, path: &Path, object: &Object) -> bool {
    let name = name_of(path);
    // The soname is checked too, because it stays the same if the file is renamed or symlinked.
    let soname = object.soname.as_ref().map(|soname| soname.to_string_lossy());

    is_vendors_dir(files, dir_of(path))
        || is_vendors_library(&name)
        || soname.is_some_and(|soname| is_vendors_library(&soname))
        || (object.is_executable() && TOOLKIT_PROGRAMS.contains(&&*name))
}

/// Whether a directory is one in which a wheel of NVIDIA or of a framework keeps its binaries.
fn is_vendors_dir(files: &Files, dir: &Path) -> bool {
    let is_lib_or_bin = dir.ends_with("lib") || dir.ends_with("bin");
    is_frameworks_lib_dir(dir)
        || is_frameworks_package(files, dir)
        || (is_lib_or_bin && is_nvidias_wheel(dir_of(dir)))
}

fn is_vendors_library(name: &str) -> bool {
    is_driver(name) || is_cuda_library(name) || is_nvshmem_plug_in(name)
}

/// Whether a name is that of a plug-in of NVSHMEM, such as `nvshmem_bootstrap_mpi.so.3`. These
/// names have no `lib` prefix.
pub fn is_nvshmem_plug_in(name: &str) -> bool {
    name.starts_with("nvshmem_") && has_so_extension(name)
}

/// Whether a name is that of a catalog library, or of another library that comes with the toolkit
/// or with an add-on such as cuTENSOR.
pub fn is_cuda_library(name: &str) -> bool {
    let Some(name) = FileName::parse(name) else { return false };
    name.is_in_catalog() || OTHER_NVIDIA_STEMS.iter().any(|stem| name.has_stem(stem))
}

/// Whether a directory is where a framework's wheel keeps its own and its bundled libraries, such
/// as `torch/lib`.
pub fn is_frameworks_lib_dir(dir: &Path) -> bool {
    dir.ends_with("lib") && framework_of_package(dir_of(dir)).is_some()
}

/// Whether a directory is a framework's Python package, such as `torch`. The name is not enough:
/// the framework's main library must be in its `lib`.
fn is_frameworks_package(files: &Files, dir: &Path) -> bool {
    let Some(framework) = framework_of_package(dir) else { return false };
    let is_dll = false;
    files.is_file(&dir.join("lib").join(framework.file_name(None, is_dll)))
}

/// Finds the framework whose Python package is named like `dir`.
fn framework_of_package(dir: &Path) -> Option<&'static LibrarySpec> {
    catalog::libraries().find(|spec| spec.wheel.bundles_cuda && is_wheel_dir_of(spec, dir))
}

/// Whether a directory is one that NVIDIA's wheels install, such as `nvidia/cublas` or
/// `nvidia/cu13`.
///
/// A parent named `nvidia` is not enough, because on Jetson the user's home is `/home/nvidia`.
fn is_nvidias_wheel(dir: &Path) -> bool {
    dir_of(dir).ends_with("nvidia")
        && (is_named_after_cuda_major(dir)
            || catalog::libraries().any(|spec| is_wheel_dir_of(spec, dir)))
}

/// Whether a directory is named like `cu13`, which all the toolkit's wheels of that major share.
fn is_named_after_cuda_major(dir: &Path) -> bool {
    name_of(dir).strip_prefix("cu").is_some_and(|major| major.parse::<u32>().is_ok())
}

fn is_wheel_dir_of(spec: &LibrarySpec, dir: &Path) -> bool {
    spec.wheel.dirs.iter().any(|known| dir.ends_with(known))
}

/// Whether a name is that of a dynamic loader, or of one of glibc's libraries.
pub fn is_libc(name: &str) -> bool {
    LOADER_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || FileName::parse(name)
            .is_some_and(|name| !name.is_dll && GLIBC_STEMS.contains(&name.stem))
}

/// Whether a name is that of a library which every Linux system is assumed to have.
pub fn is_system_library(name: &str) -> bool {
    is_libc(name) || MANYLINUX_LIBRARIES.contains(&name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_drivers_libraries_are_told_by_name() {
        for name in ["libcuda.so.1", "/usr/lib/libnvidia-ml.so.1", "nvcuda.dll", "libnvcuvid.so"] {
            assert!(is_driver(name), "{name}");
        }
        for name in ["libcudart.so.13", "libnvidia-container.so.1", "cuda"] {
            assert!(!is_driver(name), "{name}");
        }
    }

    #[test]
    fn a_vendors_file_is_told_by_its_name_or_its_wheel() {
        let files = Files::default();
        let object = files.object(&std::env::current_exe().unwrap()).unwrap();
        let is_vendor_file = |path| is_vendor_file(&files, path, &object);

        for path in ["/a/libcublasLt.so.12", "/a/nvidia/cu13/lib/libnew.so", "/a/torch/lib/libx.so"]
        {
            assert!(is_vendor_file(path.as_ref()), "{path}");
        }
        for path in ["/a/libcublas_sys.so", "/home/nvidia/app/lib/libmine.so", "/a/torch/app"] {
            assert!(!is_vendor_file(path.as_ref()), "{path}");
        }
    }
}
