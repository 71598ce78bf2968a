//! Findings for people, laid out like rustc's.

use super::{BLUE, BOLD, CYAN, GREEN, RED, YELLOW, count, styled};
use crate::audit::{Finding, Level, Report, rules};
use crate::helper::text::printable;
use crate::text::display_path;
use std::fmt::Write;

fn heading(finding: &Finding) -> String {
    let style = match finding.level {
        Level::Error => RED,
        Level::Warning => YELLOW,
        Level::Note => CYAN,
    };
    format!(
        "{}: {}",
        styled(style, format_args!("{}[{}]", finding.level.name(), finding.code)),
        styled(BOLD, &finding.message)
    )
}

fn is_shown(finding: &Finding, is_quiet: bool) -> bool {
    !is_quiet || finding.level != Level::Note
}

pub fn full(report: &Report, is_quiet: bool) -> String {
    let mut out = String::new();
    for (_, finding) in report.findings().filter(|(_, finding)| is_shown(finding, is_quiet)) {
        _ = writeln!(
            out,
            "{}\n  {} {}",
            heading(finding),
            styled(BLUE, "-->"),
            printable(&finding.chain.join(" -> "))
        );
        let help = Some(("help", &finding.help)).filter(|(_, help)| !help.is_empty());
        for (label, text) in finding.notes.iter().map(|note| ("note", note)).chain(help) {
            _ = writeln!(
                out,
                "   {} {}: {}",
                styled(BLUE, "="),
                styled(BOLD, label),
                printable(text)
            );
        }
        out.push('\n');
    }
    out + &closing(report, is_quiet)
}

pub fn short(report: &Report, is_quiet: bool) -> String {
    let findings = report.findings().filter(|(_, finding)| is_shown(finding, is_quiet));
    let lines = findings.map(|(artifact, finding)| {
        format!("{}: {}\n", printable(&display_path(&artifact.path)), heading(finding))
    });
    lines.collect::<String>() + &closing(report, is_quiet)
}

fn closing(report: &Report, is_quiet: bool) -> String {
    match report.passed {
        true if is_quiet => String::new(),
        true => format!("{}: {}\n", styled(GREEN, "passed"), printable(&summary(report))),
        false => format!("{}: {}\n", styled(RED, "failed"), printable(&summary(report))),
    }
}

pub fn summary(report: &Report) -> String {
    let of_level = |level| report.findings().filter(|(_, finding)| finding.level == level).count();
    let mut parts = vec![match &report.artifacts[..] {
        [only] => display_path(&only.path),
        all => count(all.len(), "artifact"),
    }];
    let loaded = report
        .artifacts
        .iter()
        .flat_map(|artifact| &artifact.libraries)
        .filter_map(|library| library.path.as_ref());
    let loaded = loaded.collect::<rustc_hash::FxHashSet<_>>().len();
    parts.push(format!("{loaded} {} resolved", if loaded == 1 { "library" } else { "libraries" }));
    let allowed = report.artifacts.iter().map(|artifact| artifact.allowed.len()).sum();
    let counts = [
        (of_level(Level::Error), "error"),
        (of_level(Level::Warning), "warning"),
        (allowed, "allowed finding"),
    ];
    parts.extend(
        counts
            .into_iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, noun)| count(number, noun)),
    );
    let is_unchecked = report
        .findings()
        .any(|(_, finding)| finding.code == &rules::NOT_CHECKED && finding.level != Level::Note);
    parts.extend(is_unchecked.then(|| "system libraries not checked".to_owned()));
    parts.join(", ")
}
