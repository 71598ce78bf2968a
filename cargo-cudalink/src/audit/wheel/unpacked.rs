//! A temporary Python environment that holds one wheel, as if pip had installed it there.

use super::tags::WheelTags;
use crate::helper::catalog::FileName;
use crate::helper::discover::packages::Package;
use crate::helper::host::OnDisk;
use crate::helper::util::files;
use crate::util::signals;
use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// A wheel, or an extension module that is in no wheel yet, installed in a temporary directory.
/// Dropping this deletes the directory.
#[derive(Debug)]
pub struct UnpackedWheel {
    pub tags: WheelTags,
    /// The file that the user named.
    file: PathBuf,
    prefix: PathBuf,
    site: PathBuf,
    /// Where `file` was installed, if it is an extension module rather than a wheel.
    bare_extension: Option<PathBuf>,
    /// The wheel's own files, where they were installed.
    files: BTreeSet<PathBuf>,
    /// The wheel's `.dist-info`, if it has one.
    package: Option<Package>,
    /// The files of other audited wheels that were installed here, each with the path to show.
    borrowed: RefCell<FxHashMap<PathBuf, PathBuf>>,
    _deleted_on_drop: TempDir,
}

impl UnpackedWheel {
    /// Makes an empty environment, for the caller to unpack `file` into.
    pub fn empty(file: &Path, tags: WheelTags) -> Result<Self> {
        let scratch = signals::temporary(|| TempDir::with_prefix("cudalink-wheel-"));
        let scratch = scratch.context("cannot make a temporary directory")?;
        let prefix = files::real(scratch.path());
        let site = if tags.target.is_windows() {
            prefix.join("Lib/site-packages")
        } else {
            prefix.join(format!("lib/python3.{}/site-packages", tags.pythons[0]))
        };

        Ok(Self {
            tags,
            file: file.to_owned(),
            prefix,
            site,
            bare_extension: None,
            files: BTreeSet::new(),
            package: None,
            borrowed: RefCell::default(),
            _deleted_on_drop: scratch,
        })
    }

    /// Makes an environment that holds an extension module which cargo built, `depth` directories
    /// below site-packages. Also returns the module's path in the environment.
    pub fn from_extension(file: &Path, tags: WheelTags, depth: usize) -> Result<(Self, PathBuf)> {
        let mut wheel = Self::empty(file, tags)?;
        let installed = wheel.site.join("package/".repeat(depth)).join(&*files::name_of(file));
        signals::uninterrupted(|| files::link_or_copy(file, &installed))?;

        wheel.bare_extension = Some(installed.clone());
        wheel.files.insert(installed.clone());
        Ok((wheel, installed))
    }

    /// Notes that the wheel was unpacked to `paths`. Like pip, this writes them into `RECORD`.
    pub fn record_files(&mut self, paths: Vec<PathBuf>) -> Result<()> {
        self.files = paths.into_iter().collect();
        let mut packages = Package::all_in(&OnDisk, &self.site).into_iter();
        self.package = packages.find(|package| package.record.is_dir());
        let Some(package) = &self.package else { return Ok(()) };

        let in_site = self.files.iter().filter_map(|path| path.strip_prefix(&self.site).ok());
        let record: String = in_site.map(|path| files::with_slashes(path) + ",,\n").collect();
        Ok(signals::uninterrupted(|| files::write(&package.record.join("RECORD"), record))?)
    }

    /// Installs the files of `other` here too, as hard links. No file is replaced.
    pub fn install_beside(&self, other: &Self) -> Result<()> {
        let record = other.package.iter().map(|package| package.record.join("RECORD"));
        for path in other.files.iter().cloned().chain(record) {
            let (base, own_base) = if path.starts_with(&other.site) {
                (&other.site, &self.site)
            } else {
                (&other.prefix, &self.prefix)
            };
            let inside = path.strip_prefix(base)?;

            let installed = own_base.join(inside);
            if !installed.exists() {
                signals::uninterrupted(|| files::link_or_copy(&path, &installed))?;
                self.borrowed.borrow_mut().insert(installed, other.file.join(inside));
            }
        }
        Ok(())
    }

    /// Returns the package that the wheel installs.
    pub fn package(&self) -> Option<&Package> {
        self.package.as_ref()
    }

    /// Whether the file at `path` is the wheel's own. No directory in `path` may be a symlink.
    pub fn holds(&self, path: &Path) -> bool {
        self.files.contains(path)
    }

    /// Whether the wheel is for one platform, or has a file that is named like a library.
    pub fn may_have_binaries(&self) -> bool {
        self.tags.names_arch || self.files.iter().any(|path| FileName::from_path(path).is_some())
    }

    /// Returns the root of the environment, which Python calls `sys.prefix`.
    pub fn prefix(&self) -> &Path {
        &self.prefix
    }

    /// Returns the environment's site-packages directory.
    pub fn site(&self) -> &Path {
        &self.site
    }

    /// Returns the directory in which pip installs commands.
    pub fn scripts_dir(&self) -> PathBuf {
        self.prefix.join(if self.tags.target.is_windows() { "Scripts" } else { "bin" })
    }

    /// Returns the path at which pip would install a member of the archive. In the [wheel format],
    /// each subdirectory of `<name>.data` maps to a directory of the environment.
    ///
    /// [wheel format]: https://packaging.python.org/en/latest/specifications/binary-distribution-format/
    pub fn place_of(&self, member: &Path) -> PathBuf {
        let mut parts = member.iter();
        let is_data = parts.next().is_some_and(|top| top.as_encoded_bytes().ends_with(b".data"));

        let base = match parts.next().and_then(|scheme| scheme.to_str()) {
            Some("purelib" | "platlib") if is_data => self.site.clone(),
            Some("scripts") if is_data => self.scripts_dir(),
            Some("data") if is_data => self.prefix.clone(),
            Some("headers") if is_data => self.prefix.join("include"),
            _ => return self.site.join(member),
        };
        base.join(parts.as_path())
    }

    /// Whether the environment holds only an extension module, without any wheel metadata.
    pub fn is_bare_extension(&self) -> bool {
        self.bare_extension.is_some()
    }

    /// Returns the path to show the user for an unpacked file, such as `app.whl/app/ext.so`. The
    /// part after the wheel's path is relative to site-packages, or else to the environment's root.
    /// Returns `None` for a file outside the environment.
    pub fn member_path(&self, path: &Path) -> Option<PathBuf> {
        if let Some(shown) = self.borrowed.borrow().get(path) {
            return Some(shown.clone());
        }
        match &self.bare_extension {
            Some(installed) => (path == installed).then(|| self.file.clone()),
            None => {
                let inside = path.strip_prefix(&self.site).or(path.strip_prefix(&self.prefix));
                Some(self.file.join(inside.ok()?))
            }
        }
    }
}
