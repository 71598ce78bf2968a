//! Escaping text for terminals, shells and generated code, and suggesting names for typos.

use crate::util::error::{Error, Result};
use std::borrow::Cow;
use std::fmt::Display;

/// Escapes control characters, so that untrusted text cannot insert a line break or a terminal
/// escape sequence into the output.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_unprintable) {
        return text.into();
    }

    let mut escaped = String::new();
    for character in text.chars() {
        if is_unprintable(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped.into()
}

/// Whether a character is a control character, or one of Unicode's line separators or changes of
/// writing direction.
fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Quotes `text` as a string literal for generated C or JSON.
pub fn string_literal(text: &str) -> String {
    let mut literal = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => literal.extend(['\\', character]),
            _ if character.is_control() => literal += &format!("\\u{:04x}", u32::from(character)),
            _ => literal.push(character),
        }
    }
    literal + "\""
}

/// Quotes any bytes as a C string, in which each is an octal escape.
pub fn c_string_literal(bytes: &[u8]) -> String {
    format!("\"{}\"", join(bytes.iter().map(|byte| format!("\\{byte:03o}")), ""))
}

/// Quotes `text` as one word for a POSIX shell, unless it needs no quotes.
pub fn shell_word(text: &str) -> String {
    // This cannot fail: shlex refuses only NUL, and that is allowed here.
    shlex::Quoter::new().allow_nul(true).quote(text).unwrap_or_default().into_owned()
}

/// Formats each item, with `separator` between them.
pub fn join<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// Makes the error "unknown `what` `name`". Its help suggests the name in `known` that was likely
/// meant, or else lists them all.
pub fn unknown_name(what: &str, name: &str, known: &[&str]) -> Error {
    let help = match likely_meant(&name.to_lowercase(), known) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("use one of: {}", known.join(", ")),
    };
    Error::config(format!("unknown {what} `{}`", printable(name))).with_help(help)
}

/// Whether `typed` is a likely typo of the lower-case `name`: at most two edits away, ignoring
/// case.
pub fn is_typo_of(typed: &str, name: &str) -> bool {
    strsim::osa_distance(&typed.to_lowercase(), name) <= 2
}

/// Picks the name to suggest for the lower-case `typed`. The closest name is chosen if at most a
/// third of the letters differ. Otherwise the result is the first name that starts with `typed`.
fn likely_meant<'a>(typed: &str, known: &[&'a str]) -> Option<&'a str> {
    const SHORTEST_ABBREVIATION: usize = 3;

    // Among equally close names, prefer a name that starts with `typed`.
    let (edits, nearest) = known
        .iter()
        .map(|name| (strsim::osa_distance(typed, &name.to_lowercase()), *name))
        .min_by_key(|(edits, name)| (*edits, !name.starts_with(typed)))?;
    if edits <= typed.len().max(nearest.len()).div_ceil(3) {
        return Some(nearest);
    }

    if typed.len() < SHORTEST_ABBREVIATION {
        return None;
    }
    known.iter().copied().find(|name| name.starts_with(typed))
}

/// Finds the option that is called `name`, ignoring case. If there is none, returns the error from
/// [`unknown_name`], in which `what` describes the options, such as "library".
pub fn choose<T: Clone>(what: &str, name: &str, options: &[(&str, T)]) -> Result<T> {
    for (known, option) in options {
        if known.eq_ignore_ascii_case(name.trim()) {
            return Ok(option.clone());
        }
    }

    let known: Vec<&str> = options.iter().map(|(known, _)| *known).collect();
    Err(unknown_name(what, name, &known))
}

/// Writes each byte as two lower-case hexadecimal digits, as digests are written.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Appends `item` unless it is there already.
pub fn push_unique<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

/// Collects the items without repeats, in the order of their first appearance.
pub fn unique<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut list = Vec::new();
    for item in items {
        push_unique(&mut list, item);
    }
    list
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_gets_a_suggestion_and_a_stranger_gets_the_list() {
        let help =
            |typed| unknown_name("library", typed, &["cudnn", "cusparseLt"]).help().to_owned();

        assert_eq!(help("cdunn"), ["did you mean `cudnn`?"]);
        assert_eq!(help("cusp"), ["did you mean `cusparseLt`?"]);
        assert_eq!(help("opencl"), ["use one of: cudnn, cusparseLt"]);
    }

    #[test]
    fn text_stays_text() {
        assert_eq!(printable("a\n\x1b[2Jé"), "a\\n\\u{1b}[2Jé");
        assert_eq!(string_literal("a\"\\\n"), r#""a\"\\\u000a""#);
        assert_eq!(shlex::split(&shell_word("it's $x")).unwrap(), ["it's $x"]);
        assert_eq!(shell_word("/a/b-1"), "/a/b-1");
    }
}
