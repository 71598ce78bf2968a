//! What a package manager says is installed, read from file names alone where that is enough.

use crate::Version;
use crate::host::files;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub struct Package {
    /// Lower case, with hyphens.
    pub name: String,
    pub version: Version,
    /// Its `.dist-info` directory, or its file in `conda-meta`.
    pub record: PathBuf,
}

pub fn normalize(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}

impl Package {
    /// `nvidia_cudnn_cu12-9.1.0.70.dist-info`
    pub fn of_wheel(site: &Path, entry: &str) -> Option<Self> {
        let (name, version) = entry.strip_suffix(".dist-info")?.split_once('-')?;
        Some(Self {
            name: normalize(name),
            version: Version::leading(version)?,
            record: site.join(entry),
        })
    }

    /// `cuda-version-13.0-hc7b4dd1_3.json`
    pub fn of_conda(meta: &Path, entry: &str) -> Option<Self> {
        let (name, version) = entry.strip_suffix(".json")?.rsplit_once('-')?.0.rsplit_once('-')?;
        Some(Self {
            name: normalize(name),
            version: Version::leading(version)?,
            record: meta.join(entry),
        })
    }

    /// The wheels in a site-packages directory.
    pub fn all_in(site: &Path) -> Vec<Self> {
        files::names_in(site)
            .unwrap_or_default()
            .iter()
            .filter_map(|entry| Self::of_wheel(site, entry))
            .collect()
    }

    /// The wheel that installed a file, which must be given without symlinks in its directories.
    pub fn owning(file: &Path) -> Option<Self> {
        let size = file.metadata().ok()?.len();
        let (site, mut packages) = file
            .ancestors()
            .skip(1)
            .take(6)
            .map(|dir| (dir, Self::all_in(dir)))
            .find(|(_, all)| !all.is_empty())?;
        // Reading every package's list is slow, and the name usually starts like the directory.
        let top = normalize(&file.strip_prefix(site).ok()?.iter().next()?.to_string_lossy());
        packages.sort_by_key(|package| !package.name.starts_with(&top));
        packages.into_iter().find(|package| {
            package
                .files()
                .iter()
                .any(|(path, own)| path == file && own.is_none_or(|own| own == size))
        })
    }

    /// The 12 of `nvidia-cudnn-cu12` or `tensorrt-cu12-libs`.
    pub fn cuda_suffix(&self) -> Option<u32> {
        self.name.split('-').find_map(|word| word.strip_prefix("cu")?.parse().ok())
    }

    /// The name with that suffix left out.
    pub fn plain_name(&self) -> String {
        self.cuda_suffix()
            .map_or(self.name.clone(), |major| self.name.replace(&format!("-cu{major}"), ""))
    }

    /// The files that a wheel installed, with their sizes.
    pub fn files(&self) -> Vec<(PathBuf, Option<u64>)> {
        let site = files::dir_of(&self.record);
        let record = files::read_text(&self.record.join("RECORD")).unwrap_or_default();
        let entry = |line: &str| {
            let (rest, size) = line.rsplit_once(',')?;
            Some((site.join(rest.rsplit_once(',')?.0.trim_matches('"')), size.parse().ok()))
        };
        record.lines().filter_map(entry).collect()
    }

    /// Whether its libraries are still its own: the cu12 and cu13 cuDNN overwrite each other.
    pub fn is_intact(&self) -> bool {
        let mut libraries = self.files();
        libraries
            .retain(|(path, _)| crate::catalog::FileName::parse(&files::name_of(path)).is_some());
        libraries
            .iter()
            .all(|(path, size)| path.metadata().ok().map(|metadata| metadata.len()) == *size)
    }
}
