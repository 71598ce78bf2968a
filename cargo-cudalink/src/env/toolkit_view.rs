//! A *toolkit view*: a directory shaped like NVIDIA's toolkit, made of links into wheels or conda,
//! for build scripts that know only `CUDA_HOME`. Its name follows from its content, so it never
//! changes.

use super::shim::write_script;
use super::view_contents::{self, Links};
use crate::helper::catalog::DRIVER;
use crate::helper::discover::{DriverSource, Selection, driver};
use crate::helper::host::{Host, files};
use crate::helper::link::{Compiler, driver_functions, stub};
use crate::helper::text::shell_word;
use crate::helper::toml_file;
use crate::home::{Home, content_hash};
use anyhow::{Context, Result};
use serde::Serialize;
use std::fs;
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

    let view = Home::dir(host)?.join("toolkits").join(name_of_view(selection, &links, &driver));
    if view.is_dir() {
        return Ok(view);
    }

    // Another process may have made it while this one waited for the lock.
    let home = Home::lock(host)?;
    if view.is_dir() {
        return Ok(view);
    }

    home.publish(&view, |dir| {
        for (name, target) in &links {
            link(target, &dir.join(name))?;
        }
        if let Some(nvcc) = &selection.nvcc {
            add_nvcc(nvcc, dir)?;
        }
        if !host.target.is_windows() {
            add_other_names(host, dir)?;
            if let Some(driver) = &driver {
                add_driver_stub(host, driver, dir)?;
            }
        }
        Ok(toml_file::write(&dir.join("cudalink-view.toml"), &Marker { format: FORMAT })?)
    })?;
    Ok(view)
}

pub(super) fn driver_source(host: &Host, selection: &Selection) -> Option<DriverSource> {
    driver::source(host, selection.installation.as_ref()?, &DRIVER, selection.cuda_major()?)
}

/// Users' configuration files hold this name. Changing the hashed text gives them a second view, and
/// their build scripts a reason to run again, so that is only for a view that has to change.
fn name_of_view(selection: &Selection, links: &Links, driver: &Option<DriverSource>) -> String {
    let hash = content_hash(&format!("{FORMAT} targets {links:?} {:?} {driver:?}", selection.nvcc));
    match selection.cuda {
        Some(release) => format!("cuda-{release}-{hash}"),
        None => format!("cuda-{hash}"),
    }
}

/// NVIDIA's toolkit has `lib64`, and all its directories again under `targets`.
fn add_other_names(host: &Host, view: &Path) -> Result<()> {
    fs::create_dir_all(view.join("lib"))?;
    link("lib".as_ref(), &view.join("lib64"))?;

    for target in host.target.toolkit_targets() {
        for name in
            ["bin", "include", "lib", "nvvm"].into_iter().filter(|it| view.join(it).exists())
        {
            link(&Path::new("../..").join(name), &view.join("targets").join(target).join(name))?;
        }
    }
    Ok(())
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

pub(super) fn link(target: &Path, path: &Path) -> Result<()> {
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

/// nvcc looks for its profile and its parts beside the name that it was started by. So a symlink
/// will do only in a view that has those.
fn add_nvcc(nvcc: &Path, view: &Path) -> Result<()> {
    let path = view.join("bin/nvcc");
    if cfg!(unix) && view.join("bin/nvcc.profile").exists() {
        return link(nvcc, &path);
    }
    write_script(&path, &format!("exec {} \"$@\"\n", shell_word(&nvcc.to_string_lossy())))
}
