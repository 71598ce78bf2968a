//! Following `#if` and its relatives, as far as that is possible without expanding macros.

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
        let before_comment = line.split('/').next().unwrap_or_default();
        let text = before_comment.replace([' ', '\t', '\r', '(', ')'], "");

        if text == "endif" {
            self.open.pop();
            return None;
        }
        if text.starts_with("if") {
            let is_decided = self.is_skipping();
            self.open.push(Conditional {
                is_skipped: false,
                is_decided,
                branch_start: token_count,
            });
        } else if !text.starts_with("elif") && text != "else" {
            return None;
        }

        let holds = self.judge(text.trim_start_matches("el"));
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

    /// `condition` has lost its spaces and parentheses.
    fn judge(&self, condition: &str) -> Option<bool> {
        match condition {
            "if0" => Some(false),
            "if1" => Some(true),
            "if__CUDACC__" | "ifdef__CUDACC__" | "ifdefined__CUDACC__" => Some(self.is_cuda),
            "ifndef__CUDACC__" | "if!defined__CUDACC__" => Some(!self.is_cuda),
            _ => None,
        }
    }
}
