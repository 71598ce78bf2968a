//! What a rule consists of.

use crate::audit::case::Case;
use crate::audit::code::Code;
use crate::audit::finding::Finding;
use anyhow::Result;

/// Judges one artifact. An error means that it cannot be judged.
type Check = fn(&Case<'_>) -> Result<Vec<Finding>>;

/// Judges the artifacts of one package or directory, of which there is at least one. This is for
/// demands that any one of them can meet for all.
type CheckTogether = fn(&[&Case<'_>]) -> Vec<Finding>;

#[derive(Debug)]
pub struct Rule {
    /// The codes that its file defines. It may report with another rule's too.
    pub codes: &'static [&'static Code],
    pub check: Check,
    pub check_together: Option<CheckTogether>,
    /// Whether a finding of it makes those of later rules beside the point.
    pub silences_later_rules: bool,
}

impl Rule {
    pub const fn new(codes: &'static [&'static Code], check: Check) -> Self {
        Self { codes, check, check_together: None, silences_later_rules: false }
    }

    /// A rule that judges no artifact by itself.
    pub const fn together(codes: &'static [&'static Code], check: CheckTogether) -> Self {
        Self { check_together: Some(check), ..Self::new(codes, |_| Ok(Vec::new())) }
    }
}
