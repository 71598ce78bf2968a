//! The list of subcommands, with what `--help` says about each.
//!
//! With `defer = true`, clap builds the flags only of the subcommand that runs. As a result, each
//! description is written twice: on the variant of [`CliCommand`] for the list of subcommands, and
//! on the subcommand's struct for its own help. A test checks that the two match.

use super::audit::AuditArguments;
use super::bundle::BundleArguments;
use super::completions::CompletionsArguments;
use super::doctor::DoctorArguments;
use super::env::EnvArguments;
use super::exec::{BuildArguments, ExecArguments, RunArguments, TestArguments};
use super::explain::ExplainArguments;
use super::fix::FixArguments;
use super::help_footer::HelpFooter;
use super::init::InitArguments;
use super::install::InstallArguments;
use super::list::ListArguments;
use super::shared::Passed;
use super::show::ShowArguments;
use super::tree::TreeArguments;
use super::uninstall::UninstallArguments;
use crate::project::cargo::Verbosity;
use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use clap_cargo::style::CLAP_STYLING;

const SHORTHAND_REMARK: &str =
    "This is short for `cargo cudalink exec -- cargo ...`. The exit status is cargo's.";

/// Find CUDA, and prove that a program loads without LD_LIBRARY_PATH
///
/// Exit status: 0 passed, 1 at least one error finding, 2 could not do it.
#[derive(Debug, Parser)]
#[command(name = "cargo-cudalink", bin_name = "cargo cudalink", version, styles = CLAP_STYLING)]
pub struct Cli {
    #[command(subcommand)]
    command: CliCommand,
    #[command(flatten)]
    pub verbosity: Verbosity,
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
enum CliCommand {
    /// Run `cargo build` with CUDA, and install what is missing
    #[command(after_help = HelpFooter::default()
        .example("cargo cudalink build --features cuda", "Build a project, and change none of its files")
        .example("cargo cudalink build -r --gpu sm_80 --gpu sm_90", "Compile its kernels for two GPUs")
        .example("cargo cudalink build -r --glibc 2.28", "Build for an older system")
        .remark(SHORTHAND_REMARK)
    )]
    Build(BuildArguments),

    /// Run `cargo run` with CUDA, and install what is missing
    #[command(after_help = HelpFooter::default()
        .example("cargo cudalink run --release -- input.wav", "Build the program, then start it")
        .remark(SHORTHAND_REMARK)
    )]
    Run(RunArguments),

    /// Run `cargo test` with CUDA, and install what is missing
    #[command(after_help = HelpFooter::default()
        .example("cargo cudalink test --workspace", "Run the tests, also without a driver")
        .remark(SHORTHAND_REMARK)
    )]
    Test(TestArguments),

    /// Run a command so that any crate finds and links CUDA
    #[command(after_help = HelpFooter::default()
        .example("cargo cudalink exec -- cargo install tool", "Install a program that uses CUDA")
        .example("cargo cudalink exec cublas -- cmake -B build", "Configure a CMake project")
        .remark("What is missing is installed first, unless --offline is given. \
            The exit status is the command's.")
    )]
    Exec(ExecArguments),

    /// Check that what was built loads with an empty environment
    #[command(after_help = HelpFooter::default()
        .example("cargo cudalink audit --release", "Build the project, then audit it")
        .example("cargo cudalink audit --portable dist", "Check a directory before shipping it")
        .example("cargo cudalink audit image.tar", "Check what `docker save` wrote")
    )]
    Audit(AuditArguments),

    /// Show what loads, from where, and by which rule
    #[command(after_help = HelpFooter::default()
        .example("cargo cudalink tree", "Build the project, then show its libraries")
        .example("cargo cudalink tree target/debug/app", "Show those of one file")
        .remark("-v shows libc and repeated libraries too. \
            The exit status is 1 if a required library does not resolve.")
    )]
    Tree(TreeArguments),

    /// Say which GPUs, driver and glibc a built file needs, and whether this machine has them
    #[command(after_help = HelpFooter::default()
        .example("cargo cudalink show target/release/app", "See what one program needs")
        .example("cargo cudalink show app.tar.gz", "See whether a release runs on this machine")
        .remark("It needs no Rust when a path is given. The exit status does not depend on the machine.")
    )]
    Show(ShowArguments),

    /// List every CUDA installation, and what a build would choose
    #[command(after_help = HelpFooter::default()
        .example("cargo cudalink doctor", "Look for what the project asks for")
        .example("cargo cudalink doctor cudnn -v", "Look for cuDNN, and trace the search")
        .remark("The exit status is 1 if the project, or the names given, \
            ask for something that is not installed.")
    )]
    Doctor(DoctorArguments),

    /// Get CUDA from NVIDIA's wheels or conda-forge, and lock it for the project
    #[command(after_help = HelpFooter::default()
        .example("cargo cudalink install", "Get what the project asks for, or has locked")
        .example("cargo cudalink install --upgrade", "Choose the versions anew")
        .example("cargo cudalink install cudart --cuda 12.9", "Get the runtime of one release")
    )]
    Install(InstallArguments),

    /// List the installed sets, with their sizes and the projects that use them
    #[command(after_help = HelpFooter::default()
        .example("cargo cudalink list", "See what takes up the space")
    )]
    List(ListArguments),

    /// Remove installed sets, and the toolkit views that point into them
    #[command(after_help = HelpFooter::default()
        .example("cargo cudalink uninstall --unused --dry-run", "See which sets no project uses")
        .example("cargo cudalink uninstall x86_64-linux/2", "Remove one set")
        .remark("Programs that were built against a removed set stop working.")
    )]
    Uninstall(UninstallArguments),

    /// Add the build dependency, build.rs and the table to a crate
    #[command(after_help = HelpFooter::default()
        .example("cargo cudalink init --dry-run", "See what would change")
        .example("cargo cudalink init", "Set up the crate in this directory")
    )]
    Init(InitArguments),

    /// Print settings that point other build scripts at the same installation
    #[command(after_help = HelpFooter::default()
        .example("eval \"$(cargo cudalink env)\"", "Set the variables in this shell")
        .example("cargo cudalink env --write", "Keep them in .cargo/config.toml")
    )]
    Env(EnvArguments),

    /// Give a built file the search path that it lacks
    #[command(after_help = HelpFooter::default()
        .example("cargo cudalink fix --dry-run target/release/app", "See what would change")
        .example("cargo cudalink fix target/release/app", "Edit the file in place")
    )]
    Fix(FixArguments),

    /// Copy programs and their libraries into a directory for another machine
    #[command(after_help = HelpFooter::default()
        .example("cargo cudalink bundle --release --out dist", "Build the project, then bundle it")
        .example("cargo cudalink bundle app --out dist -n", "List what one file would bring")
    )]
    Bundle(BundleArguments),

    /// Say what a finding means and how to fix it
    #[command(after_help = HelpFooter::default()
        .example("cargo cudalink explain missing-dlopen", "Explain one code")
        .example("cargo cudalink explain", "List all codes")
    )]
    Explain(ExplainArguments),

    /// Print a completion script for the `cargo-cudalink` command
    #[command(after_help = HelpFooter::default()
        .example("eval \"$(cargo cudalink completions bash)\"", "Turn completion on in bash")
        .example("cargo cudalink completions fish | source", "Turn completion on in fish")
    )]
    Completions(CompletionsArguments),
}

impl Cli {
    /// Runs the subcommand.
    pub fn run(self) -> Result<Passed> {
        let verbosity = &self.verbosity;
        match self.command {
            CliCommand::Build(build) => build.shorthand.run("build", verbosity),
            CliCommand::Run(run) => run.shorthand.run("run", verbosity),
            CliCommand::Test(test) => test.shorthand.run("test", verbosity),
            CliCommand::Exec(exec) => exec.run(verbosity),
            CliCommand::Audit(audit) => audit.run(verbosity),
            CliCommand::Tree(tree) => tree.run(verbosity),
            CliCommand::Show(show) => show.run(verbosity),
            CliCommand::Doctor(doctor) => doctor.run(verbosity),
            CliCommand::Install(install) => install.run(verbosity),
            CliCommand::List(list) => list.run(),
            CliCommand::Uninstall(uninstall) => uninstall.run(),
            CliCommand::Init(init) => init.run(verbosity),
            CliCommand::Env(env) => env.run(verbosity),
            CliCommand::Fix(fix) => fix.run(verbosity),
            CliCommand::Bundle(bundle) => bundle.run(verbosity),
            CliCommand::Explain(explain) => explain.run(),
            CliCommand::Completions(completions) => completions.run(Self::command()),
        }
    }
}
