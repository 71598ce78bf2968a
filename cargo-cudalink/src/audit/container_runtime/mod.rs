//! The rules by which [NVIDIA's container runtime] gives a container the host's driver.
//!
//! The runtime has two modes. In *hook mode*, the image's `NVIDIA_*` variables choose which parts of
//! the driver are injected, and which hosts are refused. In *CDI mode*, the whole driver is injected.
//!
//! [NVIDIA's container runtime]: https://github.com/NVIDIA/nvidia-container-toolkit

pub mod capabilities;
pub mod compat;
pub mod requirements;

use std::collections::BTreeMap;

/// The variables that an image's configuration sets.
pub type ImageVariables = BTreeMap<String, String>;

/// Returns the `CUDA_VERSION` of a *legacy image*, which is one that sets that variable and not
/// `NVIDIA_REQUIRE_CUDA`. See `IsLegacy` in the toolkit's `cuda_image.go`.
fn legacy_version(variables: &ImageVariables) -> Option<&str> {
    let value = |name| variables.get(name).map(String::as_str).filter(|value| !value.is_empty());
    if value("NVIDIA_REQUIRE_CUDA").is_some() { None } else { value("CUDA_VERSION") }
}
