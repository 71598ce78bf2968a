//! What the wrappers tell `exec`. Each step of a build that has something to tell leaves one file in
//! a temporary directory.

use crate::helper::util::files;
use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// The variable that names the directory. It is unset if nobody will read the reports.
pub const REPORTS_VARIABLE: &str = "CUDALINK_EXEC_REPORTS";

/// What happened in one step of a build.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub enum StepReport {
    /// rustc has linked a file of a selected package.
    Linked(LinkedFile),
    /// rustc has failed only with errors that have a place in the source.
    SourceIsWrong,
    /// rustc or the linker has failed otherwise, with these messages.
    RustcFailed(String),
    Script(ScriptRun),
}

/// A program or a shared library that was linked.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct LinkedFile {
    pub path: PathBuf,
    /// The directory of the package that the file belongs to.
    pub package_dir: PathBuf,
    pub program: Program,
}

/// Identifies a linked file from one build to the next, whatever its path is then.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Program {
    pub package: String,
    pub crate_name: String,
    /// Whether the file is a test or a benchmark, which only cargo runs.
    pub is_test: bool,
}

/// One run of a build script.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct ScriptRun {
    pub package: String,
    pub package_dir: PathBuf,
    /// Whether the script started nvcc, or the stand-in for a missing one.
    pub started_nvcc: bool,
    /// What the script printed, if it failed.
    pub failure: Option<ScriptFailure>,
}

/// The output of a build script that failed.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct ScriptFailure {
    pub stdout: String,
    pub stderr: String,
}

impl StepReport {
    /// Whether the step failed.
    pub fn is_failure(&self) -> bool {
        match self {
            Self::Linked(_) => false,
            Self::SourceIsWrong | Self::RustcFailed(_) => true,
            Self::Script(run) => run.failure.is_some(),
        }
    }

    /// Leaves the report for `exec`, if that is waiting for reports.
    pub(super) fn send(&self) -> Result<()> {
        // A server that the build has started may outlive the directory.
        let dir = std::env::var_os(REPORTS_VARIABLE).filter(|dir| Path::new(dir).is_dir());
        if let Some(dir) = dir {
            let (file, _) = tempfile::NamedTempFile::new_in(dir)?.keep()?;
            serde_json::to_writer(std::io::BufWriter::new(file), self)?;
        }
        Ok(())
    }

    /// Reads the reports in a directory. One that a killed wrapper left unfinished is passed over.
    pub fn read_all(dir: &Path) -> Result<Vec<Self>> {
        let names = files::names_in(dir)?;
        let texts: Vec<String> =
            names.iter().map(|name| files::read_text(&dir.join(name))).try_collect()?;
        Ok(texts.iter().sorted().filter_map(|text| serde_json::from_str(text).ok()).collect())
    }
}
