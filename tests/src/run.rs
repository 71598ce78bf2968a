//! Running programs, and asserting on what they did.

use serde_json::Value;
use std::fmt::{self, Display};
use std::io::ErrorKind;
use std::path::Path;
use std::process::Command;

#[derive(Debug)]
pub struct Run {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub trait Runner {
    fn run(&mut self) -> Run;
}

impl Runner for Command {
    fn run(&mut self) -> Run {
        // Another test's child may still hold a new program open for writing.
        const MOST_TRIES: usize = 1000;
        let mut outcome = self.output();
        for _ in 1..MOST_TRIES {
            match &outcome {
                Err(cause) if cause.kind() == ErrorKind::ExecutableFileBusy => {
                    outcome = self.output()
                }
                _ => break,
            }
        }

        let output =
            outcome.unwrap_or_else(|cause| panic!("cannot run {:?}: {cause}", self.get_program()));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Run {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

/// The oracle: the file itself, with an empty environment.
pub fn run_bare(program: &Path) -> Run {
    Command::new(program).env_clear().current_dir("/").run()
}

impl Run {
    pub fn all(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "unexpected exit status\n{self}");
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// For a program that the loader stops or that crashes, where the status is not certain.
    #[track_caller]
    pub fn fails(self) -> Self {
        assert_ne!(self.code, Some(0), "it should have failed\n{self}");
        self
    }

    /// The standard output has this text.
    #[track_caller]
    pub fn prints(self, text: impl AsRef<str>) -> Self {
        let text = text.as_ref();
        assert!(self.stdout.contains(text), "expected `{text}` on stdout:\n{self}");
        self
    }

    /// The standard error has this text.
    #[track_caller]
    pub fn logs(self, text: impl AsRef<str>) -> Self {
        let text = text.as_ref();
        assert!(self.stderr.contains(text), "expected `{text}` on stderr:\n{self}");
        self
    }

    /// Neither stream has this text.
    #[track_caller]
    pub fn never_says(self, text: impl AsRef<str>) -> Self {
        assert!(
            !self.all().contains(text.as_ref()),
            "did not expect `{}` in:\n{}",
            text.as_ref(),
            self.all()
        );
        self
    }

    /// Ends with this status and this message on stderr, rather than with a panic.
    #[track_caller]
    pub fn refuses(self, code: i32, text: impl AsRef<str>) -> Self {
        self.exits(code).logs(text).never_says("panicked")
    }

    /// The messages that cargo prints with `--message-format=json`.
    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|cause| panic!("not JSON ({cause}):\n{}", self.all()))
    }
}

impl Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--- stdout\n{}--- stderr\n{}", self.stdout, self.stderr)
    }
}
