//! Findings for people, laid out like rustc's.

use super::wrap::wrapped;
use crate::audit::{Artifact, Finding, Level, Report, rules};
use crate::helper::util::text::printable;
use crate::report::terminal::{BLUE, BOLD, CYAN, GREEN, RED, YELLOW, styled};
use crate::util::text::{count, display_path};
use itertools::Itertools;

/// The indent for the continuation lines of a wrapped heading. It sets them apart from the notes.
const CONTINUATION_INDENT: &str = "      ";

/// Shows each finding with its chain of libraries, its notes and its help, and then the verdict.
pub fn full(report: &Report, is_quiet: bool) -> String {
    let mut out = findings(report, is_quiet);
    if let Some(line) = closing_line(report, is_quiet) {
        out += &wrapped("", &line, CONTINUATION_INDENT);
    }
    out
}

/// Shows what [`full`] does, without the verdict.
pub fn findings(report: &Report, is_quiet: bool) -> String {
    let mut out = String::new();
    for (_, finding) in shown_findings(report, is_quiet) {
        out += &wrapped("", &heading(finding), CONTINUATION_INDENT);

        let arrow = format!("  {} ", styled(BLUE, "-->"));
        out += &wrapped(&arrow, &printable(&finding.chain.join(" -> ")), CONTINUATION_INDENT);

        out.extend(finding.notes.iter().map(|note| remark("note", note)));
        if !finding.help.is_empty() {
            out += &remark("help", &finding.help);
        }
        out.push('\n');
    }
    out
}

/// Shows each finding in one line, and then the verdict.
pub fn short(report: &Report, is_quiet: bool) -> String {
    let mut out = String::new();
    for (artifact, finding) in shown_findings(report, is_quiet) {
        out += &format!("{}: {}\n", display_path(&artifact.path), heading(finding));
    }

    if let Some(line) = closing_line(report, is_quiet) {
        out += &format!("{line}\n");
    }
    out
}

fn shown_findings(report: &Report, is_quiet: bool) -> impl Iterator<Item = (&Artifact, &Finding)> {
    report.findings().filter(move |(_, finding)| !is_quiet || finding.level != Level::Note)
}

/// Formats a finding's first line, as in "error[missing-library]: ...".
fn heading(finding: &Finding) -> String {
    let style = match finding.level {
        Level::Error => RED,
        Level::Warning => YELLOW,
        Level::Note => CYAN,
    };
    let label = styled(style, format_args!("{}[{}]", finding.level.name(), finding.code));
    format!("{label}: {}", styled(BOLD, &finding.message))
}

/// Formats a note or help, as in "= note: ...".
fn remark(label: &str, text: &str) -> String {
    let start = format!("   {} {}: ", styled(BLUE, "="), styled(BOLD, label));
    wrapped(&start, &printable(text), &" ".repeat("   = note: ".len()))
}

/// Formats the verdict with the summary. A quiet audit that passes has no closing line.
fn closing_line(report: &Report, is_quiet: bool) -> Option<String> {
    if report.passed && is_quiet {
        return None;
    }
    let style = if report.passed { GREEN } else { RED };
    Some(format!("{}: {}", styled(style, verdict(report)), summary(report)))
}

/// Returns "passed" or "failed".
pub fn verdict(report: &Report) -> &'static str {
    if report.passed { "passed" } else { "failed" }
}

/// Sums up a report in a phrase such as "app, 5 libraries resolved, 1 warning".
pub fn summary(report: &Report) -> String {
    let mut parts = Vec::new();
    parts.push(match report.artifacts.as_slice() {
        [only] => display_path(&only.path),
        all => count(all.len(), "artifact"),
    });
    parts.push(match count_resolved_libraries(report) {
        1 => "1 library resolved".to_owned(),
        number => format!("{number} libraries resolved"),
    });

    let errors = report.errors().count();
    let warnings = report.findings().filter(|(_, finding)| finding.level == Level::Warning).count();
    let allowed = report.artifacts.iter().map(|artifact| artifact.allowed.len()).sum();
    for (number, noun) in [(errors, "error"), (warnings, "warning"), (allowed, "allowed finding")] {
        if number > 0 {
            parts.push(count(number, noun));
        }
    }

    if report.findings().any(|(_, finding)| warns_of_skipped_check(finding)) {
        parts.push("not everything checked".to_owned());
    }
    if report.hidden_notes > 0 {
        parts.push(format!("{} with -v", count(report.hidden_notes, "more note")));
    }
    parts.join(", ")
}

/// Counts the library files that were found. A file that several artifacts load counts once.
fn count_resolved_libraries(report: &Report) -> usize {
    let libraries = report.artifacts.iter().flat_map(|artifact| &artifact.libraries);
    libraries.filter_map(|library| library.path.as_ref()).unique().count()
}

fn warns_of_skipped_check(finding: &Finding) -> bool {
    *finding.code == rules::NOT_CHECKED && finding.level != Level::Note
}
