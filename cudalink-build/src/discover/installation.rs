//! One place that may hold CUDA libraries, and how it came to be considered.

use super::packages::Package;
use crate::catalog;
use crate::host::Host;
use crate::util::files;
use crate::util::text::printable;
use crate::util::version::Version;
use std::fmt;
use std::path::{Path, PathBuf};

/// The prefix of [`Installation::origin`] for an installation that a dependency chose, as in
/// "chosen by my-sys".
pub(super) const INHERITED_ORIGIN: &str = "chosen by";

/// The kind of tool that created an installation. `CUDALINK_SOURCES` restricts the search to some
/// of these kinds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    /// conda, mamba or pixi.
    Conda,
    /// pip or uv.
    Wheel,
    /// NVIDIA's installer, a distribution, or anything else.
    System,
    /// A set that `cargo cudalink install` fetched.
    Installed,
}

/// How an installation arranges its files.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// Directories with `lib`, `include` and `bin`, in one of the usual arrangements.
    Prefix,
    /// A conda environment: a prefix with package records in `conda-meta`.
    Conda,
    /// A site-packages directory.
    Wheels,
}

/// One place that may hold CUDA libraries: a toolkit, a conda environment or a site-packages.
#[derive(Clone, Debug)]
pub struct Installation {
    /// How the search found the installation, for messages: for example `VIRTUAL_ENV`.
    pub origin: String,
    pub source: Source,
    pub layout: Layout,
    /// The top directories, of which there is at least one. The HPC SDK and Nix split one release
    /// over several.
    pub roots: Vec<PathBuf>,
    /// Whether the user has activated this environment, and so expects it to be used.
    pub is_active: bool,
    /// For a set that some project brought into the store, its place among those sets. The oldest
    /// has 1. Any other installation has 0.
    pub arrival: usize,
    /// The symlink through which the root was found, such as `/usr/local/cuda`. The symlink may
    /// later be pointed at another toolkit.
    pub alias: Option<PathBuf>,
    /// The prefix that holds nvcc, if that is not among the roots.
    pub tools: Option<PathBuf>,
    /// The installed conda packages, or the installed wheels that may hold CUDA.
    pub packages: Vec<Package>,
}

impl Source {
    /// Every source.
    pub const ALL: [Self; 4] = [Self::Conda, Self::Wheel, Self::System, Self::Installed];

    /// The name in `CUDALINK_SOURCES` and in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Conda => "conda",
            Self::Wheel => "wheel",
            Self::System => "system",
            Self::Installed => "installed",
        }
    }

    /// Whether listing this source in `CUDALINK_SOURCES` also selects installations from `other`.
    /// Each source selects itself, and `wheel` also selects `installed`.
    pub fn includes(self, other: Self) -> bool {
        self == other || (self, other) == (Self::Wheel, Self::Installed)
    }
}

impl Installation {
    /// A toolkit in plain directories, without package metadata.
    pub fn prefix(origin: &str, roots: Vec<PathBuf>) -> Self {
        Self {
            origin: origin.to_owned(),
            source: Source::System,
            layout: Layout::Prefix,
            roots,
            is_active: false,
            arrival: 0,
            alias: None,
            tools: None,
            packages: Vec::new(),
        }
    }

    /// A conda environment, with the packages that its `conda-meta` lists.
    pub fn conda(host: &Host, origin: &str, root: &Path) -> Self {
        let records = root.join("conda-meta");
        host.disk.watch(&records);
        let names = host.disk.list(&records);
        let packages = names.iter().filter_map(|name| Package::from_conda_record(&records, name));

        Self {
            source: Source::Conda,
            layout: Layout::Conda,
            packages: packages.collect(),
            ..Self::prefix(origin, vec![root.to_owned()])
        }
    }

    /// A site-packages directory, with the wheels in it that may hold CUDA.
    pub fn wheels(host: &Host, origin: &str, site: &Path) -> Self {
        let names = host.disk.list(site);
        let packages = names.iter().filter_map(|name| Package::from_dist_info(site, name));

        Self {
            source: Source::Wheel,
            layout: Layout::Wheels,
            packages: packages.filter(|package| catalog::may_hold_cuda(&package.name)).collect(),
            ..Self::prefix(origin, vec![site.to_owned()])
        }
    }

    /// The main root, by which reports name the installation.
    pub fn root(&self) -> &Path {
        &self.roots[0]
    }

    /// The directories that `CUDALINK_ROOT` must list for a search to find this installation again.
    pub fn roots_to_name(&self) -> &[PathBuf] {
        // The search finds the other roots of an HPC SDK from its first root.
        let is_sdk = self.roots.get(1).is_some_and(|dir| files::dir_of(dir).ends_with("math_libs"));
        if is_sdk { &self.roots[..1] } else { &self.roots }
    }

    /// Finds an installed package by its normalised name.
    pub fn package(&self, name: &str) -> Option<&Package> {
        self.packages.iter().find(|package| package.name == name)
    }

    /// The CUDA release that a conda environment is pinned to. Other layouts give `None`.
    pub fn conda_release(&self) -> Option<Version> {
        if self.layout != Layout::Conda {
            return None;
        }
        let package = self.package("cuda-version").or(self.package("cudatoolkit"))?;
        Some(package.version.truncated(2))
    }

    /// Watches a file of the installation, so that cargo reruns the build script after an upgrade.
    ///
    /// A package keeps the old time stamps of its files, so cargo would not see the file as
    /// modified. The only sign of an upgrade is that the file with the full version in its name,
    /// such as `libcudart.so.12.4.127`, is gone. So that file is watched too, both directly and
    /// through [`alias`](Self::alias).
    pub fn watch(&self, host: &Host, file: &Path) {
        let real = host.disk.real(file);
        host.disk.watch(file);

        if let Ok(link_target) = file.read_link() {
            let is_in_same_dir = link_target.components().count() == 1;
            if is_in_same_dir {
                host.disk.watch(&file.with_file_name(&*files::name_of(&real)));
            } else {
                host.disk.watch(&real);
            }
        }

        if let Some(alias) = &self.alias
            && let Ok(inside) = real.strip_prefix(self.root())
        {
            host.disk.watch(&alias.join(inside));
        }
    }
}

impl fmt::Display for Installation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", printable(&self.root().to_string_lossy()), self.origin)
    }
}
