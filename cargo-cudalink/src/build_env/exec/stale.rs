//! Cleans the crates that keep their compiled kernels when the toolkit or the GPUs change. This is
//! for systems such as Windows, where build scripts have no wrapper that could see them run nvcc.
//!
//! CMake caches the compiler and the GPUs, and bindgen_cuda recompiles only when a source file is
//! newer than its output. So the target directory gets a record of the settings that each such
//! package was last built with.

use super::execution::Execution;
use crate::build_env::env::BuildEnvironment;
use crate::helper::util::files;
use crate::helper::util::toml_file::{self, TomlFile};
use crate::project::cargo::{CargoFlags, config};
use crate::util::events;
use crate::util::text::stable_hash;
use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const FORMAT: u32 = 1;
const RECORD_FILE: &str = "cudalink-builds.toml";

/// The content of the [`CACHEDIR.TAG`](https://bford.info/cachedir/) that keeps backups out of a
/// target directory. Cargo writes that file only if it creates the directory itself.
const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n\
                         # This is a cache directory of cargo, made by cudalink.\n";

/// The end of a sentence about stale packages.
const WHY_STALE: &str = "may hold kernels for another toolkit or other GPUs";

/// The content of `cudalink-builds.toml`.
#[derive(Debug, Deserialize, Serialize)]
struct BuildRecord {
    format: u32,
    /// A hash of the settings, by profile directory and package, as in `debug/whisper-rs-sys`.
    built_for: BTreeMap<String, String>,
}

/// The part of a target directory that holds one profile of one platform.
#[derive(Debug)]
struct ProfileDir<'a> {
    target_dir: &'a Path,
    /// The platform, if cargo is told to build for one.
    triple: Option<&'a str>,
    profile: &'a str,
}

/// Runs `cargo clean` on the packages whose cached kernels may be for another toolkit or other
/// GPUs, and records the settings of this build. If it is not known which cargo profile the command
/// builds, this only warns the user to clean.
pub fn clean_stale_packages(execution: &Execution, environment: &BuildEnvironment) -> Result<()> {
    let quirks = execution.requirements.clients.quirks();
    let Some(target_dir) = execution.target_dir() else { return Ok(()) };
    if quirks.caching_packages.is_empty() {
        return Ok(());
    }

    let flags = &execution.line.flags;
    let settings_hash = hash_kernel_settings(environment);
    let triple = config::named_target(flags)?;
    let known_profile = execution.cargo.as_ref().and_then(|cargo| cargo.profile());
    let profiles = match known_profile {
        Some(profile) => vec![profile],
        None => vec!["dev", "release"],
    };

    for profile in profiles {
        let dir = ProfileDir { target_dir: &target_dir, triple: triple.as_deref(), profile };
        let stale = dir.stale_packages(&quirks.caching_packages, &settings_hash)?;

        if !stale.is_empty() && known_profile.is_some() {
            events::notice("Cleaning", format!("{}, which {WHY_STALE}", stale.join(", ")));
            dir.run_cargo_clean(&stale, flags)?;
        } else if !stale.is_empty() {
            let command = format!("cargo clean --profile {profile} -p {}", stale.join(" -p "));
            events::warning(format!("{} {WHY_STALE}; run `{command}`", stale.join(", ")));
            continue;
        }
        dir.record(&quirks.caching_packages, &settings_hash)?;
    }
    Ok(())
}

fn hash_kernel_settings(environment: &BuildEnvironment) -> String {
    let mut lines = environment.kernel_settings().map(|(name, value)| format!("{name}={value}"));
    stable_hash(lines.join("\n"))
}

impl ProfileDir<'_> {
    /// Returns the `packages` that may hold code which was compiled with other settings.
    ///
    /// A package that is not in the record is returned too. A plain `cargo build` may have left
    /// something for it, such as the cache of a CMake run that found no CUDA.
    fn stale_packages<'p>(
        &self,
        packages: &'p [String],
        settings_hash: &str,
    ) -> Result<Vec<&'p str>> {
        if !self.path().is_dir() {
            return Ok(Vec::new());
        }

        let record = self.read_record()?;
        let mut stale = Vec::new();
        for package in packages {
            match record.built_for.get(&self.record_key(package)) {
                Some(recorded) if recorded == settings_hash => {}
                _ => stale.push(package.as_str()),
            }
        }
        Ok(stale)
    }

    fn run_cargo_clean(&self, packages: &[&str], flags: &CargoFlags) -> Result<()> {
        let mut clean_flags = flags.for_packages(packages);
        clean_flags.verbosity.quiet = true;

        let mut command = clean_flags.command("clean");
        command.args(["--profile", self.profile]).env("CARGO_TARGET_DIR", self.target_dir);
        ensure!(command.status().context("cannot run cargo")?.success(), "`cargo clean` failed");
        Ok(())
    }

    /// Records that `packages` are built with the settings that have this hash.
    fn record(&self, packages: &[String], settings_hash: &str) -> Result<()> {
        let mut record = self.read_record()?;
        let before = record.built_for.clone();
        for package in packages {
            record.built_for.insert(self.record_key(package), settings_hash.to_owned());
        }
        if record.built_for == before {
            return Ok(());
        }

        if !self.target_dir.exists() {
            files::write(&self.target_dir.join("CACHEDIR.TAG"), CACHE_TAG)?;
        }
        Ok(toml_file::write(&self.target_dir.join(RECORD_FILE), &record)?)
    }

    /// Reads the target directory's record, which is empty if there is no such file.
    fn read_record(&self) -> Result<BuildRecord> {
        let path = self.target_dir.join(RECORD_FILE);
        if !path.exists() {
            return Ok(BuildRecord { format: FORMAT, built_for: BTreeMap::new() });
        }
        Ok(TomlFile::read(&path)?.parse_stored(FORMAT)?)
    }

    fn record_key(&self, package: &str) -> String {
        self.relative_path().join(package).display().to_string()
    }

    fn path(&self) -> PathBuf {
        self.target_dir.join(self.relative_path())
    }

    /// Returns the path from the target directory, such as `debug` or `<triple>/release`.
    fn relative_path(&self) -> PathBuf {
        let name = if self.profile == "dev" { "debug" } else { self.profile };
        match self.triple {
            Some(triple) => Path::new(triple).join(name),
            None => name.into(),
        }
    }
}
