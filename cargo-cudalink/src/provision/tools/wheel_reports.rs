//! Parses the reports in which uv and pip say which wheels they would install.

use super::Offer;
use crate::helper::discover::packages::normalize;
use crate::helper::store::lock::LockedPackage;
use crate::helper::util::platform::Platform;
use crate::helper::util::toml_file::TomlFile;
use crate::util::wheel_tags::{Tags, build_and_tags};
use anyhow::{Context, Result};
use cudalink_build::Version;
use serde::Deserialize;

/// A wheel that uv would install.
#[derive(Debug)]
pub struct ReportedWheel {
    pub offer: Offer,
    /// The wheel's URL or path.
    pub url: String,
}

/// A `pylock.toml` as [PEP 751](https://peps.python.org/pep-0751/) defines it, which uv writes.
#[derive(Debug, Deserialize)]
struct Pylock {
    /// uv writes `>=` and the version of Python that it resolved for.
    #[serde(rename = "requires-python")]
    requires_python: String,
    packages: Vec<PylockPackage>,
}

#[derive(Debug, Deserialize)]
struct PylockPackage {
    name: String,
    version: String,
    /// Older releases of uv also list the wheels for other platforms and versions of Python.
    #[serde(default)]
    wheels: Vec<PylockWheel>,
    /// The file of a requirement that names a URL.
    archive: Option<PylockWheel>,
}

#[derive(Debug, Deserialize)]
struct PylockWheel {
    #[serde(alias = "path")]
    url: String,
    size: Option<u64>,
    #[serde(default)]
    hashes: Hashes,
}

impl PylockWheel {
    /// Whether the tags in the wheel's file name suit a platform and Python `3.{python_minor}`.
    fn is_compatible_with(&self, target: &Platform, python_minor: u32) -> bool {
        let tags = build_and_tags(&self.url).and_then(Tags::parse);
        tags.is_some_and(|tags| tags.are_compatible_with(target, python_minor))
    }
}

/// The [output](https://pip.pypa.io/en/stable/reference/installation-report/) of
/// `pip install --report`.
#[derive(Debug, Deserialize)]
struct PipReport {
    install: Vec<PipItem>,
}

#[derive(Debug, Deserialize)]
struct PipItem {
    metadata: PipMetadata,
    download_info: PipDownload,
}

#[derive(Debug, Deserialize)]
struct PipMetadata {
    name: String,
    version: String,
}

#[derive(Debug, Deserialize)]
struct PipDownload {
    url: String,
    archive_info: PipArchive,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct PipArchive {
    hashes: Hashes,
}

#[derive(Debug, Default, Deserialize)]
struct Hashes {
    sha256: Option<String>,
}

/// Parses the output of `uv pip compile`, and picks the wheel of each package that suits `target`.
pub fn parse_uv(output: &str, target: &Platform) -> Result<Vec<ReportedWheel>> {
    let pylock: Pylock = TomlFile::new("uv's answer", output).parse()?;
    let python = Version::leading(pylock.requires_python.trim_start_matches(['>', '=']));
    let python_minor =
        python.and_then(|version| version.minor()).context("uv's answer names no Python")?;

    let mut packages = Vec::new();
    for PylockPackage { name, version, wheels, .. } in pylock.packages {
        let wheel = wheels.into_iter().find(|wheel| wheel.is_compatible_with(target, python_minor));
        let wheel = wheel.with_context(|| format!("{name} has no wheel for {}", target.triple))?;
        let package = locked_package(&name, version, &wheel.url, wheel.hashes.sha256)?;
        packages
            .push(ReportedWheel { offer: Offer { package, bytes: wheel.size }, url: wheel.url });
    }
    Ok(packages)
}

/// Parses the output of `uv pip compile` for one wheel that was named by its URL, and returns that
/// wheel's SHA-256.
pub fn parse_uv_hash(output: &str) -> Result<String> {
    let pylock: Pylock = TomlFile::new("uv's answer", output).parse()?;
    let archive = pylock.packages.into_iter().find_map(|package| package.archive);
    archive.and_then(|archive| archive.hashes.sha256).context("uv's answer has no SHA-256")
}

/// Parses the output of `pip install --report`, which names one wheel for each package.
pub fn parse_pip(output: &str) -> Result<Vec<Offer>> {
    let report: PipReport = serde_json::from_str(output).context("cannot read pip's report")?;

    let mut packages = Vec::new();
    for PipItem { metadata, download_info: PipDownload { url, archive_info } } in report.install {
        let sha256 = archive_info.hashes.sha256;
        let package = locked_package(&metadata.name, metadata.version, &url, sha256)?;
        packages.push(Offer { package, bytes: None });
    }
    Ok(packages)
}

/// Describes a downloaded wheel by its file name, which reads `NAME-VERSION-TAGS.whl`.
pub fn package_of_file(file_name: &str, sha256: String) -> Result<LockedPackage> {
    let mut parts = file_name.split('-');
    let (name, version) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    locked_package(name, version.to_owned(), file_name, Some(sha256))
}

/// Describes the wheel at `url`. The hash is empty if the index tells none.
fn locked_package(
    name: &str,
    version: String,
    url: &str,
    sha256: Option<String>,
) -> Result<LockedPackage> {
    let build =
        build_and_tags(url).with_context(|| format!("the file of {name} is not a wheel"))?;
    Ok(LockedPackage {
        name: normalize(name),
        version,
        build: build.to_owned(),
        sha256: sha256.unwrap_or_default(),
    })
}
