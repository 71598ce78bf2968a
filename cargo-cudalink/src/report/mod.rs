//! Everything that is printed. Names from files pass through `printable`, so they stay text.

pub mod doctor;
pub mod explain;
mod github;
mod human;
pub mod progress;
mod sarif;
pub mod settings;
pub mod tree;

use crate::audit::Report;
use crate::helper::text::printable;
use anyhow::{Context, Result};
use clap::builder::styling::{AnsiColor, Style};
use std::fmt::Display;
use std::io::Write;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default().bold();
const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
const GREEN: Style = AnsiColor::Green.on_default().bold();
const CYAN: Style = AnsiColor::Cyan.on_default().bold();
const BLUE: Style = AnsiColor::Blue.on_default().bold();

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Human,
    Short,
    Json,
    Github,
    Sarif,
}

/// The formats of commands that have no findings.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum PlainFormat {
    #[default]
    Human,
    Json,
}

pub fn audit(report: &Report, format: Format, is_quiet: bool) -> Result<()> {
    match format {
        Format::Human => print(&human::full(report, is_quiet)),
        Format::Short => print(&human::short(report, is_quiet)),
        Format::Json => print_json(report),
        Format::Sarif => print_json(&sarif::log(report)),
        Format::Github => {
            github::write_job_summary(report).and_then(|()| print(&github::annotations(report)))
        }
    }
}

pub fn schema() -> Result<()> {
    print_json(&schemars::schema_for!(Report))
}

/// A reader that has gone away is no error: the exit status must still tell the verdict.
pub fn print(text: &str) -> Result<()> {
    // Stripping the styles first makes one write of what would be one for each style.
    let is_plain = anstream::AutoStream::choice(&std::io::stdout()) == anstream::ColorChoice::Never;
    let stripped = is_plain.then(|| anstream::adapter::strip_str(text).to_string());
    match anstream::stdout().lock().write_all(stripped.as_deref().unwrap_or(text).as_bytes()) {
        Err(cause) if cause.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write the output"),
    }
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    // JSON allows these characters raw, but a terminal would act on them.
    let escape = |c: char| {
        if c > '~' && c.is_control() { format!("\\u{:04x}", c as u32) } else { c.to_string() }
    };
    let json = serde_json::to_string_pretty(value)? + "\n";
    print(&if json.contains(|c: char| c > '~' && c.is_control()) {
        json.chars().map(escape).collect()
    } else {
        json
    })
}

fn styled(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", printable(&text.to_string()))
}

/// A line of progress, in cargo's manner.
pub fn status(verb: &str, text: impl Display) {
    let _ = writeln!(
        anstream::stderr(),
        "{} {}",
        styled(GREEN, format_args!("{verb:>12}")),
        printable(&text.to_string())
    );
}

pub fn warning(text: impl Display) {
    let _ = writeln!(
        anstream::stderr(),
        "{}: {}",
        styled(YELLOW, "warning"),
        printable(&text.to_string())
    );
}

pub fn error(error: &anyhow::Error) {
    let mut messages = Vec::new();
    let mut advice = Vec::new();
    for cause in error.chain() {
        let Some(from_helper) = cause.downcast_ref::<cudalink_build::Error>() else {
            messages.push(cause.to_string());
            continue;
        };
        messages.push(from_helper.message().to_owned());
        advice.extend(from_helper.notes().iter().map(|note| format!("note: {note}")));
        advice.extend(from_helper.help().iter().map(|help| format!("help: {help}")));
    }
    if let Some(failure) = error.downcast_ref::<crate::error::Failure>() {
        advice.push(format!("help: {}", failure.help()));
    }

    // Later lines are indented, so that a file's name cannot pose as a line of its own.
    let message = messages.join(": ");
    let lines: Vec<_> = message.lines().map(printable).collect();
    let mut text = format!("{}: {}\n", styled(RED, "error"), lines.join("\n  | "));
    for line in advice {
        text += &format!("{}\n", printable(&line));
    }
    let _ = write!(anstream::stderr(), "{text}");
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
