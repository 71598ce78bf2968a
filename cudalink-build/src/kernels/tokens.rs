//! C++ source as words and punctuation, without its comments, strings and preprocessor lines.

use super::conditionals::Conditionals;

/// The limit that C++ sets for the `tag` in `R"tag(text)tag"`.
const MAX_RAW_TAG_LEN: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub text: &'a str,
    pub line: usize,
}

/// What a stretch of source is.
enum Piece {
    Token,
    Directive,
    /// Space, a comment, a string or a character.
    Ignored,
}

pub fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// `is_cuda` tells whether `__CUDACC__` is defined.
pub fn tokens(source: &str, is_cuda: bool) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut conditionals = Conditionals::new(is_cuda);
    let (mut rest, mut line) = (source, 1);

    while let Some((piece, len)) = next_piece(rest) {
        let text = &rest[..len];
        match piece {
            Piece::Token if !conditionals.is_skipping() => tokens.push(Token { text, line }),
            Piece::Directive => {
                if let Some(previous_branch) = conditionals.follow(&text[1..], tokens.len()) {
                    // Two branches may each open or close the same block, which must count once.
                    if !has_balanced_braces(&tokens[previous_branch..]) {
                        tokens.truncate(previous_branch);
                    }
                    conditionals.start_branch_at(tokens.len());
                }
            }
            Piece::Token | Piece::Ignored => {}
        }

        line += text.matches('\n').count();
        rest = &rest[len..];
    }
    tokens
}

fn has_balanced_braces(tokens: &[Token<'_>]) -> bool {
    let count = |brace| tokens.iter().filter(|token| token.text == brace).count();
    count("{") == count("}")
}

/// The piece that `text` starts with, and its length.
fn next_piece(text: &str) -> Option<(Piece, usize)> {
    let first = text.chars().next()?;
    let (word, after_word) = text.split_at(text.find(|c| !is_word(c)).unwrap_or(text.len()));
    let is_raw_string =
        matches!(word, "R" | "LR" | "uR" | "UR" | "u8R") && after_word.starts_with('"');

    Some(match first {
        '#' => (Piece::Directive, directive_len(text)),
        '/' if text.starts_with("//") => (Piece::Ignored, logical_line_len(text)),
        '/' if text.starts_with("/*") => (Piece::Ignored, block_comment_len(text)),
        '"' | '\'' => (Piece::Ignored, literal_len(text, first)),
        _ if is_raw_string => (Piece::Ignored, word.len() + raw_literal_len(after_word)),
        // A quote between digits only groups them.
        '0'..='9' => (Piece::Token, text.find(|c| !is_word(c) && c != '\'').unwrap_or(text.len())),
        _ if !word.is_empty() => (Piece::Token, word.len()),
        _ if first.is_whitespace() || first == '\\' => (Piece::Ignored, first.len_utf8()),
        _ => (Piece::Token, first.len_utf8()),
    })
}

/// The length of a preprocessor line, which a block comment may carry over several lines.
fn directive_len(text: &str) -> usize {
    let (mut at, mut end) = (0, logical_line_len(text));

    while let Some(distance) = text[at..end].find(['"', '/']) {
        at += distance;
        let rest = &text[at..];
        if rest.starts_with("//") {
            break;
        } else if rest.starts_with("/*") {
            at += block_comment_len(rest);
        } else if rest.starts_with('"') {
            at += literal_len(&text[at..end], '"');
        } else {
            at += 1;
        }

        if at > end {
            end = at + logical_line_len(&text[at..]);
        }
    }
    end
}

fn block_comment_len(text: &str) -> usize {
    text["/*".len()..].find("*/").map_or(text.len(), |inside| inside + "/**/".len())
}

/// The length up to the first line break that no backslash continues.
fn logical_line_len(text: &str) -> usize {
    let mut breaks = text.match_indices('\n').map(|(at, _)| at);
    breaks.find(|at| !text[..*at].trim_end_matches('\r').ends_with('\\')).unwrap_or(text.len())
}

fn literal_len(text: &str, quote: char) -> usize {
    let mut is_escaped = false;
    for (at, character) in text.char_indices().skip(1) {
        if !is_escaped && (character == quote || character == '\n') {
            return at + 1;
        }
        is_escaped = !is_escaped && character == '\\';
    }
    text.len()
}

/// `text` starts with `"tag(`.
fn raw_literal_len(text: &str) -> usize {
    let tag = text[1..].split('(').next().filter(|tag| tag.len() <= MAX_RAW_TAG_LEN);
    let terminator = format!("){}\"", tag.unwrap_or_default());
    text.find(&terminator).map_or(text.len(), |at| at + terminator.len())
}
