//! `cargo cudalink explain`: answers an error message, says what a finding's code means, or prints a
//! schema.

use super::shared::Passed;
use crate::audit::contents::cxx::StringAbi;
use crate::audit::policy_text::values;
use crate::audit::{Code, Report, rules};
use crate::doctor::known_errors;
use crate::helper::manifest::schema;
use crate::report::{PlainFormat, answers as answers_report, explain, terminal};
use crate::util::limits::PASTED_BYTES;
use anyhow::{Context, Result, ensure};
use clap::Args;
use itertools::Itertools;
use schemars::Schema;
use std::ffi::OsString;
use std::io::{self, Read};

/// Explain an error message that you paste, or a code that `audit` printed
#[derive(Debug, Args)]
pub struct ExplainArguments {
    /// An error message, `-` to read one from standard input, or a code. With none, all codes are listed
    #[arg(value_name = "MESSAGE")]
    words: Vec<OsString>,
    /// How to print it
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t)]
    message_format: PlainFormat,
    /// Describe the codes in Markdown
    #[arg(long, conflicts_with = "schema")]
    markdown: bool,
    /// Print the JSON schema of the audit's output
    #[arg(long)]
    schema: bool,
    /// Print the JSON schema of the table in Cargo.toml
    #[arg(long, conflicts_with_all = ["schema", "markdown"])]
    manifest_schema: bool,
}

impl ExplainArguments {
    /// Prints the document that the flags ask for, or else the explanation. Does not pass if the
    /// message is unknown.
    pub fn run(self) -> Result<Passed> {
        if self.schema {
            terminal::print_json(&schemars::schema_for!(Report))?;
            return Ok(true);
        }
        if self.manifest_schema {
            terminal::print_json(&manifest_schema())?;
            return Ok(true);
        }
        if self.words.is_empty() {
            return self.describe_codes(&rules::all_codes(), explain::list);
        }

        let text = self.text()?;
        let codes = codes_in(&text);
        if !codes.is_empty() {
            return self.describe_codes(&codes, explain::in_full);
        }

        let answers = known_errors::answers_for(&text);
        if answers.is_empty() && is_shaped_like_a_code(&text) {
            // This fails, and names the nearest code.
            values::code(&text)?;
        }
        match self.message_format {
            PlainFormat::Json => terminal::print_json(&answers_report::json(&answers))?,
            PlainFormat::Human => terminal::print(&answers_report::human(&answers))?,
        }
        Ok(!answers.is_empty())
    }

    /// Returns the text to explain, which may have been typed without quotes.
    fn text(&self) -> Result<String> {
        if self.words != ["-"] {
            return Ok(self.words.iter().map(|word| word.to_string_lossy()).join(" "));
        }

        let mut bytes = Vec::new();
        let mut input = io::stdin().take(PASTED_BYTES + 1);
        input.read_to_end(&mut bytes).context("cannot read standard input")?;
        ensure!(
            bytes.len() as u64 <= PASTED_BYTES,
            "the input has more than {} MB; pass only its end, as with `tail -n 200`",
            PASTED_BYTES >> 20
        );
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Prints `codes` in the chosen format. `for_people` writes the default one.
    fn describe_codes(
        &self,
        codes: &[&Code],
        for_people: fn(&[&Code]) -> String,
    ) -> Result<Passed> {
        if self.markdown {
            terminal::print(&explain::markdown(codes))?;
        } else if self.message_format == PlainFormat::Json {
            terminal::print_json(&explain::json(codes))?;
        } else {
            terminal::print(&for_people(codes))?;
        }
        Ok(true)
    }
}

/// Returns the code that `text` is, or the codes of the findings in it, such as `error[no-cuda]`.
fn codes_in(text: &str) -> Vec<&'static Code> {
    if let Some(code) = values::find_code(text) {
        return vec![code];
    }
    let mut codes = rules::all_codes();
    codes.retain(|code| text.contains(&format!("[{}]", code.name)));
    codes
}

/// Whether `text` is one word in lower case, as a misspelt code is.
fn is_shaped_like_a_code(text: &str) -> bool {
    !text.is_empty()
        && text.chars().all(|letter| letter.is_ascii_lowercase() || "-_".contains(letter))
}

/// Generates the JSON schema of the table in Cargo.toml, including the finding codes and C++ ABI
/// names, which `cudalink-build` does not know.
pub(super) fn manifest_schema() -> Schema {
    let code_names: Vec<&str> = rules::all_codes().iter().map(|code| code.name).collect();
    let cxx_abi_names = StringAbi::ALL.map(StringAbi::name);
    schema::table_schema(&code_names, &cxx_abi_names)
}
