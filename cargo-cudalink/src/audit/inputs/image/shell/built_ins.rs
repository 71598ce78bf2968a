//! Following a simple command: assignments, the shell's built-in commands, and the few programs
//! with which scripts compute paths.

use super::super::start::{Follower, Importance};
use super::expand::{Field, LONGEST_VALUE};
use super::state::{Flow, Shell, UNKNOWN, is_known, is_variable_name, parse_assignment};
use super::syntax::{AssignedValue, Assignment, SimpleCommand, Status};
use crate::helper::util::files::with_slashes;
use std::path::{Component, Path, PathBuf};

/// The built-in commands that change nothing that the audit tracks.
const HARMLESS: [&str; 15] = [
    "alias", "bg", "disown", "enable", "fg", "hash", "jobs", "kill", "shopt", "trap", "type",
    "ulimit", "umask", "unalias", "wait",
];

/// The built-in commands that give unknown values to the variables which they name.
const READING: [&str; 6] = ["read", "getopts", "mapfile", "readarray", "let", "printf"];

impl Follower<'_> {
    pub(super) fn run_simple_command(
        &mut self,
        command: &SimpleCommand,
        mut shell: Shell,
        importance: Importance,
    ) -> Vec<Shell> {
        shell.line.number = command.line;
        let fields = self.expand_words(&command.words, &mut shell);
        if shell.flow != Flow::Running {
            return vec![shell];
        }
        if fields.is_empty() {
            shell.status = Status::Success;
            self.assign_all(&command.assignments, &mut shell);
            return vec![shell];
        }

        // The assignments before a command hold only for that command.
        let before = shell.clone();
        self.assign_all(&command.assignments, &mut shell);
        for assignment in &command.assignments {
            shell.set_exported(&assignment.name, true);
        }

        if let Some(input) = &command.input {
            shell.input = Some(self.expand_word(input, &mut shell).text);
        }
        if shell.flow != Flow::Running {
            return vec![shell];
        }

        let mut ends = match shell.functions.get(fields[0].text.as_str()) {
            Some(function) => {
                self.call_function(function, &texts(&fields[1..]), &shell, importance)
            }
            None => self.run_named_command(&fields, &command.declarations, shell, importance),
        };
        for end in ends.iter_mut().filter(|end| end.flow == Flow::Running) {
            end.input = before.input.clone();
            for Assignment { name, .. } in &command.assignments {
                end.restore(name, before.variables.get(name.as_str()).cloned());
            }
        }
        ends
    }

    fn assign_all(&mut self, assignments: &[Assignment], shell: &mut Shell) {
        for Assignment { name, value, appends } in assignments {
            let (earlier, was_setting) =
                if *appends { shell.values_of(name) } else { (None, false) };
            let mut values = earlier.unwrap_or_default();
            let fields = match value {
                AssignedValue::Scalar(word) => vec![self.expand_word(word, shell)],
                AssignedValue::Array(_) if !shell.has_bash_commands => {
                    return shell
                        .stop("this shell has no arrays", "start the script with `#!/bin/bash`");
                }
                AssignedValue::Array(words) => self.expand_words(words, shell),
            };

            values.extend(texts(&fields));
            if matches!(value, AssignedValue::Scalar(_)) {
                values = vec![values.concat()];
            }
            if !values.iter().all(|value| is_known(value)) {
                shell.status = Status::Unknown;
            }
            if values.iter().map(|value| value.len() + 1).sum::<usize>() > LONGEST_VALUE {
                values = vec![UNKNOWN.into()];
            }
            shell.assign(name, values, was_setting || fields.iter().any(|field| field.is_setting));
        }
    }

    /// Follows a command that is no function. `fields` are its name and arguments.
    fn run_named_command(
        &mut self,
        mut fields: &[Field],
        declarations: &[Assignment],
        mut shell: Shell,
        importance: Importance,
    ) -> Vec<Shell> {
        while let [prefix, name, ..] = fields
            && ["command", "builtin"].contains(&prefix.text.as_str())
            && !name.text.starts_with('-')
        {
            fields = &fields[1..];
        }
        let words = texts(fields);
        let (name, arguments) = (words[0].as_str(), &words[1..]);
        let count: Option<usize> = arguments.first().map_or(Some(1), |word| word.parse().ok());
        let earlier_status = std::mem::replace(&mut shell.status, Status::Success);

        match name {
            "exec" => return self.run_exec(arguments, shell),
            "eval" => return self.run_eval(&arguments.join(" "), shell, importance),
            "source" if !shell.has_bash_commands => shell.status = Status::Failure,
            "." | "source" => return self.source_file(arguments, shell, importance),
            ":" | "true" => {}
            "false" => shell.status = Status::Failure,
            "test" => shell.status = self.test_command(&fields[1..], &shell),
            "[" => shell.status = self.test_command(&fields[1..fields.len().max(2) - 1], &shell),
            "exit" | "return" => {
                shell.flow = if name == "exit" { Flow::Exited } else { Flow::Returning };
                shell.status = match count {
                    _ if arguments.is_empty() => earlier_status,
                    Some(code) => Status::from(code == 0),
                    None => Status::Unknown,
                };
            }
            "break" => shell.flow = Flow::Leaving { loops: count.unwrap_or(1), continues: false },
            "continue" => {
                shell.flow =
                    Flow::Leaving { loops: count.unwrap_or(1).saturating_sub(1), continues: true }
            }
            "shift" => shift(&mut shell, count),
            "set" => set(&mut shell, arguments),
            "unset" if arguments.first().is_some_and(|option| option == "-f") => {
                shell.functions.retain(|name, _| !arguments.iter().any(|word| **word == **name));
            }
            "unset" => operands(arguments).for_each(|variable| shell.unset(variable)),
            "export" | "declare" | "typeset" | "local" | "readonly" => {
                self.declare(name, arguments, declarations, &mut shell)
            }
            "cd" | "pushd" | "popd" => self.change_dir(name, arguments, &mut shell),
            "command" => shell.end_with_unknown_result(),
            _ if HARMLESS.contains(&name) => shell.end_with_unknown_result(),
            _ => match self.known_output(name, arguments, &shell) {
                Some(output) if shell.output.len() < LONGEST_VALUE => shell.output += &output,
                Some(_) => shell.output = UNKNOWN.into(),
                None if READING.contains(&name) => read_into_variables(name, arguments, &mut shell),
                None => return self.run_child(&words, &shell, importance),
            },
        }
        vec![shell]
    }

    /// Follows `export` and its like. `arguments` are the words that are not among `declarations`.
    fn declare(
        &mut self,
        command: &str,
        arguments: &[String],
        declarations: &[Assignment],
        shell: &mut Shell,
    ) {
        let has_option =
            |letter| arguments.iter().any(|word| word.starts_with('-') && word.contains(letter));
        // A word such as `$(cat .env)` may be any assignment.
        let names_unknown =
            operands(arguments).any(|word| !is_known(word) && parse_assignment(word).is_none());
        if names_unknown || (command != "export" && has_option('n')) {
            return shell.run_unknown_code();
        }

        let mut names: Vec<&str> =
            declarations.iter().map(|assignment| assignment.name.as_str()).collect();
        names.extend(
            operands(arguments).map(|word| parse_assignment(word).map_or(word, |(name, _)| name)),
        );
        let is_local = shell.is_in_function
            && ["local", "declare", "typeset"].contains(&command)
            && !has_option('g');
        if is_local {
            for name in &names {
                shell.hidden_by_locals.push(((*name).into(), shell.variables.get(*name).cloned()));
            }
        }

        self.assign_all(declarations, shell);
        for word in operands(arguments) {
            match parse_assignment(word) {
                Some((name, value)) => shell.assign(name, vec![value.to_owned()], true),
                None if is_local => shell.unset(word),
                None => {}
            }
        }
        if command == "export" || has_option('x') {
            names.iter().for_each(|name| shell.set_exported(name, !has_option('n')));
        }
        shell.status = Status::Success;
    }

    fn change_dir(&self, command: &str, arguments: &[String], shell: &mut Shell) {
        const STACK: &str = "DIRSTACK";
        let mut stack = shell.values_of(STACK).0.unwrap_or_default();
        let dir = if command == "popd" {
            stack.pop()
        } else {
            operands(arguments).next().map(str::to_owned)
        };
        if command == "pushd" {
            stack.push(with_slashes(&shell.working_dir));
        }
        if command != "cd" {
            shell.assign(STACK, stack, false);
        }

        let dir =
            dir.map_or(format!("/{UNKNOWN}").into(), |dir| without_dots(&shell.absolute(&dir)));
        let files = &self.finder.all_files;
        if !files.is_dir(&files.rooted(&dir)) {
            shell.status = Status::Unknown;
        }
        shell.working_dir = dir;
    }

    /// Returns what a command prints, if it is one of those with which scripts compute paths.
    fn known_output(&self, name: &str, arguments: &[String], shell: &Shell) -> Option<String> {
        let files = &self.finder.all_files;
        let real = |path: &Path| self.finder.container_path(&files.real(&files.rooted(path)));
        let arguments: Vec<&str> =
            arguments.iter().map(String::as_str).filter(|word| *word != "--").collect();

        let path = match (name.rsplit('/').next()?, arguments.as_slice()) {
            ("echo", [option, ..]) if option.starts_with('-') => return Some(UNKNOWN.into()),
            ("echo", words) => return Some(words.join(" ") + "\n"),
            ("uname", [] | ["-s"]) => "Linux".into(),
            ("uname", ["-m"]) => self.image.arch()?.name().into(),
            ("pwd", []) => shell.working_dir.clone(),
            ("pwd", ["-P"]) => real(&shell.working_dir),
            (_, [.., path]) if !is_known(path) => return None,
            ("readlink", ["-f" | "-e", path]) | ("realpath", [path]) => real(&shell.absolute(path)),
            ("readlink", [path]) => files.link_target(&files.rooted(&shell.absolute(path)))?,
            ("basename", [path]) => Path::new(path).file_name()?.into(),
            ("dirname", [path]) if !path.contains('/') => ".".into(),
            ("dirname", [path]) => Path::new(path).parent()?.to_owned(),
            _ => return None,
        };
        Some(with_slashes(&path) + "\n")
    }
}

fn texts(fields: &[Field]) -> Vec<String> {
    fields.iter().map(|field| field.text.clone()).collect()
}

fn operands(arguments: &[String]) -> impl Iterator<Item = &str> {
    arguments.iter().map(String::as_str).filter(|word| !word.starts_with('-'))
}

fn shift(shell: &mut Shell, count: Option<usize>) {
    let dropped = count.and_then(|count| shell.arguments.get(1..=count));
    match dropped {
        Some(dropped) if dropped.iter().all(|argument| is_known(argument)) => {
            shell.arguments.drain(1..=dropped.len());
        }
        None if count.is_some() => shell.status = Status::Failure,
        // An unknown argument may stand for any number of them.
        _ => {
            shell.arguments.truncate(1);
            shell.arguments.push(UNKNOWN.into());
        }
    }
}

/// Follows `set`, which takes options and then the script's new arguments.
fn set(shell: &mut Shell, mut arguments: &[String]) {
    while let [option, rest @ ..] = arguments
        && option.starts_with(['-', '+'])
        && option != "--"
    {
        let long_name = if option.ends_with('o') { rest.first() } else { None };
        let long_letter = match long_name.map(String::as_str) {
            Some("allexport") => Some('a'),
            Some("errexit") => Some('e'),
            Some("nounset") => Some('u'),
            _ => None,
        };
        for letter in option.chars().filter(|letter| "aeu".contains(*letter)).chain(long_letter) {
            if option.starts_with('-') {
                shell.options.insert(letter);
            } else {
                shell.options.remove(&letter);
            }
        }
        arguments = &rest[long_name.iter().len()..];
    }

    if let [first, rest @ ..] = arguments {
        shell.set_arguments(if first == "--" { rest } else { arguments });
    }
}

fn read_into_variables(command: &str, arguments: &[String], shell: &mut Shell) {
    if command != "printf" || arguments.first().is_some_and(|option| option == "-v") {
        let names = arguments
            .iter()
            .map(|word| parse_assignment(word).map_or(word.as_str(), |(name, _)| name));
        names.filter(|name| is_variable_name(name)).for_each(|name| shell.forget(name));
    }
    shell.end_with_unknown_result();
}

/// Removes `.` and `..` from a path without looking at symlinks, as `cd` does.
fn without_dots(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir if is_known(&clean.to_string_lossy()) => {
                clean.pop();
            }
            _ => clean.push(part),
        }
    }
    with_slashes(&clean).into()
}
