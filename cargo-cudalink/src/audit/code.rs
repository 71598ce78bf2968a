//! What kind of fault a finding is.

use std::fmt;

/// A kind of finding. Its text feeds the output, `explain`, SARIF and `docs/findings.md`.
#[derive(Debug)]
pub struct Code {
    /// Its place in the list that `explain` prints, and SARIF's `ruleIndex`. A new code takes the
    /// next free number.
    pub number: usize,
    pub name: &'static str,
    /// Its level, in words.
    pub level: &'static str,
    pub summary: &'static str,
    pub explanation: &'static str,
    pub fix: &'static str,
}

impl PartialEq for Code {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}

impl serde::Serialize for Code {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}
