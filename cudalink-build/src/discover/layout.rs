//! Where in an installation its libraries, headers, stubs and compiler are.
//!
//! An installation has one or more *prefixes*: directories with `lib`, `include` and `bin` below
//! them. Each search here tries a list of subdirectories below each prefix.

use super::installation::{Installation, Layout};
use crate::catalog::releases::FIRST_MERGED_WHEELS;
use crate::catalog::{self, Component, KNOWN_MAJORS, LibrarySpec, Role};
use crate::host::Host;
use crate::util::platform::Arch;
use crate::util::text::push_unique;
use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

/// A directory of an installation, and the CUDA major that its path implies, as `nvidia/cu13` does.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct LayoutDir {
    pub path: PathBuf,
    pub cuda_major: Option<u32>,
}

impl LayoutDir {
    /// A directory whose path implies no CUDA major.
    fn new(path: PathBuf) -> Self {
        Self { path, cuda_major: None }
    }

    /// A subdirectory, with the same CUDA major. An empty `subdir` gives the directory itself.
    fn join(&self, subdir: &str) -> Self {
        let mut dir = self.clone();
        // Adding the components one by one gives them this machine's separator.
        dir.path.extend(Path::new(subdir));
        dir
    }

    /// Whether the directory may hold files for a CUDA major. This is false only if both majors are
    /// known and differ.
    fn may_hold_major(&self, cuda_major: Option<u32>) -> bool {
        self.cuda_major.is_none() || cuda_major.is_none() || self.cuda_major == cuda_major
    }
}

/// The directories that may hold a library's shared files, best first.
pub(super) fn library_dirs(
    host: &Host,
    installation: &Installation,
    spec: &LibrarySpec,
) -> Vec<LayoutDir> {
    existing_subdirs(host, installation, spec, &library_subdirs(host, installation.layout))
}

/// Finds a file of a library that only the linker reads: a stub, a static archive or an import
/// library.
pub fn link_file(
    host: &Host,
    installation: &Installation,
    spec: &LibrarySpec,
    name: &str,
    cuda_major: Option<u32>,
) -> Option<PathBuf> {
    link_dir(host, installation, spec, name, cuda_major).map(|dir| dir.path.join(name))
}

/// Finds the directory that holds a [`link_file`].
pub(super) fn link_dir(
    host: &Host,
    installation: &Installation,
    spec: &LibrarySpec,
    name: &str,
    cuda_major: Option<u32>,
) -> Option<LayoutDir> {
    let mut dirs = if host.platform.is_windows() {
        let subdirs = [format!("lib/{}", windows_arch(host)), "lib".into()];
        existing_subdirs(host, installation, spec, &subdirs)
    } else {
        let dirs = library_dirs(host, installation, spec);
        dirs.into_iter().flat_map(|dir| [dir.join("stubs"), dir]).collect()
    };
    dirs.retain(|dir| host.disk.is_dir(&dir.path) && dir.may_hold_major(cuda_major));

    // From CUDA 13 on, the toolkit's wheels all install into `nvidia/cuNN`. Skip the other
    // directories, such as `nvidia/cublas`, because they belong to an older major.
    let is_toolkit_wheel = installation.layout == Layout::Wheels && spec.role != Role::AddOn;
    if is_toolkit_wheel && has_merged_wheels(cuda_major) {
        dirs.retain(|dir| dir.cuda_major.is_some());
    }
    dirs.into_iter().find(|dir| host.disk.is_file(&dir.path.join(name)))
}

/// Finds the include directory that holds a library's main header.
pub fn header_dir(
    host: &Host,
    installation: &Installation,
    spec: &LibrarySpec,
    cuda_major: Option<u32>,
) -> Option<PathBuf> {
    existing_subdirs(host, installation, spec, &header_subdirs(host, installation.layout))
        .into_iter()
        .filter(|dir| dir.may_hold_major(cuda_major))
        .map(|dir| dir.path)
        .find(|dir| host.disk.is_file(&dir.join(spec.header)))
}

/// The extra include directories that cudart's headers need. They include the CCCL headers and the
/// compiler's `crt/` headers, which some installations keep outside `runtime_headers`.
pub fn extra_header_dirs(
    host: &Host,
    installation: &Installation,
    runtime_headers: &Path,
) -> Vec<PathBuf> {
    let mut dirs = vec![runtime_headers.join("cccl")];
    if runtime_headers.ends_with("cuda_runtime/include") {
        for wheel in ["cuda_nvcc", "cuda_cccl"] {
            dirs.push(installation.root().join("nvidia").join(wheel).join("include"));
        }
    } else if installation.layout == Layout::Prefix {
        let includes = installation.roots.iter().map(|root| root.join("include"));
        dirs.extend(includes.filter(|dir| dir.join("crt").is_dir() || dir.join("nv").is_dir()));
    }

    dirs.retain(|dir| dir.is_dir() && host.disk.real(dir) != host.disk.real(runtime_headers));
    dirs
}

/// Finds an installation's nvcc for a CUDA major.
pub fn nvcc(host: &Host, installation: &Installation, cuda_major: u32) -> Option<PathBuf> {
    let prefixes = match &installation.tools {
        Some(tools) => vec![LayoutDir::new(tools.clone()), LayoutDir::new(tools.join("Library"))],
        None => prefixes(host, installation, &["nvidia/cuda_nvcc"]),
    };
    prefixes
        .iter()
        .filter(|prefix| prefix.may_hold_major(Some(cuda_major)))
        .map(|prefix| prefix.path.join("bin").join(format!("nvcc{EXE_SUFFIX}")))
        .find(|path| host.disk.is_file(path))
}

/// The directories of an installation that are laid out like the root of NVIDIA's toolkit. Each may
/// hold only some of the toolkit's files.
pub fn toolkit_roots(
    host: &Host,
    installation: &Installation,
    cuda_major: Option<u32>,
) -> Vec<PathBuf> {
    let mut wheel_dirs = Vec::new();
    if !has_merged_wheels(cuda_major) {
        wheel_dirs.extend(["nvidia/cuda_runtime", "nvidia/cuda_nvcc"]);
        for dir in Component::all().filter_map(|component| component.earlier_wheel_dir) {
            push_unique(&mut wheel_dirs, dir);
        }
    }
    let mut prefixes = prefixes(host, installation, &wheel_dirs);
    prefixes.extend(installation.tools.clone().map(LayoutDir::new));

    let mut roots = Vec::new();
    for prefix in prefixes.into_iter().filter(|prefix| prefix.may_hold_major(cuda_major)) {
        roots.push(prefix.path.clone());
        if installation.layout != Layout::Wheels {
            for platform in host.platform.toolkit_platform_dirs() {
                roots.push(prefix.path.join("targets").join(platform));
            }
            // Debian spreads the toolkit over `/usr`, and keeps NVIDIA's layout here.
            roots.push(prefix.path.join("lib/cuda"));
        }
    }
    roots
}

/// Finds a file by its path in NVIDIA's toolkit, such as `bin/tileiras`, whatever the layout of the
/// installation.
pub fn toolkit_file(
    host: &Host,
    installation: &Installation,
    name: &str,
    cuda_major: Option<u32>,
) -> Option<PathBuf> {
    let is_exe = host.platform.is_windows() && name.starts_with("bin/");
    let name = if is_exe { format!("{name}.exe") } else { name.to_owned() };

    // CUDA 13's toolkit keeps the CCCL headers apart, and every toolkit those of the sanitizer.
    let spellings = ["include/", "include/cccl/", "compute-sanitizer/include/"]
        .map(|dir| name.replacen("include/", dir, 1));
    let roots = toolkit_roots(host, installation, cuda_major);
    let mut paths = roots.iter().flat_map(|root| spellings.iter().map(|name| root.join(name)));
    paths.find(|path| host.disk.is_file(path))
}

/// Whether an installation has every file of a component.
pub fn has_component(
    host: &Host,
    installation: &Installation,
    component: &Component,
    cuda_major: Option<u32>,
) -> bool {
    component.files.iter().all(|name| toolkit_file(host, installation, name, cuda_major).is_some())
}

/// Whether the toolkit's wheels for a CUDA major are known to share one `nvidia/cuNN` directory.
fn has_merged_wheels(cuda_major: Option<u32>) -> bool {
    cuda_major.is_some_and(|major| major >= FIRST_MERGED_WHEELS)
}

/// The prefixes of an installation. For a site-packages, `wheel_dirs` lists the subdirectories to
/// try besides `nvidia/cuNN`, such as `nvidia/cublas`.
fn prefixes(host: &Host, installation: &Installation, wheel_dirs: &[&str]) -> Vec<LayoutDir> {
    let subdir = match installation.layout {
        Layout::Wheels => return wheel_prefixes(host, installation.root(), wheel_dirs),
        Layout::Conda if host.platform.is_windows() => "Library",
        Layout::Conda | Layout::Prefix => "",
    };
    installation.roots.iter().map(|root| LayoutDir::new(root.clone()).join(subdir)).collect()
}

/// The prefixes that exist in a site-packages: each `nvidia/cuNN`, newest first, then `wheel_dirs`,
/// and then the directories of frameworks such as PyTorch.
fn wheel_prefixes(host: &Host, site: &Path, wheel_dirs: &[&str]) -> Vec<LayoutDir> {
    let disk = &host.disk;
    let nvidia = site.join("nvidia");

    let mut prefixes = Vec::new();
    for (version, path) in disk.versioned(&nvidia, "cu") {
        prefixes.push(LayoutDir { path, cuda_major: Some(version.major()) });
    }
    let [.., newest_major] = KNOWN_MAJORS;
    disk.watch_if_absent(&nvidia.join(format!("cu{newest_major}")));

    // A framework's wheel may carry its own copies of NVIDIA's libraries.
    let frameworks = catalog::libraries().filter(|spec| spec.wheel.bundles_cuda);
    for dir in wheel_dirs.iter().chain(frameworks.flat_map(|spec| spec.wheel.dirs)) {
        let native_path: PathBuf = dir.split('/').collect();
        push_unique(&mut prefixes, LayoutDir::new(site.join(native_path)));
    }

    prefixes.retain(|prefix| disk.is_dir(&prefix.path));
    prefixes
}

/// Joins each of `subdirs` to each prefix of a library, and keeps the directories that exist.
fn existing_subdirs(
    host: &Host,
    installation: &Installation,
    spec: &LibrarySpec,
    subdirs: &[String],
) -> Vec<LayoutDir> {
    let mut dirs = Vec::new();
    for prefix in prefixes(host, installation, spec.wheel.dirs) {
        for subdir in subdirs {
            let dir = prefix.join(subdir);
            if !host.disk.is_dir(&dir.path) {
                continue;
            }

            dirs.push(dir.clone());
            if installation.layout == Layout::Prefix && !subdir.is_empty() {
                dirs.extend(per_release_subdirs(host, &dir.path));
            }
        }
    }
    dirs
}

/// The subdirectories that are named after a CUDA version, as in cuDNN's Windows installer
/// (`bin/12.9/x64`) and cuTENSOR's archives (`lib/12`).
fn per_release_subdirs(host: &Host, parent: &Path) -> Vec<LayoutDir> {
    let mut dirs = Vec::new();
    for (version, path) in host.disk.versioned(parent, "") {
        let dir = LayoutDir { path, cuda_major: Some(version.major()) };
        dirs.extend([dir.join(windows_arch(host)), dir]);
    }
    dirs.retain(|dir| dir.path.is_dir());
    dirs
}

/// Where below a prefix shared libraries may be, best first.
fn library_subdirs(host: &Host, layout: Layout) -> Vec<String> {
    if host.platform.is_windows() {
        let arch = windows_arch(host);
        return vec![
            format!("bin/{arch}"),
            format!("bin/{}", host.platform.arch.name()),
            "bin".into(),
            "lib".into(),
            format!("nvvm/bin/{arch}"),
            "nvvm/bin".into(),
            "extras/CUPTI/lib64".into(),
            "".into(),
        ];
    }
    if layout == Layout::Wheels {
        return vec!["lib".into(), "lib64".into(), "".into()];
    }

    // Directories that hold only CUDA come first, because the chosen directory goes into the rpath.
    // With conda's `lib` there, the program would also load conda's libstdc++ and OpenSSL.
    let multiarch = host.platform.multiarch();
    let mut subdirs = platform_subdirs(host, "lib");
    subdirs.extend([
        "lib64".into(),
        format!("lib/{multiarch}"),
        format!("lib/{multiarch}/nvidia/current"),
        format!("lib/{multiarch}/libcutensor"),
        "lib".into(),
        "nvvm/lib64".into(),
        "extras/CUPTI/lib64".into(),
        "".into(),
    ]);
    subdirs
}

/// Where below a prefix headers may be, best first.
fn header_subdirs(host: &Host, layout: Layout) -> Vec<String> {
    if layout == Layout::Wheels {
        return vec!["include".into()];
    }

    let mut subdirs = platform_subdirs(host, "include");
    subdirs.extend([
        format!("include/{}", host.platform.multiarch()),
        "include".into(),
        "nvvm/include".into(),
        "extras/CUPTI/include".into(),
        "".into(),
    ]);
    subdirs
}

/// The toolkit's `targets/<platform>/<leaf>` directories, such as `targets/x86_64-linux/lib`.
fn platform_subdirs(host: &Host, leaf: &str) -> Vec<String> {
    host.platform
        .toolkit_platform_dirs()
        .iter()
        .map(|platform| format!("targets/{platform}/{leaf}"))
        .collect()
}

/// The name of the architecture in NVIDIA's directories on Windows.
fn windows_arch(host: &Host) -> &'static str {
    if host.platform.arch == Arch::Aarch64 { "arm64" } else { "x64" }
}
