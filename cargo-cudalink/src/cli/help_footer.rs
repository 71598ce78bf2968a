//! The end of a subcommand's help: its examples, and then any remark.

use clap::builder::StyledStr;
use clap_cargo::style::{HEADER, LITERAL};

/// A value for clap's `after_help`.
#[derive(Debug, Default)]
pub struct HelpFooter {
    examples: Vec<Example>,
    remark: Option<&'static str>,
}

#[derive(Debug)]
struct Example {
    shell_line: &'static str,
    purpose: &'static str,
}

impl HelpFooter {
    /// Adds a line that can be pasted into a shell. Its purpose follows it as a shell comment.
    pub fn example(mut self, shell_line: &'static str, purpose: &'static str) -> Self {
        self.examples.push(Example { shell_line, purpose });
        self
    }

    /// Sets a closing paragraph, such as what the exit status means.
    pub fn remark(mut self, remark: &'static str) -> Self {
        self.remark = Some(remark);
        self
    }
}

impl From<HelpFooter> for StyledStr {
    fn from(footer: HelpFooter) -> Self {
        let widths = footer.examples.iter().map(|example| example.shell_line.len());
        let width = widths.max().unwrap_or_default();

        let mut text = format!("{HEADER}Examples:{HEADER:#}");
        for Example { shell_line, purpose } in &footer.examples {
            text += &format!("\n  {LITERAL}{shell_line:width$}{LITERAL:#}  # {purpose}");
        }
        if let Some(remark) = footer.remark {
            text += &format!("\n\n{remark}");
        }
        text.into()
    }
}
