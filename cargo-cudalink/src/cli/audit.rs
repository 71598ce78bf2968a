use super::shared::{Artifacts, Passed};
use crate::audit::{self, Policy};
use crate::cargo::Verbosity;
use crate::report::{self, Format};
use anyhow::Result;

#[derive(Debug, clap::Args)]
pub struct Audit {
    /// How to print the findings
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t)]
    message_format: Format,
    #[command(flatten)]
    policy: Policy,
    #[command(flatten)]
    artifacts: Artifacts,
}

impl Audit {
    pub fn run(self, verbosity: &Verbosity) -> Result<Passed> {
        let (inputs, installations) = self.artifacts.gather(&self.policy, verbosity)?;
        let report = audit::audit(&inputs, &installations)?;
        report::audit(&report, self.message_format, verbosity.quiet)?;
        Ok(report.passed)
    }
}
