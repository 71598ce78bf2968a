//! Picks out those of the user's [settings for pip] that say how to reach an index.
//!
//! The rest, such as `prefix` or `require-hashes`, are meant for the user's own environments. pip
//! lists all its settings, and then runs with no configuration file, and with a variable for each
//! setting that applies.
//!
//! [settings for pip]: https://pip.pypa.io/en/stable/topics/configuration/

use super::wheels::Launcher;
use crate::helper::host::Host;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;

/// The settings that apply, in the form that they have in a variable's name.
const APPLYING: [&str; 18] = [
    "CACHE_DIR",
    "CERT",
    "CLIENT_CERT",
    "DEFAULT_TIMEOUT",
    "EXTRA_INDEX_URL",
    "FIND_LINKS",
    "INDEX_URL",
    "KEYRING_PROVIDER",
    "NO_CACHE_DIR",
    "NO_COLOR",
    "NO_INDEX",
    "PROGRESS_BAR",
    "PROXY",
    "PYPI_URL",
    "RESUME_RETRIES",
    "RETRIES",
    "TIMEOUT",
    "TRUSTED_HOST",
];

/// The sections whose settings `pip install` takes, the weakest first. pip lists the variables as
/// the section `:env:`.
const SECTIONS: [&str; 3] = ["global", "install", ":env:"];

/// The value of `PIP_CONFIG_FILE` with which pip reads no file at all: Python's `os.devnull`.
const NO_CONFIG_FILE: &str = if cfg!(windows) { "nul" } else { "/dev/null" };

/// Whether a variable matters to `pip config list`: it names the file to read, or is to be listed.
fn matters_to_listing(variable: &str) -> bool {
    let setting = variable.trim_start_matches("PIP_");
    setting == "CONFIG_FILE" || APPLYING.contains(&setting)
}

/// Returns all the `PIP_` variables that pip is to run with.
pub fn variables(host: &Host, pip: &Launcher) -> Result<BTreeMap<String, String>> {
    // `quiet` in a file would hide the list, and `user` would leave other files out of it.
    let mut command = pip.command(host, "PIP_", matters_to_listing);
    command.args(["config", "list"]).envs([("PIP_QUIET", "0"), ("PIP_USER", "0")]);

    let output = command.output().context("cannot run pip")?;
    let complaint = [output.stdout.as_slice(), &output.stderr].concat();
    ensure!(
        output.status.success(),
        "pip cannot read its settings\n{}",
        String::from_utf8_lossy(&complaint).trim()
    );

    let mut variables = parse(&String::from_utf8_lossy(&output.stdout));
    for (name, value) in [
        ("PIP_CONFIG_FILE", NO_CONFIG_FILE),
        ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
        ("PIP_ROOT_USER_ACTION", "ignore"),
    ] {
        variables.insert(name.to_owned(), value.to_owned());
    }
    Ok(variables)
}

/// Turns the settings that apply into variables. `list` has lines such as
/// `global.index-url='https://example.com'`.
fn parse(list: &str) -> BTreeMap<String, String> {
    let mut variables = BTreeMap::new();
    for section in SECTIONS {
        let lines = list.lines().filter_map(|line| line.strip_prefix(section)?.strip_prefix('.'));
        for (key, literal) in lines.filter_map(|line| line.split_once('=')) {
            let setting = key.to_uppercase().replace('-', "_");
            if APPLYING.contains(&setting.as_str()) {
                variables.insert(format!("PIP_{setting}"), unquote(literal));
            }
        }
    }
    variables
}

/// Reads a string as Python's `repr` writes it.
fn unquote(literal: &str) -> String {
    let mut characters = literal.chars();
    characters.next();
    characters.next_back();

    let mut text = String::new();
    while let Some(character) = characters.next() {
        text.push(match character {
            '\\' => match characters.next() {
                // A line break or a tab separates the items of a list, as a space does.
                Some('n' | 't') | None => ' ',
                Some(escaped) => escaped,
            },
            plain => plain,
        });
    }
    text.trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_strongest_value_of_each_setting_that_applies_is_kept() {
        let list = r#":env:.index-url='https://u:p=@env/'
global.cert='C:\\new\\ca.pem'
global.extra-index-url='\nhttps://a/\nhttps://b/'
global.index-url='https://file/'
global.prefix='/opt'
global.retries='1'
install.retries="2"
search.proxy='https://search/'"#;

        let variables = parse(list);
        let pairs: Vec<_> = variables.iter().map(|(name, value)| (&**name, &**value)).collect();
        let expected = [
            ("PIP_CERT", r"C:\new\ca.pem"),
            ("PIP_EXTRA_INDEX_URL", "https://a/ https://b/"),
            ("PIP_INDEX_URL", "https://u:p=@env/"),
            ("PIP_RETRIES", "2"),
        ];
        assert_eq!(pairs, expected);
    }
}
