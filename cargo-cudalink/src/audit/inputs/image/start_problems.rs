//! Detecting what keeps a command of a container from starting.

use super::programs::may_execute;
use super::shell::{Shell, is_known};
use super::start::{Follower, Importance};
use crate::audit::StartProblem;
use crate::helper::host::FileSource;
use crate::loader::Files;
use goblin::elf::header::ELFMAG;
use std::path::Path;

impl Follower<'_> {
    /// Records that an essential command or script called `name` cannot be started, unless the
    /// container has made it or finds it in an unknown directory.
    pub(super) fn record_problem(
        &self,
        problem: StartProblem,
        name: &str,
        shell: &mut Shell,
        importance: Importance,
    ) {
        if importance == Importance::Incidental {
            return;
        }
        let is_searched =
            !name.contains('/') || matches!(problem, StartProblem::MissingInterpreter { .. });
        let has_unknown_dirs = !is_known(&shell.absolute(name).to_string_lossy())
            || (is_searched && !is_known(shell.path_variable()));

        let unknown_dir_line = has_unknown_dirs.then(|| shell.line.clone());
        let problem = match self.line_that_may_make(name, shell).or(unknown_dir_line) {
            Some(line) => problem.depending_on(line),
            None => problem,
        };
        // What a script would have done to the search paths, had it started, is not known.
        if !matches!(problem, StartProblem::NotFound { .. }) {
            shell.run_unknown_code();
        }
        shell.history.problem = Some((shell.line.clone(), problem));
    }

    /// Records a problem if the image lacks the script that a shell or Python is given.
    pub(super) fn require_script(&self, script: &str, shell: &mut Shell, importance: Importance) {
        if is_known(script) && !self.has_file(script, shell) {
            self.record_problem(
                StartProblem::MissingArgument(script.to_owned()),
                script,
                shell,
                importance,
            );
        }
    }

    /// Fails if permissions keep the container's user from starting the file at `path`. `head` is
    /// the file's first bytes.
    pub(super) fn check_permissions(
        &self,
        path: &Path,
        head: &[u8],
        users_files: &Files,
    ) -> Result<(), StartProblem> {
        // An ELF program only has to be reachable here, because its own audit checks its mode. A
        // script must be executable and readable.
        let is_usable = if head.starts_with(ELFMAG) {
            users_files.exists(path)
        } else {
            may_execute(users_files, path) && users_files.content(path).is_ok()
        };
        // A directory is reported later, as neither a program nor a script.
        if is_usable || users_files.is_dir(path) {
            return Ok(());
        }

        let denied = users_files.denied_part(path).unwrap_or_else(|| path.to_owned());
        Err(StartProblem::NotExecutable(self.finder.container_path(&denied)))
    }

    /// Returns the name of a script's interpreter if the image lacks it. For a line such as
    /// `#!/usr/bin/env python`, both programs are checked.
    pub(super) fn find_missing_interpreter(
        &self,
        words: &[String],
        shell: &Shell,
    ) -> Option<String> {
        let program_count = if words.first()?.ends_with("/env") { 2 } else { 1 };
        words
            .iter()
            .filter(|word| !word.starts_with('-') && !word.contains('='))
            .take(program_count)
            .find(|name| self.finder.find(name, shell, &self.finder.all_files).is_none())
            .cloned()
    }
}
