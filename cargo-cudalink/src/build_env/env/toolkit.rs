//! Gives the chosen installation the layout that build scripts expect.
//!
//! If the installation is not laid out like NVIDIA's toolkit, it gets a [`toolkit_view()`], which
//! is a tree of symlinks with that layout. Small generated directories, called [shims](shim()), add
//! an nvcc wrapper, empty static archives and the lazy driver.

use super::nvcc_wrapper::{self, NvccOptions};
use super::shim::shim;
use super::toolkit_view::toolkit_view;
use crate::helper::catalog::{self, DRIVER, archive_name};
use crate::helper::discover::{Layout, Selection, driver};
use crate::helper::host::Host;
use crate::helper::link::Compiler;
use crate::helper::link::lazy::{self, LazyLibrary, Visibility};
use crate::helper::util::files;
use crate::helper::util::text::{push_unique, unique};
use crate::project::clients::ToolkitPaths;
use crate::util::error::Failure;
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};

/// The content of a static archive that has no members.
const EMPTY_ARCHIVE: &str = "!<arch>\n";

/// Makes the toolkit view and the shims that a selection needs, and returns their paths. Returns
/// `None` if the selection has only this machine's driver.
pub fn prepare(
    host: &Host,
    selection: &Selection,
    nvcc_options: NvccOptions<'_>,
) -> Result<Option<ToolkitPaths>> {
    let Some(installation) = &selection.installation else { return Ok(None) };

    // Setting up for Linux takes symlinks and shell scripts, which a Windows machine may not
    // support.
    if cfg!(windows) && !host.platform.is_windows() {
        bail!(Failure::impossible_on_windows("setting up a toolkit for Linux"));
    }

    // Use the installation directly if it has NVIDIA's layout and everything selected is under one
    // root. Otherwise make a view.
    let roots = unique(selection.installations().flat_map(|installation| &installation.roots));
    let is_view = installation.layout != Layout::Prefix || roots.len() > 1;
    let root = if is_view { toolkit_view(host, selection)? } else { roots[0].clone() };

    let mut toolkit = ToolkitPaths {
        root,
        is_view,
        nvcc: selection.nvcc.clone(),
        nvcc_for_gpus: None,
        stand_ins: None,
        lazy_driver_dir: None,
    };
    if host.platform.is_windows() {
        return Ok(Some(toolkit));
    }

    if is_view && toolkit.nvcc.is_some() {
        toolkit.nvcc = Some(toolkit.root.join("bin/nvcc"));
    }
    toolkit.nvcc_for_gpus =
        nvcc_wrapper::make(host, &toolkit, selection.cuda_major(), nvcc_options)?;
    toolkit.stand_ins = empty_archives_shim(host, &toolkit.root)?;
    toolkit.lazy_driver_dir = lazy_driver_shim(host, selection)?;
    Ok(Some(toolkit))
}

/// Makes a shim whose `lib64` has an empty archive for each static library that the toolkit at
/// `root` has only as a shared library. Returns `None` if no archive is missing.
///
/// This lets crates that ask for a static library build anyway. rustc only checks that the archive
/// exists, and the final link takes the functions from the shared library.
fn empty_archives_shim(host: &Host, root: &Path) -> Result<Option<PathBuf>> {
    let lib_dir = root.join("lib64");
    let mut missing = Vec::new();
    for spec in catalog::libraries() {
        if !lib_dir.join(spec.file_name(None, false)).exists() {
            continue;
        }
        // The list has the library's own archive, and the archives that it depends on.
        for archive in spec.archives {
            let name = archive_name(archive.stem, false);
            if !lib_dir.join(&name).exists() {
                push_unique(&mut missing, name);
            }
        }
    }
    if missing.is_empty() {
        return Ok(None);
    }

    let dir = shim(host, "archives", &missing.join(" "), |dir| {
        for name in &missing {
            files::write(&dir.join("lib64").join(name), EMPTY_ARCHIVE)?;
        }
        Ok(())
    })?;
    Ok(Some(dir))
}

/// Makes a shim that has the *lazy driver* as `libcuda_driver.a`, for builds that run CMake and
/// nvcc. The lazy driver is a static substitute for `libcuda` that opens the real driver on first
/// use. Returns `None` without nvcc, in a cross build, or if the lazy driver cannot be made.
///
/// CMake's [`CUDA::cuda_driver`] prefers a library named `cuda_driver` to one named `cuda`. So with
/// this shim, the shared libraries that CMake builds also load on a machine without a driver.
///
/// [`CUDA::cuda_driver`]: https://cmake.org/cmake/help/latest/module/FindCUDAToolkit.html
fn lazy_driver_shim(host: &Host, selection: &Selection) -> Result<Option<PathBuf>> {
    if selection.nvcc.is_none() || host.platform.is_foreign() || !lazy::is_supported(&host.platform)
    {
        return Ok(None);
    }
    let Some(source) = driver::source_for(host, selection, &DRIVER) else { return Ok(None) };

    let release = selection.cuda.map(|cuda| cuda.to_string()).unwrap_or_default();
    let key = format!("{} {release}", source.path().display());
    let dir = shim(host, "driver", &key, |dir| {
        let compiler = Compiler::new(&host.platform, dir);
        let driver = LazyLibrary::for_driver(&DRIVER, &source)?;
        let objects = lazy::objects(&compiler, dir, &[&driver], Visibility::Hidden)?;
        compiler.archive(dir, "cuda_driver", &objects)?;
        Ok(())
    })?;
    Ok(Some(dir))
}
