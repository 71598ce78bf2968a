//! Cargo's own flags, and the cargo commands that pass them on unchanged.
//!
//! clap prints the doc comments of the fields as their help.

use super::package_spec::PackageSpec;
use anyhow::{Result, ensure};
use cargo_metadata::MetadataCommand;
use clap::Args;
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

/// The flags that say how much is printed, and how. Every command takes them.
#[derive(Args, Clone, Debug, Default)]
pub struct Verbosity {
    /// Print errors and warnings only
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub quiet: bool,
    /// Print more, and trace the search for CUDA
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    pub verbose: u8,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN")]
    pub color: Option<clap::ColorChoice>,
}

/// The flags that select packages, features and a platform, and that configure cargo.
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
    /// Require Cargo.lock and cudalink.lock to stay unchanged
    #[arg(long)]
    pub locked: bool,
    /// Run without the network
    #[arg(long)]
    pub offline: bool,
    /// Both --locked and --offline
    #[arg(long)]
    pub frozen: bool,
    /// Override a value of cargo's configuration
    #[arg(long, value_name = "KEY=VALUE|PATH")]
    pub config: Vec<String>,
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
    /// The variables to build with, besides those of this process.
    #[arg(skip)]
    pub variables: Vec<(String, OsString)>,
}

/// Returns the cargo that started this program, or else the `cargo` on `PATH`.
pub fn program() -> OsString {
    env::var_os("CARGO").unwrap_or_else(|| "cargo".into())
}

impl CargoFlags {
    /// Sets the verbosity, which clap parses apart from the other flags because it is global.
    pub fn with_verbosity(self, verbosity: &Verbosity) -> Self {
        Self { verbosity: verbosity.clone(), ..self }
    }

    /// Turns on one more feature of one package.
    pub fn with_feature(mut self, package: &str, feature: &str) -> Self {
        self.features.features.push(format!("{package}/{feature}"));
        self
    }

    /// Rewrites `-p app -F cuda` as `-p app -F app/cuda`, because `cargo metadata` has no `-p`. The
    /// flags stay the same unless exactly one package is named.
    pub(super) fn with_qualified_features(&self) -> Self {
        let mut flags = self.clone();
        let [spec] = self.workspace.package.as_slice() else { return flags };
        let package = PackageSpec::parse(spec).name;

        flags.features.features = (self.features.features.iter())
            .flat_map(|list| list.split([' ', ',']))
            .filter(|feature| !feature.is_empty())
            .map(|feature| qualified_feature(package, feature))
            .collect();
        flags
    }

    /// Returns a copy that selects the named packages, with their default features.
    pub fn for_packages(&self, names: &[&str]) -> Self {
        let mut flags = Self {
            workspace: clap_cargo::Workspace::default(),
            features: clap_cargo::Features::default(),
            ..self.clone()
        };
        flags.workspace.package = names.iter().map(|name| name.to_string()).collect();
        flags
    }

    /// Returns a copy that selects every member, with its default features.
    pub fn for_workspace(&self) -> Self {
        let mut flags = self.for_packages(&[]);
        flags.workspace.workspace = true;
        flags
    }

    /// Whether `--workspace` or its alias `--all` is given.
    pub fn selects_workspace(&self) -> bool {
        self.workspace.workspace || self.workspace.all
    }

    /// Whether `--locked` or `--frozen` forbids changing a lock.
    pub fn is_locked(&self) -> bool {
        self.locked || self.frozen
    }

    /// Finds the manifest that cargo would use, or returns `None` outside a project.
    pub fn manifest(&self) -> Result<Option<PathBuf>> {
        let Some(path) = &self.manifest_path else {
            let here = env::current_dir()?;
            let mut candidates = here.ancestors().map(|dir| dir.join("Cargo.toml"));
            return Ok(candidates.find(|candidate| candidate.is_file()));
        };
        ensure!(path.is_file(), "the manifest {} does not exist", path.display());
        Ok(Some(std::path::absolute(path)?))
    }

    /// Makes a `cargo metadata` command with these flags and `further_arguments`.
    pub(super) fn metadata_command(&self, further_arguments: &[&str]) -> MetadataCommand {
        let mut arguments = self.common_arguments();
        arguments.0.extend(further_arguments.iter().map(|word| word.to_string()));

        let mut command = MetadataCommand::new();
        command.other_options(arguments.0);
        if let Some(path) = &self.manifest_path {
            command.manifest_path(path);
        }
        command
    }

    /// Makes a command that runs a subcommand of cargo on the selected packages.
    pub fn command(&self, subcommand: &str) -> Command {
        let mut arguments = self.common_arguments();
        arguments.switch("--workspace", self.selects_workspace());
        arguments.values("--package", &self.workspace.package);
        arguments.values("--exclude", &self.workspace.exclude);
        arguments.values("--target", &self.target);

        let mut command = Command::new(program());
        command.arg(subcommand).args(arguments.0);
        if let Some(path) = &self.manifest_path {
            command.arg("--manifest-path").arg(path);
        }
        command
    }

    /// Makes a `cargo build` command for the selected packages.
    pub fn build_command(&self, build: &BuildFlags) -> Command {
        let mut arguments = Arguments::default();
        build.add_to(&mut arguments);

        let mut command = self.command("build");
        command.args(arguments.0).envs(build.variables.iter().cloned());
        if let Some(dir) = &build.target_dir {
            command.arg("--target-dir").arg(dir);
        }
        command
    }

    /// Lists the flags that both `cargo metadata` and the building subcommands accept.
    fn common_arguments(&self) -> Arguments {
        let mut arguments = Arguments::default();
        arguments.switch("--locked", self.locked);
        arguments.switch("--offline", self.offline);
        arguments.switch("--frozen", self.frozen);
        arguments.switch("--all-features", self.features.all_features);
        arguments.switch("--no-default-features", self.features.no_default_features);
        arguments.values("--features", &self.features.features);
        arguments.switch("--quiet", self.verbosity.quiet);
        arguments.switch("-v", self.verbosity.verbose >= 1);
        arguments.switch("-v", self.verbosity.verbose >= 2);
        arguments.values("--config", &self.config);
        arguments.values("--color", self.verbosity.color);
        arguments
    }
}

/// Returns `package/feature`, unless the feature names a package already.
fn qualified_feature(package: &str, feature: &str) -> String {
    if feature.contains('/') { feature.to_owned() } else { format!("{package}/{feature}") }
}

impl BuildFlags {
    /// Appends every flag except `--target-dir`. The caller adds that flag, because its value may
    /// not be valid UTF-8.
    fn add_to(&self, arguments: &mut Arguments) {
        arguments.switch("--release", self.release);
        arguments.values("--profile", &self.profile);
        arguments.switch("--all-targets", self.all_targets);
        arguments.switch("--lib", self.lib);
        arguments.switch("--bins", self.bins);
        arguments.switch("--examples", self.examples);
        arguments.switch("--tests", self.tests);
        arguments.switch("--benches", self.benches);
        arguments.values("--test", &self.test);
        arguments.values("--bench", &self.bench);
        arguments.values("--bin", &self.bin);
        arguments.values("--example", &self.example);
        arguments.values("--jobs", &self.jobs);
    }
}

/// The arguments of a cargo command that is being put together.
#[derive(Debug, Default)]
struct Arguments(Vec<String>);

impl Arguments {
    /// Appends a flag that has no value, if it is on.
    fn switch(&mut self, flag: &str, is_on: bool) {
        if is_on {
            self.0.push(flag.to_owned());
        }
    }

    /// Appends the flag once for each value.
    fn values(&mut self, flag: &str, values: impl IntoIterator<Item = impl ToString>) {
        for value in values {
            self.0.extend([flag.to_owned(), value.to_string()]);
        }
    }
}
