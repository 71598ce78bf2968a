//! A Python wheel as pip would install it: unpacked, beside the CUDA wheels of this machine.

use crate::audit::InstallationIndex;
use crate::helper::catalog;
use crate::helper::discover::Layout;
use crate::helper::host::files;
use crate::helper::target::Target;
use crate::limits;
use anyhow::{Context, Result, bail, ensure};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

#[derive(Debug)]
pub struct Wheel {
    file: PathBuf,
    site: PathBuf,
    /// Where the file was put, if it is a bare extension rather than an archive.
    bare: Option<PathBuf>,
    _scratch: tempfile::TempDir,
}

impl Wheel {
    pub fn install(file: &Path, installations: &InstallationIndex) -> Result<Self> {
        let wheel = Self::empty(file)?;
        unpack(file, &wheel.site)?;
        wheel.add_neighbours(installations).map(|()| wheel)
    }

    /// The same for an extension that cargo built, put `depth` directories down. Returns its path there too.
    pub fn around(
        file: &Path,
        depth: usize,
        installations: &InstallationIndex,
    ) -> Result<(Self, PathBuf)> {
        let mut wheel = Self::empty(file)?;
        let installed = wheel.site.join("package/".repeat(depth)).join(&*files::name_of(file));
        files::link_or_copy(file, &installed)?;
        wheel.bare = Some(installed.clone());
        wheel.add_neighbours(installations).map(|()| (wheel, installed))
    }

    fn empty(file: &Path) -> Result<Self> {
        let scratch = tempfile::Builder::new()
            .prefix("cudalink-wheel-")
            .tempdir()
            .context("cannot make a temporary directory")?;
        let site = files::real(scratch.path()).join("site-packages");
        Ok(Self { file: file.to_owned(), site, bare: None, _scratch: scratch })
    }

    /// Links in the packages with CUDA libraries, from the first environments that have them.
    fn add_neighbours(&self, installations: &InstallationIndex) -> Result<()> {
        let name =
            if self.is_bare() { self.file.to_string_lossy() } else { files::name_of(&self.file) };
        let arch = if name.contains("aarch64") || name.contains("arm64") {
            "aarch64"
        } else if self.is_bare() {
            std::env::consts::ARCH
        } else {
            "x86_64"
        };
        let installations = installations.for_target(Target::of(
            arch,
            if name.contains("-win_") { "windows" } else { "linux" },
        ))?;
        for installation in
            installations.list.iter().filter(|installation| installation.layout == Layout::Wheels)
        {
            let nvidia = installations.host.list(&installation.root().join("nvidia"));
            let others = catalog::libraries()
                .flat_map(|spec| spec.wheel.dirs)
                .filter_map(|dir| dir.split('/').next())
                .filter(|top| *top != "nvidia");
            for dir in nvidia
                .iter()
                .map(|component| Path::new("nvidia").join(component))
                .chain(others.map(PathBuf::from))
            {
                let (from, to) = (installation.root().join(&dir), self.site.join(&dir));
                if from.is_dir() && !to.exists() {
                    std::fs::create_dir_all(files::dir_of(&to))
                        .and_then(|()| files::symlink(&from, &to))
                        .context("cannot link the installed wheels in")?;
                }
            }
        }
        Ok(())
    }

    pub fn site(&self) -> &Path {
        &self.site
    }

    pub fn is_bare(&self) -> bool {
        self.bare.is_some()
    }

    /// The name to show for an unpacked file: the wheel's path, then the member's.
    pub fn member_path(&self, path: &Path) -> Option<PathBuf> {
        match &self.bare {
            Some(installed) => (path == installed).then(|| self.file.clone()),
            None => Some(self.file.join(path.strip_prefix(&self.site).ok()?)),
        }
    }
}

fn unpack(wheel: &Path, site: &Path) -> Result<()> {
    let file = File::open(wheel)?;
    let limit = file.metadata()?.len().saturating_mul(limits::ARCHIVE_EXPANSION)
        + limits::ARCHIVE_ALLOWANCE;
    let mut archive = zip::ZipArchive::new(std::io::BufReader::new(file))
        .context("it is not a sound zip archive")?;
    ensure!(
        archive.len() <= limits::ARCHIVE_ENTRIES,
        "it has more than {} entries",
        limits::ARCHIVE_ENTRIES
    );
    ensure!(
        archive.decompressed_size().is_none_or(|size| size <= limit.into()),
        "it unpacks to more than {} MB",
        limit >> 20
    );
    let mut left = limit;
    std::fs::create_dir_all(site)?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        let Some(inside) = entry.enclosed_name().filter(|_| !name.starts_with(['/', '\\'])) else {
            bail!("its entry `{name}` would escape the directory")
        };
        if entry.is_dir() {
            continue;
        }
        let path = site.join(installed_place(&inside));
        // As with pip, a symlink entry becomes a plain file, so nothing can be written through one.
        let mut write = || {
            std::fs::create_dir_all(files::dir_of(&path))?;
            std::io::copy(&mut (&mut entry).take(left + 1), &mut File::create(&path)?)
        };
        let written = write().with_context(|| format!("cannot unpack `{name}`"))?;
        left = left
            .checked_sub(written)
            .with_context(|| format!("it unpacks to more than {} MB", limit >> 20))?;
    }
    Ok(())
}

/// pip moves the libraries of a `.data` directory to the top.
fn installed_place(member: &Path) -> &Path {
    let top = member
        .iter()
        .next()
        .map(Path::new)
        .filter(|top| top.extension().is_some_and(|extension| extension == "data"));
    top.and_then(|top| {
        ["platlib", "purelib"].iter().find_map(|dir| member.strip_prefix(top.join(dir)).ok())
    })
    .unwrap_or(member)
}
