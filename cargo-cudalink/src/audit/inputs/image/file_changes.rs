//! Recording what a start script may do to the image's files before the application runs.

use super::shell::{Shell, UNKNOWN, is_known};
use super::start::Follower;
use crate::audit::{FileChange, ScriptLine};
use crate::helper::util::files::{dir_of, name_of, with_slashes};
use crate::helper::util::text::push_unique;
use crate::loader::ldconfig;
use std::path::{Path, PathBuf};

/// A command with one of these arguments may add any file, as `pip install` and `uv sync` do.
const INSTALLING_WORDS: [&str; 3] = ["install", "sync", "build"];

/// The common commands that name files and directories without making a program or library.
const MAKING_NOTHING: [&str; 11] =
    ["cat", "chgrp", "chown", "find", "grep", "ldconfig", "ldd", "ls", "mkdir", "rm", "stat"];

/// The most commands that are recorded. Scripts in images have a few dozen.
const MAX_CHANGES: usize = 1000;

impl Follower<'_> {
    /// Records that a command may have made the files which its arguments name.
    pub(super) fn record_command(&mut self, words: &[String], shell: &Shell) {
        if let [name, arguments @ ..] = words
            && !MAKING_NOTHING.contains(&&*name_of(name.as_ref()))
        {
            self.record_file_change(arguments.to_vec(), shell);
        }
    }

    /// Records that a command's `output` is written to `files`.
    pub(super) fn record_output(&mut self, files: Vec<String>, output: &str, shell: &mut Shell) {
        let is_config = |file: &String| {
            file == ldconfig::CONFIG
                || (file.starts_with("/etc/ld.so.conf.d/") && file.ends_with(".conf"))
        };
        if files.iter().all(is_config) {
            shell.history.configured_dirs.extend(output.lines().map(str::to_owned));
        } else {
            self.record_file_change(files, shell);
        }
    }

    /// Records that the files which `words` name may have been written.
    fn record_file_change(&mut self, words: Vec<String>, shell: &Shell) {
        let change = FileChange {
            paths: words.iter().map(|word| shell.absolute(word)).collect(),
            is_installation: words.iter().any(|word| INSTALLING_WORDS.contains(&word.as_str())),
            line: shell.line.clone(),
        };
        if self.startup.file_changes.len() < MAX_CHANGES {
            push_unique(&mut self.startup.file_changes, change);
        }
    }

    /// Finds an earlier line that may have made the command or script `name`.
    pub(super) fn line_that_may_make(&self, name: &str, shell: &Shell) -> Option<ScriptLine> {
        let dirs: Vec<PathBuf> = if name.contains('/') {
            vec![dir_of(&shell.absolute(name)).to_owned()]
        } else {
            shell.path_variable().split(':').map(|dir| shell.absolute(dir)).collect()
        };
        let mut changes = self.startup.file_changes.iter();
        changes
            .find(|change| change.may_make(&name_of(Path::new(name)), &dirs))
            .map(|change| change.line.clone())
    }

    /// Follows `ldconfig`, which makes the loader's cache anew.
    pub(super) fn follow_ldconfig(&self, arguments: &[String], shell: &mut Shell) {
        let (options, operands): (Vec<_>, Vec<_>) =
            arguments.iter().partition(|word| word.starts_with('-'));
        if options.iter().any(|option| option.contains(['p', 'N'])) {
            return;
        }

        let mut changed = self.startup.file_changes.iter().flat_map(|change| &change.paths);
        let has_new_config = changed.any(|path| path.to_string_lossy().contains("/ld.so.conf"));
        let is_root = self.files_as_user(shell).storage.user.is_none_or(|user| user.is_root());
        let is_modelled =
            is_root && !has_new_config && options.iter().all(|option| *option == "-v");

        let dirs = if is_modelled && operands.iter().all(|dir| is_known(dir)) {
            let named = operands.iter().map(|dir| with_slashes(&shell.absolute(dir)));
            named.chain(shell.history.configured_dirs.clone()).collect()
        } else if is_root || has_new_config || !operands.is_empty() {
            vec![UNKNOWN.into()]
        } else {
            return;
        };
        shell.history.ldconfig = Some((shell.line.clone(), dirs));
    }
}
