//! Toolkits from NVIDIA's installers, distributions, the HPC SDK and Nix.

use super::root;
use crate::discover::{Installation, Layout, Source};
use crate::host::{Host, files};
use crate::text::push_unique;
use std::path::{Path, PathBuf};

#[rustfmt::skip]
const VARIABLES: [&str; 18] = [
    "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDA_TOOLKIT_ROOT_DIR", "CUDAToolkit_ROOT", "NVHPC_ROOT",
    "CUDNN_PATH", "CUDNN_HOME", "CUDNN_ROOT", "CUDNN_LIB", "NCCL_HOME", "NCCL_ROOT", "CUTENSOR_ROOT",
    "NVSHMEM_HOME", "TENSORRT_ROOT", "TENSORRT_HOME", "TRT_ROOT", "ORT_LIB_LOCATION",
];

pub fn from_variables(host: &Host) -> Vec<Installation> {
    let mut found = Vec::new();
    for name in VARIABLES {
        let Some(value) = host.var(name) else { continue };
        // CMake's lists, which Nix uses for its split outputs, are separated by semicolons.
        let roots = match (value.to_str(), host.path(name)) {
            (Some(list), Some(whole)) if !whole.is_dir() && list.contains(';') => {
                list.split(';').filter(|e| !e.is_empty()).map(PathBuf::from).collect()
            }
            (_, whole) => Vec::from_iter(whole),
        };
        found.extend(merge_split_outputs(
            roots.iter().flat_map(|dir| root::under(host, name, dir)).collect(),
        ));
    }
    as_system(found)
}

pub fn nvcc_on_path(host: &Host) -> Vec<Installation> {
    let mut found = Vec::new();
    for nvcc in host
        .path_list("PATH")
        .iter()
        .map(|dir| dir.join("nvcc").with_extension(std::env::consts::EXE_EXTENSION))
    {
        if !host.is_file(&nvcc) {
            continue;
        }
        let root_of = |nvcc: &Path| files::dir_of(files::dir_of(nvcc)).to_owned();
        let (real, named) = (root_of(&files::real(&nvcc)), root_of(&nvcc));
        // A foreign target's libraries are not beside this machine's compiler when it has a sysroot.
        for dir in [&real, &named].into_iter().filter(|dir| dir.starts_with(host.system_path(""))) {
            for installation in root::under(host, "nvcc on PATH", dir) {
                found.push(Installation {
                    alias: Some(named.clone()).filter(|named| named != dir),
                    ..installation
                });
            }
        }
    }
    found.retain(|installation| installation.layout != Layout::Wheels);
    as_system(found)
}

pub fn usual_places(host: &Host) -> Vec<Installation> {
    if host.target.is_windows() {
        return windows_installers(host);
    }
    let mut found = nix_inputs(host);
    for parent in ["usr/local", "opt"].iter().map(|dir| host.system_path(dir)) {
        let versioned = host.versioned(&parent, "cuda-");
        watch_for_later_releases(host, &parent, versioned.first().map(|(version, _)| *version));
        for dir in
            [parent.join("cuda")].into_iter().chain(versioned.into_iter().map(|(_, dir)| dir))
        {
            if host.is_dir(&dir) {
                // The real directory goes into the search path: the link may be pointed elsewhere.
                let alias = dir.is_symlink().then(|| dir.clone());
                found.push(Installation {
                    alias,
                    ..Installation::prefix("NVIDIA's installer", vec![files::real(&dir)])
                });
            }
        }
    }
    for dir in ["usr", "usr/lib/cuda", "usr/local"].iter().map(|dir| host.system_path(dir)) {
        found.extend(
            host.is_dir(&dir).then(|| Installation::prefix("system directories", vec![dir])),
        );
    }
    let sdks = host.system_path(&format!(
        "opt/nvidia/hpc_sdk/Linux_{}",
        host.target.arch.name().replace("powerpc", "ppc")
    ));
    found.extend(
        host.versioned(&sdks, "").iter().flat_map(|(_, sdk)| toolkits_in(host, "HPC SDK", sdk)),
    );
    found
}

/// `/usr/local` cannot be watched whole, so the likely names of a new toolkit stand in for it.
fn watch_for_later_releases(host: &Host, parent: &Path, newest: Option<crate::Version>) {
    let Some(newest) = newest else { return };
    for major in
        [newest.major().saturating_sub(1), newest.major(), newest.major().saturating_add(1)]
    {
        (0..10)
            .map(|minor| parent.join(format!("cuda-{major}.{minor}")))
            .for_each(|dir| _ = host.is_dir(&dir));
    }
}

fn windows_installers(host: &Host) -> Vec<Installation> {
    let Some(programs) = host.path("ProgramFiles") else { return Vec::new() };
    let parents = [
        programs.join("NVIDIA GPU Computing Toolkit").join("CUDA"),
        programs.join("NVIDIA").join("CUDNN"),
    ];
    let releases = parents.iter().flat_map(|parent| host.versioned(parent, "v"));
    releases.map(|(_, dir)| Installation::prefix("NVIDIA's installer", vec![dir])).collect()
}

/// A plain toolkit, or each one of an HPC SDK, which keeps its math libraries apart.
pub fn toolkits_in(host: &Host, origin: &str, dir: &Path) -> Vec<Installation> {
    let is_sdk = |sdk: &&Path| sdk.join("math_libs").is_dir() && sdk.join("cuda").is_dir();
    let Some(sdk) = dir.ancestors().take(3).find(is_sdk) else {
        return vec![Installation::prefix(origin, vec![dir.to_owned()])];
    };
    let mut toolkits = host.versioned(&sdk.join("cuda"), "");
    if toolkits.iter().any(|(_, toolkit)| toolkit == dir) {
        toolkits.retain(|(_, toolkit)| toolkit == dir);
    }
    let with_libraries = |(version, toolkit): (crate::Version, PathBuf)| {
        let parts = ["math_libs/{}", "comm_libs/{}/nccl", "comm_libs/{}/nvshmem"];
        let parts = parts.iter().map(|part| sdk.join(part.replace("{}", &version.to_string())));
        Installation::prefix(
            origin,
            [toolkit].into_iter().chain(parts.filter(|part| part.is_dir())).collect(),
        )
    };
    toolkits.into_iter().map(with_libraries).collect()
}

/// A Nix store path: 32 characters of hash, a hyphen, and a name.
pub fn is_split_output(dir: &Path) -> bool {
    files::name_of(dir).split_once('-').is_some_and(|(hash, _)| {
        hash.len() == 32 && hash.bytes().all(|b| b.is_ascii_alphanumeric())
    })
}

/// Nix gives each library and its headers a directory of their own. Together they are one toolkit.
pub fn merge_split_outputs(found: Vec<Installation>) -> Vec<Installation> {
    let mut merged: Vec<Installation> = Vec::new();
    for installation in found {
        let is_output =
            |other: &Installation| other.layout == Layout::Prefix && is_split_output(other.root());
        match merged.iter_mut().find(|known| is_output(known)).filter(|_| is_output(&installation))
        {
            Some(known) => {
                installation.roots.into_iter().for_each(|root| push_unique(&mut known.roots, root))
            }
            None => merged.push(installation),
        }
    }
    merged
}

/// The inputs of a Nix build or shell, which its compiler wrapper receives as flags.
fn nix_inputs(host: &Host) -> Vec<Installation> {
    let text = |name| host.var(name).unwrap_or_default().to_string_lossy();
    let flags = format!("{} {}", text("NIX_LDFLAGS"), text("NIX_CFLAGS_COMPILE"));
    let dirs = flags.split_whitespace().map(|flag| Path::new(flag.trim_start_matches("-L")));
    let outputs = dirs.filter_map(|dir| dir.ancestors().find(|dir| is_split_output(dir)));
    let is_cuda = |dir: &&Path| {
        ["cu", "nv", "nccl", "npp", "tensorrt", "torch"]
            .iter()
            .any(|word| files::name_of(dir)[33..].contains(word))
    };
    merge_split_outputs(
        outputs
            .filter(is_cuda)
            .map(|dir| Installation::prefix("NIX_LDFLAGS", vec![dir.to_owned()]))
            .collect(),
    )
}

fn as_system(mut found: Vec<Installation>) -> Vec<Installation> {
    found.iter_mut().for_each(|installation| installation.source = Source::System);
    found
}
