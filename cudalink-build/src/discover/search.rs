//! One whole search, and its report.

use super::candidates::Candidates;
use super::choose::Chooser;
use super::lock_departure::{LockDeparture, install_remedy};
use super::rejection::{Attempt, Rejection};
use super::remedy::newest_major;
use super::selection::Selection;
use super::sources::LockStatus;
use super::{advice, companions};
use crate::host::Host;
use crate::needs::{Limit, Needs};
use crate::util::error::{Error, Result};
use crate::util::text::printable;

/// The outcome of a search: what it chose, and what it turned down.
#[derive(Debug)]
pub struct Search {
    /// The choice, unless no candidate fits.
    pub selection: Option<Selection>,
    /// What was tried before the selection, in order.
    pub rejected: Vec<Attempt>,
    /// If the search skipped some of the usual places, the reason, such as "CUDALINK_ROOT is set".
    pub restriction: Option<String>,
    /// Whether the search would look at a set that `cargo cudalink install` adds.
    pub sees_new_sets: bool,
    /// The project's lock, unless there is none or a variable such as `CUDALINK_ROOT` disables it.
    pub lock: Option<LockStatus>,
    /// How the selection departs from `lock`, if it does.
    pub lock_departure: Option<LockDeparture>,
    pub warnings: Vec<String>,
}

/// The variable that turns two fallbacks into errors: building without an optional CUDA, and
/// building with another CUDA than the lock names.
pub const REQUIRE_VARIABLE: &str = "CUDALINK_REQUIRE";

/// Searches, and returns the choice. Finding nothing is an error that lists every place that was
/// tried and why it was rejected. With [`REQUIRE_VARIABLE`], so is departing from the lock.
pub fn select(host: &Host, needs: &Needs) -> Result<Selection> {
    let mut search = Search::run(host, needs)?;
    search.ensure_lock_is_kept_if_required(host)?;
    search.selection.take().ok_or_else(|| search.failure(host, needs))
}

impl Search {
    /// Searches for libraries that meet the needs, preferring versions that run on the declared
    /// target.
    ///
    /// An error means that the search itself failed. Finding nothing gives a `Search` without a
    /// selection.
    pub fn run(host: &Host, needs: &Needs) -> Result<Self> {
        let mut search = Self::first_fit(host, needs)?;
        let is_locked = search.follows_lock();
        let Some(selection) = &mut search.selection else { return Ok(search) };

        let mut broken = selection.broken_limits(&needs.target.declared(), needs);
        broken.retain(Limit::is_strict);
        // If the first fit does not suit the target, search again among only the versions that do.
        if !broken.is_empty() && !is_locked {
            let mut better = Self::first_fit(host, &within_strict_limits(needs))?;
            if let Some(replacement) = &mut better.selection {
                replacement.explain_replacing(selection, &broken[0]);
                return Ok(better);
            }
        }

        // Keep the first fit, because nothing else suits the target or the lock requires it. Warn
        // of each limit that it breaks.
        let command = advice::project_install_command(host);
        for limit in broken {
            let warning =
                format!("what was chosen {}: {}; run `{command}`", limit.verdict(), limit.reason);
            selection.warnings.push(warning);
        }
        Ok(search)
    }

    /// Whether there is a lock, and the selection uses nothing that the lock does not allow.
    pub fn follows_lock(&self) -> bool {
        self.lock.is_some() && self.selection.is_some() && self.lock_departure.is_none()
    }

    /// Fails if the selection departs from the lock, and [`REQUIRE_VARIABLE`] is set.
    pub fn ensure_lock_is_kept_if_required(&self, host: &Host) -> Result<()> {
        match &self.lock_departure {
            Some(departure) if host.setting_flag(REQUIRE_VARIABLE)? => {
                Err(departure.forbidden_by(REQUIRE_VARIABLE))
            }
            _ => Ok(()),
        }
    }

    /// Takes the first candidate that meets the needs, without regard to the target.
    fn first_fit(host: &Host, needs: &Needs) -> Result<Self> {
        log::debug!("searching for {}, for {}", needs.summary(), host.platform.triple);
        let mut chooser = Chooser::new(host, needs)?;
        let mut selection = chooser.choose()?;
        let Chooser { mut candidates, rejected, .. } = chooser;

        let mut lock_departure = None;
        if let Some(selection) = &mut selection {
            selection.companions = companions::find(host, selection, &mut candidates);
            selection.warnings.extend(candidates.remarks.warnings.iter().cloned());
            let warnings = advice::unused_environment_warnings(host, needs, &rejected, selection);
            selection.warnings.extend(warnings);
            if let Some(lock) = &candidates.lock {
                lock_departure = LockDeparture::detect(host, lock, &rejected, selection);
                selection.warnings.extend(lock_departure.iter().map(LockDeparture::to_string));
            }
            trace(selection);
        }

        let mut warnings = candidates.remarks.warnings;
        if selection.is_none() {
            log::debug!("no candidate fits");
            warnings.extend(candidates.remarks.blind_spots);
            for dir in host.disk.unreadable_dirs() {
                warnings.push(format!("there is no permission to read {}", dir.display()));
            }
        }
        let Candidates { restriction, sees_new_sets, lock, .. } = candidates;
        Ok(Self { selection, rejected, restriction, sees_new_sets, lock, lock_departure, warnings })
    }

    /// Lists what the user can do about a search that found nothing.
    pub fn remedies(&self, host: &Host, needs: &Needs) -> Vec<String> {
        if let Some(lock) = &self.lock {
            let install = install_remedy(host, lock);
            let mut remedies = vec![format!("{install}, which follows {}", lock.path.display())];
            remedies.extend(advice::downloads(needs));
            return remedies;
        }
        advice::remedies(host, needs, &self.rejected, self.restriction.is_some())
    }

    /// Makes the error for a search that found nothing.
    pub fn failure(&self, host: &Host, needs: &Needs) -> Error {
        if let Some(why) = host.platform.why_no_cuda() {
            let message =
                format!("no CUDA here: the target is {}, and {why}", host.platform.triple);
            let help = "set `optional = true`, or put CUDA behind a `feature`, to build without it";
            return Error::not_found(message).with_help(help);
        }

        if needs.are_contradictory() && !needs.cuda_origins.is_empty() {
            return self.contradiction(needs);
        }

        let mut message = format!("found no CUDA installation that has {}\n", needs.summary());
        message += if self.rejected.is_empty() {
            "there was no place to look"
        } else {
            "tried, in order:"
        };
        for attempt in &self.rejected {
            message += &format!("\n  {}", printable(&attempt.to_string()));
        }

        let mut error = Error::not_found(message);
        for warning in &self.warnings {
            error = error.with_note(printable(warning));
        }
        let mut reasons = self.rejected.iter().flat_map(|attempt| &attempt.reasons);
        if reasons.any(|reason| matches!(reason, Rejection::CudaVersion { .. })) {
            error = needs.cuda_origins.iter().fold(error, Error::with_note);
        }
        if let Some(why) = &self.restriction {
            let note = format!("nothing else was searched, because {}", printable(why));
            error = error.with_note(note);
        }
        self.remedies(host, needs).into_iter().fold(error, Error::with_help)
    }

    /// Makes the error for needs that no installation could meet.
    fn contradiction(&self, needs: &Needs) -> Error {
        let error = Error::not_found(needs.describe_contradiction());
        let has_several_majors = self.lock.as_ref().is_some_and(|lock| lock.entries.len() > 1);
        if has_several_majors && !needs.inherited.is_empty() {
            return error.with_help(
                "the lock has several CUDA majors, and a dependency does not see this crate's \
                 features; set CUDALINK_CUDA_VERSION, so that all crates take the same major",
            );
        }
        error.with_help(Needs::CONTRADICTION_HELP)
    }
}

/// Narrows the needs to the versions that run on the declared target.
fn within_strict_limits(needs: &Needs) -> Needs {
    let target = needs.target.declared();
    let mut narrowed = needs.clone();
    for limit in target.release_limits(needs).iter().filter(|limit| limit.is_strict()) {
        limit.narrow(&mut narrowed);
    }

    if let Some(major) = newest_major(&narrowed.cuda) {
        for limit in target.library_limits(needs, major) {
            limit.narrow(&mut narrowed);
        }
    }
    narrowed
}

/// Logs the choice, for `-v`.
fn trace(selection: &Selection) {
    if let Some(installation) = &selection.installation {
        log::debug!("chose {installation}");
    }
    for found in selection.found() {
        log::debug!("{} is {}", found.spec.name, found.path.display());
    }
    for companion in &selection.companions {
        log::debug!("{} loads {}", companion.requesters[0].display(), companion.path.display());
    }
}
