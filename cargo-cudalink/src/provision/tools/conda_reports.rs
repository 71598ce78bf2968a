//! Parses the JSON in which conda's tools say which packages they would install, or why they failed.

use super::Offer;
use super::conda::CHANNEL;
use crate::helper::store::lock::LockedPackage;
use crate::util::error::Failure;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

/// What `install --dry-run --json` prints.
#[derive(Debug, Deserialize)]
struct DryRun {
    actions: Actions,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
struct Actions {
    /// Every package. conda tells no hash and no size here.
    link: Vec<SolvedPackage>,
    /// The packages that are not in the tool's cache.
    #[serde(default)]
    fetch: Vec<SolvedPackage>,
}

/// A package in a [`DryRun`], or in the output of `pixi list --json`.
#[derive(Clone, Debug, Deserialize)]
struct SolvedPackage {
    name: String,
    version: String,
    build: Option<String>,
    build_string: Option<String>,
    sha256: Option<String>,
    channel: Option<String>,
    #[serde(alias = "size_bytes")]
    size: Option<u64>,
}

impl From<SolvedPackage> for Offer {
    fn from(solved: SolvedPackage) -> Self {
        let package = LockedPackage {
            name: solved.name,
            version: solved.version,
            build: solved.build.or(solved.build_string).unwrap_or_default(),
            sha256: solved.sha256.unwrap_or_default(),
        };
        Self { package, bytes: solved.size }
    }
}

/// Parses the output of `install --dry-run --json`. If the tool was free to use any of the user's
/// channels, this fails for a package that is not from conda-forge, because a lock names no channel.
pub fn parse_dry_run(output: &[u8], has_any_channel: bool) -> Result<Vec<Offer>> {
    let DryRun { actions } =
        serde_json::from_slice(output).context("cannot read which packages were chosen")?;

    let mut offers = Vec::new();
    for linked in &actions.link {
        ensure!(
            !has_any_channel
                || linked.channel.as_ref().is_none_or(|channel| channel.contains(CHANNEL)),
            Failure::new(
                format!("{} would come from another channel than {CHANNEL}", linked.name),
                "put your mirror of conda-forge first in conda's `channels`",
            )
        );
        let fetched = actions.fetch.iter().find(|package| package.name == linked.name);
        offers.push(fetched.unwrap_or(linked).clone().into());
    }
    Ok(offers)
}

/// Parses the output of `pixi list --json`.
pub fn parse_pixi_list(output: &[u8]) -> Result<Vec<Offer>> {
    let packages: Vec<SolvedPackage> =
        serde_json::from_slice(output).context("cannot read which packages pixi chose")?;
    Ok(packages.into_iter().map(Offer::from).collect())
}

/// Returns the text of a tool's standard output. With `--json`, a failure is in there too: conda
/// has it under `error`, and mamba in the messages of `log_history`.
pub fn messages_in(stdout: &[u8]) -> String {
    let Ok(answer) = serde_json::from_slice::<Value>(stdout) else {
        return String::from_utf8_lossy(stdout).into_owned();
    };
    let log = answer["log_history"].as_array().into_iter().flatten();
    let messages = log.map(|entry| &entry["message"]).chain([&answer["error"]]);
    messages.filter_map(Value::as_str).map(|message| format!("{message}\n")).collect()
}
