//! Judges a file in an image that may start in more than one way, because a script decides that.
//!
//! If the file loads on every way, it passes. If it loads on none, it fails. Otherwise the audit
//! cannot tell, and its errors become warnings that name the script's line.

use super::advice::dir_of_packed_copy;
use super::case::Case;
use super::examine::apply_rules;
use super::finding::{Finding, Level};
use super::judge::is_load_error;
use super::run_time;
use super::subject::Subject;
use crate::helper::util::files::name_of;
use crate::helper::util::text::push_unique;
use crate::loader::{LoadOptions, LoaderSystem};
use anyhow::Result;
use std::fmt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// A line of a script in an image. The default stands for the image's own command.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ScriptLine {
    /// The script's path in the container.
    pub script: Rc<str>,
    pub number: usize,
}

impl fmt::Display for ScriptLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.script.is_empty() {
            return f.write_str("the image's command");
        }
        write!(f, "line {} of {}", self.number, self.script)
    }
}

/// A command of a start script that may write files.
#[derive(Clone, Debug, PartialEq)]
pub struct FileChange {
    /// The command's arguments, as paths in the container.
    pub paths: Vec<PathBuf>,
    /// Whether the command installs software, so that it may make any file.
    pub is_installation: bool,
    pub line: ScriptLine,
}

impl FileChange {
    /// Whether the command may make a file called `name`, which is looked for in `dirs`.
    pub fn may_make(&self, name: &str, dirs: &[PathBuf]) -> bool {
        self.is_installation
            || self.paths.iter().any(|path| name_of(path) == name || dirs.contains(path))
    }
}

/// The ways in which a file of an image may start.
#[derive(Debug)]
pub struct PossibleStarts {
    /// The machine of each way. The first is the subject's own.
    pub machines: Vec<Rc<LoaderSystem>>,
    /// What the way depends on, such as "line 3 of /start.sh".
    pub cause: String,
    pub file_changes: Rc<[FileChange]>,
}

/// The findings of one way.
#[derive(Debug)]
struct Verdict {
    findings: Vec<Finding>,
    /// Whether the way supposes that unknown directories hold nothing, although the image has
    /// libraries that the file lacks.
    is_worst_case: bool,
}

/// Returns the findings for a case, over all the ways in which its file may start.
pub(super) fn findings(case: &Case<'_>, starts: &PossibleStarts) -> Result<Vec<Finding>> {
    let mut verdicts = judge_machine(case, starts)?;
    for machine in &starts.machines[1..] {
        let object =
            machine.files.object(&case.subject.path).unwrap_or(case.subject.object.clone());
        let subject = Subject { machine: machine.clone(), object, ..case.subject.clone() };
        verdicts
            .extend(judge_machine(&run_time::load(&subject, &LoadOptions::default())?, starts)?);
    }
    Ok(combine(verdicts, &starts.cause))
}

/// Judges a case. If its library path has unknown directories, it is also judged as if they led to
/// every library that it lacks and that the image has.
fn judge_machine(case: &Case<'_>, starts: &PossibleStarts) -> Result<Vec<Verdict>> {
    let mut verdicts = vec![Verdict { findings: judge_way(case, starts)?, is_worst_case: false }];
    if !case.process.environment().is_library_path_incomplete {
        return Ok(verdicts);
    }

    let mut options = LoadOptions::default();
    let mut best_case = None;
    while add_dirs_of_copies(best_case.as_ref().unwrap_or(case), &mut options.library_path) {
        best_case = Some(run_time::load(case.subject, &options)?);
    }
    if let Some(best_case) = best_case {
        verdicts[0].is_worst_case = true;
        verdicts.push(Verdict { findings: judge_way(&best_case, starts)?, is_worst_case: false });
    }
    Ok(verdicts)
}

/// Adds the directories that have the libraries which a case lacks. Returns whether any is new.
fn add_dirs_of_copies(case: &Case<'_>, dirs: &mut Vec<PathBuf>) -> bool {
    let count_before = dirs.len();
    for dir in case.faults().filter_map(|request| dir_of_packed_copy(case, request)) {
        push_unique(dirs, dir);
    }
    dirs.len() > count_before
}

/// Applies the rules to one way. A library that the script may make first is no certain error.
fn judge_way(case: &Case<'_>, starts: &PossibleStarts) -> Result<Vec<Finding>> {
    let mut findings = apply_rules(case)?;
    let root = case.process.files().rooted("/".as_ref());

    for request in case.faults() {
        let name = name_of(request.name.as_ref());
        let searched = case.process.searched(request);
        let in_root = searched.iter().filter_map(|place| place.dir.strip_prefix(&root).ok());
        let dirs: Vec<PathBuf> = in_root.map(|dir| Path::new("/").join(dir)).collect();

        let Some(change) = starts.file_changes.iter().find(|change| change.may_make(&name, &dirs))
        else {
            continue;
        };
        for finding in
            findings.iter_mut().filter(|own| own.is_error() && name_of(own.name.as_ref()) == name)
        {
            finding.cannot_tell(&change.line.to_string());
        }
    }
    Ok(findings)
}

/// Keeps the findings that every way has, and lowers the others.
fn combine(mut verdicts: Vec<Verdict>, cause: &str) -> Vec<Finding> {
    if verdicts.len() == 1 {
        return verdicts.remove(0).findings;
    }
    let is_on_every_way = |finding: &Finding| {
        verdicts.iter().all(|verdict| {
            verdict.findings.iter().any(|own| is_same(own, finding) && own.level <= finding.level)
        })
    };
    let never_loads = verdicts.iter().all(|verdict| verdict.findings.iter().any(is_load_error));

    let mut combined: Vec<Finding> = Vec::new();
    for (position, verdict) in verdicts.iter().enumerate() {
        for finding in &verdict.findings {
            let is_new = finding.level != Level::Note
                && !combined.iter().any(|own| is_same(own, finding) && own.level != Level::Note);
            if position > 0 && !is_new {
                continue;
            }

            let mut finding = finding.clone();
            let is_why_it_fails = never_loads && is_load_error(&finding) && !verdict.is_worst_case;
            if finding.level != Level::Note && !is_why_it_fails && !is_on_every_way(&finding) {
                finding.cannot_tell(cause);
            }
            if !combined.iter().any(|own| own.message == finding.message) {
                combined.push(finding);
            }
        }
    }
    combined
}

fn is_same(first: &Finding, second: &Finding) -> bool {
    first.code == second.code && first.name == second.name
}
