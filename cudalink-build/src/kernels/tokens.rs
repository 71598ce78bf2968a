//! C++ source as words and punctuation, without its comments, strings and preprocessor lines.

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub text: &'a str,
    pub line: usize,
}

pub fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// An `#if` that the text is inside.
#[derive(Debug)]
struct Conditional {
    is_skipped: bool,
    /// Whether a branch so far is certain to be compiled, so that the later ones are not.
    is_decided: bool,
    /// The first token of the branch.
    start: usize,
}

/// Where a condition cannot be judged, every branch counts.
pub fn tokens(source: &str, is_cuda: bool) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let (mut rest, mut line) = (source, 1);
    let mut open: Vec<Conditional> = Vec::new();
    while let Some(first) = rest.chars().next() {
        let word = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
        let (len, is_token) = match first {
            '#' => {
                let len = directive(rest);
                follow(&rest[1..len], is_cuda, &mut open, &mut tokens);
                (len, false)
            }
            '/' if rest.starts_with("//") => (logical_line(rest), false),
            '/' if rest.starts_with("/*") => (block_comment(rest), false),
            '"' | '\'' => (literal(rest, first), false),
            _ if rest[..word].ends_with('R') && word <= 3 && rest[word..].starts_with('"') => {
                (word + raw_literal(&rest[word..]), false)
            }
            // A quote between digits only groups them.
            '0'..='9' => (rest.find(|c| !is_word(c) && c != '\'').unwrap_or(rest.len()), true),
            _ if word > 0 => (word, true),
            _ => (first.len_utf8(), !first.is_whitespace() && first != '\\'),
        };
        if is_token && !open.last().is_some_and(|inner| inner.is_skipped) {
            tokens.push(Token { text: &rest[..len], line });
        }
        line += rest[..len].matches('\n').count();
        rest = &rest[len..];
    }
    tokens
}

fn follow(
    directive: &str,
    is_cuda: bool,
    open: &mut Vec<Conditional>,
    tokens: &mut Vec<Token<'_>>,
) {
    let directive = directive.split('/').next().unwrap_or_default();
    let text = directive.split([' ', '\t', '\r', '(', ')']).collect::<String>();
    if text.starts_with("if") {
        let is_decided = open.last().is_some_and(|outer| outer.is_skipped);
        open.push(Conditional { is_skipped: false, is_decided, start: tokens.len() });
    } else if text == "endif" {
        open.pop();
        return;
    } else if !text.starts_with("elif") && text != "else" {
        return;
    }
    let Some(inner) = open.last_mut() else { return };
    let holds = match text.trim_start_matches("el") {
        "if0" => Some(false),
        "if1" => Some(true),
        "if__CUDACC__" | "ifdef__CUDACC__" | "ifdefined__CUDACC__" => Some(is_cuda),
        "ifndef__CUDACC__" | "if!defined__CUDACC__" => Some(!is_cuda),
        _ => None,
    };
    inner.is_skipped = inner.is_decided || holds == Some(false);
    inner.is_decided |= holds == Some(true);
    if !inner.is_skipped {
        // Two branches may each open or close the same block, which must count once.
        let mut depth = 0;
        for token in &tokens[inner.start..] {
            depth += i64::from(token.text == "{") - i64::from(token.text == "}");
        }
        if depth != 0 {
            tokens.truncate(inner.start);
        }
        inner.start = tokens.len();
    }
}

/// The length of a preprocessor line, which a comment may carry over several.
fn directive(text: &str) -> usize {
    let (mut at, mut end) = (0, logical_line(text));
    while let Some(next) = text.get(at..end).and_then(|rest| rest.find(['"', '/'])) {
        let rest = &text[at + next..];
        at += next
            + match rest.as_bytes() {
                [b'/', b'/', ..] => break,
                [b'/', b'*', ..] => block_comment(rest),
                [b'"', ..] => literal(&text[at + next..end], '"'),
                _ => 1,
            };
        if at > end {
            end = at + logical_line(&text[at..]);
        }
    }
    end
}

fn block_comment(text: &str) -> usize {
    text[2..].find("*/").map_or(text.len(), |end| end + 4)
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
