//! Following `#if` and its relatives, as far as that is possible without expanding macros.

use super::conditions;
use super::tokens::is_word;

/// The `#if`s that the text is inside. Where a condition cannot be judged, every branch counts.
#[derive(Debug)]
pub struct Conditionals {
    /// Whether `__CUDACC__` is defined.
    is_cuda: bool,
    open: Vec<Conditional>,
}

#[derive(Debug)]
struct Conditional {
    is_skipped: bool,
    /// Whether a branch so far is certain to be compiled, so that the later ones are not.
    is_decided: bool,
    /// The index of the first token of the latest branch that counts.
    branch_start: usize,
}

impl Conditionals {
    pub fn new(is_cuda: bool) -> Self {
        Self { is_cuda, open: Vec::new() }
    }

    pub fn is_skipping(&self) -> bool {
        self.open.last().is_some_and(|innermost| innermost.is_skipped)
    }

    /// Takes in a preprocessor line, without its `#`. If the line starts a branch that counts, this
    /// returns the index of the first token of the previous branch that counted.
    pub fn follow(&mut self, line: &str, token_count: usize) -> Option<usize> {
        let line = without_comments(line);
        let line = line.trim_start();
        let (directive, argument) = line.split_at(line.find(|c| !is_word(c)).unwrap_or(line.len()));

        match directive {
            "if" | "ifdef" | "ifndef" => self.open.push(Conditional {
                is_skipped: false,
                is_decided: self.is_skipping(),
                branch_start: token_count,
            }),
            "elif" | "elifdef" | "elifndef" | "else" => {}
            "endif" => {
                self.open.pop();
                return None;
            }
            _ => return None,
        }

        let mut holds = conditions::judge(argument, self.is_cuda);
        if directive.ends_with("ndef") {
            holds = holds.map(|is_defined| !is_defined);
        }
        let innermost = self.open.last_mut()?;
        innermost.is_skipped = innermost.is_decided || holds == Some(false);
        innermost.is_decided |= holds == Some(true);
        (!innermost.is_skipped).then_some(innermost.branch_start)
    }

    pub fn start_branch_at(&mut self, token_index: usize) {
        if let Some(innermost) = self.open.last_mut() {
            innermost.branch_start = token_index;
        }
    }
}

fn without_comments(mut line: &str) -> String {
    let mut kept = String::new();
    while let Some((before, comment)) = line.split_once("/*") {
        kept += before;
        kept.push(' ');
        line = comment.split_once("*/").unwrap_or_default().1;
    }
    kept += line;

    kept.truncate(kept.find("//").unwrap_or(kept.len()));
    kept
}
