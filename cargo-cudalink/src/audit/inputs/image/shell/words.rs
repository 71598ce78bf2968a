//! Turning the text of a shell's word into [`Piece`]s.

use super::parse::Converter;
use super::syntax::{Operation, Piece, Source, Word};
use brush_parser::ParserOptions;
use brush_parser::ast::IoHereDocument;
use brush_parser::word::{
    self, Parameter, ParameterExpr, ParameterTestType, SpecialParameter, SubstringMatchKind,
    TildeExpr, WordPiece, WordPieceWithSource,
};

impl Converter {
    /// Parses a word, which still has its quotes.
    pub(super) fn word(self, text: &str) -> Word {
        let options =
            ParserOptions { tilde_expansion_after_colon: true, ..ParserOptions::default() };
        match (self.nested(), word::parse(text, &options)) {
            (Some(inner), Ok(pieces)) => inner.pieces(pieces, false),
            _ => Self::unknown_word(),
        }
    }

    /// Parses the text of a here-document.
    pub(super) fn here_document(self, document: &IoHereDocument) -> Word {
        let text = &document.doc.value;
        if !document.requires_expansion {
            return vec![Piece { source: Source::Text(text.clone()), is_quoted: true }];
        }
        word::parse_heredoc(text, &ParserOptions::default())
            .map_or(Self::unknown_word(), |pieces| self.pieces(pieces, true))
    }

    /// Returns a word whose value is unknown.
    pub(super) fn unknown_word() -> Word {
        vec![Piece { source: Source::Unknown, is_quoted: true }]
    }

    fn pieces(self, pieces: Vec<WordPieceWithSource>, is_quoted: bool) -> Word {
        let quoted = |text: &str| Piece { source: Source::Text(text.to_owned()), is_quoted: true };

        let mut word = Word::new();
        for WordPieceWithSource { piece, .. } in pieces {
            let source = match piece {
                WordPiece::DoubleQuotedSequence(inner) if inner.is_empty() => {
                    word.push(quoted(""));
                    continue;
                }
                WordPiece::DoubleQuotedSequence(inner) => {
                    word.extend(self.pieces(inner, true));
                    continue;
                }
                WordPiece::SingleQuotedText(text) => {
                    word.push(quoted(&text));
                    continue;
                }
                WordPiece::EscapeSequence(text) => {
                    word.push(quoted(text.strip_prefix('\\').unwrap_or(&text)));
                    continue;
                }
                // Brace expansion, as in `{a,b}`, is not modelled.
                WordPiece::Text(text) if !is_quoted && text.contains('{') => Source::Unknown,
                WordPiece::Text(text) => Source::Text(text),
                WordPiece::TildeExpansion(TildeExpr::Home) => {
                    Source::Parameter("HOME".into(), Operation::None)
                }
                WordPiece::ParameterExpansion(expression) => {
                    self.parameter(expression).unwrap_or(Source::Unknown)
                }
                WordPiece::CommandSubstitution(code)
                | WordPiece::BackquotedCommandSubstitution(code) => {
                    Source::Output(self.script(&code))
                }
                _ => Source::Unknown,
            };
            word.push(Piece { source, is_quoted });
        }
        word
    }

    /// Converts `$name` or `${…}`. Returns `None` for a form that is not modelled.
    fn parameter(self, expression: ParameterExpr) -> Option<Source> {
        use ParameterExpr as Expr;

        let word = |text: Option<String>| self.word(&text.unwrap_or_default());
        let counts_empty = |test| matches!(test, ParameterTestType::UnsetOrNull);
        let trim = |pattern, is_suffix, is_greedy| Operation::Trim {
            pattern: word(pattern),
            is_suffix,
            is_greedy,
        };

        let (parameter, indirect, operation) = match expression {
            Expr::Parameter { parameter, indirect }
            | Expr::IndicateErrorIfNullOrUnset { parameter, indirect, .. } => {
                (parameter, indirect, Operation::None)
            }
            Expr::UseDefaultValues { parameter, indirect, test_type, default_value } => {
                let (word, counts_empty) = (word(default_value), counts_empty(test_type));
                (parameter, indirect, Operation::Default { word, counts_empty, assigns: false })
            }
            Expr::AssignDefaultValues { parameter, indirect, test_type, default_value } => {
                let (word, counts_empty) = (word(default_value), counts_empty(test_type));
                (parameter, indirect, Operation::Default { word, counts_empty, assigns: true })
            }
            Expr::UseAlternativeValue { parameter, indirect, test_type, alternative_value } => {
                let (word, counts_empty) = (word(alternative_value), counts_empty(test_type));
                (parameter, indirect, Operation::Alternative { word, counts_empty })
            }
            Expr::RemoveSmallestPrefixPattern { parameter, indirect, pattern } => {
                (parameter, indirect, trim(pattern, false, false))
            }
            Expr::RemoveLargestPrefixPattern { parameter, indirect, pattern } => {
                (parameter, indirect, trim(pattern, false, true))
            }
            Expr::RemoveSmallestSuffixPattern { parameter, indirect, pattern } => {
                (parameter, indirect, trim(pattern, true, false))
            }
            Expr::RemoveLargestSuffixPattern { parameter, indirect, pattern } => {
                (parameter, indirect, trim(pattern, true, true))
            }
            Expr::ReplaceSubstring {
                parameter,
                indirect,
                pattern,
                replacement,
                match_kind:
                    kind @ (SubstringMatchKind::FirstOccurrence | SubstringMatchKind::Anywhere),
            } => {
                let is_global = matches!(kind, SubstringMatchKind::Anywhere);
                (
                    parameter,
                    indirect,
                    Operation::Replace {
                        pattern: self.word(&pattern),
                        word: word(replacement),
                        is_global,
                    },
                )
            }
            Expr::Substring { parameter, indirect, offset, length } => {
                let (offset, length) = (offset.value.parse().ok()?, length?.value.parse().ok()?);
                (parameter, indirect, Operation::Slice { offset, length })
            }
            _ => return None,
        };
        if indirect { None } else { source_of(parameter, operation) }
    }
}

fn source_of(parameter: Parameter, operation: Operation) -> Option<Source> {
    let name = match parameter {
        Parameter::Named(name) => name,
        Parameter::NamedWithIndex { name, index } if index == "0" => name,
        Parameter::Positional(position) => position.to_string(),
        Parameter::Special(SpecialParameter::CurrentOptionFlags) => "-".to_owned(),
        Parameter::Special(SpecialParameter::ShellName) => "0".to_owned(),
        Parameter::Special(SpecialParameter::PositionalParameterCount) => "#".to_owned(),
        Parameter::Special(SpecialParameter::AllPositionalParameters { concatenate: true }) => {
            "*".to_owned()
        }
        Parameter::Special(SpecialParameter::AllPositionalParameters { concatenate: false }) => {
            return (operation == Operation::None).then(|| Source::Elements("@".to_owned()));
        }
        Parameter::NamedWithAllIndices { name, concatenate: false }
            if operation == Operation::None =>
        {
            return Some(Source::Elements(name));
        }
        _ => return None,
    };
    Some(Source::Parameter(name, operation))
}
