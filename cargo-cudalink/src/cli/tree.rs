use super::shared::{Artifacts, Passed};
use crate::audit::{Artifact, Level, Policy};
use crate::cargo::Verbosity;
use crate::report::{self, PlainFormat};
use anyhow::Result;
use serde_json::json;
use std::path::PathBuf;

#[derive(Debug, clap::Args)]
pub struct Tree {
    /// How to print the libraries
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t)]
    message_format: PlainFormat,
    /// Resolve against another root
    #[arg(long, value_name = "DIR")]
    sysroot: Option<PathBuf>,
    /// A library that the artifact opens at run time
    #[arg(long, value_name = "NAME")]
    load: Vec<String>,
    #[command(flatten)]
    artifacts: Artifacts,
}

impl Tree {
    pub fn run(self, verbosity: &Verbosity) -> Result<Passed> {
        let policy = Policy { sysroot: self.sysroot, load: self.load, ..Policy::default() };
        let (inputs, _) = self.artifacts.gather(&policy, verbosity)?;
        let cases = inputs.cases()?;
        if self.message_format == PlainFormat::Json {
            let artifacts = cases.iter().map(|case| Artifact::new(case, Vec::new(), Vec::new()));
            let artifacts: Vec<_> = artifacts
                .map(|artifact| json!({ "path": artifact.path, "libraries": artifact.libraries }))
                .collect();
            report::print_json(&json!({ "schema": 1, "artifacts": artifacts }))?;
        } else {
            report::print(
                &cases
                    .iter()
                    .map(|case| report::tree::draw(case, verbosity.verbose > 0))
                    .collect::<Vec<_>>()
                    .join("\n"),
            )?;
        }
        Ok(cases
            .iter()
            .all(|case| case.faults().all(|request| case.severity(request.group) != Level::Error)))
    }
}
