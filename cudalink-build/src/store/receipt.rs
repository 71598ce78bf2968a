//! The *receipt*: a file in `OUT_DIR` that records which libraries a build script chose.
//!
//! The audit compares the built program with the receipt. The build scripts of dependent crates
//! read the receipt so that they choose the same libraries.

use crate::host::Host;
use crate::util::error::Result;
use crate::util::toml_file::{self, TomlFile};
use crate::util::version::Version;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const FORMAT: u32 = 1;

/// The `links` metadata key that holds the receipt's path. The path is empty if nothing was chosen.
pub const METADATA_KEY: &str = "cudalink_receipt";

/// What one build script chose.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Receipt {
    pub(crate) format: u32,
    pub package: String,
    pub(crate) cuda: Option<String>,
    /// The roots of the installation that the toolkit libraries are from.
    #[serde(default)]
    pub toolkit: Vec<PathBuf>,
    /// Whether the driver is opened at its first call.
    #[serde(default)]
    pub lazy_driver: bool,
    /// Whether the package has `lazy = true`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lazy: bool,
    /// Whether the package has `rpath = "pinned"`.
    #[serde(default)]
    pub pinned: bool,
    /// Whether the rpath is relative to a Python extension's place in site-packages.
    #[serde(default)]
    pub wheel: bool,
    #[serde(default, rename = "library", skip_serializing_if = "Vec::is_empty")]
    pub libraries: Vec<ReceiptEntry>,
}

/// One library in a [`Receipt`].
#[derive(Debug, Default, Deserialize, Serialize)]
pub struct ReceiptEntry {
    pub name: String,
    /// Whether the library is linked, rather than opened with `dlopen`.
    #[serde(default)]
    pub linked: bool,
    #[serde(default, rename = "static")]
    pub statically: bool,
    /// Whether the library stays linked even if no symbol of it is used.
    #[serde(default)]
    pub keep: bool,
    /// The chosen file. The driver's libraries have none.
    pub path: Option<PathBuf>,
    /// The roots of the installation that the file is from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub roots: Vec<PathBuf>,
}

impl Receipt {
    /// Where the receipt is in a build script's `OUT_DIR`.
    pub fn path_in(out_dir: &Path) -> PathBuf {
        out_dir.join("cudalink-receipt.toml")
    }

    /// Starts the receipt of a package that chose this CUDA release.
    pub(crate) fn new(package: &str, cuda: Option<Version>) -> Self {
        let cuda = cuda.map(|release| release.to_string());
        Self { format: FORMAT, package: package.to_owned(), cuda, ..Self::default() }
    }

    /// Reads the receipt at a path.
    pub fn read(path: &Path) -> Result<Self> {
        TomlFile::read(path)?.parse_stored(FORMAT)
    }

    /// Writes the receipt to a path.
    pub(crate) fn write(&self, path: &Path) -> Result<()> {
        toml_file::write(path, self)
    }

    /// The CUDA release that was chosen.
    pub fn cuda(&self) -> Option<Version> {
        Version::exact(self.cuda.as_deref()?)
    }
}

/// Whether any direct dependency passes on a receipt's path, even an empty one. Every dependency
/// that uses cudalink and has a `links` key does so.
pub fn any_is_passed_on(host: &Host) -> bool {
    !host.dependency_metadata(METADATA_KEY).is_empty()
}
