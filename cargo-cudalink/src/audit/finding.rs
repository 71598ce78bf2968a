//! The audit's result. The JSON output and its schema come from these types.

use super::{Case, Code};
use crate::helper::host::files::name_of;
use crate::loader::{GroupId, ObjectId, Outcome, RequestId, RequestKind, Via};
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::Serialize;
use std::path::{Path, PathBuf};

/// What `cargo cudalink audit --message-format json` prints. Later releases may add fields.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Report {
    /// The version of this format.
    pub schema: u32,
    /// Whether no finding is an error.
    pub passed: bool,
    pub artifacts: Vec<Artifact>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Artifact {
    /// Its absolute path. For a member of a wheel, the wheel's path and then the member's.
    pub path: String,
    /// What it loads, in load order.
    pub libraries: Vec<Library>,
    pub findings: Vec<Finding>,
    /// Findings that an exception covers.
    pub allowed: Vec<Allowed>,
    #[serde(skip)]
    pub manifest: Option<PathBuf>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Library {
    /// The name that was asked for.
    pub name: String,
    /// The file that loads. Null if none does, or if Windows itself provides it.
    pub path: Option<String>,
    /// `rpath`, `runpath`, `ld.so.cache`, `default`, `path`, `interpreter`, `application-dir` or `system`.
    pub via: Option<&'static str>,
    /// The path of the object that asked first.
    pub requested_by: String,
    /// Whether it loads at run time rather than at start.
    pub dlopen: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    Warning,
    Note,
}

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
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Allowed {
    #[serde(flatten)]
    pub finding: Finding,
    pub reason: String,
}

impl Report {
    pub(super) fn new(artifacts: Vec<Artifact>) -> Self {
        let passed = artifacts
            .iter()
            .flat_map(|artifact| &artifact.findings)
            .all(|finding| finding.level != Level::Error);
        Self { schema: 1, passed, artifacts }
    }

    /// Speaks of `actual` where it was a stand-in that was audited.
    pub fn rename(&mut self, stand_in: &Path, actual: &Path) {
        let (from, to) = (name_of(stand_in), name_of(actual));
        for artifact in &mut self.artifacts {
            let texts = artifact.findings.iter_mut().flat_map(|f| {
                [&mut f.message, &mut f.help].into_iter().chain(&mut f.chain).chain(&mut f.notes)
            });
            texts.chain([&mut artifact.path]).for_each(|text| *text = text.replace(&*from, &to));
        }
    }

    pub fn findings(&self) -> impl Iterator<Item = (&Artifact, &Finding)> {
        self.artifacts
            .iter()
            .flat_map(|artifact| artifact.findings.iter().map(move |finding| (artifact, finding)))
    }
}

impl Artifact {
    pub fn new(case: &Case<'_>, mut findings: Vec<Finding>, allowed: Vec<Allowed>) -> Self {
        let process = &case.process;
        let mut unresolved = FxHashSet::default();
        let library = |(at, request): (RequestId, &crate::loader::Request)| {
            let (path, via) = match &request.outcome {
                Outcome::Found { index, via, .. }
                    if process.objects[*index].request == Some(at) =>
                {
                    (Some(case.path_of(*index)), Some(*via))
                }
                Outcome::Found { .. } => return None,
                _ if request.kind == RequestKind::Dispensable
                    || !unresolved.insert(request.name.to_ascii_lowercase()) =>
                {
                    return None;
                }
                Outcome::System => (None, Some(Via::System)),
                _ => (None, None),
            };
            Some(Library {
                name: request.name.to_string_lossy().into_owned(),
                path: path.map(|path| path.to_string_lossy().into_owned()),
                via: via.map(Via::name),
                requested_by: case.path_of(request.requester).to_string_lossy().into_owned(),
                dlopen: request.group != GroupId::START,
            })
        };
        findings.sort_by_key(|finding| finding.level);
        Self {
            path: case.path_of(ObjectId::ROOT).to_string_lossy().into_owned(),
            libraries: process.requests_with_ids().filter_map(library).collect(),
            findings,
            allowed,
            manifest: case.subject.facts.as_ref().map(|facts| facts.manifest.clone()),
        }
    }
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

impl Finding {
    /// All of it as plain lines.
    pub fn lines(&self) -> Vec<String> {
        let notes = self.notes.iter().map(|note| format!("note: {note}"));
        let help = (!self.help.is_empty()).then(|| format!("help: {}", self.help));
        [self.message.clone(), format!("--> {}", self.chain.join(" -> "))]
            .into_iter()
            .chain(notes)
            .chain(help)
            .collect()
    }

    pub(super) fn level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    pub(super) fn note(self, note: impl Into<String>) -> Self {
        self.notes([note.into()])
    }

    pub(super) fn notes(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }

    pub(super) fn help(self, help: impl Into<String>) -> Self {
        Self { help: help.into(), ..self }
    }
}
