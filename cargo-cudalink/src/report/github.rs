//! GitHub Actions: an annotation for each finding, and a job summary.

use super::human::summary;
use crate::audit::{Level, Report};
use crate::helper::text::{join, printable};
use crate::text::display_path;
use anyhow::{Context, Result};
use std::io::Write;
use std::path::Path;

fn data(text: &str) -> String {
    printable(text).replace('%', "%25")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

/// A path as the forge knows it: relative to the checkout.
pub fn in_checkout(path: &Path) -> String {
    let inside = std::env::var_os("GITHUB_WORKSPACE")
        .and_then(|root| Some(path.strip_prefix(root).ok()?.to_string_lossy().into_owned()));
    inside.unwrap_or_else(|| display_path(path)).replace(std::path::MAIN_SEPARATOR, "/")
}

pub fn annotations(report: &Report) -> String {
    let mut out = String::new();
    for (artifact, finding) in report.findings() {
        let command = if finding.level == Level::Note { "notice" } else { finding.level.name() };
        let file =
            property(&in_checkout(artifact.manifest.as_deref().unwrap_or(artifact.path.as_ref())));
        let text = join(finding.lines().iter().map(|line| data(line)), "%0A");
        out += &format!(
            "::{command} file={file},title={}::{text}\n",
            property(&format!("cudalink: {}", finding.code))
        );
    }
    out + &format!("{}: {}\n", verdict(report), printable(&summary(report)))
}

fn verdict(report: &Report) -> &'static str {
    if report.passed { "passed" } else { "failed" }
}

fn markdown(text: &str) -> String {
    let escape =
        |c: char| if "\\`*_[]<>|&~#!$@".contains(c) { format!("\\{c}") } else { c.to_string() };
    printable(text).chars().map(escape).collect()
}

pub fn write_job_summary(report: &Report) -> Result<()> {
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else {
        return Ok(());
    };
    let mut text =
        format!("### cudalink audit {}\n\n{}\n\n", verdict(report), markdown(&summary(report)));
    if report.findings().next().is_some() {
        text += "| Level | Code | Artifact | Finding | Fix |\n|---|---|---|---|---|\n";
    }
    for (artifact, finding) in report.findings() {
        let cells = join(
            [&display_path(&artifact.path), &finding.message, &finding.help]
                .map(|cell| markdown(cell)),
            " | ",
        );
        text += &format!("| {} | `{}` | {cells} |\n", finding.level.name(), finding.code);
    }
    // The file belongs to the whole step, so it is added to.
    let file = std::fs::File::options().create(true).append(true).open(&path);
    file.and_then(|mut file| writeln!(file, "{text}"))
        .with_context(|| format!("cannot write the job summary {}", path.display()))
}
