//! The formats of an audit's report.

use super::{github, human, sarif};
use crate::audit::Report;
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

/// Prints a report to stdout. With `is_quiet`, the `human` and `short` formats leave out notes, and
/// also leave out the closing line if the audit passed.
pub fn print(mut report: Report, format: AuditFormat, is_quiet: bool) -> Result<()> {
    // Findings are not merged for JSON, because a program that reads it must find all of an
    // artifact's findings under that artifact.
    if format != AuditFormat::Json {
        report.merge_identical_findings();
    }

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
    report.merge_identical_findings();
    terminal::print_aside(&human::findings(&report, /* is_quiet */ true));
}

/// Prints the errors and warnings of the audit that stopped another command.
pub fn print_problems(report: Report) -> Result<()> {
    let is_quiet = true;
    print(report, AuditFormat::Human, is_quiet)
}
