//! The installations in search order.
//!
//! A step of the search runs only when the earlier candidates are used up. Running every step would
//! watch variables that do not matter, which causes needless reruns of the build script. It could
//! also start pyenv's `python` wrapper for nothing.

use super::installation::{INHERITED_ORIGIN, Installation, Layout, Source};
use super::sources::{self, LockStatus, Remarks, Step};
use crate::host::Host;
use crate::needs::Needs;
use crate::util::error::Result;
use crate::util::files;
use crate::util::text::unknown_name;
use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

const SOURCES_VARIABLE: &str = "CUDALINK_SOURCES";

/// A list of installations in search order, which grows as the search asks for more.
#[derive(Debug)]
pub struct Candidates<'h> {
    host: &'h Host,
    /// The steps still to run.
    pending: VecDeque<PendingStep>,
    /// The installations found so far.
    listed: Vec<Arc<Installation>>,
    /// The resolved roots and the layout of each listed installation. This keeps an installation
    /// that several steps find from being listed twice.
    seen: Vec<(Vec<PathBuf>, Layout)>,
    /// If the search skips some of the usual places, the reason, such as "CUDALINK_ROOT is set".
    pub restriction: Option<String>,
    /// Whether the search would find a set that `cargo cudalink install` adds later.
    pub(super) sees_new_sets: bool,
    /// The project's lock, unless a variable has turned the usual search off.
    pub lock: Option<LockStatus>,
    pub(super) remarks: Remarks,
}

/// A step of the search that has not run yet.
#[derive(Debug)]
struct PendingStep {
    step: &'static Step,
    /// The only source to keep from the step, if `CUDALINK_SOURCES` is set.
    wanted_source: Option<Source>,
}

impl<'h> Candidates<'h> {
    /// Plans the search. The installations that dependencies chose come first, then the project's
    /// locked set, and then whatever the steps find.
    pub fn new(host: &'h Host, needs: &Needs) -> Result<Self> {
        let (steps, why_unusual) = sources::steps(host);
        let is_usual_search = why_unusual.is_none();
        let sources_setting = host.setting_text(SOURCES_VARIABLE);
        let pending = plan_steps(steps, sources_setting.as_deref())?;

        let looks_at_sets = pending.iter().any(|pending| pending.step.may_give(Source::Installed));
        let mut candidates = Self {
            host,
            pending,
            listed: Vec::new(),
            seen: Vec::new(),
            restriction: describe_restriction(why_unusual, sources_setting.as_deref()),
            sees_new_sets: looks_at_sets && is_usual_search,
            lock: if is_usual_search { LockStatus::load(host, needs)? } else { None },
            remarks: Remarks::default(),
        };
        if let Some(link) = sources::missing_root_link(host) {
            candidates.remarks.warnings.push(format!(
                "ignoring CUDALINK_ROOT, because {} is not set up on this machine; run \
                 `cargo cudalink install` or `cargo cudalink env --write`",
                link.display()
            ));
        }

        for (package, roots) in &needs.inherited {
            candidates.push(sources::reopen(host, &format!("{INHERITED_ORIGIN} {package}"), roots));
        }
        if let Some(lock) = &candidates.lock {
            for installation in lock.first_candidates(host) {
                candidates.push(installation);
            }
        }
        Ok(candidates)
    }

    /// The candidate at a position, or `None` past the last candidate. This runs only as many steps
    /// as are needed to reach that position.
    pub(super) fn get(&mut self, index: usize) -> Result<Option<Arc<Installation>>> {
        while self.listed.len() <= index && !self.pending.is_empty() {
            self.run_next_step()?;
        }
        Ok(self.listed.get(index).cloned())
    }

    /// Runs every remaining step, and returns all candidates.
    pub fn all(&mut self) -> Result<&[Arc<Installation>]> {
        while !self.pending.is_empty() {
            self.run_next_step()?;
        }
        Ok(&self.listed)
    }

    fn run_next_step(&mut self) -> Result<()> {
        let Some(PendingStep { step, wanted_source }) = self.pending.pop_front() else {
            return Ok(());
        };
        log::debug!("looking in {}", step.description);

        for installation in (step.find)(self.host, &mut self.remarks)? {
            if wanted_source.is_none_or(|source| source.includes(installation.source)) {
                self.push(installation);
            }
        }
        Ok(())
    }

    /// Appends an installation, unless it is listed already.
    fn push(&mut self, installation: Installation) {
        let real_roots = installation.roots.iter().map(|root| files::real(root)).collect();
        let identity = (real_roots, installation.layout);
        if !self.seen.contains(&identity) {
            log::debug!("found the candidate {installation}");
            self.seen.push(identity);
            self.listed.push(Arc::new(installation));
        }
    }
}

/// Orders the steps. If `CUDALINK_SOURCES` is set, the steps are grouped by source in the order of
/// that list. A step that can give several of the listed sources then runs once for each.
fn plan_steps(
    steps: &'static [Step],
    sources_setting: Option<&str>,
) -> Result<VecDeque<PendingStep>> {
    let Some(text) = sources_setting else {
        return Ok(steps.iter().map(|step| PendingStep { step, wanted_source: None }).collect());
    };

    let mut pending = VecDeque::new();
    for source in parse_sources(text).map_err(|error| error.within(SOURCES_VARIABLE))? {
        for step in steps.iter().filter(|step| step.may_give(source)) {
            pending.push_back(PendingStep { step, wanted_source: Some(source) });
        }
    }
    Ok(pending)
}

/// Says why the search covers less than the usual places, if it does.
fn describe_restriction(
    why_unusual: Option<&str>,
    sources_setting: Option<&str>,
) -> Option<String> {
    let mut reasons = Vec::new();
    if let Some(reason) = why_unusual {
        reasons.push(reason.to_owned());
    }
    if let Some(text) = sources_setting {
        reasons.push(format!("{SOURCES_VARIABLE} is `{text}`"));
    }
    (!reasons.is_empty()).then(|| reasons.join(" and "))
}

fn parse_sources(text: &str) -> Result<Vec<Source>> {
    text.split([',', ' ', ':', ';']).filter(|word| !word.is_empty()).map(parse_source).collect()
}

fn parse_source(word: &str) -> Result<Source> {
    match word.to_lowercase().as_str() {
        "wheels" | "pip" => Ok(Source::Wheel),
        "pixi" => Ok(Source::Conda),
        name => Source::ALL
            .into_iter()
            .find(|source| source.name() == name)
            .ok_or_else(|| unknown_name("source", word, &Source::ALL.map(Source::name))),
    }
}
