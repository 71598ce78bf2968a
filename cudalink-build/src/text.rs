//! Users' text: showing it safely, and correcting it.

use crate::error::Error;
use std::{borrow::Cow, fmt::Display};

/// Escapes control characters, so that a name can neither start a line nor drive a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.chars().any(is_unsafe) {
        return text.into();
    }
    let escape =
        |c: char| if is_unsafe(c) { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(escape).collect::<String>().into()
}

/// A double-quoted string that is valid in both TOML and JSON.
pub fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            c if c.is_control() => out += &format!("\\u{:04x}", c as u32),
            c => out.push(c),
        }
    }
    out + "\""
}

/// One word for a POSIX shell.
pub fn shell_word(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./=:,+@".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

pub fn join<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// The error for a name that is none of `known`, with the nearest one if it looks like a slip.
pub fn unknown_name(what: &str, name: &str, known: &[&str]) -> Error {
    let error = Error::config(format!("unknown {what} `{}`", printable(name)));
    let typed = name.to_lowercase();
    let scored = known.iter().map(|k| (distance(&typed, &k.to_lowercase()), k));
    let nearest = scored.min_by_key(|(edits, near)| (*edits, !near.starts_with(&typed)));
    let is_slip =
        |(edits, near): &(usize, &&str)| *edits <= typed.len().max(near.len()).div_ceil(3);
    let longer = || known.iter().find(|name| typed.len() > 2 && name.starts_with(&typed));
    match nearest.filter(is_slip).map(|(_, near)| near).or_else(longer) {
        Some(near) => error.with_help(format!("did you mean `{near}`?")),
        None => error.with_help(format!("use one of: {}", known.join(", "))),
    }
}

/// The option that `name` stands for, in any case.
pub fn choose<T: Clone>(what: &str, name: &str, options: &[(&str, T)]) -> Result<T, Error> {
    let chosen = options.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
    let names = || options.iter().map(|(known, _)| *known).collect::<Vec<_>>();
    chosen.map(|(_, option)| option.clone()).ok_or_else(|| unknown_name(what, name, &names()))
}

/// Edits between two words, where swapping neighbours counts as one.
fn distance(a: &str, b: &str) -> usize {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    let mut rows = vec![(0..=b.len()).collect::<Vec<_>>()];
    for i in 1..=a.len() {
        let mut row = vec![i];
        for j in 1..=b.len() {
            let replace = rows[i - 1][j - 1] + usize::from(a[i - 1] != b[j - 1]);
            let mut best = replace.min(rows[i - 1][j] + 1).min(row[j - 1] + 1);
            if i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1] {
                best = best.min(rows[i - 2][j - 2] + 1);
            }
            row.push(best);
        }
        rows.push(row);
    }
    rows[a.len()][b.len()]
}

/// Appends `item` unless it is there already, keeping the order of first appearance.
pub fn push_unique<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_get_a_suggestion_and_strangers_get_the_list() {
        let known = ["cudnn", "cublas"];
        assert!(unknown_name("library", "cdunn", &known).to_string().contains("mean `cudnn`"));
        assert!(unknown_name("library", "opencl", &known).to_string().contains("cudnn, cublas"));
    }

    #[test]
    fn text_stays_text() {
        assert_eq!(printable("a\n\x1b[2Jé"), "a\\n\\u{1b}[2Jé");
        assert_eq!(quoted("a\"\\\n"), r#""a\"\\\u000a""#);
        assert_eq!(shell_word("it's $x"), r"'it'\''s $x'");
        assert_eq!(shell_word("/a/b-1"), "/a/b-1");
    }
}
