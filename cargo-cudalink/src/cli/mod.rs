//! Flags and wiring.

mod audit;
mod bundle;
mod doctor;
mod env;
mod explain;
mod fix;
mod init;
mod install;
mod shared;
mod tree;

use crate::cargo::Verbosity;
use crate::report;
use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use shared::Passed;
use std::process::ExitCode;

/// Find CUDA, and prove that a program loads without LD_LIBRARY_PATH
///
/// Exit status: 0 passed, 1 at least one error finding, 2 could not do it.
#[derive(Debug, Parser)]
#[command(name = "cargo-cudalink", bin_name = "cargo cudalink", version, styles = clap_cargo::style::CLAP_STYLING)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    verbosity: Verbosity,
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
enum Command {
    /// Check that what was built loads with an empty environment
    Audit(audit::Audit),
    /// Show what loads, from where, and by which rule
    Tree(tree::Tree),
    /// List every CUDA installation, and what a build would choose
    Doctor(doctor::Doctor),
    /// Get NVIDIA's wheels, through uv or pip
    Install(install::Install),
    /// Add the build dependency, build.rs and the table to a crate
    Init(init::Init),
    /// Print settings that point other build scripts at the same installation
    Env(env::Env),
    /// Give a built file the search path that it lacks
    Fix(fix::Fix),
    /// Make a directory that runs on another machine
    Bundle(bundle::Bundle),
    /// Say what a finding means and how to fix it
    Explain(explain::Explain),
    /// Print a completion script for the `cargo-cudalink` command
    Completions { shell: clap_complete::Shell },
}

pub fn main() -> ExitCode {
    // cargo passes the subcommand's name as the first argument.
    let arguments = std::env::args_os()
        .enumerate()
        .filter(|(place, argument)| *place != 1 || argument != "cudalink");
    let Cli { command, verbosity } = Cli::parse_from(arguments.map(|(_, argument)| argument));
    match verbosity.color.or_else(|| std::env::var("CARGO_TERM_COLOR").ok()?.parse().ok()) {
        Some(clap::ColorChoice::Always) => anstream::ColorChoice::Always.write_global(),
        Some(clap::ColorChoice::Never) => anstream::ColorChoice::Never.write_global(),
        _ => {}
    }
    let outcome = match command {
        Command::Audit(command) => command.run(&verbosity),
        Command::Tree(command) => command.run(&verbosity),
        Command::Doctor(command) => command.run(&verbosity),
        Command::Install(command) => command.run(&verbosity),
        Command::Init(command) => command.run(&verbosity),
        Command::Env(command) => command.run(&verbosity),
        Command::Fix(command) => command.run(&verbosity),
        Command::Bundle(command) => command.run(&verbosity),
        Command::Explain(command) => command.run(),
        Command::Completions { shell } => completions(shell),
    };
    match outcome.inspect_err(report::error) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(1),
        Err(_) => ExitCode::from(2),
    }
}

fn completions(shell: clap_complete::Shell) -> Result<Passed> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "cargo-cudalink", &mut script);
    report::print(&String::from_utf8_lossy(&script)).map(|()| true)
}

#[cfg(test)]
mod tests {
    #[test]
    fn flags_do_not_clash() {
        <super::Cli as clap::CommandFactory>::command().debug_assert();
    }
}
