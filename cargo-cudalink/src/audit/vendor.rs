//! Whose a library is: the driver's, a vendor's, or any Linux system's.

use crate::helper::catalog::{self, FileName, Role};
use crate::loader::Object;
use std::path::Path;

#[rustfmt::skip]
const OTHER_DRIVER_PARTS: [&str; 9] = [
    "nvcuvid", "cudadebugger", "nvoptix", "nvapi", "nvapi64", "nvEncodeAPI", "nvEncodeAPI64", "nvofapi", "nvofapi64",
];

/// Whether a name belongs to the driver, and so comes from the machine that runs the program.
pub fn is_driver(name: &str) -> bool {
    let is_other_part = |name: FileName<'_>| {
        (name.stem.starts_with("nvidia-") && !name.stem.starts_with("nvidia-container"))
            || OTHER_DRIVER_PARTS.iter().any(|stem| name.has_stem(stem))
    };
    catalog::identify(name).is_some_and(|spec| spec.role == Role::Driver)
        || FileName::parse(name).is_some_and(is_other_part)
}

/// Whether a file is one of the driver's, under any name.
pub fn is_driver_file(object: &Object) -> bool {
    let by_soname =
        object.soname.as_ref().is_some_and(|soname| is_driver(&soname.to_string_lossy()));
    let by_exports: [&[&str]; 3] = [
        &["cuInit", "cuDriverGetVersion", "cuMemAlloc_v2"],
        &["nvmlInit_v2", "nvmlShutdown", "nvmlDeviceGetCount_v2"],
        &["__cuda_CallJitEntryPoint"],
    ];
    !object.is_executable()
        && (by_soname
            || by_exports.iter().any(|names| names.iter().all(|name| object.exports(name))))
}

/// Whether a file is from NVIDIA, PyTorch or ONNX Runtime, which the user cannot rebuild.
pub fn is_vendor_file(path: &Path) -> bool {
    let name = crate::helper::host::files::name_of(path);
    let dir = crate::helper::host::files::dir_of(path);
    let is_in_wheel = dir.ends_with("torch/lib")
        || (dir.ends_with("torch") && dir.join("lib").join("libtorch.so").exists())
        || (dir.ends_with("lib") && is_nvidias_wheel(crate::helper::host::files::dir_of(dir)));
    is_in_wheel
        || is_driver(&name)
        || FileName::parse(&name).is_some_and(|name| name.is_in_catalog())
}

/// The name `nvidia` alone tells nothing: on Jetson it is the user's.
fn is_nvidias_wheel(dir: &Path) -> bool {
    let is_merged = || {
        crate::helper::host::files::name_of(dir)
            .strip_prefix("cu")
            .is_some_and(|major| major.parse::<u32>().is_ok())
    };
    let is_listed =
        || catalog::libraries().flat_map(|spec| spec.wheel.dirs).any(|known| dir.ends_with(known));
    crate::helper::host::files::dir_of(dir).ends_with("nvidia") && (is_merged() || is_listed())
}

const GLIBC: [&str; 11] =
    ["c", "m", "dl", "rt", "pthread", "util", "nsl", "resolv", "anl", "mvec", "BrokenLocale"];

/// The rest of what the manylinux policy counts on every system having.
#[rustfmt::skip]
const MANYLINUX: [&str; 15] = [
    "libgcc_s.so.1", "libstdc++.so.6", "libatomic.so.1", "libz.so.1", "libexpat.so.1", "libX11.so.6", "libXext.so.6", "libXrender.so.1",
    "libICE.so.6", "libSM.so.6", "libGL.so.1", "libgobject-2.0.so.0", "libgthread-2.0.so.0", "libglib-2.0.so.0", "libgcc_s.so",
];

pub fn is_libc(name: &str) -> bool {
    let is_loader = ["ld-linux", "ld64.so", "ld-musl-", "libc.musl-"]
        .iter()
        .any(|start| name.starts_with(start));
    is_loader
        || FileName::parse(name).is_some_and(|name| !name.is_dll && GLIBC.contains(&name.stem))
}

pub fn is_system_library(name: &str) -> bool {
    is_libc(name) || MANYLINUX.contains(&name)
}
