use std::{fmt, io, path::Path};

pub type Result<T> = std::result::Result<T, Error>;

/// Why CUDA could not be set up, and what to do about it.
///
/// `Debug` prints the same report as `Display`, so `unwrap()` in a build script reads well.
pub struct Error {
    not_found: bool,
    report: String,
}

impl Error {
    /// The configuration or the search broke. `optional` does not excuse it.
    #[doc(hidden)]
    pub fn new(report: impl Into<String>) -> Self {
        Self { not_found: false, report: report.into() }
    }

    pub(crate) fn not_found(report: impl Into<String>) -> Self {
        Self { not_found: true, report: report.into() }
    }

    pub(crate) fn io(action: &str, path: &Path, cause: &io::Error) -> Self {
        Self::new(format!("cannot {action} {}: {cause}", path.display()))
    }

    #[doc(hidden)]
    pub fn help(mut self, help: impl fmt::Display) -> Self {
        self.report = format!("{}\nhelp: {help}", self.report);
        self
    }

    pub(crate) fn within(mut self, place: impl fmt::Display) -> Self {
        self.report = format!("{place}: {}", self.report);
        self
    }

    /// Whether the search worked and no installation fits, as opposed to a mistake in the
    /// configuration or a failing tool.
    pub fn is_not_found(&self) -> bool {
        self.not_found
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.report)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
