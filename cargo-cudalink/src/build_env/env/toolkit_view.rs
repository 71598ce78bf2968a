//! Makes a *toolkit view*: a directory shaped like NVIDIA's toolkit, made of symlinks into wheels
//! or conda packages, for build scripts that know only `CUDA_HOME`.
//!
//! A view is named by a hash of what it holds.

use super::shim::write_script;
use super::symlink;
use super::view_contents::{self, ViewLinks};
use crate::helper::catalog::{self, LibrarySpec, Role};
use crate::helper::discover::{DriverSource, Selection, driver};
use crate::helper::host::Host;
use crate::helper::link::{Compiler, driver_functions, stub};
use crate::helper::util::text::{shell_word, unique};
use crate::provision::generated::{self, GeneratedKind};
use crate::util::text::stable_hash;
use anyhow::Result;
use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

/// One of the driver's libraries, and the source of its functions.
type DriverStub = (&'static LibrarySpec, DriverSource);

/// Returns the directory of a selection's view, and makes the view if it is missing or damaged.
pub fn toolkit_view(host: &Host, selection: &Selection) -> Result<PathBuf> {
    let links = view_contents::links(host, selection);
    let drivers = driver_sources(host, selection);

    // On Windows, record the source installations for `uninstall`. The view may hold copies there,
    // and unlike a symlink, a copy does not show where it came from.
    let mut copied_from = Vec::new();
    if cfg!(windows) {
        copied_from = unique(selection.installations().map(|source| source.root().to_owned()));
    }

    let name = view_name(selection, &links, &drivers);
    generated::ensure(host, GeneratedKind::View, &name, copied_from, |dir| {
        fill_view(host, selection, &links, &drivers, dir)
    })
}

/// Lists the driver's libraries that a stub can be had of, each with where its functions can be
/// read: in a stub library, the headers, the installed driver or the catalog.
pub fn driver_sources(host: &Host, selection: &Selection) -> Vec<DriverStub> {
    let specs = catalog::libraries().filter(|spec| spec.role == Role::Driver);
    specs.filter_map(|spec| Some((spec, driver::source_for(host, selection, spec)?))).collect()
}

/// Names a view by a hash of its content. Changing the hashed text gives every user a second view
/// and makes their build scripts run again, so change it only if the view itself must change.
fn view_name(selection: &Selection, links: &ViewLinks, drivers: &[DriverStub]) -> String {
    let mut content = format!("format {}\n", generated::FORMAT);
    for (path, target) in links {
        content += &symlink::describe(target, path.as_ref());
    }
    if let Some(nvcc) = &selection.nvcc {
        content += &format!("nvcc {}\n", nvcc.display());
    }
    for (spec, source) in drivers {
        content += &format!("driver {} {}\n", spec.name, source.path().display());
    }

    let hash = stable_hash(content);
    match selection.cuda {
        Some(release) => format!("cuda-{release}-{hash}"),
        None => format!("cuda-{hash}"),
    }
}

/// Writes all of a view's files into the empty directory `view`.
fn fill_view(
    host: &Host,
    selection: &Selection,
    links: &ViewLinks,
    drivers: &[DriverStub],
    view: &Path,
) -> Result<()> {
    for (path, target) in links {
        symlink::create(target, &view.join(path))?;
    }
    if let Some(nvcc) = &selection.nvcc {
        add_nvcc(nvcc, view)?;
    }
    if !host.platform.is_windows() {
        add_dir_aliases(host, view)?;
        for (spec, source) in drivers {
            add_driver_stub(host, spec, source, &view.join("lib/stubs"))?;
        }
    }
    Ok(())
}

/// Adds the other names that directories have in NVIDIA's toolkit: `lib64`, and paths such as
/// `targets/x86_64-linux/include`.
fn add_dir_aliases(host: &Host, view: &Path) -> Result<()> {
    fs_err::create_dir_all(view.join("lib"))?;
    symlink::create("lib".as_ref(), &view.join("lib64"))?;

    for platform_dir in host.platform.toolkit_platform_dirs() {
        let aliases = view.join("targets").join(platform_dir);
        for name in ["bin", "include", "lib", "nvvm"] {
            if view.join(name).exists() {
                symlink::create(&Path::new("../..").join(name), &aliases.join(name))?;
            }
        }
    }
    Ok(())
}

/// Adds a stub such as `libcuda.so` to `dir`, as a link to an existing library or else compiled from
/// a list of functions.
pub fn add_driver_stub(
    host: &Host,
    spec: &LibrarySpec,
    source: &DriverSource,
    dir: &Path,
) -> Result<()> {
    let path = dir.join(spec.file_name(None, false));
    match source {
        DriverSource::Stub(file) | DriverSource::Installed(file) => symlink::create(file, &path),
        DriverSource::Headers(_) | DriverSource::Catalog => {
            let compiler = Compiler::new(&host.platform, dir);
            let functions = driver_functions::read(spec, source)?;
            Ok(stub::build(&compiler, &path, &spec.driver_file_name(false), &functions)?)
        }
    }
}

/// Adds `bin/nvcc`, as a symlink or as a script that runs the real nvcc.
///
/// nvcc looks for `nvcc.profile` and its other programs beside the path that it was started by. So
/// a symlink works only if the view has those files. Windows always gets the link, because a script
/// cannot replace `nvcc.exe`.
fn add_nvcc(nvcc: &Path, view: &Path) -> Result<()> {
    let path = view.join("bin").join(format!("nvcc{EXE_SUFFIX}"));
    if cfg!(windows) || view.join("bin/nvcc.profile").exists() {
        return symlink::create(nvcc, &path);
    }
    write_script(&path, &format!("exec {} \"$@\"\n", shell_word(&nvcc.to_string_lossy())))
}
