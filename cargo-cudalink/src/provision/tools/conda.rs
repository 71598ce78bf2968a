//! Runs micromamba, pixi, mamba or conda to choose conda packages and install them.

use super::conda_specs::{self, MatchSpec};
use super::{
    Offer, PackageList, PackageTool, ToolContext, Unavailable, conda_records, conda_reports,
    unavailable,
};
use crate::helper::store::lock::LockedPackage;
use crate::helper::util::files;
use crate::helper::util::text::string_literal;
use crate::provision::StagedDir;
use crate::provision::install::PackageQuery;
use crate::util::error::Failure;
use anyhow::{Context, Result, bail, ensure};
use fs_err as fs;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const CHANNEL: &str = "conda-forge";
/// A package that conda-forge has for every platform with CUDA.
const RUNTIME: &str = "cuda-cudart";
const PIXI: &str = "pixi";

/// The tools, in order of preference.
const PROGRAMS: [&str; 4] = ["micromamba", PIXI, "mamba", "conda"];

/// The variables that hold a tool's path. A tool is often a shell function and not on `PATH`, and
/// its shell hook then sets one of these.
const PROGRAM_VARIABLES: [&str; 2] = ["MAMBA_EXE", "CONDA_EXE"];

/// The value for `CONDA_OVERRIDE_CUDA`, which pretends that the driver supports any CUDA release.
/// The solver would otherwise choose only packages that this machine's driver supports.
const ANY_DRIVER: &str = "99";

/// The glibc version to assume when installing for another platform. uv is given the same version
/// for wheels.
const FOREIGN_GLIBC: &str = "2.34";

/// The settings that override the user's, which are meant for their own environments. Each is set
/// with the prefixes `CONDA_` and `MAMBA_`.
const OVERRIDES: [(&str, &str); 5] = [
    ("ALWAYS_SOFTLINK", "false"),
    ("DRY_RUN", "false"),
    ("JSON", "false"),
    ("QUIET", "false"),
    ("REGISTER_ENVS", "false"),
];

/// A working micromamba, pixi, mamba or conda.
#[derive(Debug)]
pub struct CondaTool<'a> {
    context: ToolContext<'a>,
    program: PathBuf,
    /// conda-forge, or the URL of the user's mirror of it. This is `None` if that URL has a secret,
    /// which the tool does not tell. The tool then goes by the user's own list of channels.
    channel: Option<String>,
}

impl PackageTool for CondaTool<'_> {
    fn resolve(&self, query: &PackageQuery) -> Result<Vec<Offer>> {
        if !query.drops_unneeded {
            return self.solve(PackageList::Query(query));
        }

        // Conda's tools install each package that is pinned. So first find out which packages are
        // still needed, and then pin only those.
        let mut query = query.clone();
        let mut kept = std::mem::take(&mut query.kept);
        let needed = self.solve(PackageList::Query(&query))?;
        kept.retain(|package| needed.iter().any(|offer| offer.package.name == package.name));
        self.solve(PackageList::Query(&PackageQuery { kept, ..query }))
    }

    fn preview(&self, list: PackageList<'_>) -> Result<Option<Vec<Offer>>> {
        match list {
            PackageList::Query(query) => self.resolve(query).map(Some),
            PackageList::Exactly(_) => self.solve(list).map(Some),
        }
    }

    fn fetch(&self, packages: &[LockedPackage], staged: &StagedDir) -> Result<Vec<LockedPackage>> {
        let specs = conda_specs::specs(self.context.host, PackageList::Exactly(packages))?;
        let prefix = &staged.dir;
        if self.is_pixi() {
            // pixi always links files from its cache, so give it a private cache, which is deleted
            // with the scratch files.
            let workspace = files::dir_of(prefix).join(PIXI);
            let mut install = self.pixi_command("install", &specs, &workspace)?;
            self.run_with_progress(install.env("PIXI_CACHE_DIR", workspace.join("cache")))?;
            fs::remove_dir(prefix)?;
            fs::rename(workspace.join(".pixi/envs/default"), prefix)?;
        } else {
            // mamba would warn on every install that packages may have scripts.
            let mut install = self.install_command(&specs, prefix)?;
            self.run_with_progress(install.env("MAMBA_LOG_LEVEL", "error"))?;
        }

        let installed = conda_records::packages_in(prefix)?;
        conda_records::ensure_same_files(packages, &installed)?;
        conda_records::copy_licences(prefix)?;
        Ok(installed)
    }
}

impl<'a> CondaTool<'a> {
    /// Finds the first tool that runs and can install for the host's platform.
    pub fn find(context: ToolContext<'a>) -> Result<Self> {
        let host = context.host;
        let on_path = PROGRAMS.iter().filter_map(|name| host.on_path(name));
        let in_variables = PROGRAM_VARIABLES.iter().filter_map(|name| host.path(name));

        for program in on_path.chain(in_variables) {
            let version_output = host.command(&program).arg("--version").output();
            let runs = version_output.is_ok_and(|output| output.status.success());

            // pixi installs only for the platform that it runs on.
            let tool = Self { context, program, channel: Some(CHANNEL.to_owned()) };
            if runs && !(tool.is_pixi() && host.platform.is_foreign()) {
                return Ok(tool.with_users_mirror());
            }
        }
        bail!(Failure::new(
            "this needs packages from conda-forge, and none of micromamba, pixi, mamba and conda \
             is on PATH",
            "micromamba is a single program that needs no root; \
             https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html \
             tells how to get it",
        ))
    }

    /// Switches to a mirror of conda-forge, if the user's `channels` name one by its URL. The tools
    /// apply their other settings for mirrors by themselves.
    fn with_users_mirror(mut self) -> Self {
        if self.is_pixi() {
            return self;
        }

        // A tool that cannot list its settings fails again when it installs, and says why then.
        let list = if self.is_conda() { "--show" } else { "list" };
        let output = self.command().args(["config", list, "channels", "--json"]).output();
        if let Ok(output) = output
            && let Ok(settings) = serde_json::from_slice::<Value>(&output.stdout)
            && let Some(channels) = settings["channels"].as_array()
            && let Some(url) = channels.iter().filter_map(Value::as_str).find(|url| is_mirror(url))
        {
            let has_secret = url.contains('@') || url.contains("/t/");
            self.channel = (!has_secret).then(|| url.to_owned());
        }
        self
    }

    /// Asks which packages the tool would install for a list.
    ///
    /// mamba takes a platform's part of a channel for empty if it cannot fetch that part. So the
    /// answer that no packages fit counts only if the channel then offers the CUDA runtime.
    fn solve(&self, list: PackageList<'_>) -> Result<Vec<Offer>> {
        let outcome = self.solve_specs(&conda_specs::specs(self.context.host, list)?);
        let seems_unavailable = outcome.as_ref().is_err_and(|error| error.is::<Unavailable>());
        if seems_unavailable && let Err(error) = self.solve_specs(&[MatchSpec::any(RUNTIME)]) {
            let platform = self.context.host.platform.conda_name();
            let problem =
                format!("the packages of {CHANNEL} for {platform} cannot be listed: {error}");
            bail!(Failure::new(
                problem,
                "try again later, or correct your settings for that channel"
            ));
        }
        outcome
    }

    /// Asks which packages the tool would install for these specifications.
    pub fn solve_specs(&self, specs: &[MatchSpec]) -> Result<Vec<Offer>> {
        let scratch = tempfile::tempdir()?;
        if self.is_pixi() {
            let mut list = self.pixi_command("list", specs, scratch.path())?;
            conda_reports::parse_pixi_list(&self.run(list.args(["--json", "--no-install"]))?)
        } else {
            let mut install = self.install_command(specs, scratch.path())?;
            let answer = self.run(install.args(["--dry-run", "--json"]))?;
            conda_reports::parse_dry_run(&answer, self.channel.is_none())
        }
    }

    /// Runs a command, and returns its standard output. The rest is shown only after a failure.
    fn run(&self, command: &mut Command) -> Result<Vec<u8>> {
        let name = files::name_of(&self.program);
        let output = command.output().with_context(|| format!("cannot run {name}"))?;
        if !output.status.success() {
            let problem = format!("{name} could not get the packages from {CHANNEL}");
            let printed = conda_reports::messages_in(&output.stdout)
                + &String::from_utf8_lossy(&output.stderr);
            return Err(unavailable::failure(&problem, &printed));
        }
        Ok(output.stdout)
    }

    /// Runs a command whose progress the user sees, unless they asked for quiet.
    fn run_with_progress(&self, command: &mut Command) -> Result<()> {
        // The tool's own `--quiet` is no alternative, because mamba would not say why it failed.
        if self.context.is_quiet {
            return self.run(command).map(drop);
        }

        // The progress goes to stderr, because stdout is reserved for this command's result.
        let name = files::name_of(&self.program);
        let status = command.stdout(std::io::stderr()).status();
        let status = status.with_context(|| format!("cannot run {name}"))?;
        ensure!(
            status.success(),
            "{name} could not install the packages from {CHANNEL} ({status}); nothing was changed"
        );
        Ok(())
    }

    fn is_pixi(&self) -> bool {
        self.program.file_stem().is_some_and(|stem| stem == PIXI)
    }

    fn is_conda(&self) -> bool {
        self.program.file_stem().is_some_and(|stem| stem == "conda")
    }

    /// Makes a command that runs the tool, with no arguments yet.
    fn command(&self) -> Command {
        let mut command = self.context.host.command(&self.program);
        command.env("CONDA_OVERRIDE_CUDA", ANY_DRIVER).stdin(Stdio::null());
        for (setting, value) in OVERRIDES {
            command.env(format!("CONDA_{setting}"), value).env(format!("MAMBA_{setting}"), value);
        }
        command
    }

    /// Turns the empty directory `prefix` into an environment, and makes the command that installs
    /// into it. micromamba, mamba and conda all take the same flags.
    ///
    /// `create` would add the user's default packages, and end with the advice to activate
    /// `prefix`, which is about to be renamed.
    fn install_command(&self, specs: &[MatchSpec], prefix: &Path) -> Result<Command> {
        files::write(&prefix.join("conda-meta").join("history"), "")?;

        // `--copy` avoids links into the tool's cache. Cleaning or changing that cache could
        // otherwise damage the installed files.
        let mut command = self.command();
        command.args(["install", "--yes", "--copy", "--no-pin", "--prefix"]).arg(prefix);
        match &self.channel {
            Some(channel) => command.args(["--override-channels", "--channel", channel]),
            None => command.arg("--strict-channel-priority"),
        };
        command.args(specs.iter().map(MatchSpec::to_string));

        let platform = &self.context.host.platform;
        command.env("CONDA_PREFIX", prefix).env("CONDA_SUBDIR", platform.conda_name());
        command.env("MAMBA_PLATFORM", platform.conda_name());
        if platform.is_foreign() && !platform.is_windows() {
            command.env("CONDA_OVERRIDE_GLIBC", FOREIGN_GLIBC);
        }
        if self.context.is_offline {
            command.arg("--offline");
        }
        Ok(command)
    }

    /// Writes a pixi project into `workspace`, and makes a command that works on that project.
    fn pixi_command(
        &self,
        subcommand: &str,
        specs: &[MatchSpec],
        workspace: &Path,
    ) -> Result<Command> {
        ensure!(!self.context.is_offline, "pixi cannot install offline; nothing was changed");

        let manifest = workspace.join("pixi.toml");
        files::write(&manifest, pixi_manifest(specs, self.context.host.platform.conda_name()))?;
        files::write(&workspace.join(".pixi/config.toml"), "detached-environments = false\n")?;

        let mut command = self.command();
        command.env_remove("PIXI_FROZEN").env_remove("PIXI_LOCKED").env_remove("PIXI_NO_INSTALL");
        command.args([subcommand, "--environment", "default", "--manifest-path"]).arg(manifest);
        Ok(command)
    }
}

/// Whether a channel is a mirror of conda-forge, such as `https://example.com/conda-forge-remote`.
fn is_mirror(channel: &str) -> bool {
    let last_part = channel.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    channel.contains("://") && last_part.contains(CHANNEL)
}

/// Formats a `pixi.toml` that asks for these packages, on the platform that conda calls `platform`.
fn pixi_manifest(specs: &[MatchSpec], platform: &str) -> String {
    let mut text = format!(
        "[workspace]\nname = \"cudalink\"\nchannels = [\"{CHANNEL}\"]\nplatforms = [\"{platform}\"]\n\n\
         [system-requirements]\ncuda = \"{ANY_DRIVER}\"\n\n[dependencies]\n"
    );
    for MatchSpec { name, version, build } in specs {
        let version = if version.is_empty() { "*" } else { version };
        let [name, version, build] =
            [name, version, build.as_deref().unwrap_or("*")].map(string_literal);
        text += &format!("{name} = {{ version = {version}, build = {build} }}\n");
    }
    text
}
