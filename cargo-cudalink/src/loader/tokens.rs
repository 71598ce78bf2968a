//! `$ORIGIN`, `$LIB` and `$PLATFORM` in search paths.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token {
    Origin,
    Lib,
    Platform,
}

/// The token that `text` starts with, and its length.
pub fn leading(text: &[u8]) -> Option<(Token, usize)> {
    let rest = text.strip_prefix(b"$")?;
    [("ORIGIN", Token::Origin), ("LIB", Token::Lib), ("PLATFORM", Token::Platform)]
        .into_iter()
        .find_map(|(name, token)| {
            if let Some(braced) = rest.strip_prefix(b"{") {
                return braced
                    .strip_prefix(name.as_bytes())?
                    .starts_with(b"}")
                    .then_some((token, name.len() + 3));
            }
            let next = rest.strip_prefix(name.as_bytes())?.first();
            next.is_none_or(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_')
                .then_some((token, name.len() + 1))
        })
}

pub fn starts_at_origin(entry: &[u8]) -> bool {
    matches!(leading(entry), Some((Token::Origin, _)))
}

/// Whether the loader would take an entry from the working directory.
pub fn is_relative(entry: &[u8]) -> bool {
    !entry.starts_with(b"/") && !starts_at_origin(entry)
}

/// Replaces the tokens. One without a value drops the entry, and an unknown `$X` stays as it is.
pub fn expand<'v>(entry: &[u8], value: impl Fn(Token) -> Option<&'v [u8]>) -> Option<Vec<u8>> {
    let (mut expanded, mut rest) = (Vec::with_capacity(entry.len() + 128), entry);
    while let Some(first) = rest.first() {
        let (text, len) = match leading(rest) {
            Some((token, len)) => (value(token)?, len),
            None => (std::slice::from_ref(first), 1),
        };
        expanded.extend(text);
        rest = &rest[len..];
    }
    Some(expanded)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_ends_where_an_identifier_does() {
        let value = |token| (token == Token::Origin).then_some(&b"/o"[..]);
        let expanded = |entry: &str| {
            expand(entry.as_bytes(), value).map(|bytes| String::from_utf8(bytes).unwrap())
        };
        assert_eq!(expanded("$ORIGIN/a/${ORIGIN}b").as_deref(), Some("/o/a//ob"));
        assert_eq!(
            expanded("/$ORIGINAL/$HOME/${ORIGIN").as_deref(),
            Some("/$ORIGINAL/$HOME/${ORIGIN")
        );
        assert_eq!(expanded("/$PLATFORM"), None);
        assert!(is_relative(b"") && is_relative(b"$LIB") && !is_relative(b"${ORIGIN}/.."));
    }
}
