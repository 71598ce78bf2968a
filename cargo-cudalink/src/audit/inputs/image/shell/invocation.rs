//! Following the commands that run more code: a new shell, `source`, `eval`, `exec`, and programs.

use super::super::start::{Follower, Importance};
use super::patterns::has_wildcard;
use super::state::{Flow, Shell, is_known};
use crate::audit::StartProblem;
use crate::helper::host::FileSource;
use crate::helper::util::files::with_slashes;
use std::path::Path;

/// The size of the largest script that is read.
const LARGEST_SCRIPT: u64 = 256 << 10;

/// The name under which messages refer to the code of `sh -c`.
const COMMAND_STRING: &str = "the shell's -c command";

impl Follower<'_> {
    /// Follows the shell at `program`, which is started with `arguments`. It takes its code from
    /// `-c`, or from the file that it is given.
    pub fn follow_shell(
        &mut self,
        program: &Path,
        arguments: &[String],
        mut shell: Shell,
        importance: Importance,
    ) -> Vec<Shell> {
        let (options, operands) = split_options(arguments);
        self.set_up_shell(program, &options, &mut shell);
        shell.importance = importance;

        let (name, code) = match operands {
            [code, rest @ ..] if options.contains('c') => {
                // After `-c CODE`, the next argument becomes `$0`.
                shell.arguments = rest.to_vec();
                (COMMAND_STRING.to_owned(), Some(code.clone()))
            }
            [] => match shell.input.take() {
                Some(code) => (format!("the here-document at {}", shell.line), Some(code)),
                None => return vec![shell],
            },
            [script, ..] if is_known(script) && !self.has_file(script, &shell) => {
                self.require_script(script, &mut shell, importance);
                return vec![shell];
            }
            [script, ..] => {
                shell.arguments = operands.to_vec();
                (with_slashes(&shell.absolute(script)), self.read_script(script, &shell))
            }
        };

        // A login shell or an interactive one reads files that depend on the shell and the user.
        if options.contains(['l', 'i']) {
            shell.run_unknown_code();
        }
        let startup_file = shell.environment().find(|(name, _)| *name == "BASH_ENV");
        let ways = match startup_file.map(|(_, file)| file.to_owned()) {
            Some(file) => self.source_file(&[file], shell, Importance::Incidental),
            None => vec![shell],
        };
        ways.into_iter()
            .flat_map(|way| self.run_script(&name, code.as_deref(), way, importance))
            .collect()
    }

    /// Gives a new shell its options, and the variables by which scripts tell where they run.
    fn set_up_shell(&self, program: &Path, options: &str, shell: &mut Shell) {
        let object = self.finder.all_files.object(program);
        let mentions = |text| object.as_ref().is_some_and(|object| object.mentions(text));
        shell.has_bash_commands = mentions("source");
        shell.options = options.chars().filter(|letter| "aeiu".contains(*letter)).collect();

        for name in ["BASH_VERSION", "OSTYPE", "KSH_VERSION", "ZSH_VERSION"] {
            shell.unset(name);
        }
        if mentions("BASH_VERSION") {
            shell.assign("BASH_VERSION", vec!["5".to_owned()], false);
            shell.assign("OSTYPE", vec!["linux-gnu".to_owned()], false);
        }
    }

    /// Follows `source FILE ARGUMENTS`, whose code runs in the same shell.
    pub(super) fn source_file(
        &mut self,
        words: &[String],
        mut shell: Shell,
        importance: Importance,
    ) -> Vec<Shell> {
        let Some(file) = words.first() else { return vec![shell] };
        let on_path = self.finder.find(file, &shell, &self.finder.all_files);
        let file = with_slashes(
            &on_path.map_or(shell.absolute(file), |path| self.finder.container_path(&path)),
        );

        // A file that is absent changes nothing, unless the container makes it. But dash stops at
        // it, and so may bash with `set -e`.
        let is_made = self.line_that_may_make(&file, &shell).is_some() || file.starts_with("/dev/");
        if is_known(&file) && !is_made && !self.has_file(&file, &shell) {
            // With `nullglob`, a pattern that matches nothing never gets here.
            let may_stop =
                (!shell.has_bash_commands || shell.options.contains(&'e')) && !has_wildcard(&file);
            if may_stop
                && !self.tested_paths.iter().any(|tested| Path::new(&file).starts_with(tested))
            {
                shell.record(StartProblem::MissingArgument(file));
            }
            shell.end_with_unknown_result();
            return vec![shell];
        }

        let caller = shell.clone();
        if words.len() > 1 {
            shell.set_arguments(&words[1..]);
        }
        let code = self.read_script(&file, &shell);
        let mut ends = self.run_script(&file, code.as_deref(), shell, importance);

        for end in ends.iter_mut().filter(|end| matches!(end.flow, Flow::Running | Flow::Returning))
        {
            end.flow = Flow::Running;
            end.line = caller.line.clone();
            end.assign("BASH_SOURCE", vec![caller.line.script.to_string()], false);
            if words.len() > 1 {
                end.arguments = caller.arguments.clone();
            }
        }
        ends
    }

    /// Follows the script called `name`. Its `code` is `None` if it cannot be read.
    fn run_script(
        &mut self,
        name: &str,
        code: Option<&str>,
        mut shell: Shell,
        importance: Importance,
    ) -> Vec<Shell> {
        match code {
            Some(code) if is_known(code) && self.spend_steps(code.len() / 64) => {
                shell.line.script = name.into();
                shell.assign("BASH_SOURCE", vec![name.to_owned()], false);
                let command = self.scripts.get(code);
                self.run(&command, vec![shell], importance)
            }
            _ => {
                shell.run_unknown_code();
                vec![shell]
            }
        }
    }

    pub(super) fn run_eval(
        &mut self,
        code: &str,
        shell: Shell,
        importance: Importance,
    ) -> Vec<Shell> {
        let line = shell.line.clone();
        // Empty lines in front give the code's commands the line number of `eval`.
        let code = "\n".repeat(line.number.saturating_sub(1)) + code;
        self.run_script(&line.script, Some(&code), shell, importance)
    }

    pub(super) fn run_exec(&mut self, mut words: &[String], shell: Shell) -> Vec<Shell> {
        let mut process = shell.child();
        while let [option, rest @ ..] = words
            && option.starts_with('-')
        {
            if option.contains('c') {
                process.clear_variables();
            }
            // `-a` takes the name that the program sees as its own.
            words = if option.ends_with('a') { rest.get(1..).unwrap_or_default() } else { rest };
        }
        if words.is_empty() {
            return vec![shell];
        }

        let mut ends = self.follow_command(words, process, shell.importance);
        for end in ends.iter_mut().filter(|end| end.flow != Flow::Exited) {
            end.flow = Flow::Replaced;
        }
        ends
    }

    /// Follows a program that the shell starts and waits for.
    pub(super) fn run_child(
        &mut self,
        words: &[String],
        shell: &Shell,
        importance: Importance,
    ) -> Vec<Shell> {
        let ends = self.follow_command(words, shell.child(), importance);
        if importance == Importance::Incidental {
            self.record_command(words, shell);
        }

        let mut ways = Vec::new();
        for end in ends {
            let mut way = shell.clone();
            way.end_with_unknown_result();
            if importance == Importance::Essential && end.has_given_up() {
                way.flow = Flow::Exited;
            }
            ways.push(Shell { history: end.history, ..way });
        }
        ways
    }

    /// Reads a script of the image. Returns `None` if the file is missing or too large.
    pub fn read_script(&self, file: &str, shell: &Shell) -> Option<String> {
        let files = &self.finder.all_files;
        let path = files.rooted(&shell.absolute(file));
        if !files.is_file(&path) || files.size(&path)? > LARGEST_SCRIPT {
            return None;
        }
        // A shell drops NUL bytes.
        Some(files.text(&path).replace('\0', ""))
    }
}

/// Splits a shell's arguments into the letters of its options, and the arguments after those.
fn split_options(mut arguments: &[String]) -> (String, &[String]) {
    let mut letters = String::new();
    while let [option, rest @ ..] = arguments
        && option.starts_with(['-', '+'])
    {
        let takes_value = match option.as_str() {
            "--login" => {
                letters.push('l');
                false
            }
            "--rcfile" | "--init-file" => true,
            long if long.starts_with("--") => false,
            short => {
                letters += short.strip_prefix('-').unwrap_or_default();
                short.ends_with(['o', 'O'])
            }
        };
        arguments = if takes_value { rest.get(1..).unwrap_or_default() } else { rest };
    }
    (letters, arguments)
}
