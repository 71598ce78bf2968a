//! Choosing the file to link a driver library such as `libcuda` against. This matters only to the
//! linker: at run time, a program always loads the driver of the machine that it runs on.

use super::installation::Installation;
use super::layout;
use super::lookup::open_for_platform;
use super::selection::Selection;
use crate::catalog::LibrarySpec;
use crate::host::Host;
use crate::host::nvidia_smi::WSL_DRIVER_DIR;
use crate::util::platform::Platform;
use std::path::{Path, PathBuf};

/// The file from which the linker learns the functions of one of the driver's libraries.
#[derive(Clone, Debug, PartialEq)]
pub enum DriverSource {
    /// A link-time stub or import library that came with the toolkit.
    Stub(PathBuf),
    /// The real driver of this machine.
    Installed(PathBuf),
    /// The directory of headers to make a stub from.
    Headers(PathBuf),
    /// The catalog's list of functions, for a library whose headers no package has.
    Catalog,
}

impl DriverSource {
    /// The file, or the directory of headers. The path is empty for the catalog.
    pub fn path(&self) -> &Path {
        match self {
            Self::Stub(path) | Self::Installed(path) | Self::Headers(path) => path,
            Self::Catalog => Path::new(""),
        }
    }
}

/// The directory where NixOS keeps the driver. It is not on the loader's default search path.
pub const NIX_DRIVER_DIR: &str = "run/opengl-driver/lib";

/// Lists the directories that some systems keep the driver in, apart from their other libraries.
/// They are relative to the root, and WSL's comes first.
pub fn special_dirs(platform: &Platform) -> [String; 6] {
    let multiarch = platform.multiarch();
    [
        WSL_DRIVER_DIR.to_owned(),
        NIX_DRIVER_DIR.to_owned(),
        "usr/local/nvidia/lib64".to_owned(),
        format!("usr/lib/{multiarch}/nvidia/current"),
        format!("usr/lib/{multiarch}/nvidia"),
        format!("usr/lib/{multiarch}/tegra"),
    ]
}

/// Finds this machine's own copy of a driver library.
pub fn installed(host: &Host, spec: &LibrarySpec) -> Option<PathBuf> {
    let name = spec.driver_file_name(host.platform.is_windows());
    if host.platform.is_windows() {
        let in_sysroot = host.setting_path("CUDALINK_SYSROOT").map(|root| root.join("Windows"));
        let path = in_sysroot.or_else(|| host.path("SystemRoot"))?.join("System32").join(name);
        return host.disk.is_file(&path).then_some(path);
    }

    let multiarch_dir = format!("usr/lib/{}", host.platform.multiarch());
    let [wsl_dir, others @ ..] = special_dirs(&host.platform);
    let dirs = [[wsl_dir, multiarch_dir, "usr/lib64".into(), "usr/lib".into()].as_slice(), &others]
        .concat();

    // Look only for the soname. Under WSL the unversioned name may be a different file.
    dirs.iter()
        .map(|dir| host.system_path(dir).join(&name))
        .find(|path| host.disk.is_file(path) && open_for_platform(host, path).is_ok())
}

/// Chooses what to link a driver library against. The toolkit's stub or headers come before the
/// installed driver, which may lack functions that the headers declare.
pub fn source(
    host: &Host,
    toolkit: &Installation,
    spec: &LibrarySpec,
    cuda_major: u32,
) -> Option<DriverSource> {
    if let Some(stub) = shipped_stub(host, toolkit, spec, cuda_major) {
        toolkit.watch(host, &stub);
        return Some(DriverSource::Stub(stub));
    }

    if !is_in_catalog(spec)
        && let Some(dir) = layout::header_dir(host, toolkit, spec, Some(cuda_major))
    {
        toolkit.watch(host, &dir.join(spec.header));
        return Some(DriverSource::Headers(dir));
    }

    source_without_toolkit(host, spec)
}

/// Chooses what to link a driver library against that `selection` was not asked for.
pub fn source_for(host: &Host, selection: &Selection, spec: &LibrarySpec) -> Option<DriverSource> {
    match (&selection.installation, selection.cuda_major()) {
        (Some(toolkit), Some(major)) => source(host, toolkit, spec, major),
        _ => source_without_toolkit(host, spec),
    }
}

/// Chooses this machine's driver, or else the catalog's list of functions if it has one.
pub(super) fn source_without_toolkit(host: &Host, spec: &LibrarySpec) -> Option<DriverSource> {
    let Some(driver) = installed(host, spec) else {
        return is_in_catalog(spec).then_some(DriverSource::Catalog);
    };
    host.disk.watch(&driver);
    Some(DriverSource::Installed(driver))
}

/// Whether the catalog lists the functions of a driver library.
fn is_in_catalog(spec: &LibrarySpec) -> bool {
    spec.driver_api.as_ref().is_some_and(|api| !api.functions.is_empty())
}

/// Finds the stub or import library that came with the toolkit.
fn shipped_stub(
    host: &Host,
    toolkit: &Installation,
    spec: &LibrarySpec,
    cuda_major: u32,
) -> Option<PathBuf> {
    let find = |name: &str| layout::link_file(host, toolkit, spec, name, Some(cuda_major));

    if host.platform.is_msvc() {
        find(spec.driver_api.as_ref()?.import_library)
    } else if host.platform.is_windows() {
        // NVIDIA's import libraries are for MSVC alone.
        None
    } else {
        let is_dll = false;
        find(&spec.file_name(None, is_dll)).filter(|stub| open_for_platform(host, stub).is_ok())
    }
}
