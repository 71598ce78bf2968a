//! Defines a finding, which is one problem or remark that the audit reports, and its level.

use super::code::Code;
use super::rules::{MISSING_DLOPEN, MISSING_LIBRARY};
use super::subject::Subject;
use crate::helper::util::files::name_of;
use crate::util::text::display_path;
use schemars::JsonSchema;
use serde::Serialize;
use std::path::Path;

// Doc comments on these two types and their fields become text in `docs/audit.schema.json`.

// How severe a finding is. The most severe level comes first, so that sorting puts errors on top.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    Warning,
    Note,
}

// One problem or remark about an artifact.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Finding {
    /// See `cargo cudalink explain`.
    #[schemars(with = "String")]
    pub code: &'static Code,
    pub level: Level,
    /// The library or symbol that it is about, which exceptions match.
    pub name: String,
    pub message: String,
    /// The artifact, then each library that led here.
    pub chain: Vec<String>,
    pub notes: Vec<String>,
    /// How to fix it. Empty for a note that asks for nothing.
    pub help: String,
    /// Whether people are shown the finding only with `-v`, because it calls for no action.
    #[serde(skip)]
    pub is_detail: bool,
    /// The package whose optional part the finding is about. People are shown one such finding for
    /// each package.
    #[serde(skip)]
    pub spare_part_of: Option<String>,
}

impl Level {
    /// Returns the word for this level in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

impl Finding {
    /// Makes an error about `name` in an artifact. Its help is the general advice in [`Code::fix`].
    pub(super) fn about_file(
        code: &'static Code,
        name: &str,
        artifact: &Path,
        message: String,
    ) -> Self {
        Self {
            code,
            level: Level::Error,
            name: name.to_owned(),
            message,
            chain: vec![display_path(artifact)],
            notes: Vec::new(),
            help: code.fix.to_owned(),
            is_detail: false,
            spare_part_of: None,
        }
    }

    /// Whether the finding makes the audit fail.
    pub fn is_error(&self) -> bool {
        self.level == Level::Error
    }

    /// Formats the message, the chain, the notes and the help as plain lines.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = vec![self.message.clone(), format!("--> {}", self.chain.join(" -> "))];
        lines.extend(self.notes.iter().map(|note| format!("note: {note}")));
        if !self.help.is_empty() {
            lines.push(format!("help: {}", self.help));
        }
        lines
    }

    /// Returns a key that is equal for findings which say the same about different artifacts.
    /// `artifact` is the path of this finding's artifact.
    pub(super) fn merge_key(&self, artifact: &str) -> String {
        let Self { code, level, name, message, help, .. } = self;
        if let Some(package) = &self.spare_part_of {
            return format!("{} in {package}", level.name());
        }

        // The message names the file that lacks a library, but the cause is the library.
        if [&MISSING_LIBRARY, &MISSING_DLOPEN].contains(code) {
            return format!("{name} {help}");
        }

        // A note's leading artifact name is left out, so that "app has no GPU code" and "tool has
        // no GPU code" get the same key.
        let artifact_name = name_of(artifact.as_ref());
        let message = match message.strip_prefix(&*artifact_name) {
            Some(rest) if *level == Level::Note && rest.starts_with(' ') => rest,
            _ => message,
        };
        format!("{} {code} {message} {help}", level.name())
    }

    /// Sets the level.
    pub(super) fn level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    /// Lowers the level to `limit`, unless the finding is less severe than that already.
    pub(super) fn at_most(self, limit: Level) -> Self {
        Self { level: self.level.max(limit), ..self }
    }

    /// Lowers the finding by one level, because whether it holds depends on `cause`, which the audit
    /// cannot decide.
    pub(super) fn cannot_tell(&mut self, cause: &str) {
        self.message = format!("depending on {cause}, {}", self.message);
        if self.is_error() {
            self.level = Level::Warning;
            self.notes
                .push("the audit runs nothing, so it cannot tell whether that happens".to_owned());
        } else {
            self.level = Level::Note;
            self.help.clear();
        }
    }

    /// Turns the finding into a note without help, for a fact that needs no action. People see it
    /// only with `-v`.
    pub(super) fn for_information(self) -> Self {
        Self { is_detail: true, ..self.level(Level::Note).help("") }
    }

    /// Appends a line of detail, which is shown after "note:".
    pub(super) fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Replaces the help with `help`, unless the user can build the artifact again with cargo.
    pub(super) fn help_unless_rust(self, subject: &Subject, help: impl Into<String>) -> Self {
        if subject.is_users_rust() { self } else { self.help(help) }
    }

    /// Replaces the general advice from [`Code::fix`] with advice for this particular finding.
    pub(super) fn help(self, help: impl Into<String>) -> Self {
        Self { help: help.into(), ..self }
    }
}
