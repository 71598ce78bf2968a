//! Installing a Python wheel as pip would: unpacked, beside the CUDA wheels of this machine.

use super::collection::Inputs;
use crate::audit::{UnpackedWheel, WheelTags};
use crate::helper::catalog;
use crate::helper::discover::Layout;
use crate::helper::host::Host;
use crate::helper::util::files;
use crate::loader::Files;
use crate::util::limits::{ARCHIVE_EXPANSION, WHEEL_ALLOWANCE, WHEEL_ENTRIES};
use crate::util::signals;
use crate::util::text::lossy;
use crate::vfs::Extent;
use crate::vfs::archive::open_zip_entry;
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use zip::ZipArchive;
use zip::read::ZipFile;

/// Whether `path` is a regular file with the extension `.whl`.
pub fn is_wheel(files: &Files, path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "whl") && files.is_file(path)
}

/// Unpacks the wheel at `path` into a temporary Python environment, which `inputs` keeps alive.
pub fn install(inputs: &mut Inputs, files: &Files, path: &Path) -> Result<Rc<UnpackedWheel>> {
    let mut wheel = UnpackedWheel::empty(path, WheelTags::from_file_name(&files::name_of(path)))?;
    let paths = unpack(&files.content(path)?, &wheel)?;
    wheel.record_files(paths)?;
    Ok(keep(inputs, wheel))
}

/// Stores the wheel in `inputs`, which keeps its temporary environment alive.
pub fn keep(inputs: &mut Inputs, wheel: UnpackedWheel) -> Rc<UnpackedWheel> {
    let wheel = Rc::new(wheel);
    inputs.wheels.push(wheel.clone());
    wheel
}

/// Adds an in-memory symlink to the wheel's site-packages for each installed package with CUDA
/// libraries. If several Python environments have a package, the first environment wins.
pub fn link_cuda_packages(inputs: &Inputs, wheel: &UnpackedWheel) -> Result<()> {
    let installations = inputs.installations.for_target(wheel.tags.target.clone())?;
    let environments =
        installations.list.iter().filter(|installation| installation.layout == Layout::Wheels);

    for environment in environments {
        for dir in cuda_package_dirs(&installations.host, environment.root()) {
            let installed = environment.root().join(&dir);
            let link = wheel.site().join(&dir);
            if installed.is_dir() && !link.exists() {
                signals::uninterrupted(|| fs_err::create_dir_all(files::dir_of(&link)))
                    .context("cannot link the installed wheels in")?;
                inputs.links.add(&installed, &link);
            }
        }
    }
    Ok(())
}

/// Lists the directories that may hold CUDA libraries, relative to `site_packages`. Many packages
/// share the `nvidia` directory, so its subdirectories are listed in its place.
fn cuda_package_dirs(host: &Host, site_packages: &Path) -> Vec<PathBuf> {
    let nvidia = Path::new("nvidia");
    let names_in_nvidia = host.disk.list(&site_packages.join(nvidia));
    let mut dirs: Vec<PathBuf> = names_in_nvidia.iter().map(|name| nvidia.join(name)).collect();

    let top_dirs = catalog::wheel_top_dirs().iter().map(PathBuf::from);
    dirs.extend(top_dirs.filter(|dir| dir != nvidia));
    dirs
}

/// Writes the files of the zip archive `source` to their places in the environment of `wheel`, and
/// returns those places.
fn unpack(source: &Extent, wheel: &UnpackedWheel) -> Result<Vec<PathBuf>> {
    let mut archive = ZipArchive::new(BufReader::new(source.reader()?))
        .context("it is not a sound zip archive")?;
    ensure!(archive.len() <= WHEEL_ENTRIES, "it has more than {WHEEL_ENTRIES} entries");

    let limit = source.len.saturating_mul(ARCHIVE_EXPANSION) + WHEEL_ALLOWANCE;
    if archive.decompressed_size().is_some_and(|size| size > limit.into()) {
        return Err(too_large(limit));
    }

    // The sizes in the archive's headers may be false, so also count the bytes that are written.
    let mut bytes_left = limit;
    let mut paths = Vec::new();
    for index in 0..archive.len() {
        let entry = open_zip_entry(&mut archive, index)?;
        if let Some((path, written)) = unpack_entry(entry, wheel, bytes_left + 1)? {
            bytes_left = bytes_left.checked_sub(written).ok_or_else(|| too_large(limit))?;
            paths.push(path);
        }
    }
    Ok(paths)
}

fn too_large(limit: u64) -> anyhow::Error {
    anyhow!("it unpacks to more than {} MB", limit >> 20)
}

/// Writes up to `max_len` bytes of one entry, and returns its path and how many bytes were written.
/// Returns `None` for a directory.
fn unpack_entry(
    entry: ZipFile<'_, impl Read>,
    wheel: &UnpackedWheel,
    max_len: u64,
) -> Result<Option<(PathBuf, u64)>> {
    let name = lossy(entry.name_raw());
    let member = match entry.enclosed_name() {
        Some(member) if !name.starts_with(['/', '\\']) => member,
        _ => bail!("its entry `{name}` would escape the directory"),
    };
    if entry.is_dir() {
        return Ok(None);
    }

    // pip keeps only the executable bit of an entry's mode, and makes every script executable. Like
    // pip, write a symlink entry as a plain file, so that no entry is written through a symlink.
    let path = wheel.place_of(&member);
    let is_executable = entry.unix_mode().is_some_and(|mode| mode & 0o111 != 0)
        || path.starts_with(wheel.scripts_dir());

    let written = create_file(&path, is_executable)
        .and_then(|mut file| io::copy(&mut entry.take(max_len), &mut file))
        .with_context(|| format!("cannot unpack `{name}`"))?;
    Ok(Some((path, written)))
}

/// Creates a file and its directory. This does not use `fs_err`, because the temporary path would
/// mean nothing to the user.
fn create_file(path: &Path, is_executable: bool) -> io::Result<File> {
    let mut options = File::options();
    options.write(true).create(true).truncate(true);
    if is_executable {
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o777);
    }

    // A signal such as Ctrl-C removes the temporary directory. Do not create files during that.
    signals::uninterrupted(|| {
        std::fs::create_dir_all(files::dir_of(path))?;
        options.open(path)
    })
}
