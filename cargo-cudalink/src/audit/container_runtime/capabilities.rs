//! The *capabilities* of `NVIDIA_DRIVER_CAPABILITIES`, each of which stands for a part of the driver.
//!
//! The parts are listed in [`nvc_info.c`], and the variable is read in [`container_config.go`].
//!
//! [`nvc_info.c`]: https://github.com/NVIDIA/libnvidia-container/blob/main/src/nvc_info.c
//! [`container_config.go`]: https://github.com/NVIDIA/nvidia-container-toolkit/blob/main/cmd/nvidia-container-runtime-hook/container_config.go

use super::{ImageVariables, legacy_version};
use crate::helper::catalog::without_so_version;

pub const VARIABLE: &str = "NVIDIA_DRIVER_CAPABILITIES";

/// Each capability, with the programs and libraries that it injects.
#[rustfmt::skip]
const PARTS: [(&str, &[&str]); 7] = [
    ("compute", &[
        "libcuda.so", "libcudadebugger.so", "libnvidia-opencl.so", "libnvidia-gpucomp.so",
        "libnvidia-ptxjitcompiler.so", "libnvidia-fatbinaryloader.so", "libnvidia-allocator.so",
        "libnvidia-compiler.so", "libnvidia-pkcs11.so", "libnvidia-pkcs11-openssl3.so",
        "libnvidia-nvvm.so", "libnvidia-tileiras.so", "nvidia-cuda-mps-control",
        "nvidia-cuda-mps-server",
    ]),
    ("utility", &[
        "libnvidia-ml.so", "libnvidia-cfg.so", "libnvidia-nscq.so", "nvidia-smi",
        "nvidia-debugdump", "nvidia-persistenced", "nv-fabricmanager",
    ]),
    ("video", &[
        "libnvcuvid.so", "libnvidia-encode.so", "libnvidia-opticalflow.so", "libvdpau_nvidia.so",
    ]),
    ("graphics", &[
        "libnvidia-eglcore.so", "libnvidia-glcore.so", "libnvidia-tls.so", "libnvidia-glsi.so",
        "libnvidia-fbc.so", "libnvidia-ifr.so", "libnvidia-rtcore.so", "libnvoptix.so",
        "libGLX_nvidia.so", "libEGL_nvidia.so", "libGLESv2_nvidia.so", "libGLESv1_CM_nvidia.so",
        "libnvidia-glvkspirv.so", "libnvidia-cbl.so",
    ]),
    ("ngx", &["libnvidia-ngx.so"]),
    ("display", &[]),
    ("compat32", &[]),
];

/// Returns the capability that injects the program or library with this file name.
pub fn injecting(file_name: &str) -> Option<&'static str> {
    let name = without_so_version(file_name);
    PARTS.iter().find(|(_, parts)| parts.contains(&name)).map(|(capability, _)| *capability)
}

/// Lists the names of all capabilities.
pub fn all() -> impl Iterator<Item = &'static str> {
    PARTS.iter().map(|(capability, _)| *capability)
}

/// The capabilities that an image asks for.
#[derive(Debug)]
pub struct Capabilities<'i>(Vec<&'i str>);

impl<'i> Capabilities<'i> {
    /// Reads the image's variable, or else takes the runtime's default.
    pub fn from_variables(variables: &'i ImageVariables) -> Self {
        let list = match variables.get(VARIABLE).map(String::as_str) {
            None if legacy_version(variables).is_some() => "all",
            None | Some("") => "compute,utility",
            Some(list) => list,
        };
        Self(list.split(',').map(str::trim).filter(|word| !word.is_empty()).collect())
    }

    /// Whether the image asks for `capability`.
    pub fn has(&self, capability: &str) -> bool {
        self.0.contains(&"all")
            || self.0.contains(&capability)
            || (capability == "graphics" && self.has("display"))
    }

    /// Lists the words for which the runtime refuses to start the container.
    pub fn unknown_words(&self) -> Vec<&'i str> {
        if self.0.contains(&"all") {
            return Vec::new();
        }
        self.0.iter().copied().filter(|word| !all().any(|known| known == *word)).collect()
    }

    /// Returns the Dockerfile's line that gives the valid capabilities, and `added`.
    pub fn instruction_with(&self, added: &[&str]) -> String {
        let list: Vec<&str> =
            all().filter(|known| self.0.contains(known) || added.contains(known)).collect();
        format!("ENV {VARIABLE}={}", list.join(","))
    }
}
