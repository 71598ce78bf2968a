//! Expanding a shell's words into text, as far as the image tells their values.

use super::super::start::{Follower, Importance};
use super::patterns::{self, has_wildcard, matching_paths};
use super::state::{LIBRARY_PATH, Shell, UNKNOWN, is_known};
use super::syntax::{Command, Operation, Piece, Source, Word};
use glob::Pattern;
use itertools::Itertools;

/// A value that is longer than this is unknown, and so is a longer list of words. Without a limit, a
/// script could exhaust memory by doubling a variable on every line.
pub(super) const LONGEST_VALUE: usize = 8 << 10;

/// One word after expansion.
#[derive(Clone, Debug, Default)]
pub(super) struct Field {
    pub text: String,
    /// The text as a pattern, in which what was quoted has no special meaning.
    pub pattern: String,
    has_wildcard: bool,
    /// Whether the text depends on a variable that `docker run -e` may change.
    pub is_setting: bool,
}

impl Field {
    fn push(&mut self, text: &str, is_quoted: bool) {
        self.text += text;
        self.pattern += &if is_quoted { Pattern::escape(text) } else { text.to_owned() };
        self.has_wildcard |= !is_quoted && has_wildcard(text);
        if self.text.len() > LONGEST_VALUE {
            *self = Self::from_text(UNKNOWN.into());
        }
    }

    fn from_text(text: String) -> Self {
        Self { pattern: Pattern::escape(&text), text, ..Self::default() }
    }

    /// Whether a condition can rely on the text.
    pub fn is_certain(&self) -> bool {
        !self.is_setting && is_known(&self.text)
    }
}

impl Follower<'_> {
    /// Expands the words of a command. What is not quoted is split at spaces, and matched against
    /// the image's files.
    pub(super) fn expand_words(&mut self, words: &[Word], shell: &mut Shell) -> Vec<Field> {
        let mut expanded: Vec<Field> = Vec::new();
        let mut size = 0;
        for word in words {
            for field in self.split_word(word, shell) {
                let paths = if field.has_wildcard {
                    self.expand_wildcards(field, shell)
                } else {
                    vec![field]
                };
                size += paths.iter().map(|path| path.text.len() + 1).sum::<usize>();
                expanded.extend(paths);
            }
            if size > 8 * LONGEST_VALUE {
                return vec![Field::from_text(UNKNOWN.into())];
            }
        }
        expanded
    }

    /// Expands a word that stays one word, such as the value in an assignment.
    pub(super) fn expand_word(&mut self, word: &Word, shell: &mut Shell) -> Field {
        let mut field = Field::default();
        for Piece { source, is_quoted } in word {
            let (values, is_setting) = self.values_from(source, shell);
            field.push(&values.join(" "), *is_quoted);
            field.is_setting |= is_setting;
        }
        field
    }

    fn split_word(&mut self, word: &Word, shell: &mut Shell) -> Vec<Field> {
        let mut fields = Vec::new();
        let mut current: Option<Field> = None;
        let mut has_setting = false;

        for Piece { source, is_quoted } in word {
            let (values, is_setting) = self.values_from(source, shell);
            has_setting |= is_setting;
            let is_split = !is_quoted && !matches!(source, Source::Text(_));
            let parts = values.iter().flat_map(|value| {
                value.split(move |letter: char| is_split && letter.is_whitespace())
            });

            for (position, part) in parts.enumerate() {
                if position > 0 {
                    fields.extend(current.take());
                }
                if *is_quoted || !part.is_empty() {
                    current.get_or_insert_default().push(part, *is_quoted);
                }
            }
            if fields.len() > LONGEST_VALUE {
                return vec![Field::from_text(UNKNOWN.into())];
            }
        }
        fields
            .into_iter()
            .chain(current)
            .map(|field| Field { is_setting: has_setting, ..field })
            .collect()
    }

    fn expand_wildcards(&mut self, field: Field, shell: &Shell) -> Vec<Field> {
        // `[` by itself is the name of a command.
        if field.text == "[" {
            return vec![field];
        }
        self.spend_steps(100);
        match matching_paths(&self.finder.all_files, shell, &field.pattern) {
            Some(paths) if paths.is_empty() => vec![field],
            Some(paths) => paths.into_iter().map(Field::from_text).collect(),
            None => vec![Field::from_text(UNKNOWN.into())],
        }
    }

    /// Returns the texts that a piece of a word stands for, and whether they depend on a setting.
    fn values_from(&mut self, source: &Source, shell: &mut Shell) -> (Vec<String>, bool) {
        match source {
            Source::Text(text) => (vec![text.clone()], false),
            Source::Unknown => (vec![UNKNOWN.into()], false),
            Source::Output(command) => (vec![self.output_of(command, shell)], false),
            Source::Elements(name) => match shell.values_of(name) {
                (None, true) => (vec![UNKNOWN.into()], true),
                (values, is_setting) => (values.unwrap_or_default(), is_setting),
            },
            Source::Parameter(name, operation) => {
                let field = self.expand_parameter(name, operation, shell);
                (vec![field.text], field.is_setting)
            }
        }
    }

    fn expand_parameter(&mut self, name: &str, operation: &Operation, shell: &mut Shell) -> Field {
        let (values, is_setting) = shell.values_of(name);
        let value = values.and_then(|values| values.into_iter().next());
        let is_missing = |counts_empty: bool| {
            value.as_ref().is_none_or(|value| counts_empty && value.is_empty())
        };
        // A setting that the script uses without a default is for the user to give.
        let text = value
            .clone()
            .unwrap_or_else(|| if is_setting { UNKNOWN.into() } else { String::new() });

        if name == LIBRARY_PATH
            && value.is_none()
            && *operation == Operation::None
            && shell.options.contains(&'u')
        {
            shell.stop(
                "LD_LIBRARY_PATH is not set, and `set -u` is on",
                "write `${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}` to append its old value",
            );
        }

        let mut field = match operation {
            Operation::Default { word, counts_empty, assigns } if is_missing(*counts_empty) => {
                let default = self.expand_word(word, shell);
                if *assigns {
                    shell.assign(
                        name,
                        vec![default.text.clone()],
                        is_setting || default.is_setting,
                    );
                }
                default
            }
            Operation::None | Operation::Default { .. } => Field::from_text(text),
            Operation::Alternative { counts_empty, .. } if is_missing(*counts_empty) => {
                Field::default()
            }
            Operation::Alternative { word, .. } => {
                let alternative = self.expand_word(word, shell);
                Field { is_setting: alternative.is_setting || !is_known(&text), ..alternative }
            }
            Operation::Trim { pattern, is_suffix, is_greedy } => {
                self.spend_steps(text.len());
                let pattern = self.expand_word(pattern, shell).pattern;
                let trimmed = patterns::trim(&text, &pattern, *is_suffix, *is_greedy);
                Field::from_text(trimmed.unwrap_or(UNKNOWN.into()))
            }
            Operation::Replace { pattern, word, is_global } => {
                let (old, new) = (self.expand_word(pattern, shell), self.expand_word(word, shell));
                let count = if *is_global { usize::MAX } else { 1 };
                let is_modelled = !old.has_wildcard
                    && !old.text.is_empty()
                    && is_known(&old.text)
                    && new.text.len() * text.len() < 1 << 20;
                Field::from_text(if is_modelled {
                    text.replacen(&old.text, &new.text, count)
                } else {
                    UNKNOWN.into()
                })
            }
            Operation::Slice { offset, length } if is_known(&text) => {
                Field::from_text(text.chars().skip(*offset).take(*length).collect())
            }
            Operation::Slice { .. } => Field::from_text(UNKNOWN.into()),
        };
        field.is_setting |= is_setting;
        field
    }

    /// Follows a command substitution, and returns what it prints. That is unknown if its ways
    /// differ.
    fn output_of(&mut self, command: &Command, shell: &Shell) -> String {
        let subshell =
            Shell { output: String::new(), importance: Importance::Incidental, ..shell.clone() };
        let ends = self.run(command, vec![subshell], Importance::Incidental);

        let outputs = ends.iter().map(|end| end.output.trim_end_matches('\n'));
        outputs.dedup().exactly_one().map_or(UNKNOWN.into(), str::to_owned)
    }
}
