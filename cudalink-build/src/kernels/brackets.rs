//! Walking C++ tokens without looking inside their brackets.

use super::tokens::Token;

/// Words that, with the parentheses after them, say something about a declaration but not its type.
const ATTRIBUTE_KEYWORDS: [&str; 7] = [
    "__attribute__",
    "__declspec",
    "alignas",
    "noexcept",
    "__launch_bounds__",
    "__maxnreg__",
    "__cluster_dims__",
];

/// The index of the first token that is one of `wanted` and is not inside any brackets.
pub fn find_outside(tokens: &[Token<'_>], wanted: &[&str]) -> Option<usize> {
    let mut depth = 0;
    for (index, token) in tokens.iter().enumerate() {
        if depth == 0 && wanted.contains(&token.text) {
            return Some(index);
        }
        match token.text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            _ => {}
        }
    }
    None
}

/// For tokens that start with an opening bracket: what it encloses, and what follows the pair.
pub fn split_enclosed<'a, 't>(
    tokens: &'t [Token<'a>],
) -> Option<(&'t [Token<'a>], &'t [Token<'a>])> {
    let rest = tokens.get(1..)?;
    let close = find_outside(rest, &[")", "]", "}"])?;
    Some((&rest[..close], &rest[close + 1..]))
}

/// The items of a list, which commas separate.
pub fn split_at_commas<'a, 't>(mut list: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    let mut items = Vec::new();
    while let Some(comma) = find_outside(list, &[","]) {
        items.push(&list[..comma]);
        list = &list[comma + 1..];
    }
    items.push(list);
    items
}

/// Leaves out `[[nodiscard]]`, `__attribute__((noinline))` and their like.
pub fn without_attributes<'a>(mut tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let mut kept = Vec::new();

    while let [first, rest @ ..] = tokens {
        let next = rest.first().map(|token| token.text);
        let is_keyword = ATTRIBUTE_KEYWORDS.contains(&first.text);
        tokens = match next {
            Some("[") if first.text == "[" => split_enclosed(tokens).unwrap_or_default().1,
            Some("(") if is_keyword => split_enclosed(rest).unwrap_or_default().1,
            _ if is_keyword => rest,
            _ => {
                kept.push(*first);
                rest
            }
        };
    }
    kept
}
