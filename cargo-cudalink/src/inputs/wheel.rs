//! A Python wheel as pip would install it: unpacked, beside the CUDA wheels of this machine.

use super::collection::Inputs;
use super::directory::{self, Directory};
use super::file;
use crate::audit::{Policy, Subject, UnpackedWheel};
use crate::helper::catalog;
use crate::helper::discover::Layout;
use crate::helper::host::{Host, files};
use crate::helper::target::Target;
use crate::limits::{ARCHIVE_ALLOWANCE, ARCHIVE_ENTRIES, ARCHIVE_EXPANSION};
use crate::loader::Files;
use crate::text::{display_path, lossy};
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use zip::ZipArchive;

pub fn recognises(_: &Files, path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "whl") && path.is_file()
}

pub fn add(inputs: &mut Inputs, path: &Path, policy: &Rc<Policy>) -> Result<()> {
    let wheel =
        install(inputs, path).with_context(|| format!("cannot audit {}", display_path(path)))?;
    let dir = Directory { path: wheel.site().into(), named: path, wheel: Some(Rc::new(wheel)) };
    directory::add_members(inputs, &dir, policy)
}

/// An extension that cargo built, as if a wheel had put it `depth` packages down.
pub fn installed_extension(
    inputs: &mut Inputs,
    path: &Path,
    depth: usize,
    policy: &Rc<Policy>,
) -> Result<Subject> {
    let (wheel, installed) = UnpackedWheel::of_extension(path, depth)?;
    let target = target_named_in(&path.to_string_lossy(), std::env::consts::ARCH);
    link_neighbours(inputs, wheel.site(), target)?;

    Ok(Subject { wheel: Some(Rc::new(wheel)), ..file::subject(inputs, &installed, policy)? })
}

fn install(inputs: &Inputs, path: &Path) -> Result<UnpackedWheel> {
    let wheel = UnpackedWheel::empty(path)?;
    unpack(path, wheel.site())?;
    link_neighbours(inputs, wheel.site(), target_named_in(&files::name_of(path), "x86_64"))?;
    Ok(wheel)
}

/// The platform in a wheel's tag, or in the path of a cross build.
fn target_named_in(name: &str, default_arch: &str) -> Target {
    let is_arm = name.contains("aarch64") || name.contains("arm64");
    let os = if name.contains("-win_") { "windows" } else { "linux" };
    Target::of(if is_arm { "aarch64" } else { default_arch }, os)
}

/// Links in the packages with CUDA libraries, each from the first environment that has it.
fn link_neighbours(inputs: &Inputs, site: &Path, target: Target) -> Result<()> {
    let installations = inputs.installations.for_target(target)?;

    for environment in installations.list.iter().filter(|it| it.layout == Layout::Wheels) {
        for dir in package_dirs(&installations.host, environment.root()) {
            let (installed, link) = (environment.root().join(&dir), site.join(&dir));
            if installed.is_dir() && !link.exists() {
                fs::create_dir_all(files::dir_of(&link))
                    .and_then(|()| files::symlink(&installed, &link))
                    .context("cannot link the installed wheels in")?;
            }
        }
    }
    Ok(())
}

/// The directories of a site-packages that may hold CUDA libraries. Many packages share `nvidia`.
fn package_dirs(host: &Host, site: &Path) -> Vec<PathBuf> {
    let nvidia = Path::new("nvidia");
    let mut dirs =
        Vec::from_iter(host.disk.list(&site.join(nvidia)).iter().map(|it| nvidia.join(it)));

    let known = catalog::libraries().flat_map(|spec| spec.wheel.dirs);
    let tops = known.filter_map(|dir| dir.split('/').next()).map(PathBuf::from);
    dirs.extend(tops.filter(|top| top != nvidia));
    dirs
}

fn unpack(wheel: &Path, site: &Path) -> Result<()> {
    let file = File::open(wheel)?;
    let limit = file.metadata()?.len().saturating_mul(ARCHIVE_EXPANSION) + ARCHIVE_ALLOWANCE;
    let too_large = || anyhow!("it unpacks to more than {} MB", limit >> 20);

    let mut archive =
        ZipArchive::new(BufReader::new(file)).context("it is not a sound zip archive")?;
    ensure!(archive.len() <= ARCHIVE_ENTRIES, "it has more than {ARCHIVE_ENTRIES} entries");
    ensure!(archive.decompressed_size().is_none_or(|size| size <= limit.into()), too_large());

    // The sizes in the archive's headers may lie, so what is written is counted too.
    let mut bytes_left = limit;
    fs::create_dir_all(site)?;
    for index in 0..archive.len() {
        let entry = archive.by_index(index)?;
        let name = lossy(entry.name_raw());
        let member = match entry.enclosed_name() {
            Some(member) if !name.starts_with(['/', '\\']) => member,
            _ => bail!("its entry `{name}` would escape the directory"),
        };
        if entry.is_dir() {
            continue;
        }

        let written = write_file(entry.take(bytes_left + 1), &site.join(installed_place(&member)))
            .with_context(|| format!("cannot unpack `{name}`"))?;
        bytes_left = bytes_left.checked_sub(written).ok_or_else(too_large)?;
    }
    Ok(())
}

/// As with pip, a symlink entry becomes a plain file, so nothing can be written through one.
fn write_file(mut content: impl Read, path: &Path) -> io::Result<u64> {
    fs::create_dir_all(files::dir_of(path))?;
    io::copy(&mut content, &mut File::create(path)?)
}

/// pip moves the libraries of a `.data` directory to the top. See the "Binary distribution format".
fn installed_place(member: &Path) -> &Path {
    let mut parts = member.iter();
    match (parts.next().map(Path::new).and_then(Path::extension), parts.next()) {
        (Some(extension), Some(scheme))
            if extension == "data" && (scheme == "platlib" || scheme == "purelib") =>
        {
            parts.as_path()
        }
        _ => member,
    }
}
