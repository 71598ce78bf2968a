//! What the test files have in common.

pub use crate::c::*;
pub use crate::packages::*;
pub use crate::*;
pub use std::fs;
pub use std::path::{Path, PathBuf};

pub const LINK_CUDART: &str = r#"link = ["cudart"]"#;
pub const LINK_CUDNN: &str = r#"link = ["cudart", "cudnn"]"#;
pub const SITE: &str = "lib/python3.11/site-packages";
pub const MAIN: &str = "int main(void) { return 0; }";

/// The output of `readelf -d`.
pub fn dynamic_section(file: &Path) -> Run {
    std::process::Command::new("readelf").arg("-d").arg(file).run().ok()
}

pub fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode)).unwrap();
}

/// Whether this machine has a driver of its own, which changes what some programs print.
pub fn has_driver() -> bool {
    std::process::Command::new("/sbin/ldconfig").arg("-p").run().stdout.contains("libcuda.so.1")
}
