//! What to link a driver library against. The driver itself is always the host's.

use super::Installation;
use super::lookup::open_for_target;
use crate::catalog::LibrarySpec;
use crate::host::Host;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq)]
pub enum DriverSource {
    /// A link-time stub or import library that came with the toolkit.
    Stub(PathBuf),
    /// The real driver of this machine.
    Installed(PathBuf),
    /// The directory of headers to make a stub from.
    Headers(PathBuf),
}

/// Where NixOS keeps the driver. No default search path leads there.
pub const NIX_DRIVER_DIR: &str = "run/opengl-driver/lib";

/// This machine's own copy of a driver library.
pub fn installed_driver(host: &Host, spec: &LibrarySpec) -> Option<PathBuf> {
    if host.target.is_windows() {
        let path =
            host.path("SystemRoot")?.join("System32").join(format!("{}.dll", spec.dll_stem()));
        return host.is_file(&path).then_some(path);
    }
    let multiarch = format!("usr/lib/{}", host.target.multiarch());
    let below_multiarch =
        ["nvidia/current", "nvidia", "tegra"].map(|dir| format!("{multiarch}/{dir}"));
    let dirs = [
        "usr/lib/wsl/lib",
        &multiarch,
        "usr/lib64",
        "usr/lib",
        NIX_DRIVER_DIR,
        "usr/local/nvidia/lib64",
    ];
    // Under WSL the unversioned name may be another file, so only the soname counts.
    (dirs.into_iter().chain(below_multiarch.iter().map(String::as_str)))
        .map(|dir| host.system_path(dir).join(format!("lib{}.so.1", spec.name)))
        .find(|path| host.is_file(path) && open_for_target(host, path).is_ok())
}

impl Installation {
    /// The toolkit's own files come first, because they have every function of its headers.
    pub fn driver_source(
        &self,
        host: &Host,
        spec: &LibrarySpec,
        cuda_major: u32,
    ) -> Option<DriverSource> {
        let stub = if host.target.is_windows() {
            let name =
                format!("{}.lib", if spec.name == "cuda" { spec.name } else { spec.dll_stem() });
            self.link_file(host, spec, &name, Some(cuda_major)).filter(|_| host.target.is_msvc())
        } else {
            let stub =
                self.link_file(host, spec, &format!("lib{}.so", spec.name), Some(cuda_major));
            stub.filter(|stub| open_for_target(host, stub).is_ok())
        };
        if let Some(stub) = stub {
            self.watch(host, &stub);
            return Some(DriverSource::Stub(stub));
        }
        if let Some(dir) = self.header_dir(host, spec, Some(cuda_major)) {
            self.watch(host, &dir.join(spec.header));
            return Some(DriverSource::Headers(dir));
        }
        installed_driver(host, spec).inspect(|path| host.watch(path)).map(DriverSource::Installed)
    }
}
