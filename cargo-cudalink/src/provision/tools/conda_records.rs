//! Reads the records in `conda-meta` of an environment that was just made.

use crate::helper::store::lock::LockedPackage;
use crate::helper::util::files;
use crate::util::error::Failure;
use anyhow::{Context, Result, bail};
use serde::Deserialize;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// The directory in a set from conda-forge that has each package's licence texts, under the
/// package's name.
pub const LICENCES_DIR: &str = "cudalink-licenses";

/// The file in an environment's `conda-meta` that describes one installed package.
#[derive(Debug, Deserialize)]
struct CondaRecord {
    name: String,
    version: String,
    build: String,
    sha256: Option<String>,
    /// The package's directory in the tool's cache.
    extracted_package_dir: Option<PathBuf>,
}

/// Reads the packages of the environment at `prefix`, sorted. The hashes can be trusted, because
/// the tool has checked each download against the hash in its record.
pub fn packages_in(prefix: &Path) -> Result<Vec<LockedPackage>> {
    let mut packages = Vec::new();
    for CondaRecord { name, version, build, sha256, .. } in records_in(prefix)? {
        let sha256 = sha256.with_context(|| format!("the channel tells no SHA-256 of {name}"))?;
        let package = LockedPackage { name, version, build, sha256 };
        package.check()?;
        packages.push(package);
    }
    packages.sort();
    Ok(packages)
}

/// Copies each package's licence texts into [`LICENCES_DIR`]. Conda's tools leave them in their
/// cache, which the user may clean.
pub fn copy_licences(prefix: &Path) -> Result<()> {
    for record in records_in(prefix)? {
        let Some(cached) = record.extracted_package_dir else { continue };
        let texts = cached.join("info").join("licenses");
        if !texts.is_dir() {
            continue;
        }

        let copies = prefix.join(LICENCES_DIR).join(&record.name);
        for entry in WalkDir::new(&texts) {
            let path = entry?.into_path();
            if path.is_file() {
                files::write(&copies.join(path.strip_prefix(&texts)?), fs_err::read(&path)?)?;
            }
        }
    }
    Ok(())
}

/// Fails unless each of the `wanted` packages whose hash is known was installed with that hash.
pub fn ensure_same_files(wanted: &[LockedPackage], installed: &[LockedPackage]) -> Result<()> {
    let mut with_hash = wanted.iter().filter(|package| package.is_file());
    let Some(expected) = with_hash.find(|package| !installed.contains(package)) else {
        return Ok(());
    };

    let found = installed.iter().find(|package| package.name == expected.name);
    let problem = format!(
        "hash mismatch for {} {}: the lock has sha256 {}, and the channel's file has {}; nothing \
         was changed",
        expected.name,
        expected.version,
        expected.sha256,
        found.map_or("none", |package| &package.sha256)
    );
    let help = "if you trust the channel, `cargo cudalink install --upgrade` chooses anew";
    bail!(Failure::new(problem, help))
}

fn records_in(prefix: &Path) -> Result<Vec<CondaRecord>> {
    let dir = prefix.join("conda-meta");
    let mut records = Vec::new();
    for name in files::names_in(&dir)?.iter().filter(|name| name.ends_with(".json")) {
        let record = serde_json::from_str(&files::read_text(&dir.join(name))?);
        records.push(record.with_context(|| format!("cannot read conda's record {name}"))?);
    }
    Ok(records)
}
