//! Finds this machine's NVIDIA driver and its version.

use crate::helper::catalog::DRIVER;
use crate::helper::catalog::releases::{LOWEST_DRIVER_BRANCH, oldest_driver_for_release};
use crate::helper::discover::driver;
use crate::helper::host::Host;
use crate::helper::host::nvidia_smi::{self, WSL_DRIVER_DIR};
use crate::helper::manifest::{Origin, Sourced};
use crate::helper::util::files;
use crate::loader::{Files, ld_cache, ldconfig};
use crate::util::library_path;
use crate::util::text::os_string;
use crate::vfs::Storage;
use cudalink_build::{Error, Version};
use std::path::{Path, PathBuf};

/// The file that records the release of Jetson Linux, as in `# R36 (release), REVISION: 4.3, ...`.
const JETSON_RELEASE_FILE: &str = "etc/nv_tegra_release";

/// Pairs of a Jetson Linux release and the CUDA release of its JetPack, oldest first. A pair also
/// holds for later releases of Jetson Linux, up to the next pair.
const JETSON_RELEASES: [([u32; 2], [u32; 2]); 5] = [
    ([32, 0], [10, 2]),
    ([34, 0], [11, 4]),
    ([36, 0], [12, 2]),
    ([36, 4], [12, 6]),
    ([38, 0], [13, 0]),
];

/// This machine's driver. Its two parts, a library and a kernel module, must have the same version.
#[derive(Debug)]
pub struct LocalDriver {
    /// The library that a program started from this shell would load.
    pub path: PathBuf,
    /// The version in the library's file name once symlinks are resolved, such as `580.95.05`.
    library_version: Option<String>,
    /// The version of the kernel module, if the module is loaded.
    pub kernel_module_version: Option<String>,
}

/// Finds the branch of this machine's driver, such as 550.
///
/// Jetsons number their drivers differently: JetPack 6 has 540.4.0 with CUDA 12.6. So for a Jetson,
/// the result is the branch that shipped with the same CUDA release on ordinary machines.
pub fn detect_branch(host: &Host) -> Result<Option<Sourced<u32>>, Error> {
    if let Ok(release_file) = files::read_text(&host.system_path(JETSON_RELEASE_FILE)) {
        let Some(cuda) = jetson_cuda_release(host, &release_file) else { return Ok(None) };
        let value = oldest_driver_for_release(cuda);
        return Ok(Some(Sourced { value, origin: Origin::ThisJetson(cuda) }));
    }

    let version = match LocalDriver::find(host) {
        Some(driver) => driver.version(host)?,
        None => version_from_nvidia_smi(host)?,
    };
    let branch = version.as_deref().and_then(Version::leading).map(|version| version.major());
    Ok(branch.map(|value| Sourced { value, origin: Origin::ThisMachine }))
}

impl LocalDriver {
    /// Finds the driver's library, if this machine has one.
    pub fn find(host: &Host) -> Option<Self> {
        let path = find_as_loader_does(host).or_else(|| driver::installed(host, &DRIVER))?;
        let real_path = files::real(&path);
        let library_version = match files::name_of(&real_path).split_once(".so.") {
            Some((_, version)) if is_driver_version(version) => Some(version.to_owned()),
            _ => None,
        };
        Some(Self { path, library_version, kernel_module_version: kernel_module_version(host) })
    }

    /// Returns the driver's version as NVIDIA writes it, such as `580.95.05`.
    ///
    /// On Windows and under WSL, only nvidia-smi knows the version. Under WSL, a version in the
    /// library's name belongs to a Linux driver package, which cannot reach the GPU.
    pub fn version(&self, host: &Host) -> Result<Option<String>, Error> {
        match self.library_version.as_ref().or(self.kernel_module_version.as_ref()) {
            Some(version) if !is_wsl(host) => Ok(Some(version.clone())),
            _ if host.platform.is_foreign() => Ok(None),
            _ => version_from_nvidia_smi(host),
        }
    }

    /// Explains why CUDA will fail with this driver library, if it is known to fail.
    pub fn problem(&self, host: &Host) -> Option<String> {
        let library = self.library_version.as_ref()?;
        if is_wsl(host) {
            return Some(format!(
                "that is a Linux driver, which finds no GPU under WSL; remove its package, so that \
                 the one in /{WSL_DRIVER_DIR} is loaded"
            ));
        }

        let module = self.kernel_module_version.as_ref()?;
        if Version::leading(library) == Version::leading(module) {
            return None;
        }
        Some(format!(
            "the library is version {library}, but the kernel module is {module}. Unless that is \
             NVIDIA's forward-compatibility package, CUDA will fail; after an upgrade, reboot"
        ))
    }
}

/// Whether this machine is WSL, where Windows provides the driver's library.
fn is_wsl(host: &Host) -> bool {
    host.system_path(WSL_DRIVER_DIR).join(linux_library_name()).exists()
}

/// Returns `libcuda.so.1`.
fn linux_library_name() -> String {
    let is_dll = false;
    DRIVER.driver_file_name(is_dll)
}

/// Whether `text` is a driver's version such as `580.95.05`, rather than a soname's `1.1`.
fn is_driver_version(text: &str) -> bool {
    Version::exact(text).is_some_and(|version| version.major() >= LOWEST_DRIVER_BRANCH)
}

fn version_from_nvidia_smi(host: &Host) -> Result<Option<String>, Error> {
    let lines = nvidia_smi::query(host, "driver_version")?;
    Ok(lines.into_iter().find(|line| is_driver_version(line)))
}

/// Finds the CUDA release of a Jetson's driver. From JetPack 6 on, nvidia-smi reports the release.
/// Otherwise it is looked up from `release_file`, the content of [`JETSON_RELEASE_FILE`].
fn jetson_cuda_release(host: &Host, release_file: &str) -> Option<Version> {
    if let Ok(overview) = nvidia_smi::run(host, &[])
        && let Some(cuda) = version_after(&overview, "CUDA Version:")
    {
        return Some(cuda);
    }

    let release = version_after(release_file, "# R")?.major();
    let revision = version_after(release_file, "REVISION:")?.major();
    let (_, cuda) = JETSON_RELEASES.iter().rfind(|(first, _)| *first <= [release, revision])?;
    Some(Version::new(cuda))
}

/// Parses the version that follows `label` in `text`.
fn version_after(text: &str, label: &str) -> Option<Version> {
    let (_, rest) = text.split_once(label)?;
    Version::leading(rest.trim())
}

/// Finds the driver in `LD_LIBRARY_PATH`, and then in `ld.so.cache`. glibc tries these places, in
/// this order, before the system's directories.
fn find_as_loader_does(host: &Host) -> Option<PathBuf> {
    if host.platform.is_windows() || host.platform.is_foreign() {
        return None;
    }
    let name = linux_library_name();
    let system =
        Files::new(Storage { root: host.setting_path("CUDALINK_SYSROOT"), ..Storage::default() });

    let mut candidates = Vec::new();
    if let Some(value) = host.var("LD_LIBRARY_PATH") {
        for dir in library_path::split_as_glibc(value) {
            // `absolute` fails only if the entry is relative and there is no working directory.
            // glibc finds nothing through such an entry either.
            candidates.extend(std::path::absolute(dir.join(&name)).ok());
        }
    }
    candidates.extend(find_in_cache(&system, host, &name));

    // glibc skips a library that is for another architecture.
    let wanted = (host.platform.os, host.platform.arch);
    candidates
        .into_iter()
        .find(|path| system.object(path).is_some_and(|object| object.binary.platform() == wanted))
}

/// Looks the library `name` up in the system's `ld.so.cache`.
fn find_in_cache(system: &Files, host: &Host, name: &str) -> Option<PathBuf> {
    let cache = ld_cache::LdCache::read(system, ldconfig::CACHE.as_ref())?;
    let flags = ld_cache::flags_for_arch(host.platform.arch);
    // The last argument lists the `glibc-hwcaps` subdirectories to consider, here none.
    let path = cache.lookup(name.as_bytes(), flags, || &[])?;
    Some(system.rooted(Path::new(&os_string(path))))
}

/// Reads the kernel module's version. The file in `/proc` has it in a line such as
/// `NVRM version: NVIDIA UNIX x86_64 Kernel Module  580.95.05  Tue ...`.
fn kernel_module_version(host: &Host) -> Option<String> {
    for path in ["sys/module/nvidia/version", "proc/driver/nvidia/version"] {
        // These files exist only while the module is loaded, and a container may hide either.
        if let Ok(text) = files::read_text(&host.system_path(path))
            && let Some(version) = text.split_whitespace().find(|word| is_driver_version(word))
        {
            return Some(version.to_owned());
        }
    }
    None
}
