//! Asserting on the report of an audit.

use crate::run::Run;
use serde_json::Value;
use std::path::{Path, PathBuf};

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

    /// No finding of any level has this code.
    #[track_caller]
    pub fn lacks(self, code: &str) -> Self {
        let found = self.each("findings").into_iter().find(|finding| finding["code"] == code);
        assert!(found.is_none(), "{found:#?}");
        self
    }

    pub fn artifacts(&self) -> Vec<PathBuf> {
        let artifacts = self.0["artifacts"].as_array().expect("a list of artifacts");
        artifacts.iter().map(|artifact| artifact["path"].as_str().unwrap().into()).collect()
    }

    /// The help of the first finding with this code.
    #[track_caller]
    pub fn help(&self, code: &str) -> String {
        let findings = self.each("findings");
        let finding = findings.iter().find(|finding| finding["code"] == code);
        let finding = finding.unwrap_or_else(|| panic!("expected {code} in {findings:#?}"));
        finding["help"].as_str().unwrap().to_owned()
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
