//! Parsers for the values that both flags and manifests take.

use crate::audit::code::Code;
use crate::audit::contents::cxx::StringAbi;
use crate::audit::policy::{Exception, ExceptionSource};
use crate::audit::rules::all_codes;
use crate::helper::util::text::{choose, unknown_name};
use cudalink_build::Error;
use glob::Pattern;

/// Parses the name of a finding code, in any case and with `_` or `-` between its words.
pub fn code(text: &str) -> Result<&'static Code, Error> {
    find_code(text).ok_or_else(|| {
        let names: Vec<&str> = all_codes().iter().map(|code| code.name).collect();
        unknown_name("finding code", text, &names)
    })
}

/// Looks a code up as [`code`] does, but does not search for a similar name, which is slow for a
/// long text.
pub fn find_code(text: &str) -> Option<&'static Code> {
    let name = text.trim().to_lowercase().replace('_', "-");
    all_codes().into_iter().find(|code| code.name == name)
}

/// Parses the value of `--allow`: `CODE` or `CODE=GLOB`.
pub fn exception(text: &str) -> Result<Exception, Error> {
    let (code_name, glob) = match text.split_once('=') {
        Some((code_name, glob)) => (code_name, Some(glob)),
        None => (text, None),
    };
    Ok(Exception {
        code: code(code_name)?,
        name: glob.map(pattern).transpose()?,
        reason: "--allow".to_owned(),
        source: ExceptionSource::CommandLine,
    })
}

/// Checks the value of `--deny`, which can only be `warnings`.
pub fn deny(text: &str) -> Result<(), Error> {
    match text {
        "warnings" => Ok(()),
        _ => Err(unknown_name("thing to deny", text, &["warnings"])),
    }
}

/// Parses a glob, such as `libcudnn*`.
pub fn pattern(text: &str) -> Result<Pattern, Error> {
    Pattern::new(text)
        .map_err(|cause| Error::config(format!("`{text}` is not a glob: {}", cause.msg)))
}

/// Parses `cxx11` or `pre-cxx11`.
pub(super) fn string_abi(text: &str) -> Result<StringAbi, Error> {
    choose("ABI", text, &StringAbi::ALL.map(|abi| (abi.name(), abi)))
}

/// Parses a whole number that is not negative.
pub(super) fn count(text: &str) -> Result<usize, Error> {
    text.parse().map_err(|_| Error::config(format!("`{text}` is not a count")))
}
