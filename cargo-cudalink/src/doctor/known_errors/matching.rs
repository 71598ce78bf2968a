//! Finds the rows of the table that match some output, however a terminal or a report has wrapped,
//! quoted or coloured it.

use super::row::{About, KnownError};
use super::{SECTIONS, building, general};
use crate::audit::advice::install::{install_command, installable_library, major_for_name};
use crate::build_env::exec::complaints;
use crate::helper::catalog::{self, FileName, LibrarySpec, Role};
use itertools::Itertools;
use memchr::memmem;
use std::ops::Range;

/// How many letters and digits a `*` in a sign may stand for.
const LONGEST_GAP: usize = 200;

/// How many occurrences of one row's signs are looked at. A log may repeat an error very often.
const MOST_PLACES: usize = 500;

/// How many characters on each side of a sign may belong to its message. A log that has lost its line
/// breaks is one very long line.
const LONGEST_CONTEXT: usize = 1000;

/// How many bytes of the output an answer repeats before a sign. It repeats twice as many after.
const QUOTE_MARGIN: usize = 100;

/// The words after which a number may be one of CUDA's error codes.
const WORDS_BEFORE_CODE: [&str; 7] =
    ["error", "code", "returned", "cuinit", "failure", "failed", "status"];

/// A known error that some output has.
#[derive(Debug)]
pub struct Answer {
    pub error: &'static KnownError,
    /// The part of the output that shows the error, on one line.
    pub quote: String,
    /// The command that gets the library which the output says is missing.
    pub install_command: Option<String>,
}

/// Finds the known errors in `output`, in the order in which they occur there.
pub fn answers_for(output: &str) -> Vec<Answer> {
    let output = Output::new(output);
    let (general, mut special): (Vec<Answer>, Vec<Answer>) =
        by_signs(&output).into_iter().partition(|answer| is_general(answer.error));

    if special.is_empty() {
        let by_other_means = |line: &str| {
            let error = by_cuda_code(line).or_else(|| by_absent_part(line))?;
            Some(Answer { error, quote: quote(line, 0), install_command: None })
        };
        special.extend(output.text.lines().find_map(by_other_means));
    }
    if special.is_empty() { general } else { special }
}

/// Gives each line the first row that has a sign in it.
fn by_signs(output: &Output) -> Vec<Answer> {
    let mut found: Vec<(Range<usize>, Answer)> = Vec::new();

    for error in all_errors() {
        let places = error.signs.iter().flat_map(|sign| output.places_of(sign));
        for place in places.take(MOST_PLACES) {
            let lines = output.lines_around(&place);
            if found.iter().any(|(earlier, _)| earlier.contains(&place.start)) {
                continue;
            }

            let subject = Subject::find(&output.text[lines.clone()], place.end - lines.start);
            if subject.is(error.about) {
                let quote = quote(&output.text[lines.clone()], place.start - lines.start);
                let install_command = subject.install_command(error.about);
                found.push((lines, Answer { error, quote, install_command }));
            }
        }
    }

    found.sort_by_key(|(lines, _)| lines.start);
    found.into_iter().map(|(_, answer)| answer).unique_by(|answer| answer.error.message).collect()
}

fn is_general(error: &KnownError) -> bool {
    general::ERRORS.iter().any(|row| row.message == error.message)
}

/// Returns what there is to suggest after `cargo cudalink build` has failed with `output`.
pub fn hints_for_failed_build(output: &str) -> Vec<String> {
    let errors = answers_for(output).into_iter().map(|answer| answer.error);
    // The command has already tried what it can do about a part of CUDA that is not found.
    let errors = errors.filter(|error| error.about != About::Cuda && !error.cures.is_empty());
    let errors = errors.filter(|error| !is_general(error));
    errors.map(|error| format!("{} {}", error.cause, error.cures.join(" "))).collect()
}

fn all_errors() -> impl Iterator<Item = &'static KnownError> {
    SECTIONS.iter().flat_map(|section| section.errors)
}

/// Puts the words of `lines` that are near the offset `sign_start` on one line.
fn quote(lines: &str, sign_start: usize) -> String {
    let near = sign_start.saturating_sub(QUOTE_MARGIN)..sign_start + 2 * QUOTE_MARGIN;
    let (mut words, mut offset) = (Vec::new(), 0);

    for word in lines.split_inclusive(char::is_whitespace) {
        words.push(if near.contains(&offset) { word.trim() } else { "..." });
        offset += word.len();
    }
    words.retain(|word| !word.is_empty());
    words.into_iter().dedup_by(|left, right| *left == "..." && *right == "...").join(" ")
}

/// Finds the row for a message that has only a number, such as `CUDA error 35`.
fn by_cuda_code(text: &str) -> Option<&'static KnownError> {
    let text = text.to_lowercase();
    if !text.contains("cuda") && !text.contains("cuinit") {
        return None;
    }

    let words = text.split(|character: char| !character.is_ascii_alphanumeric());
    for (before, word) in words.filter(|word| !word.is_empty()).tuple_windows() {
        if WORDS_BEFORE_CODE.contains(&before)
            && let Ok(code) = word.parse::<u32>()
            && let Some(error) = all_errors().find(|error| error.cuda_codes.contains(&code))
        {
            return Some(error);
        }
    }
    None
}

/// Recognises a build's complaint about a part of CUDA in any other words, as `build` itself does.
fn by_absent_part(text: &str) -> Option<&'static KnownError> {
    let is_absent = !complaints::sure(text).is_empty() || !complaints::vague(text).is_empty();
    // An error with a code of rustc's is about Rust source, whichever names it has.
    (is_absent && !text.contains("error[E")).then_some(&building::CUDA_NOT_FOUND)
}

/// Some output, prepared for finding signs in it.
#[derive(Debug)]
struct Output {
    /// The output without its colours.
    text: String,
    /// The letters and digits of `text`, in lower case.
    letters: String,
    /// Where in `text` each of `letters` is.
    offsets: Vec<usize>,
}

impl Output {
    fn new(output: &str) -> Self {
        let text = anstream::adapter::strip_str(output).to_string();
        let kept = text.char_indices().filter(|(_, character)| character.is_ascii_alphanumeric());
        let offsets = kept.map(|(offset, _)| offset).collect();
        Self { letters: letters_of(&text), offsets, text }
    }

    /// Lists the stretches of the text that match a sign.
    fn places_of(&self, sign: &str) -> Vec<Range<usize>> {
        if sign.starts_with(|character: char| character.is_ascii_punctuation()) {
            let starts = memmem::find_iter(self.text.as_bytes(), sign);
            return starts.map(|start| start..start + sign.len()).collect();
        }

        let pieces: Vec<String> = sign.split('*').map(letters_of).collect();
        let mut places = Vec::new();

        for start in memmem::find_iter(self.letters.as_bytes(), &pieces[0]) {
            let end = pieces[1..].iter().try_fold(start + pieces[0].len(), |position, piece| {
                let limit = self.letters.len().min(position + LONGEST_GAP + piece.len());
                Some(position + self.letters[position..limit].find(piece)? + piece.len())
            });
            places.extend(end.map(|end| self.offsets[start]..self.offsets[end - 1] + 1));
        }
        places
    }

    /// Widens a stretch of the text to whole lines, or as far as [`LONGEST_CONTEXT`] allows.
    fn lines_around(&self, place: &Range<usize>) -> Range<usize> {
        let before = context_length(self.text[..place.start].chars().rev());
        let after = context_length(self.text[place.end..].chars());
        place.start - before..place.end + after
    }
}

/// Counts the bytes of the `characters` beside a sign that are on its line, and near enough to it.
fn context_length(characters: impl Iterator<Item = char>) -> usize {
    let on_line = characters.take_while(|character| *character != '\n');
    on_line.take(LONGEST_CONTEXT).map(char::len_utf8).sum()
}

fn letters_of(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_ascii_lowercase()
}

/// What a message says is missing.
#[derive(Debug)]
enum Subject<'t> {
    /// A library of the catalog, with its file's name if the message has that.
    Library(&'static LibrarySpec, Option<&'t str>),
    /// A part of the toolkit that is no library, such as its headers.
    Component,
    Other,
}

impl<'t> Subject<'t> {
    /// Reads the subject of `lines`, in which a sign ends at `sign_end`. Of several files it is the
    /// last one before that point, as in `libonnxruntime.so: libcudnn.so.9: cannot open`.
    fn find(lines: &'t str, sign_end: usize) -> Self {
        if let Some(name) = complaints::sure(lines).first() {
            return catalog::by_name(name)
                .map_or(Self::Component, |spec| Self::Library(spec, None));
        }

        let (before, after) = lines.split_at(sign_end);
        let file = library_files(before).last().or_else(|| library_files(after).next());
        // cudarc has a library's name in quotes, and then lists many file names.
        let quoted = lines.split(['"', '`', '\'']).map(|word| word.trim_end_matches('\\'));
        match (quoted.filter_map(catalog::by_name).next(), file) {
            (Some(spec), _) => Self::Library(spec, None),
            (None, Some(file)) => {
                catalog::family_of(file).map_or(Self::Other, |spec| Self::Library(spec, Some(file)))
            }
            (None, None) => Self::Other,
        }
    }

    fn is(&self, about: About) -> bool {
        match about {
            About::Anything => true,
            About::Cuda => !matches!(self, Self::Other),
            About::Driver => matches!(self, Self::Library(spec, _) if spec.role == Role::Driver),
        }
    }

    /// Returns the command that installs the library, for a row that is about a missing one.
    fn install_command(&self, about: About) -> Option<String> {
        let (Self::Library(_, Some(file)), About::Cuda) = (self, about) else { return None };
        // NVIDIA's wheels have no file without a number, such as `libcudart.so`.
        FileName::parse(file)?.abi()?;
        Some(install_command(file, installable_library(file)?, major_for_name(file)))
    }
}

/// Yields the names of shared libraries in `text`.
fn library_files(text: &str) -> impl Iterator<Item = &str> {
    let words = text
        .split(|character: char| !character.is_ascii_alphanumeric() && !"_-.+".contains(character));
    words.map(|word| word.trim_end_matches('.')).filter(|word| FileName::parse(word).is_some())
}
