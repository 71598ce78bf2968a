//! The crate's one error type.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::Path;
use std::{fmt, io};

/// A result whose error is this crate's [`Error`] by default.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong. Later releases may add kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The search worked, and no installation fits. This is the only kind that `optional` turns
    /// into a warning.
    NotFound,
    /// The manifest's table, a builder call, a variable or a kernel source asks for something
    /// that is not possible.
    InvalidConfig,
    /// A compiler, an archiver or another program is missing, unsuitable, or has failed.
    Tool,
    /// A file cannot be read or written, or is damaged.
    Io,
    /// A stored file has a format that only a later release of cudalink reads.
    NewerFormat,
}

/// Why CUDA could not be set up, and what to do about it.
///
/// `Display` prints the message, and lines of notes and help. The cause is left to
/// [`source`](std::error::Error::source), so that a reporter such as anyhow shows it once. `Debug`
/// prints the whole report with the cause, so `unwrap()` and `?` in a build script read well.
pub struct Error {
    kind: ErrorKind,
    message: String,
    source: Option<Box<dyn std::error::Error + Send + Sync>>,
    notes: Vec<String>,
    help: Vec<String>,
}

impl Error {
    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Whether the search worked and no installation fits, as opposed to a mistake in the
    /// configuration or a failing tool.
    pub fn is_not_found(&self) -> bool {
        self.kind == ErrorKind::NotFound
    }

    /// What went wrong, without the cause, the notes and the help. It may have several lines.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Further facts about the error, one sentence each.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// What the user can do about it, a suggestion each.
    pub fn help(&self) -> &[String] {
        &self.help
    }

    /// Makes an error without a cause, notes or help.
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), source: None, notes: Vec::new(), help: Vec::new() }
    }

    /// Makes an [`ErrorKind::NotFound`] error.
    pub(crate) fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    /// Makes an [`ErrorKind::InvalidConfig`] error.
    #[doc(hidden)]
    pub fn config(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidConfig, message)
    }

    /// Makes an [`ErrorKind::Tool`] error.
    pub(crate) fn tool(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Tool, message)
    }

    /// Makes an [`ErrorKind::Io`] error that reads "cannot `action` `path`: `cause`".
    pub(crate) fn io(action: &str, path: &Path, cause: io::Error) -> Self {
        Self::new(ErrorKind::Io, format!("cannot {action} {}", path.display())).with_source(cause)
    }

    /// Sets the cause.
    pub(crate) fn with_source(
        mut self,
        cause: impl std::error::Error + Send + Sync + 'static,
    ) -> Self {
        self.source = Some(Box::new(cause));
        self
    }

    /// Adds a `note:` line, for a further fact about the error.
    pub(crate) fn with_note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Adds a `help:` line, for something that the user can do.
    #[doc(hidden)]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help.push(help.into());
        self
    }

    /// Prefixes the message with the place of the mistake, such as a variable's name or
    /// `Cargo.toml:9`.
    pub(crate) fn within(mut self, place: impl fmt::Display) -> Self {
        self.message = format!("{place}: {}", self.message);
        self
    }

    fn write_notes_and_help(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for note in &self.notes {
            write!(f, "\nnote: {note}")?;
        }
        for help in &self.help {
            write!(f, "\nhelp: {help}")?;
        }
        Ok(())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.write_notes_and_help(f)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        if let Some(cause) = &self.source {
            write!(f, ": {cause}")?;
        }
        self.write_notes_and_help(f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.as_deref()?)
    }
}

// Callers may rely on these two auto traits, which the boxed cause would otherwise remove.
// Implementing them is correct because the cause is only ever read, so a panic cannot leave it half
// changed.
impl UnwindSafe for Error {}
impl RefUnwindSafe for Error {}

#[cfg(test)]
mod tests {
    use super::*;
    use std::error::Error as _;

    #[test]
    fn the_report_is_put_together_from_its_parts() {
        let cause = io::Error::new(io::ErrorKind::StorageFull, "no space");
        let error = Error::io("write", Path::new("/out/a"), cause)
            .with_help("free some space")
            .with_note("nothing was changed");

        assert_eq!(error.kind(), ErrorKind::Io);
        assert!(!error.is_not_found());
        assert_eq!(error.message(), "cannot write /out/a");
        let source = error.source().unwrap().downcast_ref::<io::Error>().unwrap();
        assert_eq!(source.kind(), io::ErrorKind::StorageFull);
        assert!(!error.to_string().contains("no space"));
        assert_eq!(
            format!("{error:?}"),
            "cannot write /out/a: no space\nnote: nothing was changed\nhelp: free some space"
        );
    }
}
