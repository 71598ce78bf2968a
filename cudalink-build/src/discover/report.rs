//! Putting a search's outcome into words.

use super::remedy::{PackageRequest, newest_major};
use super::{Attempt, Installation, Layout, LocatedLibrary, Rejection, Search, Selection};
use crate::Version;
use crate::catalog::Role;
use crate::config::{LibraryRequest, Needs};
use crate::error::Error;
use crate::host::Host;
use crate::text::{join, printable, push_unique};
use crate::version::Requirement;
use std::sync::Arc;

impl Search {
    /// The choice, or the report of every place tried and why it lost.
    pub fn into_selection(mut self, host: &Host, needs: &Needs) -> Result<Selection, Error> {
        self.selection.take().ok_or_else(|| self.failure(host, needs))
    }

    pub fn failure(&self, host: &Host, needs: &Needs) -> Error {
        if let Some(why) = host.target.why_no_cuda() {
            return Error::not_found(format!(
                "no CUDA here: the target is {}, and {why}",
                host.target.triple
            ))
            .with_help(
                "set `optional = true`, or put CUDA behind a `feature`, to build without it",
            );
        }
        let mut lines = vec![format!("found no CUDA installation that has {}", needs.summary())];
        lines.push(
            if self.rejected.is_empty() {
                "there was no place to look"
            } else {
                "tried, in order:"
            }
            .to_owned(),
        );
        lines.extend(self.rejected.iter().map(|attempt| format!("  {attempt}")));
        let mut error = Error::not_found(join(lines.iter().map(|line| printable(line)), "\n"));
        for warning in &self.warnings {
            error = error.with_note(printable(warning));
        }
        if let Some(why) = &self.restriction {
            error =
                error.with_note(format!("nothing else was searched, because {}", printable(why)));
        }
        self.remedies(host, needs).into_iter().fold(error, Error::with_help)
    }

    pub fn remedies(&self, host: &Host, needs: &Needs) -> Vec<String> {
        let mut remedies = Vec::new();
        let curable = || self.rejected.iter().filter(|attempt| attempt.is_curable());
        // The environment with the most CUDA in it is the one that the user means.
        let nearest = curable()
            .filter(|attempt| attempt.cuda.is_some())
            .chain(curable().filter(|a| a.installation.is_active));
        let command = nearest.into_iter().find_map(|attempt| {
            let cuda = attempt.cuda.or_else(|| likely_release(&attempt.installation, needs))?;
            attempt.lacking(needs).command_for(host, &attempt.installation, cuda)
        });
        remedies.extend(command.map(|command| format!("run `{command}`")));
        if needs.nvcc && self.rejected.iter().any(Attempt::is_old_wheels) {
            remedies.push("the wheels for CUDA 12 and older have no nvcc; CUDA 13's wheels, conda's `cuda-nvcc` and NVIDIA's toolkit have one".to_owned());
        }
        if self
            .rejected
            .iter()
            .flat_map(|attempt| &attempt.reasons)
            .any(|r| matches!(r, Rejection::LacksArchive(..)))
        {
            remedies.push("most static archives come only with NVIDIA's toolkit and conda's `-static` packages".to_owned());
        }
        // Beside a toolkit that is complete, only the add-ons are needed, for its major.
        let toolkit = curable().find(|a| {
            a.cuda.is_some() && a.reasons.iter().all(|r| matches!(r, Rejection::NoAddOn { .. }))
        });
        let command = match toolkit.and_then(|attempt| Some((attempt, attempt.cuda?))) {
            Some((attempt, cuda)) => {
                attempt.lacking(needs).cudalink_command(&Requirement::within(cuda.truncated(1)))
            }
            None => wanted(needs, |_| true, needs.nvcc).cudalink_command(&needs.cuda),
        };
        let command = if host.target.is_foreign() {
            format!("{command} --target {}", host.target.triple)
        } else {
            command
        };
        match (&self.restriction, remedies.is_empty()) {
            (Some(_), false) => {}
            (Some(_), true) => remedies.push(format!(
                "lift that restriction, or add what is lacking; `{command}` fetches NVIDIA's wheels"
            )),
            (None, is_first) => {
                remedies.push(format!("{}run `{command}`", if is_first { "" } else { "or " }))
            }
        }
        remedies
    }
}

/// The major of its add-on wheels, or else the newest that the project admits.
fn likely_release(installation: &Installation, needs: &Needs) -> Option<Version> {
    let of_wheels = installation.packages.iter().find_map(|package| package.cuda_suffix());
    let major = of_wheels.filter(|major| needs.cuda.check(Version::new(&[*major])) != Some(false));
    let major = major.or_else(|| newest_major(&needs.cuda))?;
    // The minor is named only if the newest will not do.
    let mut minors = (0..100).rev().map(|minor| Version::new(&[major, minor]));
    let newest = minors.find(|release| needs.cuda.check(*release) == Some(true))?;
    Some(if newest.minor() == Some(99) { newest.truncated(1) } else { newest })
}

fn wanted(needs: &Needs, include: impl Fn(&LibraryRequest) -> bool, nvcc: bool) -> PackageRequest {
    let libraries = needs
        .requests
        .iter()
        .filter(|request| include(request))
        .map(|r| (r.spec, r.version.clone()));
    PackageRequest { libraries: libraries.collect(), nvcc }
}

impl Attempt {
    fn is_curable(&self) -> bool {
        self.reasons.iter().all(|r| {
            r.wanted_library().is_some() || matches!(r, Rejection::NoCuda | Rejection::LacksNvcc)
        })
    }

    fn is_old_wheels(&self) -> bool {
        self.installation.layout == Layout::Wheels
            && self.cuda.is_some_and(|cuda| cuda.major() < 13)
    }

    fn lacking(&self, needs: &Needs) -> PackageRequest {
        let is_lacking = |request: &LibraryRequest| {
            let is_named =
                self.reasons.iter().any(|reason| reason.wanted_library() == Some(request.spec));
            is_named
                || (self.cuda.is_none()
                    && (request.spec.role != Role::AddOn || self.installation.packages.is_empty()))
        };
        wanted(
            needs,
            is_lacking,
            needs.nvcc && (self.cuda.is_none() || self.reasons.contains(&Rejection::LacksNvcc)),
        )
    }
}

impl std::fmt::Display for Attempt {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let release = self.cuda.map_or(String::new(), |cuda| format!(", CUDA {cuda}"));
        write!(f, "{}{release}: {}", self.installation, join(&self.reasons, "; "))
    }
}

/// A warning for each active environment that has some CUDA and was not chosen.
pub(super) fn passed_over(
    host: &Host,
    needs: &Needs,
    rejected: &[Attempt],
    selection: &Selection,
) -> Vec<String> {
    let Some(chosen) = &selection.installation else { return Vec::new() };
    let mut warnings = Vec::new();
    for attempt in rejected.iter().filter(|attempt| {
        attempt.installation.is_active && !Arc::ptr_eq(&attempt.installation, chosen)
    }) {
        let installation = &attempt.installation;
        if attempt.cuda.is_none()
            && !installation.packages.iter().any(|package| package.cuda_suffix().is_some())
        {
            continue;
        }
        let cuda = attempt.cuda.or_else(|| likely_release(installation, needs));
        let cure = cuda
            .filter(|_| attempt.is_curable())
            .and_then(|cuda| attempt.lacking(needs).command_for(host, installation, cuda));
        let cure = cure.map_or(String::new(), |command| format!(". To use it, run `{command}`"));
        push_unique(
            &mut warnings,
            format!("using {chosen}, and not the active environment {attempt}{cure}"),
        );
    }
    warnings
}

pub(super) fn unknown_major(
    found: &LocatedLibrary,
    toolkit: &Arc<Installation>,
    major: Option<u32>,
) -> Option<String> {
    let is_a_guess = found.cuda_major.is_none()
        && found.spec.is_from_nvidia()
        && !Arc::ptr_eq(&found.installation, toolkit);
    let major = major.filter(|_| is_a_guess)?;
    Some(format!(
        "nothing tells which CUDA {} was built for; taking it to fit CUDA {major}",
        found.path.display()
    ))
}

pub(super) fn cpu_only(found: &LocatedLibrary) -> Option<String> {
    let is_cpu_only = found.spec.name == "torch"
        && super::release::siblings(&found.path, "torch_cuda").is_empty();
    is_cpu_only.then(|| format!("{} is a build of PyTorch without CUDA", found.path.display()))
}
