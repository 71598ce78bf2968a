use super::shared::Passed;
use crate::audit::{Code, rules};
use crate::report::{self, PlainFormat, explain};
use anyhow::Result;

#[derive(Debug, clap::Args)]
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
        let rules = &self.code.map_or_else(rules::all_codes, |code| vec![code]);
        match self.code {
            _ if self.schema => report::schema(),
            _ if self.markdown => report::print(&explain::markdown(rules)),
            _ if self.message_format == PlainFormat::Json => {
                report::print_json(&explain::json(rules))
            }
            Some(code) => report::print(&explain::one(code)),
            None => report::print(&explain::list(rules)),
        }
        .map(|()| true)
    }
}
