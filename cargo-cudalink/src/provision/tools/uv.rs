//! Chooses and fetches wheels with uv.

use super::wheel_reports::{self, ReportedWheel};
use super::wheels::{self, Launcher, ONLY_WHEELS};
use super::{Offer, PackageList, PackageTool, ToolContext, unavailable, uv_settings};
use crate::helper::store::lock::LockedPackage;
use crate::helper::util::files;
use crate::provision::StagedDir;
use crate::provision::install::PackageQuery;
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use tempfile::TempDir;

/// The first release that can report which files it would install.
pub const OLDEST_RESOLVER: [u32; 3] = [0, 6, 15];

/// uv, with the user's settings for indexes.
#[derive(Debug)]
pub struct Uv<'a> {
    context: ToolContext<'a>,
    launcher: Launcher,
    /// The file in `scratch` that uv reads in place of the user's.
    config_file: PathBuf,
    scratch: TempDir,
}

impl<'a> Uv<'a> {
    /// Reads the user's settings for the uv that `launcher` runs.
    pub fn new(context: ToolContext<'a>, launcher: Launcher) -> Result<Self> {
        let scratch = tempfile::tempdir()?;
        let config_file = uv_settings::write_config(context.host, scratch.path())?;
        Ok(Self { context, launcher, config_file, scratch })
    }

    /// Whether the user has told uv where to look for wheels.
    pub fn has_own_index(&self) -> Result<bool> {
        uv_settings::name_an_index(self.context.host, &self.config_file)
    }

    /// Asks which wheels uv would install.
    fn report(&self, list: PackageList<'_>) -> Result<Vec<ReportedWheel>> {
        let arguments = wheels::write_requirements(list, self.scratch.path())?;
        let answer = self.compile(arguments, &wheels::requirements(list).join(" "))?;
        wheel_reports::parse_uv(&answer, &self.context.host.platform)
    }

    /// Has uv download a wheel and hash it, for an index that tells no SHA-256. uv does that for a
    /// requirement that names a file by its URL.
    fn hash(&self, wheel: &ReportedWheel) -> Result<String> {
        let package = &wheel.offer.package;
        let requirement = self.scratch.path().join("by-url.txt");
        files::write(&requirement, format!("{} @ {}", package.name, wheel.url))?;

        let mut arguments = vec![requirement.into(), "--no-deps".into()];
        let python = wheels::python_version_flag(std::slice::from_ref(package));
        arguments.extend(python.map(OsString::from));
        wheel_reports::parse_uv_hash(&self.compile(arguments, &package.name)?)
    }

    /// Runs `uv pip compile`, and returns the `pylock.toml` that it prints. `subject` says in an
    /// error what was asked for.
    fn compile(&self, arguments: Vec<OsString>, subject: &str) -> Result<String> {
        let mut command = self.command("compile");
        command.args(["--format", "pylock.toml", "--generate-hashes"]).args(arguments);

        let output = command.output().context("cannot run uv")?;
        if !output.status.success() {
            let problem = format!("uv could not choose wheels for {subject}");
            return Err(unavailable::failure(&problem, &String::from_utf8_lossy(&output.stderr)));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Makes a command for a subcommand of `uv pip`, with the flags that every call needs.
    fn command(&self, subcommand: &str) -> Command {
        let host = self.context.host;
        let mut command = self.launcher.command(host, "UV_", uv_settings::variable_applies);
        command.args(["pip", subcommand]).args(ONLY_WHEELS);
        command.arg("--config-file").arg(&self.config_file);

        // The active environment is not the destination, and may have no Python.
        command.env_remove("VIRTUAL_ENV").env_remove("CONDA_PREFIX").arg("--system");

        if self.context.is_offline {
            command.arg("--offline");
        }
        let target = &host.platform;
        if target.is_foreign() {
            let system = if target.is_windows() { "pc-windows-msvc" } else { "manylinux_2_34" };
            command.arg("--python-platform").arg(format!("{}-{system}", target.arch.name()));
        }
        command
    }
}

impl PackageTool for Uv<'_> {
    fn resolve(&self, query: &PackageQuery) -> Result<Vec<Offer>> {
        let mut offers = Vec::new();
        for mut wheel in self.report(PackageList::Query(query))? {
            if !wheel.offer.package.is_file() {
                wheel.offer.package.sha256 = self.hash(&wheel)?;
            }
            offers.push(wheel.offer);
        }
        Ok(offers)
    }

    fn preview(&self, list: PackageList<'_>) -> Result<Option<Vec<Offer>>> {
        Ok(Some(self.report(list)?.into_iter().map(|wheel| wheel.offer).collect()))
    }

    fn fetch(&self, packages: &[LockedPackage], staged: &StagedDir) -> Result<Vec<LockedPackage>> {
        // Copy the files. If they were links into uv's cache, cleaning or changing the cache could
        // damage them.
        let mut install = self.command("install");
        install.arg("--link-mode=copy");
        if self.context.is_quiet {
            install.arg("--quiet");
        }
        wheels::install_exactly("uv", install, packages, &staged.dir)?;
        Ok(packages.to_vec())
    }
}
