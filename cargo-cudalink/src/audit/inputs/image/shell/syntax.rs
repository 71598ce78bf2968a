//! The parts of the shell's language that the audit models.

use std::sync::Arc;

/// A command. A `line` counts from the start of its script.
#[derive(Debug, PartialEq)]
pub enum Command {
    Simple(SimpleCommand),
    Sequence(Vec<Command>),
    /// `a && b || c`. Each later command runs only if the status so far is the one beside it.
    Chain(Box<Command>, Vec<(Status, Command)>),
    Not(Box<Command>),
    If {
        /// Each condition, with the commands that it guards.
        branches: Vec<(Command, Command)>,
        otherwise: Box<Command>,
    },
    Case {
        subject: Word,
        /// The patterns of each arm, with its commands.
        arms: Vec<(Vec<Word>, Command)>,
    },
    For {
        variable: String,
        values: Vec<Word>,
        body: Box<Command>,
        line: usize,
    },
    While {
        condition: Box<Command>,
        body: Box<Command>,
    },
    /// A test in `[[ ]]`, with an operator such as `-d` or `==`.
    Test {
        operator: String,
        operands: Vec<Word>,
    },
    Subshell(Box<Command>),
    /// A command whose output goes elsewhere, perhaps into `files`.
    Redirected {
        command: Box<Command>,
        files: Vec<Word>,
        line: usize,
    },
    Function {
        name: String,
        body: Arc<Command>,
    },
    /// A command that gives these variables and its status unknown values, as arithmetic does.
    Computes(Vec<String>),
    /// The rest of a script, from the first command that cannot be parsed.
    SyntaxError {
        line: usize,
    },
    /// Code that could not be read, and may do anything.
    Unreadable {
        line: usize,
    },
}

/// A command such as `A=b program argument`.
#[derive(Debug, Default, PartialEq)]
pub struct SimpleCommand {
    pub assignments: Vec<Assignment>,
    pub words: Vec<Word>,
    /// The assignments among the arguments of a command such as `export`.
    pub declarations: Vec<Assignment>,
    /// The text of a here-document.
    pub input: Option<Word>,
    pub line: usize,
}

/// `name=value`, `name+=value` or `name=(values)`.
#[derive(Debug, PartialEq)]
pub struct Assignment {
    pub name: String,
    pub value: AssignedValue,
    pub appends: bool,
}

#[derive(Debug, PartialEq)]
pub enum AssignedValue {
    Scalar(Word),
    Array(Vec<Word>),
}

/// How a command has ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Success,
    Failure,
    Unknown,
}

impl From<bool> for Status {
    fn from(is_success: bool) -> Self {
        if is_success { Self::Success } else { Self::Failure }
    }
}

impl Status {
    /// Returns the status that `!` makes of this one.
    pub fn negated(self) -> Self {
        match self {
            Self::Success => Self::Failure,
            Self::Failure => Self::Success,
            Self::Unknown => Self::Unknown,
        }
    }
}

/// A word such as `"$HOME"/lib`, in its pieces.
pub type Word = Vec<Piece>;

#[derive(Debug, PartialEq)]
pub struct Piece {
    pub source: Source,
    pub is_quoted: bool,
}

/// Where the text of a [`Piece`] comes from.
#[derive(Debug, PartialEq)]
pub enum Source {
    Text(String),
    /// A variable, a positional parameter such as `1`, or `#`.
    Parameter(String, Operation),
    /// The elements of an array, or with the name `@` the script's arguments.
    Elements(String),
    /// `$(command)`.
    Output(Command),
    Unknown,
}

/// What is done with a parameter's value.
#[derive(Debug, PartialEq)]
pub enum Operation {
    None,
    /// `${name:-word}`, or `${name:=word}`, which also assigns.
    Default {
        word: Word,
        counts_empty: bool,
        assigns: bool,
    },
    /// `${name:+word}`.
    Alternative {
        word: Word,
        counts_empty: bool,
    },
    /// `${name#pattern}`, `${name##pattern}`, `${name%pattern}` or `${name%%pattern}`.
    Trim {
        pattern: Word,
        is_suffix: bool,
        is_greedy: bool,
    },
    /// `${name/pattern/word}`, or with `is_global`, `${name//pattern/word}`.
    Replace {
        pattern: Word,
        word: Word,
        is_global: bool,
    },
    /// `${name:offset:length}`.
    Slice {
        offset: usize,
        length: usize,
    },
}
