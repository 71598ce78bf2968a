//! Cargo's own flags, passed on unchanged.

use anyhow::{Result, bail};
use clap::Args;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

#[derive(Args, Clone, Debug, Default)]
pub struct Verbosity {
    /// Print errors and warnings only
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub quiet: bool,
    /// Print more
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    pub verbose: u8,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN")]
    pub color: Option<clap::ColorChoice>,
}

#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Cargo")]
pub struct CargoFlags {
    #[command(flatten)]
    pub workspace: clap_cargo::Workspace,
    #[command(flatten)]
    pub features: clap_cargo::Features,
    /// Path to Cargo.toml
    #[arg(long, value_name = "PATH")]
    pub manifest_path: Option<PathBuf>,
    /// The platform to build for
    #[arg(long, value_name = "TRIPLE")]
    pub target: Option<String>,
    /// Require Cargo.lock to stay unchanged
    #[arg(long)]
    pub locked: bool,
    /// Run without the network
    #[arg(long)]
    pub offline: bool,
    /// Both --locked and --offline
    #[arg(long)]
    pub frozen: bool,
    #[arg(skip)]
    pub verbosity: Verbosity,
}

/// The flags that only a build takes.
#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Cargo")]
pub struct BuildFlags {
    /// Build with the release profile
    #[arg(short, long, conflicts_with = "profile")]
    release: bool,
    /// Build with this profile
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Tests, benchmarks and examples too
    #[arg(long)]
    all_targets: bool,
    /// Only the library
    #[arg(long)]
    lib: bool,
    /// Every binary
    #[arg(long)]
    bins: bool,
    /// Every example
    #[arg(long)]
    examples: bool,
    /// Every test
    #[arg(long)]
    tests: bool,
    /// Every benchmark
    #[arg(long)]
    benches: bool,
    /// Only this test
    #[arg(long, value_name = "NAME")]
    test: Vec<String>,
    /// Only this benchmark
    #[arg(long, value_name = "NAME")]
    bench: Vec<String>,
    /// Only this binary
    #[arg(long, value_name = "NAME")]
    bin: Vec<String>,
    /// Only this example
    #[arg(long, value_name = "NAME")]
    example: Vec<String>,
    /// The directory for what cargo builds
    #[arg(long, value_name = "DIR")]
    pub target_dir: Option<PathBuf>,
    /// The number of parallel jobs
    #[arg(short, long, value_name = "N", allow_negative_numbers = true)]
    jobs: Option<String>,
}

fn switches(command: &mut Command, flags: &[(&str, bool)]) {
    command.args(flags.iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| flag));
}

fn values<T: Into<OsString>>(
    command: &mut Command,
    flag: &str,
    values: impl IntoIterator<Item = T>,
) {
    values.into_iter().for_each(|value| _ = command.arg(flag).arg(value.into()));
}

impl CargoFlags {
    pub fn with(self, verbosity: &Verbosity) -> Self {
        Self { verbosity: verbosity.clone(), ..self }
    }

    /// The manifest that cargo would use, if there is one.
    pub fn manifest(&self) -> Result<Option<PathBuf>> {
        match &self.manifest_path {
            Some(path) if !path.is_file() => {
                bail!("the manifest {} does not exist", path.display())
            }
            Some(path) => Ok(Some(std::path::absolute(path)?)),
            None => Ok(std::env::current_dir()?
                .ancestors()
                .map(|dir| dir.join("Cargo.toml"))
                .find(|path| path.is_file())),
        }
    }

    /// `cargo <subcommand>` with the flags that every subcommand takes.
    pub fn command(&self, subcommand: &str) -> Command {
        let mut command = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        command.arg(subcommand);
        let (features, verbosity) = (&self.features, &self.verbosity);
        switches(
            &mut command,
            &[("--locked", self.locked), ("--offline", self.offline), ("--frozen", self.frozen)],
        );
        switches(
            &mut command,
            &[
                ("--all-features", features.all_features),
                ("--no-default-features", features.no_default_features),
            ],
        );
        switches(
            &mut command,
            &[
                ("--quiet", verbosity.quiet),
                ("-v", verbosity.verbose > 0),
                ("-v", verbosity.verbose > 1),
            ],
        );
        values(&mut command, "--features", &features.features);
        values(&mut command, "--manifest-path", &self.manifest_path);
        values(&mut command, "--color", verbosity.color.map(|color| color.to_string()));
        command
    }

    pub fn build_command(&self, build: &BuildFlags) -> Command {
        let mut command = self.command("build");
        switches(
            &mut command,
            &[
                ("--workspace", self.workspace.workspace || self.workspace.all),
                ("--release", build.release),
            ],
        );
        switches(
            &mut command,
            &[("--all-targets", build.all_targets), ("--lib", build.lib), ("--bins", build.bins)],
        );
        switches(
            &mut command,
            &[
                ("--examples", build.examples),
                ("--tests", build.tests),
                ("--benches", build.benches),
            ],
        );
        values(&mut command, "--test", &build.test);
        values(&mut command, "--bench", &build.bench);
        values(&mut command, "--package", &self.workspace.package);
        values(&mut command, "--exclude", &self.workspace.exclude);
        values(&mut command, "--target", &self.target);
        values(&mut command, "--profile", &build.profile);
        values(&mut command, "--bin", &build.bin);
        values(&mut command, "--example", &build.example);
        values(&mut command, "--target-dir", &build.target_dir);
        values(&mut command, "--jobs", &build.jobs);
        command
    }
}
