//! A directory shaped like NVIDIA's toolkit, made of links into wheels or conda, for build scripts
//! that know only `CUDA_HOME`. Its name follows from its content, so it never changes.

use crate::helper::catalog::{self, FileName, Role};
use crate::helper::config::{LibraryRequest, LinkMode};
use crate::helper::discover::{DriverSource, Selection, include_dirs};
use crate::helper::host::{Host, files};
use crate::helper::link::{Compiler, driver_functions, stub};
use crate::helper::text::shell_word;
use crate::install::Home;
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};

const FORMAT: u32 = 1;

pub fn toolkit_view(host: &Host, selection: &Selection) -> Result<PathBuf> {
    let links = links(host, selection);
    let major = selection.cuda.map(|cuda| cuda.major());
    let driver = catalog::by_name("cuda").zip(selection.installation.as_ref().zip(major)).and_then(
        |(spec, (toolkit, major))| Some((spec, toolkit.driver_source(host, spec, major)?)),
    );
    let identity = rustc_hash::FxBuildHasher.hash_one(format!(
        "{FORMAT} {links:?} {:?} {:?}",
        selection.nvcc,
        driver.as_ref().map(|(_, source)| source)
    ));
    let release = selection.cuda.map_or(String::new(), |cuda| format!("{cuda}-"));
    let home = Home::lock(host)?;
    let view = home.dir.join("toolkits").join(format!("cuda-{release}{identity:016x}"));
    if view.is_dir() {
        return Ok(view);
    }
    home.publish(&view, |dir| {
        links.iter().try_for_each(|(name, target)| link(target, &dir.join(name)))?;
        selection.nvcc.iter().try_for_each(|nvcc| wrap(nvcc, &dir.join("bin/nvcc")))?;
        if let (Some((spec, source)), false) = (&driver, host.target.is_windows()) {
            let stub = dir.join("lib/stubs/libcuda.so");
            match source {
                DriverSource::Stub(file) | DriverSource::Installed(file) => link(file, &stub)?,
                DriverSource::Headers(_) => stub::of_functions(
                    &Compiler::new(&host.target, dir),
                    &stub,
                    "libcuda.so.1",
                    &driver_functions::of(spec, source)?,
                )?,
            }
            link("lib".as_ref(), &dir.join("lib64"))?;
        }
        Ok(files::write(&dir.join("cudalink-view.toml"), format!("format = {FORMAT}\n"))?)
    })?;
    Ok(view)
}

/// Everything of the chosen release, since other build scripts link more than this project names.
fn links(host: &Host, selection: &Selection) -> BTreeMap<String, PathBuf> {
    let major = selection.cuda.map(|cuda| cuda.major());
    let mut libraries = selection.files();
    let mut headers = include_dirs(host, selection);
    let mut links = BTreeMap::new();
    let is_windows = host.target.is_windows();
    for toolkit in selection.installation.iter() {
        for spec in
            catalog::libraries().filter(|spec| spec.role != Role::Driver && spec.is_from_nvidia())
        {
            libraries.extend(
                toolkit
                    .find(host, &LibraryRequest::new(spec, LinkMode::Link), major)
                    .map(|found| found.path),
            );
            headers.extend(toolkit.header_dir(host, spec, major));
        }
        for spec in catalog::libraries() {
            let stems =
                spec.archives.iter().map(|archive| archive.stem).chain(["cudadevrt", spec.name]);
            let names =
                stems.map(
                    |stem| if is_windows { format!("{stem}.lib") } else { format!("lib{stem}.a") },
                );
            let found =
                names.filter_map(|name| Some((toolkit.link_file(host, spec, &name, major)?, name)));
            links.extend(found.map(|(path, name)| {
                (format!("lib/{}{name}", if is_windows { "x64/" } else { "" }), path)
            }));
        }
    }
    for library in libraries {
        let name = files::name_of(&library).into_owned();
        let Some(parsed) = FileName::parse(&name)
            .filter(|name| name.family().is_some_and(|spec| spec.is_from_nvidia()))
        else {
            continue;
        };
        let plain = (!is_windows).then(|| format!("lib/lib{}.so", parsed.stem));
        for name in
            plain.into_iter().chain([format!("{}/{name}", if is_windows { "bin" } else { "lib" })])
        {
            links.entry(name).or_insert_with(|| library.clone());
        }
    }
    for dir in headers.iter().filter(|dir| !dir.iter().any(|part| part == "torch")) {
        // An add-on in conda's or the system's own include directory has all others' headers beside it.
        let is_shared = !dir.join("cuda_runtime.h").exists()
            && !dir.iter().any(|part| part == "nvidia" || part == "cccl");
        for name in host.list(dir).iter().filter(|name| {
            !name.starts_with("__init__")
                && (!is_shared
                    || ["cu", "nccl", "nv", "Nv"].iter().any(|start| name.starts_with(start)))
        }) {
            links.entry(format!("include/{name}")).or_insert_with(|| dir.join(name));
        }
    }
    let nvvm =
        selection.nvcc.as_deref().map(|nvcc| files::dir_of(files::dir_of(nvcc)).join("nvvm"));
    links.extend(nvvm.filter(|dir| dir.is_dir()).map(|dir| ("nvvm".to_owned(), dir)));
    links
}

fn link(target: &Path, path: &Path) -> Result<()> {
    std::fs::create_dir_all(files::dir_of(path))?;
    // Windows gives few users the right to make symlinks.
    let by_copy = |cause| match cfg!(windows) {
        true => walkdir::WalkDir::new(target)
            .into_iter()
            .flatten()
            .filter(|entry| entry.path().is_file())
            .try_for_each(|entry| {
                let inside = entry.path().strip_prefix(target)?;
                Ok(files::link_or_copy(
                    entry.path(),
                    &path.join(inside).components().collect::<PathBuf>(),
                )?)
            }),
        false => Err(anyhow::Error::from(cause)),
    };
    files::symlink(target, path)
        .or_else(by_copy)
        .with_context(|| format!("cannot create {}", path.display()))
}

/// nvcc finds its parts from the name that it was started by, so a symlink will not do.
fn wrap(nvcc: &Path, path: &Path) -> Result<()> {
    files::write(
        path,
        format!("#!/bin/sh\nexec {} \"$@\"\n", shell_word(&nvcc.to_string_lossy())),
    )?;
    #[cfg(unix)]
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    Ok(())
}
