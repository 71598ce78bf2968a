//! Running programs, and asserting on what they did.

use serde_json::Value;
use std::path::{Path, PathBuf};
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
        let busy = |outcome: &std::io::Result<_>| {
            outcome
                .as_ref()
                .is_err_and(|cause| cause.kind() == std::io::ErrorKind::ExecutableFileBusy)
        };
        let output = std::iter::repeat_with(|| self.output())
            .take(1000)
            .find(|outcome| !busy(outcome))
            .expect("the file is released");
        let output =
            output.unwrap_or_else(|cause| panic!("cannot run {:?}: {cause}", self.get_program()));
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
        assert_eq!(self.code, Some(code), "unexpected exit status\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn fails(self) -> Self {
        assert_ne!(self.code, Some(0), "it should have failed\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn says(self, text: impl AsRef<str>) -> Self {
        assert!(
            self.all().contains(text.as_ref()),
            "expected `{}` in:\n{}",
            text.as_ref(),
            self.all()
        );
        self
    }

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

    /// Fails with a message rather than a panic.
    #[track_caller]
    pub fn refuses(self, text: impl AsRef<str>) -> Self {
        self.fails().says(text).never_says("panicked")
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|cause| panic!("not JSON ({cause}):\n{}", self.all()))
    }
}

/// The JSON report of an audit.
pub struct Audit(pub Value);

impl Audit {
    #[track_caller]
    pub fn of(run: Run) -> Self {
        let report = run.json();
        run.exits(if report["passed"] == true { 0 } else { 1 });
        Self(report)
    }

    fn each(&self, list: &str) -> Vec<&Value> {
        let artifacts = self.0["artifacts"].as_array().expect("a list of artifacts");
        artifacts.iter().flat_map(|artifact| artifact[list].as_array().expect("a list")).collect()
    }

    pub fn passed(&self) -> bool {
        self.0["passed"] == true
    }

    /// The errors and warnings, as `error[code]`.
    pub fn complaints(&self) -> Vec<String> {
        let findings =
            self.each("findings").into_iter().filter(|finding| finding["level"] != "note");
        findings.map(label).collect()
    }

    /// These are all its errors and warnings.
    #[track_caller]
    pub fn is(self, expected: &[&str]) -> Self {
        assert_eq!(self.complaints(), expected, "{:#}", serde_json::json!(self.each("findings")));
        self
    }

    #[track_caller]
    pub fn is_clean(self) -> Self {
        self.is(&[])
    }

    #[track_caller]
    pub fn passes(self) -> Self {
        assert!(self.passed(), "{:#}", serde_json::json!(self.each("findings")));
        self
    }

    /// Some finding such as `note[code]` has `text` in it.
    #[track_caller]
    pub fn has(self, kind: &str, text: impl AsRef<str>) -> Self {
        let findings = self.each("findings");
        let matches = |finding: &&Value| {
            label(finding) == kind
                && finding.to_string().replace("\\\"", "\"").contains(text.as_ref())
        };
        assert!(
            findings.iter().any(matches),
            "expected {kind} with `{}` in {:#}",
            text.as_ref(),
            serde_json::json!(findings)
        );
        self
    }

    pub fn loaded(&self) -> Vec<PathBuf> {
        self.each("libraries")
            .into_iter()
            .filter_map(|library| Some(library["path"].as_str()?.into()))
            .collect()
    }

    /// The library whose name starts like this loads from below `dir`.
    #[track_caller]
    pub fn loads(self, name: &str, dir: &Path) -> Self {
        let libraries = self.each("libraries");
        let is_it = |library: &&&Value| {
            library["name"].as_str().is_some_and(|own| {
                own.rsplit('/').next().is_some_and(|file| file.starts_with(name))
            })
        };
        let path = libraries.iter().find(is_it).and_then(|library| library["path"].as_str());
        assert!(
            path.is_some_and(|path| Path::new(path).starts_with(dir)),
            "{name} should be in {}, and is {path:?}",
            dir.display()
        );
        self
    }
}

fn label(finding: &Value) -> String {
    format!(
        "{}[{}]",
        finding["level"].as_str().unwrap_or_default(),
        finding["code"].as_str().unwrap_or_default()
    )
}
