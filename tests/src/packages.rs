//! Real packages, fetched once into the cache. Tests must not change them.

use crate::{Runner, Tier, cache, text};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

pub const CUDART_11: &str = "nvidia-cuda-runtime-cu11==11.8.89";
pub const CUDART_12: &str = "nvidia-cuda-runtime-cu12==12.9.79";
pub const CUDART_12_4: &str = "nvidia-cuda-runtime-cu12==12.4.127";
pub const CUDART_13: &str = "nvidia-cuda-runtime==13.0.96";
pub const CUDART_13_3: &str = "nvidia-cuda-runtime==13.3.29";
pub const CUDART_13_5: &str = "nvidia-cuda-runtime==13.5.76";
/// It has no search path, and so cannot find its builtins by itself.
pub const NVRTC_13: &str = "nvidia-cuda-nvrtc==13.0.88";
pub const NVRTC_12: &str = "nvidia-cuda-nvrtc-cu12==12.9.86";
pub const CUBLAS_12: &str = "nvidia-cublas-cu12==12.9.3.13";
pub const CUDNN_9_29: &str = "nvidia-cudnn-cu12==9.29.0.40";
pub const CUDNN_9_1: &str = "nvidia-cudnn-cu12==9.1.0.70";
pub const CUDNN_8: &str = "nvidia-cudnn-cu12==8.9.7.29";
pub const NVCC_13: [&str; 5] = [
    CUDART_13,
    "nvidia-cuda-nvcc==13.0.88",
    "nvidia-cuda-crt==13.0.88",
    "nvidia-nvvm==13.0.88",
    "nvidia-cuda-cccl==13.0.85",
];

/// Has `fill` make a directory, unless an earlier run has.
pub fn cached(name: &str, key: impl Hash, fill: impl FnOnce(&Path)) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    let name: String =
        name.chars().filter(|c| c.is_ascii_alphanumeric() || "-.".contains(*c)).collect();
    let dir = cache().join("packages").join(format!("{name}-{:08x}", hasher.finish() as u32));
    let beside = |suffix: &str| PathBuf::from(format!("{}.{suffix}", text(&dir)));
    fs::create_dir_all(cache().join("packages")).unwrap();
    let lock = fs::File::create(beside("lock")).unwrap();
    lock.lock().unwrap();
    if !beside("done").exists() || !dir.exists() {
        fs::remove_dir_all(&dir).ok();
        fill(&dir);
        fs::write(beside("done"), "").unwrap();
    }
    dir
}

pub fn is_installed(program: &str) -> bool {
    Command::new(program).arg("--version").output().is_ok_and(|output| output.status.success())
}

fn pip_install(
    dir: &Path,
    requirements: &[&str],
    flags: &[&str],
    uv_flags: &[&str],
    pip_flags: &[&str],
) {
    let has_uv = is_installed("uv");
    let mut command = Command::new(if has_uv { "uv" } else { "python3" });
    match has_uv {
        true => command.args(["pip", "install"]).args(uv_flags),
        false => command.args(["-m", "pip", "install", "--no-compile"]).args(pip_flags),
    };
    command
        .args(["--only-binary", ":all:", "--target", text(dir)])
        .args(flags)
        .args(requirements)
        .run()
        .ok();
}

/// A site-packages directory with one wheel, without its dependencies.
pub fn wheel(requirement: &str) -> PathBuf {
    Tier::Wheels.require_for(requirement);
    cached(requirement, "alone", |dir| pip_install(dir, &[requirement], &["--no-deps"], &[], &[]))
}

/// The same for `windows` on x86-64, or for `aarch64` Linux.
pub fn foreign_wheel(platform: &str, requirement: &str) -> PathBuf {
    Tier::Wheels.require_for(requirement);
    let (uv, pip): (_, &[&str]) = match platform {
        "windows" => ("x86_64-pc-windows-msvc", &["--platform=win_amd64"]),
        _ => (
            "aarch64-manylinux_2_28",
            &["--platform=manylinux2014_aarch64", "--platform=manylinux_2_27_aarch64"],
        ),
    };
    cached(requirement, platform, |dir| {
        pip_install(dir, &[requirement], &["--no-deps"], &["--python-platform", uv], pip)
    })
}

pub fn wheel_with_dependencies(requirement: &str) -> PathBuf {
    Tier::Heavy.require_for(requirement);
    cached(requirement, "whole", |dir| pip_install(dir, &[requirement], &[], &[], &[]))
}

/// Packages with their dependencies, for a version of Python such as `3.10`.
pub fn wheels_for_python(version: &str, requirements: &[&str]) -> PathBuf {
    Tier::Heavy.require_for(requirements[0]);
    let flags = ["--python-version", version];
    cached(requirements[0], (version, requirements), |dir| {
        pip_install(dir, requirements, &flags, &[], &[])
    })
}

pub fn torch() -> PathBuf {
    wheel_with_dependencies("torch==2.16.0")
}

/// A conda environment from conda-forge.
pub fn conda(packages: &[&str]) -> PathBuf {
    Tier::Heavy.require_for(packages[0]);
    cached(&format!("conda-{}", packages[0]), packages, |dir| {
        Command::new("micromamba")
            .args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix", text(dir)])
            .args(packages)
            .run()
            .ok();
    })
}

pub fn conda_13() -> PathBuf {
    conda(&["cuda-version=13.0", "cuda-cudart-dev", "cuda-driver-dev", "cuda-nvrtc", "cudnn=9.20"])
}

pub fn conda_12() -> PathBuf {
    conda(&[
        "cuda-version=12.9",
        "cuda-cudart-dev",
        "cuda-driver-dev",
        "cuda-nvrtc-dev",
        "cuda-nvrtc-static",
        "cuda-nvcc-tools",
        "cuda-nvcc-dev_linux-64",
    ])
}

/// A directory with the real user-mode driver, which answers version queries without a GPU.
pub fn real_driver() -> PathBuf {
    conda(&["cuda-compat=13.2"]).join("cuda-compat")
}

/// Where a conda environment keeps the toolkit's libraries.
pub const CONDA_LIB: &str = "targets/x86_64-linux/lib";
