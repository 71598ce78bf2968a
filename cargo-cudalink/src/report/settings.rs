//! Environment variables, quoted for whatever will read them.

use crate::helper::text::{quoted, shell_word};
use anyhow::{Result, ensure};

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Syntax {
    /// For `eval` in a POSIX shell
    #[default]
    #[value(alias = "bash", alias = "zsh")]
    Sh,
    /// For `source` in fish
    Fish,
    /// For `Invoke-Expression`
    #[value(alias = "pwsh")]
    Powershell,
    /// Lines for $GITHUB_ENV
    Github,
    /// A block for .cargo/config.toml
    Cargo,
}

pub fn render(settings: &[(&str, String)], syntax: Syntax) -> Result<String> {
    let mut out = if syntax == Syntax::Cargo { "[env]\n".to_owned() } else { String::new() };
    for (name, value) in settings {
        ensure!(
            !value.contains(char::is_control),
            "cannot set {name}: its value has a control character"
        );
        out += &match syntax {
            Syntax::Sh => format!("export {name}={}\n", shell_word(value)),
            Syntax::Fish => {
                format!("set -gx {name} '{}'\n", value.replace('\\', r"\\").replace('\'', r"\'"))
            }
            // PowerShell takes typographic quotes for plain ones.
            Syntax::Powershell => {
                let doubled = value
                    .chars()
                    .flat_map(|c| std::iter::repeat_n(c, if "'‘’‚‛".contains(c) { 2 } else { 1 }));
                format!("$env:{name} = '{}'\n", doubled.collect::<String>())
            }
            Syntax::Github => format!("{name}={value}\n"),
            // Forced, so that an editor and a shell with other variables build the same thing.
            Syntax::Cargo => format!("{name} = {{ value = {}, force = true }}\n", quoted(value)),
        };
    }
    Ok(out)
}
