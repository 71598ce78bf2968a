//! Taking shells through conditions, loops and functions.
//!
//! Each function takes the ways that reach a command, and returns the ways that come out of it. A
//! command has the `importance` of its script only if it is the last one that runs.

use super::super::start::{Follower, Importance};
use super::expand::Field;
use super::merge::limit_ways;
use super::patterns;
use super::state::{Flow, Function, Shell, UNKNOWN, is_known};
use super::syntax::{Command, Status, Word};
use crate::audit::StartProblem;

/// The most rounds of one `while` loop that are followed.
const MAX_ROUNDS: usize = 16;

/// The deepest nesting of commands, functions and scripts that is followed.
const MAX_DEPTH: usize = 120;

impl Follower<'_> {
    /// Follows `command` on each of `ways` that is still running.
    pub(super) fn run(
        &mut self,
        command: &Command,
        ways: Vec<Shell>,
        importance: Importance,
    ) -> Vec<Shell> {
        let mut ends = Vec::new();
        for mut shell in ways {
            if shell.flow != Flow::Running {
                ends.push(shell);
            } else if self.depth < MAX_DEPTH && self.spend_steps(shell.cost_of_copy()) {
                self.depth += 1;
                ends.extend(self.run_on_one_way(command, shell, importance));
                self.depth -= 1;
            } else {
                shell.run_unknown_code();
                ends.push(shell);
            }
        }
        limit_ways(ends)
    }

    fn run_on_one_way(
        &mut self,
        command: &Command,
        mut shell: Shell,
        importance: Importance,
    ) -> Vec<Shell> {
        match command {
            Command::Simple(simple) => return self.run_simple_command(simple, shell, importance),
            Command::Sequence(commands) => return self.run_sequence(commands, shell, importance),
            Command::Chain(first, rest) => return self.run_chain(first, rest, shell, importance),
            Command::If { branches, otherwise } => {
                return self.run_if(branches, otherwise, shell, importance);
            }
            Command::Case { subject, arms } => {
                return self.run_case(subject, arms, shell, importance);
            }
            Command::While { condition, body } => return self.run_while(condition, body, shell),
            Command::Subshell(command) => return self.run_subshell(command, &shell, importance),
            Command::For { variable, values, body, line } => {
                shell.line.number = *line;
                let values = self.expand_words(values, &mut shell);
                return self.run_for(variable, values, body, shell);
            }
            Command::Redirected { command, files, line } => {
                shell.line.number = *line;
                return self.run_redirected(command, files, shell, importance);
            }
            Command::Not(command) => {
                let mut ends = self.run(command, vec![shell], Importance::Incidental);
                ends.iter_mut().for_each(|end| end.status = end.status.negated());
                return ends;
            }
            Command::Test { .. } if !shell.has_bash_commands => shell.status = Status::Unknown,
            Command::Test { operator, operands } => {
                let operands: Vec<Field> =
                    operands.iter().map(|word| self.expand_word(word, &mut shell)).collect();
                shell.status = self.test(operator, &operands, &shell);
            }
            Command::Function { name, body } => {
                let function = Function { body: body.clone(), script: shell.line.script.clone() };
                shell.functions.insert(name.as_str().into(), function);
                shell.status = Status::Success;
            }
            Command::Computes(variables) => {
                variables.iter().for_each(|name| shell.forget(name));
                shell.end_with_unknown_result();
            }
            Command::SyntaxError { line } => {
                shell.line.number = *line;
                shell.record(StartProblem::SyntaxError(shell.line.clone()));
                shell.run_unknown_code();
            }
            Command::Unreadable { line } => {
                shell.line.number = *line;
                shell.run_unknown_code();
            }
        }
        vec![shell]
    }

    fn run_sequence(
        &mut self,
        commands: &[Command],
        shell: Shell,
        importance: Importance,
    ) -> Vec<Shell> {
        let mut ways = vec![shell];
        for (number, command) in (1..).zip(commands) {
            ways = self.run(command, ways, importance.only_if(number == commands.len()));
            if self.is_out_of_steps() {
                ways.iter_mut().for_each(Shell::run_unknown_code);
                break;
            }
        }
        ways
    }

    fn run_chain(
        &mut self,
        first: &Command,
        rest: &[(Status, Command)],
        shell: Shell,
        importance: Importance,
    ) -> Vec<Shell> {
        let mut ways = self.run(first, vec![shell], Importance::Incidental);
        for (number, (wanted, command)) in (1..).zip(rest) {
            let (taking, skipping) = split_by_status(ways, *wanted);
            ways = self.run(command, taking, importance.only_if(number == rest.len()));
            ways = limit_ways([ways, skipping].concat());
        }
        ways
    }

    fn run_if(
        &mut self,
        branches: &[(Command, Command)],
        otherwise: &Command,
        shell: Shell,
        importance: Importance,
    ) -> Vec<Shell> {
        let mut ends = Vec::new();
        let mut remaining = vec![shell];
        for (condition, body) in branches {
            let tested = self.run(condition, remaining, Importance::Incidental);
            let taking;
            (taking, remaining) = split_by_status(tested, Status::Success);
            ends.extend(self.run(body, taking, importance));
        }
        ends.extend(self.run(otherwise, remaining, importance));
        ends
    }

    fn run_case(
        &mut self,
        subject: &Word,
        arms: &[(Vec<Word>, Command)],
        mut shell: Shell,
        importance: Importance,
    ) -> Vec<Shell> {
        let subject = self.expand_word(subject, &mut shell);
        let text = if subject.is_setting { UNKNOWN.into() } else { subject.text };
        shell.status = Status::Success;

        let mut ends = Vec::new();
        for (patterns, body) in arms {
            let answers: Vec<Option<bool>> = patterns
                .iter()
                .map(|word| patterns::matches(&self.expand_word(word, &mut shell).pattern, &text))
                .collect();
            if answers.iter().any(|answer| *answer != Some(false)) {
                ends.extend(self.run(body, vec![shell.clone()], importance));
            }
            if answers.contains(&Some(true)) {
                return ends;
            }
        }

        // A script that lists the values which it expects is not meant for any other.
        shell.status = if ends.is_empty() { Status::Success } else { Status::Failure };
        ends.push(shell);
        ends
    }

    fn run_for(
        &mut self,
        variable: &str,
        values: Vec<Field>,
        body: &Command,
        shell: Shell,
    ) -> Vec<Shell> {
        let mut ends = Vec::new();
        let mut ways = vec![shell];
        for value in values {
            // An unknown value may stand for no word at all.
            let skipping = if is_known(&value.text) { Vec::new() } else { ways.clone() };
            for way in &mut ways {
                way.assign(variable, vec![value.text.clone()], value.is_setting);
            }
            ways = limit_ways([self.run_round(body, ways, &mut ends), skipping].concat());
            if self.is_out_of_steps() {
                break;
            }
        }
        [ends, ways].concat()
    }

    fn run_while(&mut self, condition: &Command, body: &Command, shell: Shell) -> Vec<Shell> {
        let mut ends = Vec::new();
        let mut seen = Vec::new();
        let mut ways = vec![shell];
        for _ in 0..MAX_ROUNDS {
            if ways.is_empty() {
                break;
            }
            seen.extend(ways.clone());
            let tested = self.run(condition, ways, Importance::Incidental);
            let (entering, leaving) = split_by_status(tested, Status::Success);
            ends.extend(leaving);

            // A way that comes round unchanged has nothing new to show.
            let repeated: Vec<Shell>;
            (repeated, ways) = self
                .run_round(body, entering, &mut ends)
                .into_iter()
                .partition(|way| seen.contains(way));
            ends = limit_ways([ends, repeated].concat());
        }

        let mut ends = [ends, ways].concat();
        for end in ends.iter_mut().filter(|end| end.flow == Flow::Running) {
            end.status = Status::Unknown;
        }
        ends
    }

    /// Follows one round of a loop. Returns the ways that go into the next round, and adds the
    /// others to `ends`.
    fn run_round(&mut self, body: &Command, ways: Vec<Shell>, ends: &mut Vec<Shell>) -> Vec<Shell> {
        let mut next = Vec::new();
        for mut way in self.run(body, ways, Importance::Incidental) {
            match way.flow {
                Flow::Running | Flow::Leaving { loops: 0, .. } => {
                    next.push(Shell { flow: Flow::Running, ..way })
                }
                Flow::Leaving { loops: 1, continues: false } => {
                    ends.push(Shell { flow: Flow::Running, ..way })
                }
                Flow::Leaving { loops, continues } => {
                    way.flow = Flow::Leaving { loops: loops - 1, continues };
                    ends.push(way);
                }
                Flow::Returning | Flow::Replaced | Flow::Exited => ends.push(way),
            }
        }
        *ends = limit_ways(std::mem::take(ends));
        next
    }

    fn run_subshell(
        &mut self,
        command: &Command,
        shell: &Shell,
        importance: Importance,
    ) -> Vec<Shell> {
        let ends =
            self.run(command, vec![Shell { importance, ..shell.clone() }], importance).into_iter();
        ends.map(|Shell { history, output, status, .. }| Shell {
            history,
            output,
            status,
            ..shell.clone()
        })
        .collect()
    }

    fn run_redirected(
        &mut self,
        command: &Command,
        files: &[Word],
        mut shell: Shell,
        importance: Importance,
    ) -> Vec<Shell> {
        let files: Vec<String> =
            self.expand_words(files, &mut shell).into_iter().map(|file| file.text).collect();
        let earlier_output = std::mem::take(&mut shell.output);

        let mut ends = self.run(command, vec![shell], importance);
        for end in &mut ends {
            let output = std::mem::replace(&mut end.output, earlier_output.clone());
            self.record_output(files.clone(), &output, end);
        }
        ends
    }

    /// Follows the call of a function with `arguments`.
    pub(super) fn call_function(
        &mut self,
        function: &Function,
        arguments: &[String],
        shell: &Shell,
        importance: Importance,
    ) -> Vec<Shell> {
        let mut inside =
            Shell { hidden_by_locals: Vec::new(), is_in_function: true, ..shell.clone() };
        inside.set_arguments(arguments);
        inside.line.script = function.script.clone();

        let mut ends = self.run(&function.body, vec![inside], importance);
        for end in ends.iter_mut().filter(|end| matches!(end.flow, Flow::Running | Flow::Returning))
        {
            let locals =
                std::mem::replace(&mut end.hidden_by_locals, shell.hidden_by_locals.clone());
            for (name, earlier) in locals.into_iter().rev() {
                end.restore(&name, earlier);
            }
            end.arguments = shell.arguments.clone();
            end.line = shell.line.clone();
            end.is_in_function = shell.is_in_function;
            end.flow = Flow::Running;
        }
        ends
    }
}

/// Splits ways into those that go on with the status `wanted`, and the others. A way whose status
/// is unknown goes into both lists.
fn split_by_status(ways: Vec<Shell>, wanted: Status) -> (Vec<Shell>, Vec<Shell>) {
    let (mut with_status, mut others) = (Vec::new(), Vec::new());
    for way in ways {
        if way.flow != Flow::Running || way.status == wanted.negated() {
            others.push(way);
        } else if way.status == wanted {
            with_status.push(way);
        } else {
            with_status.push(Shell { status: wanted, ..way.clone() });
            others.push(Shell { status: wanted.negated(), ..way });
        }
    }
    (with_status, others)
}
