//! Makes the script that build scripts run in place of nvcc.
//!
//! The script is `bin/nvcc` in a shim that mirrors the toolkit. So it also serves a caller that looks
//! for the toolkit beside nvcc, or for nvcc below the toolkit's root.

use super::shim::{shim, write_script};
use super::view_contents::PROGRAMS;
use crate::helper::catalog::gpu::Gpu;
use crate::helper::catalog::releases;
use crate::helper::host::Host;
use crate::helper::util::files;
use crate::helper::util::text::shell_word;
use crate::project::clients::ToolkitPaths;
use anyhow::Result;
use itertools::Itertools;
use std::path::{Path, PathBuf};

const SCRIPT: &str = include_str!("scripts/nvcc.sh");
const PROBE_HEADER: &str = include_str!("scripts/gpu_probe.h");

/// What a toolkit has at its top, besides `bin`.
const TOP_ENTRIES: [&str; 9] = [
    "compute-sanitizer",
    "extras",
    "include",
    "lib",
    "lib64",
    "nvvm",
    "targets",
    "version.json",
    "version.txt",
];

/// What the wrapper makes nvcc do.
#[derive(Clone, Copy, Debug, Default)]
pub struct NvccOptions<'a> {
    /// The GPUs to compile for, oldest first.
    pub gpus: &'a [Gpu],
    /// The C++ compiler to use, whichever the caller names.
    pub host_compiler: Option<&'a Path>,
}

/// Makes the wrapper, and returns its path. Returns `None` if there is no nvcc or no GPU.
pub fn make(
    host: &Host,
    toolkit: &ToolkitPaths,
    cuda_major: Option<u32>,
    options: NvccOptions<'_>,
) -> Result<Option<PathBuf>> {
    let Some(nvcc) = &toolkit.nvcc else { return Ok(None) };
    if options.gpus.is_empty() {
        return Ok(None);
    }

    let host_compiler = options.host_compiler.unwrap_or(Path::new(""));
    let assignments = format!(
        "nvcc={}\ngpus='{}'\noldest_supported={}\nhost_compiler={}\n",
        shell_word(&nvcc.to_string_lossy()),
        options.gpus.iter().map(|gpu| gpu.to_string().replace("sm_", "")).join(" "),
        cuda_major.map_or(0, releases::oldest_gpu),
        shell_word(&host_compiler.to_string_lossy()),
    );

    let dir = shim(host, "nvcc", &format!("{assignments}{SCRIPT}{PROBE_HEADER}"), |dir| {
        mirror_toolkit(&toolkit.root, dir)?;
        let header = dir.join("gpu_probe.h");
        files::write(&header, PROBE_HEADER)?;

        let header = shell_word(&header.to_string_lossy());
        write_script(
            &dir.join("bin/nvcc"),
            &format!("{assignments}probe_header={header}\n{SCRIPT}"),
        )
    })?;
    Ok(Some(dir.join("bin/nvcc")))
}

/// Links all of the toolkit at `root` into `dir`, except for nvcc.
pub fn mirror_toolkit(root: &Path, dir: &Path) -> Result<()> {
    fs_err::create_dir_all(dir.join("bin"))?;
    let programs = PROGRAMS.iter().map(|name| format!("bin/{name}"));
    for entry in programs.chain(TOP_ENTRIES.map(str::to_owned)) {
        if root.join(&entry).exists() {
            files::symlink(&root.join(&entry), &dir.join(&entry))?;
        }
    }
    Ok(())
}
