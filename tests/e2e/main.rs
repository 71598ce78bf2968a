//! The product as a user runs it. The oracle is the built file itself, run with an empty
//! environment. Tests that need gigabytes or further tools are ignored, each with its reason.

mod add_ons;
mod audit_cudnn;
mod audit_gpu;
mod audit_inputs;
mod audit_loads;
mod audit_policy;
mod audit_projects;
mod audit_rules;
mod audit_torch;
mod bad_config;
mod bundle;
mod clients;
mod cross_builds;
mod discovery;
mod env;
mod fix;
mod formats;
mod init;
mod init_inference;
mod install;
mod kernel_cache;
mod kernel_sources;
mod kernels;
mod layouts;
mod linking;
mod loader_cases;
mod loader_graphs;
mod packaging;
mod parsers;
mod python;
mod readme;
mod reruns;
mod sysroot;
mod windows;

mod prelude {
    pub use cudalink_tests::c::*;
    pub use cudalink_tests::packages::*;
    pub use cudalink_tests::*;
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
}
