//! The shell's patterns, such as `*.sh`. Of bash's extended forms, only `@(a|b)` is modelled.

use super::state::{Shell, is_known};
use crate::helper::host::FileSource;
use crate::loader::Files;
use glob::{MatchOptions, Pattern};
use itertools::Itertools;

/// A pattern that matches more paths than this is not expanded.
const MAX_MATCHES: usize = 1000;

/// Whether some text has a character that makes it a pattern.
pub(super) fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?', '[', '('])
}

/// Tells whether `text` matches `pattern`. Returns `None` if that is unknown.
pub(super) fn matches(pattern: &str, text: &str) -> Option<bool> {
    if pattern == "*" {
        return Some(true);
    }
    let alternatives = compile(pattern)?;
    is_known(text).then(|| alternatives.iter().any(|pattern| pattern.matches(text)))
}

/// Removes the shortest or the longest prefix or suffix of `text` that matches `pattern`.
pub(super) fn trim(text: &str, pattern: &str, is_suffix: bool, is_greedy: bool) -> Option<String> {
    if !is_known(text) {
        return None;
    }
    let alternatives = compile(pattern)?;

    let positions = text.char_indices().map(|(position, _)| position).chain([text.len()]);
    let splits = positions.map(|position| text.split_at(position));
    let remainders = splits
        .map(|(start, end)| if is_suffix { (end, start) } else { (start, end) })
        .filter(|(removed, _)| alternatives.iter().any(|pattern| pattern.matches(removed)))
        .map(|(_, remainder)| remainder);

    let remainder = if is_greedy {
        remainders.min_by_key(|rest| rest.len())
    } else {
        remainders.max_by_key(|rest| rest.len())
    };
    Some(remainder.unwrap_or(text).to_owned())
}

/// Lists the paths in the container that `pattern` matches, in order. Returns `None` if they are
/// unknown.
pub fn matching_paths(files: &Files, shell: &Shell, pattern: &str) -> Option<Vec<String>> {
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let in_image = |path: &str| files.rooted(&shell.absolute(path));

    // Each path ends with a slash, until the last step.
    let mut paths = vec![String::new()];
    for part in pattern.split('/') {
        let alternatives = compile(part)?;
        let mut longer = Vec::new();
        for dir in &paths {
            let mut names = vec![part.to_owned()];
            if has_wildcard(part) {
                names = files.names_in(&in_image(dir));
                names.retain(|name| alternatives.iter().any(|own| own.matches_with(name, options)));
            }
            longer.extend(names.iter().sorted().map(|name| format!("{dir}{name}/")));
            if longer.len() > MAX_MATCHES {
                return None;
            }
        }
        paths = longer;
    }

    let paths = paths.iter().map(|path| path[..path.len() - 1].to_owned());
    Some(paths.filter(|path| files.exists(&in_image(path))).collect())
}

/// Compiles a pattern into plain ones, of which any may match.
fn compile(pattern: &str) -> Option<Vec<Pattern>> {
    // Matching takes exponential time in the number of stars.
    if !is_known(pattern) || pattern.matches('*').count() > 3 {
        return None;
    }
    let texts = match pattern.split_once("@(") {
        Some((start, rest)) => {
            let (choices, end) = rest.split_once(')')?;
            choices.split('|').map(|choice| format!("{start}{choice}{end}")).collect()
        }
        None => vec![pattern.to_owned()],
    };
    texts
        .iter()
        .map(|text| if text.contains('(') { None } else { Pattern::new(text).ok() })
        .collect()
}
