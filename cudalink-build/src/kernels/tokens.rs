//! C++ source as words and punctuation, without its comments, strings and preprocessor lines.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Token<'a> {
    pub text: &'a str,
    pub line: usize,
}

pub fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub fn tokens(source: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let (mut rest, mut line) = (source, 1);
    // How many conditionals deep inside an `#if 0` the text is.
    let mut disabled = 0;
    while let Some(first) = rest.chars().next() {
        let word = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
        let (len, is_token) = match first {
            '#' => {
                let len = logical_line(rest);
                disabled = after_directive(&rest[1..len], disabled);
                (len, false)
            }
            '/' if rest.starts_with("//") => (logical_line(rest), false),
            '/' if rest.starts_with("/*") => {
                (rest[2..].find("*/").map_or(rest.len(), |end| end + 4), false)
            }
            '"' | '\'' => (literal(rest, first), false),
            _ if rest[..word].ends_with('R') && word <= 3 && rest[word..].starts_with('"') => {
                (word + raw_literal(&rest[word..]), false)
            }
            // A quote between digits only groups them.
            '0'..='9' => (rest.find(|c| !is_word(c) && c != '\'').unwrap_or(rest.len()), true),
            _ if word > 0 => (word, true),
            _ => (first.len_utf8(), !first.is_whitespace() && first != '\\'),
        };
        if is_token && disabled == 0 {
            tokens.push(Token { text: &rest[..len], line });
        }
        line += rest[..len].matches('\n').count();
        rest = &rest[len..];
    }
    tokens
}

fn after_directive(directive: &str, disabled: usize) -> usize {
    let mut words = directive.split_whitespace();
    match (words.next().unwrap_or_default(), disabled) {
        ("if", 0) => usize::from(
            words.next() == Some("0") && words.next().is_none_or(|word| word.starts_with('/')),
        ),
        ("if" | "ifdef" | "ifndef", 1..) => disabled + 1,
        ("endif", 1..) | ("else" | "elif", 1) => disabled - 1,
        _ => disabled,
    }
}

/// The length up to the first line break that no backslash continues.
fn logical_line(text: &str) -> usize {
    text.match_indices('\n')
        .map(|(at, _)| at)
        .find(|at| !text[..*at].trim_end_matches('\r').ends_with('\\'))
        .unwrap_or(text.len())
}

fn literal(text: &str, quote: char) -> usize {
    let mut is_escaped = false;
    for (at, c) in text.char_indices().skip(1) {
        if !is_escaped && (c == quote || c == '\n') {
            return at + 1;
        }
        is_escaped = !is_escaped && c == '\\';
    }
    text.len()
}

/// `"tag( ... )tag"`
fn raw_literal(text: &str) -> usize {
    let tag = text[1..].split('(').next().filter(|tag| tag.len() <= 16).unwrap_or_default();
    text.find(&format!("){tag}\"")).map_or(text.len(), |end| end + tag.len() + 2)
}
