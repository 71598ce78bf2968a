//! The machine that `--sysroot` names: a directory, an image, or an archive of a root directory.

use super::image::ProcessSettings;
use super::packed::{self, OpenedArchive, Packed};
use crate::helper::util::files;
use crate::loader::{CacheSource, Environment, LoaderSystem};
use crate::util::text::display_path;
use crate::vfs::Storage;
use crate::vfs::archive::TopDir;
use crate::vfs::image::ImageSelector;
use anyhow::{Context, Result, bail, ensure};
use std::path::Path;

/// Opens the sysroot at `path`. For an image, `selector` picks the platform.
pub fn open(path: &Path, selector: &ImageSelector) -> Result<LoaderSystem> {
    let path = std::path::absolute(path)?;
    let name = display_path(&path);
    if packed::is_packed(&path) {
        return open_packed(&path, selector)
            .with_context(|| format!("cannot use the sysroot {name}"));
    }
    ensure!(path.is_dir(), "the sysroot {name} is not a directory, an image or an archive");

    // `--sysroot /` means this machine.
    let real_path = files::real(&path);
    let root = if real_path.parent().is_some() { Some(real_path) } else { None };
    Ok(LoaderSystem::new(Storage { root, ..Storage::default() }, Environment::default()))
}

fn open_packed(path: &Path, selector: &ImageSelector) -> Result<LoaderSystem> {
    let OpenedArchive { real_path, content } = packed::open(path, TopDir::SystemRoot, selector)?;
    match content {
        Packed::Image(image) => {
            let cache = CacheSource::Ldconfig { extra_dirs: Vec::new() };
            Ok(ProcessSettings::from_image(&image).loader_system(&image, &cache))
        }
        Packed::Files(tree) => {
            let storage = Storage::from_root_tree(tree, &real_path);
            Ok(LoaderSystem::new(storage, Environment::default()))
        }
        Packed::Deb(_) => bail!("it is a package, and not a whole system"),
    }
}
