//! Reading which wheels uv or pip would install.

use crate::helper::discover::packages::normalize;
use crate::helper::lock::LockedPackage;
use crate::helper::toml_file::TomlFile;
use anyhow::{Context, Result};
use serde::Deserialize;

/// The format of PEP 751, which uv writes.
#[derive(Debug, Deserialize)]
struct Pylock {
    packages: Vec<PylockPackage>,
}

#[derive(Debug, Deserialize)]
struct PylockPackage {
    name: String,
    version: String,
    /// Only those that suit the platform are listed.
    wheels: Vec<PylockWheel>,
}

#[derive(Debug, Deserialize)]
struct PylockWheel {
    #[serde(alias = "path")]
    url: String,
    #[serde(default)]
    hashes: Hashes,
}

/// The output of `pip install --report`.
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
    /// Before pip 23.1 there is only this, which reads `sha256=...`.
    hash: String,
}

#[derive(Debug, Default, Deserialize)]
struct Hashes {
    sha256: Option<String>,
}

pub fn of_uv(output: &str) -> Result<Vec<LockedPackage>> {
    let pylock: Pylock = TomlFile::new("uv's answer", output).parse()?;

    let mut packages = Vec::new();
    for PylockPackage { name, version, wheels } in pylock.packages {
        let wheel = wheels.into_iter().next().with_context(|| format!("{name} has no wheel"))?;
        packages.push(package(&name, version, &wheel.url, wheel.hashes.sha256)?);
    }
    Ok(packages)
}

pub fn of_pip(output: &str) -> Result<Vec<LockedPackage>> {
    let report: PipReport = serde_json::from_str(output).context("cannot read pip's report")?;

    let mut packages = Vec::new();
    for PipItem { metadata, download_info: PipDownload { url, archive_info } } in report.install {
        let earlier_form = archive_info.hash.strip_prefix("sha256=").map(str::to_owned);
        let sha256 = archive_info.hashes.sha256.or(earlier_form);
        packages.push(package(&metadata.name, metadata.version, &url, sha256)?);
    }
    Ok(packages)
}

fn package(
    name: &str,
    version: String,
    url: &str,
    sha256: Option<String>,
) -> Result<LockedPackage> {
    // A wheel's file is named `name-version-tags.whl`.
    let file = url.split(".whl").next().and_then(|start| start.rsplit('/').next());
    let tags = file.and_then(|file| file.splitn(3, '-').nth(2));

    let package = LockedPackage {
        name: normalize(name),
        version,
        build: tags.with_context(|| format!("the file of {name} is not a wheel"))?.to_owned(),
        sha256: sha256.with_context(|| format!("the index tells no SHA-256 of {name}"))?,
    };
    package.check()?;
    Ok(package)
}
