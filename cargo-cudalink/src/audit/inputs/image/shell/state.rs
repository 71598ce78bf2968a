//! The state of a shell, or of another process, on one way through a container's start.

use super::super::process_settings::{ProcessSettings, affects_loading};
use super::super::start::Importance;
use super::syntax::{Command, Status};
use crate::audit::{ScriptLine, StartProblem};
use crate::helper::util::files::with_slashes;
use crate::helper::util::text::push_unique;
use crate::vfs::image::ImageConfig;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

/// The placeholder in a value for text that only running the script would reveal. No real value can
/// hold this character.
pub const UNKNOWN: char = '\0';

/// The variable whose directories the loader searches.
pub const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

/// What is known of a process in a container. A value may hold [`UNKNOWN`].
#[derive(Clone, Debug, PartialEq)]
pub struct Shell {
    pub(super) variables: BTreeMap<Rc<str>, Variable>,
    pub(super) functions: BTreeMap<Rc<str>, Function>,
    /// The variables that the current function has made local, with what they were before.
    pub(super) hidden_by_locals: Vec<(Rc<str>, Option<Variable>)>,
    pub(super) is_in_function: bool,
    /// The letters of the options that are on, such as the `a` of `set -a`.
    pub(super) options: BTreeSet<char>,
    /// The here-document that the current command reads.
    pub(super) input: Option<String>,
    /// The working directory, as an absolute path in the container.
    pub working_dir: PathBuf,
    /// The positional parameters, starting with `$0`.
    pub(super) arguments: Vec<String>,
    /// The user that a launcher such as gosu has changed to.
    pub user: Option<String>,
    /// The command that is being followed.
    pub line: ScriptLine,
    /// The lines that have changed how libraries are found.
    pub search_lines: Vec<ScriptLine>,
    /// The line that has given `LD_LIBRARY_PATH` an unknown part.
    pub unknown_path_line: Option<ScriptLine>,
    /// How much the container depends on this process, and so on a command that it runs by `exec`.
    pub(super) importance: Importance,
    /// Whether the shell has `source` and `[[`, which dash lacks.
    pub(super) has_bash_commands: bool,
    /// What the current command substitution has printed.
    pub(super) output: String,
    pub(super) status: Status,
    pub flow: Flow,
    pub history: History,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Variable {
    /// The value, or the elements of an array. A variable that is not set has none.
    pub values: Rc<[String]>,
    pub is_exported: bool,
    /// Whether the value comes from the container's environment, which `docker run -e` may change.
    /// A condition on such a value is unknown.
    pub is_setting: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Function {
    pub body: Arc<Command>,
    /// The script that defines the function.
    pub script: Rc<str>,
}

/// Whether a shell goes on with its next command.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flow {
    Running,
    /// The shell leaves this many loops, and then may start the next round of the loop around them.
    Leaving {
        loops: usize,
        continues: bool,
    },
    Returning,
    /// The shell has become another program, by `exec`.
    Replaced,
    Exited,
}

/// What has happened in the container on one way. It passes from each process to its parent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    /// The programs that were started and are judged.
    pub programs: BTreeSet<PathBuf>,
    /// The combined settings of the *workers*: the interpreters and applications, which may load or
    /// start more than the audit can see.
    pub workers: Option<ProcessSettings>,
    /// The directories that scripts have added to the configuration of `ldconfig`.
    pub configured_dirs: Vec<String>,
    /// The line that has run `ldconfig`, with the directories that it added to the loader's cache.
    pub ldconfig: Option<(ScriptLine, Vec<String>)>,
    /// Why the container's main process could not be started, and on which line.
    pub problem: Option<(ScriptLine, StartProblem)>,
}

impl History {
    /// Combines a worker's settings with those of the earlier workers.
    pub fn add_worker(&mut self, settings: ProcessSettings) {
        self.workers = Some(match self.workers.take() {
            Some(earlier) => earlier.combine(settings),
            None => settings,
        });
    }
}

impl Shell {
    /// Returns the state in which a container of an image with this configuration starts.
    pub fn new(config: &ImageConfig) -> Self {
        let mut shell = Self {
            variables: BTreeMap::new(),
            functions: BTreeMap::new(),
            hidden_by_locals: Vec::new(),
            is_in_function: false,
            options: BTreeSet::new(),
            input: None,
            working_dir: config.working_dir(),
            arguments: Vec::new(),
            user: None,
            line: ScriptLine::default(),
            search_lines: Vec::new(),
            unknown_path_line: None,
            importance: Importance::Essential,
            has_bash_commands: true,
            output: String::new(),
            status: Status::Success,
            flow: Flow::Running,
            history: History::default(),
        };

        let home = config.runs_as_root().then_some(("HOME", "/root"));
        let path = ("PATH", config.path_variable());
        for (name, value) in home.into_iter().chain([path]).chain(config.variables()) {
            let is_setting = !affects_loading(name);
            let variable =
                Variable { values: [value.to_owned()].into(), is_exported: true, is_setting };
            shell.variables.insert(name.into(), variable);
        }
        shell
    }

    /// Estimates the work of copying or comparing this state, in the steps that a command takes.
    pub(super) fn cost_of_copy(&self) -> usize {
        let text_size: usize = self.arguments.iter().map(String::len).sum();
        1 + (self.variables.len() + self.functions.len()) / 64
            + self.arguments.len() / 8
            + text_size / 1024
    }

    /// Returns the state in which a child process starts.
    pub fn child(&self) -> Self {
        let mut child = Self {
            functions: BTreeMap::new(),
            hidden_by_locals: Vec::new(),
            is_in_function: false,
            options: BTreeSet::new(),
            output: String::new(),
            status: Status::Success,
            ..self.clone()
        };
        child.variables.retain(|_, variable| variable.is_exported);
        child
    }

    /// Assigns to a variable. An exported variable stays exported.
    pub(super) fn assign(&mut self, name: &str, values: Vec<String>, is_setting: bool) {
        self.note_change_of(name);
        let variable = self.variables.entry(name.into()).or_default();
        if name == LIBRARY_PATH && is_known(&variable.values.concat()) {
            self.unknown_path_line = (!is_known(&values.concat())).then(|| self.line.clone());
        }
        let is_exported = variable.is_exported || self.options.contains(&'a');
        *variable = Variable { values: values.into(), is_exported, is_setting };
    }

    /// Gives a variable an unknown value.
    pub(super) fn forget(&mut self, name: &str) {
        self.assign(name, vec![UNKNOWN.into()], false);
    }

    /// Sets and exports a variable, as `export name=value` does.
    pub fn export(&mut self, name: &str, value: &str) {
        self.assign(name, vec![value.to_owned()], false);
        self.set_exported(name, true);
    }

    /// Decides whether child processes inherit a variable.
    pub(super) fn set_exported(&mut self, name: &str, is_exported: bool) {
        self.note_change_of(name);
        let (values, is_setting) = self.values_of(name);
        let values = values.unwrap_or_default().into();
        self.variables.insert(name.into(), Variable { values, is_exported, is_setting });
    }

    /// Removes a variable, as `unset` does.
    pub fn unset(&mut self, name: &str) {
        self.note_change_of(name);
        self.variables.insert(name.into(), Variable::default());
    }

    /// Puts a variable back as it was `earlier`, which is `None` if it did not exist.
    pub(super) fn restore(&mut self, name: &str, earlier: Option<Variable>) {
        match earlier {
            Some(variable) => self.variables.insert(name.into(), variable),
            None => self.variables.remove(name),
        };
    }

    /// Replaces `$1` and the arguments after it. `$0` stays.
    pub(super) fn set_arguments(&mut self, arguments: &[String]) {
        self.arguments.resize(1, String::new());
        self.arguments.extend_from_slice(arguments);
    }

    /// Removes all variables, as `env -i` does.
    pub fn clear_variables(&mut self) {
        self.note_change_of(LIBRARY_PATH);
        self.variables.clear();
        // This is what `execvp` searches without `PATH`.
        self.export("PATH", "/bin:/usr/bin");
    }

    fn note_change_of(&mut self, name: &str) {
        if affects_loading(name) {
            push_unique(&mut self.search_lines, self.line.clone());
        }
    }

    /// Returns the values of a parameter, or `None` if it is not set. The second result says
    /// whether `docker run -e` may change that.
    pub(super) fn values_of(&self, name: &str) -> (Option<Vec<String>>, bool) {
        let arguments = self.arguments.get(1..).unwrap_or_default();
        let value = match (name, name.parse::<usize>()) {
            (_, Ok(position)) => self.arguments.get(position).cloned(),
            ("@", _) => return (Some(arguments.to_vec()), false),
            ("-", _) => Some(self.options.iter().collect()),
            ("*", _) => Some(arguments.join(" ")),
            ("#", _) if arguments.iter().all(|argument| is_known(argument)) => {
                Some(arguments.len().to_string())
            }
            ("#", _) => Some(UNKNOWN.into()),
            ("PWD", _) => Some(self.working_dir.to_string_lossy().into_owned()),
            _ => match self.variables.get(name) {
                Some(variable) if variable.values.is_empty() => return (None, variable.is_setting),
                Some(variable) => return (Some(variable.values.to_vec()), variable.is_setting),
                // A verdict needs the loader's variables as the image has them. And by convention, a
                // name that starts with `_` is a script's own.
                None => return (None, !affects_loading(name) && !name.starts_with('_')),
            },
        };
        (value.map(|value| vec![value]), false)
    }

    /// Lists the names and values of the variables that a child process gets.
    pub fn environment(&self) -> impl Iterator<Item = (&str, &str)> {
        let exported = self.variables.iter().filter(|(_, variable)| variable.is_exported);
        exported.filter_map(|(name, variable)| Some((&**name, variable.values.first()?.as_str())))
    }

    /// Returns the directories in which commands are looked up.
    pub fn path_variable(&self) -> &str {
        let path = self.variables.get("PATH").and_then(|variable| variable.values.first());
        path.map_or("", String::as_str)
    }

    /// Accounts for code that cannot be read, which may have added to the search paths.
    pub fn run_unknown_code(&mut self) {
        for name in ["PATH", LIBRARY_PATH] {
            let known = self.values_of(name).0.unwrap_or_default().concat();
            let is_exported = self.variables.get(name).is_some_and(|variable| variable.is_exported);
            if !is_exported || !known.ends_with(UNKNOWN) {
                let value = if is_exported { format!("{known}:{UNKNOWN}") } else { UNKNOWN.into() };
                self.export(name, value.trim_start_matches(':'));
            }
        }
        self.end_with_unknown_result();
    }

    /// Ends the shell with an error of its own.
    pub(super) fn stop(&mut self, reason: &'static str, help: &'static str) {
        self.record(StartProblem::ScriptStops { line: self.line.clone(), reason, help });
        self.flow = Flow::Exited;
    }

    /// Records a problem at the current line, if the container depends on this shell.
    pub(super) fn record(&mut self, problem: StartProblem) {
        if self.importance == Importance::Essential {
            self.history.problem = Some((self.line.clone(), problem));
        }
    }

    /// Records that a command's output and status are unknown.
    pub fn end_with_unknown_result(&mut self) {
        self.output = UNKNOWN.into();
        self.status = Status::Unknown;
    }

    /// Whether the shell has given up on this way, by `exit` or by ending with a failed command.
    pub fn has_given_up(&self) -> bool {
        self.history.problem.is_none()
            && (self.flow == Flow::Exited || self.status == Status::Failure)
    }

    /// Makes a path in the container absolute, starting from the working directory.
    pub fn absolute(&self, path: &str) -> PathBuf {
        with_slashes(&self.working_dir.join(path)).into()
    }
}

/// Whether a value has no unknown part.
pub fn is_known(value: &str) -> bool {
    !value.contains(UNKNOWN)
}

/// Whether a word could be the name of a variable.
pub(super) fn is_variable_name(word: &str) -> bool {
    !word.is_empty()
        && !word.starts_with(char::is_numeric)
        && word.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

/// Splits a word such as `A=b` into the name and the value. Returns `None` for any other word.
pub fn parse_assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| is_variable_name(name))
}
