//! A *toolkit view*: a directory shaped like NVIDIA's toolkit, made of links into wheels or conda,
//! for build scripts that know only `CUDA_HOME`. Its name follows from its content, so it never
//! changes.

use super::view_contents::{self, Links};
use crate::helper::catalog::DRIVER;
use crate::helper::discover::{DriverSource, Selection, driver};
use crate::helper::host::{Host, files};
use crate::helper::link::{Compiler, driver_functions, stub};
use crate::helper::text::shell_word;
use crate::helper::toml_file;
use crate::home::Home;
use anyhow::{Context, Result};
use rustc_hash::FxBuildHasher;
use serde::Serialize;
use std::fs;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

const FORMAT: u32 = 1;

#[derive(Debug, Serialize)]
struct Marker {
    format: u32,
}

/// The view of a selection, which is made if it does not exist yet.
pub fn toolkit_view(host: &Host, selection: &Selection) -> Result<PathBuf> {
    let links = view_contents::links(host, selection);
    let driver = driver_source(host, selection);

    let home = Home::lock(host)?;
    let view = home.dir.join("toolkits").join(name_of_view(selection, &links, &driver));
    if view.is_dir() {
        return Ok(view);
    }

    home.publish(&view, |dir| {
        for (name, target) in &links {
            link(target, &dir.join(name))?;
        }
        if let Some(nvcc) = &selection.nvcc {
            write_launcher(nvcc, &dir.join("bin/nvcc"))?;
        }
        if let Some(driver) = &driver
            && !host.target.is_windows()
        {
            add_driver_stub(host, driver, dir)?;
            link("lib".as_ref(), &dir.join("lib64"))?;
        }
        Ok(toml_file::write(&dir.join("cudalink-view.toml"), &Marker { format: FORMAT })?)
    })?;
    Ok(view)
}

fn driver_source(host: &Host, selection: &Selection) -> Option<DriverSource> {
    driver::source(host, selection.installation.as_ref()?, &DRIVER, selection.cuda_major()?)
}

/// Users' configuration files hold this name. Changing the hashed text would give them a second
/// view, and their build scripts a reason to run again.
fn name_of_view(selection: &Selection, links: &Links, driver: &Option<DriverSource>) -> String {
    let hash =
        FxBuildHasher.hash_one(format!("{FORMAT} {links:?} {:?} {driver:?}", selection.nvcc));
    match selection.cuda {
        Some(release) => format!("cuda-{release}-{hash:016x}"),
        None => format!("cuda-{hash:016x}"),
    }
}

fn add_driver_stub(host: &Host, source: &DriverSource, view: &Path) -> Result<()> {
    let path = view.join("lib/stubs").join(DRIVER.file_name(None, false));
    match source {
        DriverSource::Stub(file) | DriverSource::Installed(file) => link(file, &path),
        DriverSource::Headers(_) => {
            let (compiler, soname) =
                (Compiler::new(&host.target, view), DRIVER.driver_file_name(false));
            Ok(stub::of_functions(
                &compiler,
                &path,
                &soname,
                &driver_functions::of(&DRIVER, source)?,
            )?)
        }
    }
}

fn link(target: &Path, path: &Path) -> Result<()> {
    fs::create_dir_all(files::dir_of(path))?;
    let outcome = match files::symlink(target, path) {
        // Windows gives few users the right to make symlinks.
        Err(_) if cfg!(windows) => copy_tree(target, path),
        outcome => outcome.map_err(Into::into),
    };
    outcome.with_context(|| format!("cannot create {}", path.display()))
}

/// `from` may be a single file.
fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    for entry in WalkDir::new(from).into_iter().flatten().filter(|entry| entry.path().is_file()) {
        let mut destination = to.to_owned();
        destination.extend(entry.path().strip_prefix(from)?);
        files::link_or_copy(entry.path(), &destination)?;
    }
    Ok(())
}

/// nvcc finds its parts from the name that it was started by, so a symlink will not do.
fn write_launcher(nvcc: &Path, path: &Path) -> Result<()> {
    files::write(
        path,
        format!("#!/bin/sh\nexec {} \"$@\"\n", shell_word(&nvcc.to_string_lossy())),
    )?;
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    Ok(())
}
