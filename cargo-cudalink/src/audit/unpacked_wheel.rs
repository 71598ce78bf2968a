//! A temporary site-packages directory that holds one wheel, as if pip had installed it there.

use crate::helper::host::files;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

#[derive(Debug)]
pub struct UnpackedWheel {
    /// The file that the user named.
    file: PathBuf,
    site: PathBuf,
    /// Where that file was put, if it is a bare extension rather than an archive.
    bare_extension: Option<PathBuf>,
    _deleted_on_drop: TempDir,
}

impl UnpackedWheel {
    /// An empty directory, for the caller to unpack `file` into.
    pub fn empty(file: &Path) -> Result<Self> {
        let scratch = TempDir::with_prefix("cudalink-wheel-");
        let scratch = scratch.context("cannot make a temporary directory")?;
        let site = files::real(scratch.path()).join("site-packages");

        Ok(Self { file: file.to_owned(), site, bare_extension: None, _deleted_on_drop: scratch })
    }

    /// Holds an extension that cargo built, `depth` packages down. Also returns its path there.
    pub fn of_extension(file: &Path, depth: usize) -> Result<(Self, PathBuf)> {
        let mut wheel = Self::empty(file)?;
        let installed = wheel.site.join("package/".repeat(depth)).join(&*files::name_of(file));
        files::link_or_copy(file, &installed)?;

        wheel.bare_extension = Some(installed.clone());
        Ok((wheel, installed))
    }

    pub fn site(&self) -> &Path {
        &self.site
    }

    pub fn is_bare_extension(&self) -> bool {
        self.bare_extension.is_some()
    }

    /// The name to show for an unpacked file: the wheel's path, then the member's.
    pub fn member_path(&self, path: &Path) -> Option<PathBuf> {
        match &self.bare_extension {
            Some(installed) => (path == installed).then(|| self.file.clone()),
            None => Some(self.file.join(path.strip_prefix(&self.site).ok()?)),
        }
    }
}
