//! The audit's result. The JSON output and its schema come from these types.
//!
//! The doc comments of the types and their fields are copied into `docs/audit.schema.json`.

use super::case::Case;
use super::finding::{Finding, Level};
use crate::helper::util::files::name_of;
use crate::loader::{GroupId, ObjectId, Outcome, Request, RequestKind, Via};
use crate::util::text::{count, display_path, some_of};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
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
    /// How many notes [`Self::hide_details`] has taken out.
    #[serde(skip)]
    pub hidden_notes: usize,
}

// One audited file, with what it loads and what was found.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Artifact {
    /// Its absolute path. For a member of a wheel, archive or image, that file's path and then the
    /// member's.
    pub path: String,
    /// What it loads, in load order.
    pub libraries: Vec<Library>,
    pub findings: Vec<Finding>,
    /// Findings that an exception covers.
    pub allowed: Vec<Allowed>,
    /// The manifest of the cargo package that built the artifact, if cargo has just built it.
    #[serde(skip)]
    pub manifest: Option<PathBuf>,
}

// A library that an artifact asks for, directly or through another library.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Library {
    /// The name that was asked for.
    pub name: String,
    /// The file that loads. Null if none does, or if Windows itself provides it.
    pub path: Option<String>,
    /// `rpath`, `runpath`, `ld.so.cache`, `default`, `path`, `interpreter`, `preloaded`,
    /// `application-dir`, `system`, or an image's `LD_LIBRARY_PATH`.
    pub via: Option<&'static str>,
    /// The path of the object that asked first.
    pub requested_by: String,
    /// Whether it loads at run time rather than at start.
    pub dlopen: bool,
}

// A finding that an exception covers, with the reason that the exception gives.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Allowed {
    #[serde(flatten)]
    pub finding: Finding,
    pub reason: String,
}

impl Report {
    /// Makes a report, which has passed if no finding is an error.
    pub(super) fn new(artifacts: Vec<Artifact>) -> Self {
        let mut findings = artifacts.iter().flat_map(|artifact| &artifact.findings);
        let passed = !findings.any(Finding::is_error);
        Self { schema: 1, passed, artifacts, hidden_notes: 0 }
    }

    /// Yields every finding that no exception covers, with its artifact.
    pub fn findings(&self) -> impl Iterator<Item = (&Artifact, &Finding)> {
        self.artifacts
            .iter()
            .flat_map(|artifact| artifact.findings.iter().map(move |finding| (artifact, finding)))
    }

    /// Yields the errors of all artifacts.
    pub fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.findings().map(|(_, finding)| finding).filter(|finding| finding.is_error())
    }

    /// Merges the findings that have one cause. The most severe is kept, and gets a note that names the
    /// other artifacts. With `is_verbose`, the findings about a package's optional parts stay apart.
    pub fn merge_findings(&mut self, is_verbose: bool) {
        let mut repeats_by_key: FxHashMap<String, Vec<Repeat>> = FxHashMap::default();
        for level in [Level::Error, Level::Warning, Level::Note] {
            for Artifact { path, findings, .. } in &mut self.artifacts {
                findings.retain_mut(|finding| {
                    if finding.level != level {
                        return true;
                    }
                    if is_verbose {
                        finding.spare_part_of = None;
                    }
                    let repeats = repeats_by_key.entry(finding.merge_key(path)).or_default();
                    repeats
                        .push(Repeat { artifact: display_path(&path), name: finding.name.clone() });
                    repeats.len() == 1
                });
            }
        }

        for Artifact { path, findings, .. } in &mut self.artifacts {
            for finding in findings {
                mention_repeats(finding, &repeats_by_key[&finding.merge_key(path)]);
            }
        }
    }

    /// Takes out the notes that call for no action, and counts them in `hidden_notes`.
    pub fn hide_details(&mut self) {
        for artifact in &mut self.artifacts {
            let details = artifact.findings.extract_if(.., |finding| finding.is_detail);
            self.hidden_notes += details.count();
        }
    }

    /// Replaces the file name of `copy` by that of `original` in all texts. This is for an audit of
    /// a temporary copy, whose name would mean nothing to the user.
    pub fn rename(&mut self, copy: &Path, original: &Path) {
        let (copy, original) = (name_of(copy), name_of(original));

        for artifact in &mut self.artifacts {
            let mut texts = vec![&mut artifact.path];
            for finding in &mut artifact.findings {
                texts.extend([&mut finding.message, &mut finding.help]);
                texts.extend(&mut finding.chain);
                texts.extend(&mut finding.notes);
            }

            for text in texts {
                *text = text.replace(&*copy, &original);
            }
        }
    }
}

/// One of the findings that are merged into the first of them.
#[derive(Debug)]
struct Repeat {
    artifact: String,
    /// The library or symbol that the finding is about.
    name: String,
}

/// Adds text to a finding to say what else it stands for. `all` starts with the finding itself.
fn mention_repeats(finding: &mut Finding, all: &[Repeat]) {
    const MOST_LISTED: usize = 5;

    let artifacts: Vec<_> = all.iter().map(|repeat| &repeat.artifact).unique().skip(1).collect();
    let names: Vec<_> = all.iter().map(|repeat| &repeat.name).unique().skip(1).collect();

    if let Some(package) = &finding.spare_part_of
        && !names.is_empty()
    {
        let more = count(all.len() - 1, "more finding");
        finding.message += &format!(" (and {more} about optional parts of {package})");
        finding.notes.push(format!("the others are about {}", some_of(names, MOST_LISTED)));
    } else if !artifacts.is_empty() {
        finding.message += &format!(" (also for {})", count(artifacts.len(), "other artifact"));
        finding.notes.push(format!("also for {}", some_of(artifacts, MOST_LISTED)));
    }
}

impl Artifact {
    /// Makes the entry for something that has findings but was not loaded, such as a whole image or
    /// a damaged wheel.
    pub(super) fn unloaded(path: &Path, findings: Vec<Finding>) -> Self {
        let path = path.to_string_lossy().into_owned();
        Self { path, libraries: Vec::new(), findings, allowed: Vec::new(), manifest: None }
    }

    /// Makes the entry for a case, with the libraries that it loads and no findings yet.
    pub fn from_case(case: &Case<'_>) -> Self {
        Self {
            path: path_text(case, ObjectId::ROOT),
            libraries: libraries(case),
            findings: Vec::new(),
            allowed: Vec::new(),
            manifest: case.subject.facts.as_ref().map(|facts| facts.manifest.clone()),
        }
    }
}

impl Library {
    fn from_request(case: &Case<'_>, request: &Request) -> Self {
        let via = match request.outcome {
            Outcome::Found { via, .. } => Some(via),
            Outcome::System => Some(Via::System),
            Outcome::Missing | Outcome::Bad { .. } => None,
        };
        Self {
            name: request.name.to_string_lossy().into_owned(),
            path: request.found().map(|id| path_text(case, id)),
            via: via.map(Via::name),
            requested_by: path_text(case, request.requester),
            dlopen: request.group != GroupId::START,
        }
    }
}

/// Lists each library of a case once, with the outcome of the first request for that library.
fn libraries(case: &Case<'_>) -> Vec<Library> {
    let mut libraries = Vec::new();
    let mut names_without_file = FxHashSet::default();

    for (request_id, request) in case.process.requests_with_ids() {
        let is_listed = match request.outcome {
            Outcome::Found { .. } => case.process.first_loaded_by(request_id).is_some(),
            _ if request.kind == RequestKind::Dispensable => false,
            // A name without a file is listed once. Case is ignored, as it is on Windows.
            _ => names_without_file.insert(request.name.to_ascii_lowercase()),
        };
        if is_listed {
            libraries.push(Library::from_request(case, request));
        }
    }
    libraries
}

fn path_text(case: &Case<'_>, id: ObjectId) -> String {
    case.path_of(id).to_string_lossy().into_owned()
}
