//! Turning shell code into [`Command`]s, with brush-parser.

use super::syntax::{AssignedValue, Assignment, Command, SimpleCommand, Status, Word};
use brush_parser::ast::{self, CommandPrefixOrSuffixItem as Item, SourceLocation};
use brush_parser::{Parser, ParserOptions};
use rustc_hash::FxHashMap;
use std::rc::Rc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Once};
use std::time::Duration;
use std::{panic, thread};

/// Code that is nested deeper than this is not read.
const MAX_DEPTH: usize = 32;

/// Code with more brackets and blocks than this is not parsed. The parser recurses for each one that
/// is open, and this many fit into its stack.
const MAX_OPENINGS: usize = 4000;
const PARSER_STACK_SIZE: usize = 256 << 20;
const PARSER_THREAD: &str = "shell parser";

/// The parser takes milliseconds for a real script, but exponential time for some unfinished ones.
const PARSER_TIME: Duration = Duration::from_secs(5);

/// The commands whose arguments may be assignments.
const DECLARING_COMMANDS: [&str; 5] = ["export", "declare", "typeset", "local", "readonly"];

/// Parses scripts, and remembers the results.
#[derive(Debug, Default)]
pub struct ParsedScripts {
    by_code: FxHashMap<String, Rc<Command>>,
    has_timed_out: bool,
}

impl ParsedScripts {
    /// Returns the commands of `code`. What cannot be parsed is [`Command::Unreadable`].
    pub(super) fn get(&mut self, code: &str) -> Rc<Command> {
        if let Some(known) = self.by_code.get(code) {
            return known.clone();
        }
        let command =
            Rc::new(self.parse_on_thread(code).unwrap_or(Command::Unreadable { line: 1 }));
        self.by_code.insert(code.to_owned(), command.clone());
        command
    }

    /// Runs the parser on a thread of its own, because malformed code can make it panic or hang.
    fn parse_on_thread(&mut self, code: &str) -> Option<Command> {
        if self.has_timed_out || count_openings(code) > MAX_OPENINGS {
            return None;
        }
        hide_parsers_panics();

        let (code, (sender, receiver)) = (code.to_owned(), mpsc::channel());
        let builder =
            thread::Builder::new().name(PARSER_THREAD.into()).stack_size(PARSER_STACK_SIZE);
        builder.spawn(move || sender.send(Converter::default().script(&code))).ok()?;

        let result = receiver.recv_timeout(PARSER_TIME);
        self.has_timed_out = matches!(result, Err(RecvTimeoutError::Timeout));
        result.ok()
    }
}

fn count_openings(code: &str) -> usize {
    let keywords = ["if", "do", "case", "coproc", "while", "until"];
    let words = code.split(|letter: char| !letter.is_alphabetic());
    code.matches(['(', '{', '[', '!']).count()
        + words.filter(|word| keywords.contains(word)).count()
}

fn hide_parsers_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual_hook = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if thread::current().name() != Some(PARSER_THREAD) {
                usual_hook(info);
            }
        }));
    });
}

/// Converts brush-parser's syntax tree, at one place in a script.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Converter {
    /// How many lines of the script come before the code that is converted.
    lines_before: usize,
    depth: usize,
}

impl Converter {
    /// Returns the converter for what is nested in the current construct, or `None` if that would
    /// be too deep.
    pub(super) fn nested(self) -> Option<Self> {
        (self.depth < MAX_DEPTH).then_some(Self { depth: self.depth + 1, ..self })
    }

    /// Parses a whole script. A shell runs the commands before a syntax error, and some scripts end
    /// in data or in another language. So after an error the script is read line by line.
    pub(super) fn script(mut self, code: &str) -> Command {
        if let Some(command) = self.complete_code(code) {
            return command;
        }

        let mut commands = Vec::new();
        let mut pending = String::new();
        for line in code.split_inclusive('\n') {
            pending += line;
            if !line.ends_with("\\\n")
                && let Some(command) = self.complete_code(&pending)
            {
                commands.push(command);
                self.lines_before += std::mem::take(&mut pending).lines().count();
            }
        }
        commands.push(Command::SyntaxError { line: self.lines_before + 1 });
        Command::Sequence(commands)
    }

    fn complete_code(self, code: &str) -> Option<Command> {
        let program =
            Parser::new(code.as_bytes(), &ParserOptions::default()).parse_program().ok()?;
        Some(Command::Sequence(
            program.complete_commands.iter().map(|list| self.list(list)).collect(),
        ))
    }

    fn line_of(self, node: &impl SourceLocation) -> usize {
        self.lines_before + node.location().map_or(1, |span| span.start.line)
    }

    fn list(self, list: &ast::CompoundList) -> Command {
        let items = list.0.iter().map(|ast::CompoundListItem(chain, separator)| match separator {
            ast::SeparatorOperator::Sequence => self.chain(chain),
            ast::SeparatorOperator::Async => in_subshells(vec![self.chain(chain)]),
        });
        Command::Sequence(items.collect())
    }

    fn chain(self, chain: &ast::AndOrList) -> Command {
        let first = self.pipeline(&chain.first);
        let rest = chain.additional.iter().map(|link| match link {
            ast::AndOr::And(pipeline) => (Status::Success, self.pipeline(pipeline)),
            ast::AndOr::Or(pipeline) => (Status::Failure, self.pipeline(pipeline)),
        });
        if chain.additional.is_empty() {
            first
        } else {
            Command::Chain(first.into(), rest.collect())
        }
    }

    fn pipeline(self, pipeline: &ast::Pipeline) -> Command {
        let command = match pipeline.seq.as_slice() {
            [only] => self.command(only),
            several => in_subshells(several.iter().map(|part| self.command(part)).collect()),
        };
        if pipeline.bang { Command::Not(command.into()) } else { command }
    }

    fn command(self, command: &ast::Command) -> Command {
        let line = self.line_of(command);
        let Some(inner) = self.nested() else { return Command::Unreadable { line } };

        match command {
            ast::Command::Simple(simple) => inner.simple_command(simple, line),
            ast::Command::Compound(compound, redirects) => {
                let redirects = redirects.iter().flat_map(|list| &list.0).collect();
                inner.redirected(inner.compound(compound, line), redirects, line)
            }
            ast::Command::Function(function) => Command::Function {
                name: function.fname.value.clone(),
                body: Arc::new(inner.compound(&function.body.0, line)),
            },
            ast::Command::ExtendedTest(test, _) => inner.test(&test.expr),
        }
    }

    fn compound(self, compound: &ast::CompoundCommand, line: usize) -> Command {
        use ast::CompoundCommand as Compound;

        match compound {
            Compound::BraceGroup(group) => self.list(&group.list),
            Compound::Subshell(subshell) => Command::Subshell(self.list(&subshell.list).into()),
            Compound::Coprocess(coprocess) => in_subshells(vec![self.command(&coprocess.body)]),
            Compound::IfClause(clause) => self.if_clause(clause),
            Compound::CaseClause(clause) => self.case_clause(clause, line),
            Compound::ForClause(clause) => Command::For {
                variable: clause.variable_name.clone(),
                values: match &clause.values {
                    Some(values) => self.words(values),
                    None => vec![self.word("\"$@\"")],
                },
                body: self.list(&clause.body.list).into(),
                line,
            },
            Compound::WhileClause(ast::WhileOrUntilClauseCommand(condition, body, _)) => {
                Command::While {
                    condition: self.list(condition).into(),
                    body: self.list(&body.list).into(),
                }
            }
            Compound::UntilClause(ast::WhileOrUntilClauseCommand(condition, body, _)) => {
                Command::While {
                    condition: Command::Not(self.list(condition).into()).into(),
                    body: self.list(&body.list).into(),
                }
            }
            Compound::Arithmetic(arithmetic) => computes([&arithmetic.expr]),
            Compound::ArithmeticForClause(clause) => Command::While {
                condition: computes(clause.initializer.iter().chain(&clause.updater)).into(),
                body: self.list(&clause.body.list).into(),
            },
        }
    }

    fn if_clause(self, clause: &ast::IfClauseCommand) -> Command {
        let mut branches = vec![(self.list(&clause.condition), self.list(&clause.then))];
        let mut otherwise = Command::Simple(SimpleCommand::default());
        for ast::ElseClause { condition, body } in clause.elses.iter().flatten() {
            match condition {
                Some(condition) => branches.push((self.list(condition), self.list(body))),
                None => otherwise = self.list(body),
            }
        }
        Command::If { branches, otherwise: otherwise.into() }
    }

    fn case_clause(self, clause: &ast::CaseClauseCommand, line: usize) -> Command {
        let mut arms = Vec::new();
        for item in &clause.cases {
            let mut commands: Vec<Command> = item.cmd.iter().map(|list| self.list(list)).collect();
            // An arm that ends in `;&` goes on into the next, which is not modelled.
            if !matches!(item.post_action, ast::CaseItemPostAction::ExitCase) {
                commands.push(Command::Unreadable { line });
            }
            arms.push((self.words(&item.patterns), Command::Sequence(commands)));
        }
        Command::Case { subject: self.word(&clause.value.value), arms }
    }

    fn test(self, test: &ast::ExtendedTestExpr) -> Command {
        use ast::ExtendedTestExpr as Test;

        let Some(inner) = self.nested() else { return Command::Computes(Vec::new()) };
        let chain = |left, status, right| {
            Command::Chain(inner.test(left).into(), vec![(status, inner.test(right))])
        };
        match test {
            Test::And(left, right) => chain(left, Status::Success, right),
            Test::Or(left, right) => chain(left, Status::Failure, right),
            Test::Not(test) => Command::Not(inner.test(test).into()),
            Test::Parenthesized(test) => inner.test(test),
            Test::UnaryTest(operator, word) => {
                Command::Test { operator: operator.to_string(), operands: self.words([word]) }
            }
            Test::BinaryTest(operator, left, right) => Command::Test {
                operator: operator.to_string(),
                operands: self.words([left, right]),
            },
        }
    }

    fn simple_command(self, simple: &ast::SimpleCommand, line: usize) -> Command {
        // The lines of a command substitution are counted from this command's.
        let here = Self { lines_before: line - 1, ..self };
        let mut command = SimpleCommand {
            line,
            words: here.words(&simple.word_or_name),
            ..SimpleCommand::default()
        };
        let name = simple.word_or_name.as_ref().map_or("", |word| &word.value);

        let mut redirects = Vec::new();
        for item in simple.prefix.iter().flat_map(|prefix| &prefix.0) {
            match item {
                Item::AssignmentWord(assignment, _) => {
                    command.assignments.push(here.assignment(assignment))
                }
                Item::IoRedirect(redirect) => redirects.push(redirect),
                Item::Word(_) | Item::ProcessSubstitution(..) => {}
            }
        }
        for item in simple.suffix.iter().flat_map(|suffix| &suffix.0) {
            match item {
                Item::AssignmentWord(assignment, _) if DECLARING_COMMANDS.contains(&name) => {
                    command.declarations.push(here.assignment(assignment));
                }
                Item::Word(word) | Item::AssignmentWord(_, word) => {
                    command.words.push(here.word(&word.value))
                }
                Item::ProcessSubstitution(..) => command.words.push(Self::unknown_word()),
                Item::IoRedirect(redirect) => redirects.push(redirect),
            }
        }
        command.input = redirects.iter().find_map(|redirect| match redirect {
            ast::IoRedirect::HereDocument(_, document) => Some(here.here_document(document)),
            _ => None,
        });
        here.redirected(Command::Simple(command), redirects, line)
    }

    fn assignment(self, assignment: &ast::Assignment) -> Assignment {
        let (name, value) = match (&assignment.name, &assignment.value) {
            (ast::AssignmentName::ArrayElementName(name, _), _) => {
                (name, AssignedValue::Scalar(Self::unknown_word()))
            }
            (ast::AssignmentName::VariableName(name), ast::AssignmentValue::Scalar(word)) => {
                (name, AssignedValue::Scalar(self.word(&word.value)))
            }
            (ast::AssignmentName::VariableName(name), ast::AssignmentValue::Array(elements)) => {
                (name, AssignedValue::Array(self.words(elements.iter().map(|(_, word)| word))))
            }
        };
        Assignment { name: name.clone(), value, appends: assignment.append }
    }

    /// Wraps `command` if one of `redirects` sends its standard output elsewhere.
    fn redirected(
        self,
        command: Command,
        redirects: Vec<&ast::IoRedirect>,
        line: usize,
    ) -> Command {
        use ast::IoFileRedirectKind::{Append, Clobber, DuplicateOutput, Write};
        use ast::IoFileRedirectTarget::{Duplicate, Filename};

        let files = redirects.into_iter().filter_map(|redirect| match redirect {
            ast::IoRedirect::File(
                None | Some(1),
                Write | Append | Clobber | DuplicateOutput,
                Filename(file) | Duplicate(file),
            )
            | ast::IoRedirect::OutputAndError(file, _) => Some(file),
            _ => None,
        });
        let files = self.words(files);
        if files.is_empty() {
            command
        } else {
            Command::Redirected { command: command.into(), files, line }
        }
    }

    fn words<'w>(self, words: impl IntoIterator<Item = &'w ast::Word>) -> Vec<Word> {
        words.into_iter().map(|word| self.word(&word.value)).collect()
    }
}

/// Models the parts of a pipeline, or a command in the background. Their output and status are not
/// tracked.
fn in_subshells(parts: Vec<Command>) -> Command {
    let subshells = parts.into_iter().map(|part| Command::Subshell(part.into()));
    Command::Sequence(subshells.chain([Command::Computes(Vec::new())]).collect())
}

/// Models arithmetic, which may change every variable that it names.
fn computes<'e>(
    expressions: impl IntoIterator<Item = &'e ast::UnexpandedArithmeticExpr>,
) -> Command {
    let is_separator = |letter: char| !letter.is_alphanumeric() && letter != '_';
    let words = expressions.into_iter().flat_map(|expression| expression.value.split(is_separator));
    Command::Computes(
        words.filter(|word| word.starts_with(char::is_alphabetic)).map(str::to_owned).collect(),
    )
}
