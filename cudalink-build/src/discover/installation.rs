//! One place that may hold CUDA libraries, and how it came to be considered.

use super::packages::Package;
use crate::host::{Host, files};
use std::fmt;
use std::path::{Path, PathBuf};

/// The kinds that `CUDALINK_SOURCES` names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Conda,
    Wheel,
    System,
    /// Wheels that `cargo cudalink install` fetched.
    Installed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// Directories with `lib`, `include` and `bin`, in one of the usual arrangements.
    Prefix,
    Conda,
    /// A site-packages directory.
    Wheels,
}

#[derive(Clone, Debug)]
pub struct Installation {
    /// What led here, such as `VIRTUAL_ENV`.
    pub origin: String,
    pub source: Source,
    pub layout: Layout,
    /// Several where one release is split up, as by the HPC SDK and Nix. Never empty.
    pub roots: Vec<PathBuf>,
    /// Whether the user has activated it, and so expects it to be used.
    pub is_active: bool,
    /// The link that it was reached through, which may later point elsewhere.
    pub alias: Option<PathBuf>,
    /// Where nvcc is, if not among the roots.
    pub tools: Option<PathBuf>,
    pub packages: Vec<Package>,
}

impl Source {
    pub const ALL: [Self; 4] = [Self::Conda, Self::Wheel, Self::System, Self::Installed];

    pub fn name(self) -> &'static str {
        match self {
            Self::Conda => "conda",
            Self::Wheel => "wheel",
            Self::System => "system",
            Self::Installed => "installed",
        }
    }

    pub fn includes(self, other: Self) -> bool {
        self == other || (self, other) == (Self::Wheel, Self::Installed)
    }
}

impl Installation {
    pub fn prefix(origin: &str, roots: Vec<PathBuf>) -> Self {
        Self {
            origin: origin.to_owned(),
            source: Source::System,
            layout: Layout::Prefix,
            roots,
            is_active: false,
            alias: None,
            tools: None,
            packages: Vec::new(),
        }
    }

    pub fn conda(host: &Host, origin: &str, root: &Path) -> Self {
        let meta = root.join("conda-meta");
        host.watch(&meta);
        Self {
            source: Source::Conda,
            layout: Layout::Conda,
            packages: host
                .list(&meta)
                .iter()
                .filter_map(|entry| Package::of_conda(&meta, entry))
                .collect(),
            ..Self::prefix(origin, vec![root.to_owned()])
        }
    }

    pub fn wheels(host: &Host, origin: &str, site: &Path) -> Self {
        let is_relevant = |entry: &&String| {
            ["nvidia", "cu", "tensorrt", "torch-", "onnxruntime"]
                .iter()
                .any(|start| entry.starts_with(start))
        };
        let entries = host.list(site);
        Self {
            source: Source::Wheel,
            layout: Layout::Wheels,
            packages: entries
                .iter()
                .filter(is_relevant)
                .filter_map(|entry| Package::of_wheel(site, entry))
                .collect(),
            ..Self::prefix(origin, vec![site.to_owned()])
        }
    }

    pub fn root(&self) -> &Path {
        &self.roots[0]
    }

    /// What `CUDALINK_ROOT` must list to lead here again. The HPC SDK's other parts follow from the first.
    pub fn roots_to_name(&self) -> &[PathBuf] {
        let is_sdk =
            self.roots.get(1).is_some_and(|second| files::dir_of(second).ends_with("math_libs"));
        if is_sdk { &self.roots[..1] } else { &self.roots }
    }

    pub fn package(&self, name: &str) -> Option<&Package> {
        self.packages.iter().find(|package| package.name == name)
    }

    /// Watches one of its files. Packages keep old time stamps, so what tells of an upgrade is
    /// that the fully versioned name, or the way to it, is gone.
    pub fn watch(&self, host: &Host, file: &Path) {
        let real = host.real(file);
        host.watch(file);
        if let Ok(target) = file.read_link() {
            let is_beside = target.components().count() == 1;
            host.watch(&if is_beside {
                file.with_file_name(&*files::name_of(&real))
            } else {
                real.clone()
            });
        }
        if let (Some(alias), Ok(inside)) = (&self.alias, real.strip_prefix(self.root())) {
            host.watch(&alias.join(inside));
        }
    }
}

impl fmt::Display for Installation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", crate::text::printable(&self.root().to_string_lossy()), self.origin)
    }
}
