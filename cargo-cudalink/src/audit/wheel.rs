//! A Python wheel as pip would install it: unpacked, beside the CUDA wheels of this machine.

use super::Copies;
use crate::helper::catalog::LIBRARIES;
use crate::helper::discover::Layout;
use crate::helper::discover::packages::{Package, normalize};
use crate::helper::host::files;
use crate::helper::target::Target;
use crate::limits;
use anyhow::{Context, Result, bail, ensure};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

pub struct Wheel {
    file: PathBuf,
    site: PathBuf,
    _scratch: tempfile::TempDir,
}

impl Wheel {
    pub fn install(file: &Path, copies: &Copies) -> Result<Self> {
        let scratch = tempfile::Builder::new()
            .prefix("cudalink-wheel-")
            .tempdir()
            .context("cannot make a temporary directory")?;
        let site = files::real(scratch.path()).join("site-packages");
        unpack(file, &site)?;
        let wheel = Self { file: file.to_owned(), site, _scratch: scratch };
        wheel.add_neighbours(copies)?;
        Ok(wheel)
    }

    /// Links in the packages with CUDA libraries, from the first environments that have them.
    fn add_neighbours(&self, copies: &Copies) -> Result<()> {
        let name = files::name_of(&self.file);
        let arch =
            if name.contains("aarch64") || name.contains("arm64") { "aarch64" } else { "x86_64" };
        let installations = copies.for_target(Target::of(
            arch,
            if name.contains("-win_") { "windows" } else { "linux" },
        ))?;
        for installation in
            installations.list.iter().filter(|installation| installation.layout == Layout::Wheels)
        {
            let nvidia = installations.host.list(&installation.root().join("nvidia"));
            let others = LIBRARIES
                .iter()
                .flat_map(|spec| spec.wheel_dirs)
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

    /// The name to show for an unpacked file: the wheel's path, then the member's.
    pub fn member_path(&self, path: &Path) -> Option<PathBuf> {
        Some(self.file.join(path.strip_prefix(&self.site).ok()?))
    }

    /// Whether installing the wheel brings `package` in, directly or through the packages beside that.
    pub fn requires(&self, package: &Package) -> bool {
        let installed = Package::all_in(files::dir_of(&package.record));
        // The wheel's own extras count: its author has said how to get the package.
        let mut pending: Vec<Dependency> =
            Package::all_in(&self.site).iter().flat_map(|own| dependencies(own, None)).collect();
        let mut visited = Vec::new();
        while let Some(next) = pending.pop() {
            if next.name == package.name {
                return true;
            }
            if !visited.contains(&next) {
                let providers = installed.iter().filter(|installed| installed.name == next.name);
                pending.extend(
                    providers.flat_map(|provider| dependencies(provider, Some(&next.extras))),
                );
                pending.extend(toolkit_members(&next, package));
                visited.push(next);
            }
        }
        false
    }
}

#[derive(PartialEq)]
struct Dependency {
    name: String,
    extras: Vec<String>,
}

/// The meta-package need not be installed here for its extras to be understood.
fn toolkit_members(dependency: &Dependency, package: &Package) -> Option<Dependency> {
    let is_named = |extra: &str| dependency.extras.iter().any(|own| own == extra || own == "all");
    let is_member = LIBRARIES.iter().any(|spec| {
        !spec.extra.is_empty() && spec.pip == package.plain_name() && is_named(spec.extra)
    });
    (dependency.name == "cuda-toolkit" && is_member)
        .then(|| Dependency { name: package.name.clone(), extras: Vec::new() })
}

fn dependencies(package: &Package, extras: Option<&[String]>) -> Vec<Dependency> {
    let metadata = files::read_text(&package.record.join("METADATA")).unwrap_or_default();
    let parse = |line: &str| {
        let line = line.strip_prefix("Requires-Dist:")?.trim();
        let (requirement, marker) = line.split_once(';').unwrap_or((line, ""));
        let extra = marker
            .split_once("extra")
            .and_then(|(_, rest)| rest.split(['"', '\'']).nth(1))
            .map(normalize);
        let name =
            requirement.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).next()?;
        let own_extras = requirement
            .split_once('[')
            .and_then(|(_, rest)| rest.split_once(']'))
            .map_or("", |(list, _)| list);
        let dependency = Dependency {
            name: normalize(name),
            extras: own_extras.split(',').map(|extra| normalize(extra.trim())).collect(),
        };
        extra
            .zip(extras)
            .is_none_or(|(extra, wanted)| wanted.contains(&extra))
            .then_some(dependency)
    };
    metadata.lines().take_while(|line| !line.is_empty()).filter_map(parse).collect()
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
