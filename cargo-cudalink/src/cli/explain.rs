//! `cargo cudalink explain`: prints what finding codes mean, and the documents that are generated
//! from the audit's own definitions.

use super::shared::Passed;
use crate::audit::{Code, rules};
use crate::report::{self, PlainFormat, explain};
use anyhow::Result;
use clap::Args;

#[derive(Debug, Args)]
pub struct Explain {
    /// A finding's code. With none, all are listed
    #[arg(value_parser = rules::parse_code)]
    code: Option<&'static Code>,
    /// How to print it
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t)]
    message_format: PlainFormat,
    /// Print the manual's page of findings
    #[arg(long, conflicts_with = "schema")]
    markdown: bool,
    /// Print the JSON schema of the audit's output
    #[arg(long)]
    schema: bool,
}

impl Explain {
    pub fn run(self) -> Result<Passed> {
        let codes = match self.code {
            Some(code) => vec![code],
            None => rules::all_codes(),
        };

        if self.schema {
            report::schema()?;
        } else if self.markdown {
            report::print(&explain::markdown(&codes))?;
        } else if self.message_format == PlainFormat::Json {
            report::print_json(&explain::json(&codes))?;
        } else if let Some(code) = self.code {
            report::print(&explain::one(code))?;
        } else {
            report::print(&explain::list(&codes))?;
        }
        Ok(true)
    }
}
