//! Applies the rules to one [`Case`], and keeps only the result, because a case takes much memory.

use super::advice::name_files_as_packed;
use super::case::Case;
use super::contents::sonames;
use super::cuda_use::CudaUse;
use super::finding::{Finding, Level};
use super::installed_driver::is_on_this_machine;
use super::report::Artifact;
use super::rules::{RULES, SharedExpectation};
use super::spare_parts::is_about_loading;
use super::subject::Subject;
use super::vendor::is_in_catalog;
use super::{alternatives, deleted, possible_starts};
use crate::helper::catalog::LibrarySpec;
use crate::helper::catalog::gpu::Gpu;
use crate::loader::{LoaderKind, Object, ObjectId};
use anyhow::Result;
use rustc_hash::FxHashSet;
use std::rc::Rc;

/// The result of the rules for one artifact, before `judge` combines it with the results for the
/// other artifacts.
#[derive(Debug)]
pub struct Examined<'s> {
    pub(super) subject: &'s Subject,
    /// The artifact's entry in the report, with its findings so far.
    pub(super) artifact: Artifact,
    pub(super) cuda_use: CudaUse,
    /// The library files in the artifact's process.
    pub(super) libraries: Vec<LoadedLibrary>,
    /// Whether the artifact lacks a library that a package's record lists.
    pub(super) lacks_deleted_library: bool,
    /// Whether the artifact is a library without CUDA that is not meant for this machine.
    pub(super) is_foreign_library: bool,
    pub(super) loader: LoaderKind,
    /// If a script chooses the artifact among others, the target's GPUs that it has no code for.
    pub(super) unserved_gpus: Vec<Gpu>,
    /// The catalog libraries that the artifact may open at run time, because their sonames appear
    /// in the strings of the artifact or of a library that it loads.
    pub(super) named_in_strings: Vec<&'static LibrarySpec>,
    /// The requirements on the whole cargo package or directory, such as `--expect`. A requirement
    /// is satisfied if any one of the artifacts there meets it.
    pub(super) expectations: Vec<SharedExpectation>,
}

/// A library in an artifact's process.
#[derive(Debug)]
pub(super) struct LoadedLibrary {
    /// The file name by which the library was requested.
    pub name: String,
    pub object: Rc<Object>,
}

impl LoadedLibrary {
    fn new(case: &Case<'_>, id: ObjectId) -> Self {
        let name = case.process.name_of(id).into_owned();
        Self { name, object: case.process.objects[id].object.clone() }
    }
}

impl Examined<'_> {
    /// Whether no error keeps the artifact from loading and running.
    pub(super) fn loads(&self) -> bool {
        !self
            .artifact
            .findings
            .iter()
            .any(|finding| finding.is_error() && is_about_loading(finding))
    }

    /// Whether `file` is one of the libraries in the artifact's process.
    pub(super) fn loads_file(&self, file: &Subject) -> bool {
        self.libraries.iter().any(|library| library.object.id == file.object.id)
    }

    /// Whether `file` links the library called `name`, itself or through other libraries of the
    /// artifact's process.
    pub(super) fn is_linked_from(&self, file: &Subject, name: &str) -> bool {
        let mut pending = file.object.binary.needed();
        let mut seen = FxHashSet::default();
        while let Some(needed) = pending.pop() {
            if let Some(library) = self.libraries.iter().find(|library| library.name == needed)
                && !seen.contains(&needed)
            {
                pending.extend(library.object.binary.needed());
            }
            seen.insert(needed);
        }
        seen.contains(name)
    }
}

/// Applies every rule to a case. Fails if a rule cannot judge it, or if a file could not be read.
pub fn examine<'s>(case: &Case<'s>) -> Result<Examined<'s>> {
    // A file that could not be read may be why a rule failed, so that error takes precedence.
    let findings = match &case.subject.starts {
        Some(starts) => possible_starts::findings(case, starts),
        None => apply_rules(case),
    };
    case.process.files().read_log.ensure_all_were_read()?;
    let mut findings = findings?;

    // The user cannot follow a note's advice for a file that someone else has built.
    for finding in findings.iter_mut().filter(|finding| finding.level == Level::Note) {
        if !finding.is_detail && !finding.help.is_empty() {
            finding.is_detail = case.subject.is_someone_elses();
        }
    }
    if let Some(mount) = case.subject.mount() {
        for finding in &mut findings {
            name_files_as_packed(mount, finding);
        }
    }

    Ok(Examined {
        subject: case.subject,
        loader: case.process.loader_kind(),
        unserved_gpus: alternatives::unserved_gpus(case)?,
        cuda_use: CudaUse::from_case(case),
        libraries: case.process.library_ids().map(|id| LoadedLibrary::new(case, id)).collect(),
        lacks_deleted_library: lacks_deleted_library(case),
        is_foreign_library: is_foreign_library(case),
        named_in_strings: libraries_named_in_strings(case),
        artifact: Artifact { findings, ..Artifact::from_case(case) },
        expectations: expectations(case),
    })
}

/// Returns the findings of all rules. If a rule with `silences_later_rules` finds anything, only
/// that rule's findings are returned.
pub(super) fn apply_rules(case: &Case<'_>) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for rule in RULES {
        let found = (rule.check)(case)?;
        if rule.silences_later_rules && !found.is_empty() {
            return Ok(found);
        }
        findings.extend(found);
    }
    Ok(findings)
}

fn lacks_deleted_library(case: &Case<'_>) -> bool {
    case.faults().any(|request| deleted::installer_for(case, request).is_some())
}

fn is_foreign_library(case: &Case<'_>) -> bool {
    let process = &case.process;
    let mut names = process.requests.iter().map(|request| request.name.to_string_lossy());
    !is_on_this_machine(case)
        && !process.root().is_executable()
        && !names.any(|name| is_in_catalog(&name))
}

fn libraries_named_in_strings(case: &Case<'_>) -> Vec<&'static LibrarySpec> {
    let named = case.process.object_ids().flat_map(|id| sonames::in_strings_of(case, id));
    named.map(|(library, _)| library).collect()
}

fn expectations(case: &Case<'_>) -> Vec<SharedExpectation> {
    let mut expectations = Vec::new();
    for rule in RULES {
        if let Some(expectations_of_rule) = rule.shared_expectations {
            expectations.extend(expectations_of_rule(case));
        }
    }
    expectations
}
