//! Chooses and fetches wheels with pip.

use super::wheels::{self, Launcher, ONLY_WHEELS};
use super::{
    Offer, PackageList, PackageTool, ToolContext, pip_settings, unavailable, wheel_reports,
};
use crate::helper::store::lock::LockedPackage;
use crate::helper::util::files;
use crate::provision::install::PackageQuery;
use crate::provision::{StagedDir, checksums};
use crate::util::wheel_tags::platform_tags;
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::Command;
use tempfile::TempDir;

/// The minor versions of glibc whose `manylinux` tags pip accepts when it installs for another
/// platform. All are listed, because pip does not infer that `manylinux_2_39` also allows
/// `manylinux_2_17`.
const GLIBC_MINORS: RangeInclusive<u32> = 17..=39;

/// The first release whose `--dry-run` does not download the wheels. See
/// <https://github.com/pypa/pip/issues/12603>.
const FIRST_WITH_CHEAP_REPORT: [u32; 2] = [25, 3];

/// pip, with the user's settings for indexes.
#[derive(Debug)]
pub struct Pip<'a> {
    context: ToolContext<'a>,
    launcher: Launcher,
    variables: BTreeMap<String, String>,
    scratch: TempDir,
}

impl<'a> Pip<'a> {
    /// Reads the user's settings for the pip that `launcher` runs.
    pub fn new(context: ToolContext<'a>, launcher: Launcher) -> Result<Self> {
        let variables = pip_settings::variables(context.host, &launcher)?;
        Ok(Self { context, launcher, variables, scratch: tempfile::tempdir()? })
    }

    /// Whether the user has replaced the public index, or turned it off.
    pub fn has_own_index(&self) -> bool {
        ["PIP_INDEX_URL", "PIP_NO_INDEX"].iter().any(|name| self.variables.contains_key(*name))
    }

    /// The directory that [`Self::download`] puts the wheels in.
    fn downloads_dir(&self) -> PathBuf {
        self.scratch.path().join("wheels")
    }

    /// Downloads the wheels for a list, and hashes them.
    fn download(&self, list: PackageList<'_>) -> Result<Vec<Offer>> {
        let dir = self.downloads_dir();
        let mut command = self.command("download");
        command.arg("--dest").arg(&dir).stdout(std::io::stderr());
        self.run_resolver(command, list)?;

        let mut offers = Vec::new();
        for name in files::names_in(&dir)? {
            let path = dir.join(&name);
            let package = wheel_reports::package_of_file(&name, checksums::sha256_of(&path)?)?;
            offers.push(Offer { package, bytes: Some(fs_err::metadata(path)?.len()) });
        }
        Ok(offers)
    }

    /// Completes a command with the requirements in `list`, and runs it. Fails if an index did not
    /// answer, because pip then goes on as if that index had no such package.
    fn run_resolver(&self, mut command: Command, list: PackageList<'_>) -> Result<()> {
        let log = tempfile::NamedTempFile::new_in(self.scratch.path())?.into_temp_path();
        command.arg("--log").arg(&log);
        command.arg("-r").args(wheels::write_requirements(list, self.scratch.path())?);

        let output = command.output().context("cannot run pip")?;
        let problem =
            format!("pip could not choose wheels for {}", wheels::requirements(list).join(" "));
        unavailable::ensure_indexes_answered(&problem, &files::read_text(&log)?, output.status)?;
        if !output.status.success() {
            return Err(unavailable::failure(&problem, &String::from_utf8_lossy(&output.stderr)));
        }
        Ok(())
    }

    /// Makes a command for a subcommand of pip, with the flags that every call needs.
    fn command(&self, subcommand: &str) -> Command {
        let host = self.context.host;
        let mut command = self.launcher.command(host, "PIP_", |_| false);
        command.envs(&self.variables).arg(subcommand).args(ONLY_WHEELS);

        if self.context.is_offline {
            command.arg("--no-index");
        }
        if self.context.is_quiet {
            command.args(["--quiet", "--progress-bar=off"]);
        }
        if host.platform.is_foreign() {
            for tag in platform_tags(&host.platform, GLIBC_MINORS) {
                command.arg("--platform").arg(tag);
            }
        }
        command
    }
}

impl PackageTool for Pip<'_> {
    fn resolve(&self, query: &PackageQuery) -> Result<Vec<Offer>> {
        let list = PackageList::Query(query);
        match self.preview(list)? {
            Some(offers) if offers.iter().all(|offer| offer.package.is_file()) => Ok(offers),
            _ => self.download(list),
        }
    }

    fn preview(&self, list: PackageList<'_>) -> Result<Option<Vec<Offer>>> {
        if !self.launcher.is_at_least(&FIRST_WITH_CHEAP_REPORT) {
            return Ok(None);
        }

        let report = self.scratch.path().join("report.json");
        let mut command = self.command("install");
        command.args(["--dry-run", "--ignore-installed", "--report"]).arg(&report);
        command.arg("--target").arg(self.scratch.path().join("unused"));
        self.run_resolver(command, list)?;
        wheel_reports::parse_pip(&files::read_text(&report)?).map(Some)
    }

    fn fetch(&self, packages: &[LockedPackage], staged: &StagedDir) -> Result<Vec<LockedPackage>> {
        let mut install = self.command("install");
        install.args(["--no-compile", "--no-warn-conflicts", "--no-warn-script-location"]);

        // Do not download again what `resolve` has downloaded.
        let downloads = self.downloads_dir();
        if downloads.is_dir() {
            install
                .env_remove("PIP_FIND_LINKS")
                .args(["--no-index", "--find-links"])
                .arg(downloads);
        }
        wheels::install_exactly("pip", install, packages, &staged.dir)?;
        Ok(packages.to_vec())
    }
}
