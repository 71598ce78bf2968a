//! The value of the expression after `#if`, where that is certain without expanding macros.

/// A longer expression is not judged, which bounds the recursion.
const MAX_LEN: usize = 1000;

/// `is_cuda` tells whether `__CUDACC__` is defined.
pub fn judge(expression: &str, is_cuda: bool) -> Option<bool> {
    // The conditional operator binds more loosely than those which are understood here.
    if expression.len() > MAX_LEN || expression.contains('?') {
        return None;
    }
    value_of(&expression.replace(|c: char| c.is_whitespace() || c == '\\', ""), is_cuda)
}

fn value_of(text: &str, is_cuda: bool) -> Option<bool> {
    // One operand may decide the whole, whatever the other is.
    for (operator, deciding) in [("||", true), ("&&", false)] {
        if let Some((left, right)) = split_outside_parentheses(text, operator) {
            return match (value_of(left, is_cuda), value_of(right, is_cuda)) {
                (Some(value), _) | (_, Some(value)) if value == deciding => Some(deciding),
                (Some(_), Some(_)) => Some(!deciding),
                _ => None,
            };
        }
    }

    if let Some(operand) = text.strip_prefix('!') {
        return value_of(operand, is_cuda).map(|value| !value);
    }
    if let Some(inner) = inside_parentheses(text) {
        return value_of(inner, is_cuda);
    }
    match text {
        "__CUDACC__" | "defined__CUDACC__" | "defined(__CUDACC__)" => Some(is_cuda),
        "true" => Some(true),
        "false" => Some(false),
        _ if text.starts_with(|c: char| c.is_ascii_digit()) => Some(text.parse::<u64>().ok()? != 0),
        _ => None,
    }
}

fn split_outside_parentheses<'a>(text: &'a str, operator: &str) -> Option<(&'a str, &'a str)> {
    let (at, _) = text.match_indices(operator).find(|(at, _)| is_balanced(&text[..*at]))?;
    Some((&text[..at], &text[at + operator.len()..]))
}

/// What one pair of parentheses around the whole text holds. `(a)==(b)` has no such pair.
fn inside_parentheses(text: &str) -> Option<&str> {
    text.strip_prefix('(')?.strip_suffix(')').filter(|inner| is_balanced(inner))
}

fn is_balanced(text: &str) -> bool {
    let mut depth = 0;
    for character in text.chars() {
        match character {
            '(' => depth += 1,
            ')' if depth == 0 => return false,
            ')' => depth -= 1,
            _ => {}
        }
    }
    depth == 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_certain_has_a_value() {
        for expression in ["true", "2", "!(0)", "A || 1", "!(defined(__CUDACC__) && A)"] {
            assert_eq!(judge(expression, false), Some(true), "{expression}");
        }
        for expression in ["false", "0 && A(B || C)", "(A && 0) || !true", "defined __CUDACC__"] {
            assert_eq!(judge(expression, false), Some(false), "{expression}");
        }
        for expression in ["A", "1 && A", "0 && A || B", "(0 && A) == (B)", "0 && A ? B : C", ""] {
            assert_eq!(judge(expression, false), None, "{expression}");
        }
    }
}
