//! What happens when a container of an image starts, summed up over all ways through its scripts.

use super::process_settings::ProcessSettings;
use super::shell::Shell;
use crate::audit::{FileChange, ScriptLine, StartProblem};
use crate::helper::util::text::push_unique;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The result of following an image's entry point.
#[derive(Debug, Default)]
pub struct Startup {
    pub programs: Vec<StartedProgram>,
    /// Whether the entry point is the application itself, rather than a script, a launcher or an
    /// interpreter.
    pub is_direct: bool,
    /// The possible settings for files that an interpreter or the application may load or start
    /// later. There is at least one.
    pub worker_settings: Vec<ProcessSettings>,
    /// The line whose command becomes the main process, if that command is unknown.
    pub unknown_command: Option<ScriptLine>,
    /// The programs of the driver that the container runs, such as `nvidia-smi`.
    pub injected_programs: Vec<String>,
    pub file_changes: Vec<FileChange>,
    pub problems: Vec<StartProblem>,
    /// For each way, the programs that are started on it.
    pub(super) ways: Vec<BTreeSet<PathBuf>>,
}

/// An ELF program that a container starts.
#[derive(Debug)]
pub struct StartedProgram {
    pub path: PathBuf,
    /// The possible settings that it starts with. There is at least one.
    pub settings: Vec<ProcessSettings>,
    /// The first line that starts it.
    pub line: ScriptLine,
    /// Whether the image exists to run this program. That is assumed if the image's command line
    /// names the program, and the program is not a shell, a launcher or an interpreter.
    pub is_application: bool,
}

impl Startup {
    /// Records one start of a program.
    pub(super) fn add_start(&mut self, path: &Path, shell: &Shell, is_application: bool) {
        let settings = ProcessSettings::from_shell(shell);
        if let Some(known) = self.programs.iter_mut().find(|program| program.path == path) {
            push_unique(&mut known.settings, settings);
            known.is_application |= is_application;
            return;
        }
        let (path, line) = (path.to_owned(), shell.line.clone());
        self.programs.push(StartedProgram { path, settings: vec![settings], line, is_application });
    }

    /// Records how the ways through the entry point end. A way on which a script gives up does not
    /// count, unless all do.
    pub(super) fn add_ends(&mut self, mut ends: Vec<Shell>) {
        if !ends.iter().all(Shell::has_given_up) {
            ends.retain(|end| !end.has_given_up());
        }

        let mut problems = ends.iter().map(|end| end.history.problem.as_ref());
        let always_fails =
            problems.all(|problem| problem.is_some_and(|(_, problem)| problem.is_certain()));
        for (line, problem) in ends.iter().filter_map(|end| end.history.problem.clone()) {
            let is_as_stated = always_fails || !problem.is_certain();
            push_unique(
                &mut self.problems,
                if is_as_stated { problem } else { problem.depending_on(line) },
            );
        }

        for settings in ends.iter().filter_map(|end| end.history.workers.clone()) {
            push_unique(&mut self.worker_settings, settings);
        }
        // If no worker was found, assume that one starts unseen, with the settings of the end.
        if self.worker_settings.is_empty() {
            for end in &ends {
                push_unique(&mut self.worker_settings, ProcessSettings::from_shell(end));
            }
        }
        self.ways = ends.into_iter().map(|end| end.history.programs).collect();
    }

    /// Whether a program is started on every way.
    pub fn always_starts(&self, program: &Path) -> bool {
        self.ways.iter().all(|way| way.contains(program))
    }

    /// Lists the programs that are started only on ways without `program`.
    pub fn alternatives_to(&self, program: &Path) -> Vec<PathBuf> {
        let (with, without): (Vec<_>, Vec<_>) =
            self.ways.iter().partition(|way| way.contains(program));
        let mut others: BTreeSet<&PathBuf> = without.into_iter().flatten().collect();
        others.retain(|other| !with.iter().any(|way| way.contains(*other)));
        others.into_iter().cloned().collect()
    }
}
