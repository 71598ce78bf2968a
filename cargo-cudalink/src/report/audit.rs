//! The formats of an audit's report.

use super::{github, human, sarif};
use crate::audit::Report;
use crate::project::cargo::Verbosity;
use crate::report::terminal;
use anyhow::Result;

/// The values of the audit's `--message-format`.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum AuditFormat {
    #[default]
    Human,
    Short,
    Json,
    Github,
    Sarif,
}

/// How much of a report people are shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Detail {
    /// No notes, and no closing line if the audit passed.
    Quiet,
    /// Everything but the notes that call for no action.
    Normal,
    Verbose,
}

impl From<&Verbosity> for Detail {
    fn from(verbosity: &Verbosity) -> Self {
        if verbosity.quiet {
            Self::Quiet
        } else if verbosity.verbose > 0 {
            Self::Verbose
        } else {
            Self::Normal
        }
    }
}

/// Prints a report to stdout. `detail` has no effect on JSON and SARIF.
pub fn print(mut report: Report, format: AuditFormat, detail: Detail) -> Result<()> {
    // Findings are not merged for JSON, because a program that reads it must find all of an
    // artifact's findings under that artifact.
    let is_complete = detail == Detail::Verbose || format == AuditFormat::Sarif;
    if format != AuditFormat::Json {
        report.merge_findings(is_complete);
        if !is_complete {
            report.hide_details();
        }
    }

    let is_quiet = detail == Detail::Quiet;
    let report = &report;
    match format {
        AuditFormat::Human => terminal::print(&human::full(report, is_quiet)),
        AuditFormat::Short => terminal::print(&human::short(report, is_quiet)),
        AuditFormat::Json => terminal::print_json(report),
        AuditFormat::Sarif => terminal::print_json(&sarif::log(report)),
        AuditFormat::Github => {
            github::write_job_summary(report)?;
            terminal::print(&github::annotations(report))
        }
    }
}

/// Prints to stderr what the check after a build has found.
pub fn print_faults_of_build(mut report: Report) {
    report.merge_findings(/* is_verbose */ false);
    terminal::print_aside(&human::findings(&report, /* is_quiet */ true));
}

/// Prints the errors and warnings of the audit that stopped another command.
pub fn print_problems(report: Report) -> Result<()> {
    print(report, AuditFormat::Human, Detail::Quiet)
}
