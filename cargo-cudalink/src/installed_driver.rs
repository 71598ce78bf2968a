//! The NVIDIA driver of this machine.

use crate::helper::catalog::releases::LOWEST_DRIVER_BRANCH;
use crate::helper::catalog::{DRIVER, FileName};
use crate::helper::discover::driver;
use crate::helper::host::{Host, files};
use cudalink_build::Version;
use std::path::PathBuf;

#[derive(Debug)]
pub struct InstalledDriver {
    pub path: PathBuf,
    /// Known if the library's real name or the kernel module tells it.
    pub version: Option<Version>,
}

impl InstalledDriver {
    pub fn find(host: &Host) -> Option<Self> {
        let path = driver::installed(host, &DRIVER)?;
        let in_name =
            FileName::parse(&files::name_of(&files::real(&path))).and_then(|it| it.version);

        let version = in_name.filter(|version| version.major() >= LOWEST_DRIVER_BRANCH);
        Some(Self { path, version: version.or_else(kernel_module_version) })
    }
}

fn kernel_module_version() -> Option<Version> {
    Version::leading(&files::read_text("/sys/module/nvidia/version".as_ref()).ok()?)
}
