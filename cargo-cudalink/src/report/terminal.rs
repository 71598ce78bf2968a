//! The only module that writes to the standard streams. Results go to stdout, and everything else
//! goes to stderr. Text from audited files passes through `printable`, so that it cannot send
//! escape sequences to the terminal.

use crate::helper::util::text::{join, printable};
use crate::util::error::Failure;
use anstream::AutoStream;
use anyhow::{Context, Result};
use clap::builder::styling::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};
use std::fmt::Display;
use std::io::{self, Write};
use std::thread;
use std::time::Duration;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub const GREEN: Style = AnsiColor::Green.on_default().bold();
pub const CYAN: Style = AnsiColor::Cyan.on_default().bold();
pub const BLUE: Style = AnsiColor::Blue.on_default().bold();

/// Makes `text` printable, and wraps it in a style's escape codes. Printing removes the codes where
/// the stream does not want colour.
pub fn styled(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", printable(&text.to_string()))
}

/// Writes a result to stdout. A closed pipe, as with `| head`, is not an error, because the exit
/// status must still report the command's verdict.
pub fn print(text: &str) -> Result<()> {
    // Strip any unwanted colour codes in a buffer. Stripping them on stdout would cost one write
    // for each line.
    let mut buffer = AutoStream::new(Vec::new(), AutoStream::choice(&io::stdout()));
    buffer.write_all(text.as_bytes())?;

    match anstream::stdout().write_all(&buffer.into_inner()) {
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write the output"),
    }
}

/// Writes a value to stdout as indented JSON.
pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    let json = escape_raw_controls(&serde_json::to_string_pretty(value)?);
    print(&(json + "\n"))
}

/// Escapes the control characters that JSON allows unescaped, because a terminal would act on them.
fn escape_raw_controls(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len() + "\n".len());
    for character in json.chars() {
        match character {
            '\u{7f}'..='\u{9f}' => escaped += &format!("\\u{:04x}", u32::from(character)),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Writes a line to stderr. A failure is ignored, because there is nowhere left to report it.
fn print_to_stderr(line: impl Display) {
    writeln!(anstream::stderr(), "{line}").ok();
}

/// Prints a line of progress as cargo does, with the verb aligned to the right.
pub fn status(verb: &str, text: impl Display) {
    let verb = styled(GREEN, format_args!("{verb:>12}"));
    print_to_stderr(format_args!("{verb} {}", printable(&text.to_string())));
}

/// Prints a line that starts with "warning:".
pub fn warning(text: impl Display) {
    print_labelled(YELLOW, "warning", text);
}

/// Prints a line that starts with "hint:".
pub fn hint(text: impl Display) {
    print_labelled(CYAN, "hint", text);
}

fn print_labelled(style: Style, label: &str, text: impl Display) {
    print_to_stderr(format_args!("{}: {}", styled(style, label), printable(&text.to_string())));
}

/// Writes another program's output to stdout as it is, and at once.
pub fn pass_on_stdout(bytes: &[u8]) -> io::Result<()> {
    io::stdout().write_all(bytes)?;
    io::stdout().flush()
}

/// Writes text to stderr. It may have colours, and must end with a line break.
pub fn print_aside(text: &str) {
    print_to_stderr(format_args!("{}", text.trim_end()));
}

/// Writes another program's diagnostics to stderr as they are.
///
/// Some parent processes, such as Node.js, make stderr non-blocking. While it is full, this waits.
pub fn pass_on(mut bytes: &[u8]) -> io::Result<()> {
    const PAUSE: Duration = Duration::from_millis(5);

    while !bytes.is_empty() {
        match io::stderr().write(bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => thread::sleep(PAUSE),
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
    Ok(())
}

/// Prints an error with its causes, and then its notes and help.
///
/// `notes_about` receives the text of the error's messages and notes, and returns extra notes to
/// print.
pub fn error(error: &anyhow::Error, notes_about: impl FnOnce(&str) -> Vec<String>) {
    let ErrorText { messages, mut notes, help } = ErrorText::new(error);
    let further_notes = notes_about(&join(messages.iter().chain(&notes), "\n"));
    notes.extend(further_notes);

    // Later lines are indented, so that a file's name cannot pose as a line of its own.
    let message = join(messages.join(": ").lines().map(printable), "\n  | ");
    print_to_stderr(format_args!("{}: {message}", styled(RED, "error")));
    for note in &notes {
        print_to_stderr(format_args!("note: {}", printable(note)));
    }
    for line in &help {
        print_to_stderr(format_args!("help: {}", printable(line)));
    }
}

/// The messages, notes and help of an error and of all its causes.
#[derive(Debug, Default)]
struct ErrorText {
    /// The message of the error, and then the message of each cause.
    messages: Vec<String>,
    notes: Vec<String>,
    help: Vec<String>,
}

impl ErrorText {
    fn new(error: &anyhow::Error) -> Self {
        let mut text = Self::default();
        for cause in error.chain() {
            match cause.downcast_ref::<cudalink_build::Error>() {
                Some(helper_error) => {
                    text.messages.push(helper_error.message().to_owned());
                    text.notes.extend_from_slice(helper_error.notes());
                    text.help.extend_from_slice(helper_error.help());
                }
                None => text.messages.push(cause.to_string()),
            }
        }

        if let Some(failure) = error.downcast_ref::<Failure>() {
            text.help.push(failure.help().to_owned());
        }
        text
    }
}

/// Makes a bar that counts bytes. It shows only on a terminal, and is cleared when it is dropped.
pub fn progress_bar(verb: &str) -> ProgressBar {
    let template = format!("{verb:>12} [{{bar:24}}] {{decimal_bytes}} of {{decimal_total_bytes}}");
    let style = ProgressStyle::with_template(&template).expect("the template is well formed");
    ProgressBar::new(0).with_style(style.progress_chars("= "))
}

/// Starts printing what both crates log, which is what `-v` shows.
pub fn start_tracing() {
    if log::set_logger(&Tracer).is_ok() {
        log::set_max_level(log::LevelFilter::Debug);
    }
}

/// The logger behind `-v`. It leaves out the records of other crates.
#[derive(Debug)]
struct Tracer;

impl log::Log for Tracer {
    fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
        ["cudalink_build", "cargo_cudalink"].iter().any(|name| metadata.target().starts_with(name))
    }

    fn log(&self, record: &log::Record<'_>) {
        if self.enabled(record.metadata()) {
            print_to_stderr(styled(DIM, format_args!("trace: {}", record.args())));
        }
    }

    fn flush(&self) {}
}
