//! Finding an installation that fits, or else installing one.

use crate::cargo::{CargoFlags, config};
use crate::error::Failure;
use crate::helper::catalog::{CUDART, Role};
use crate::helper::config::{LibraryRequest, LinkMode, Needs};
use crate::helper::discover::sources::InstalledSets;
use crate::helper::discover::{Search, Selection, Source};
use crate::helper::host::Host;
use crate::install::install;
use crate::report;
use crate::requirements::ProjectRequirements;
use crate::terminal;
use anyhow::{Context, Result};
use cudalink_build::Requirement;

pub fn find_or_install(
    requirements: &mut ProjectRequirements,
    flags: &CargoFlags,
) -> Result<Selection> {
    let (host, needs) = (&requirements.host, &requirements.needs);
    let mut search = Search::run(host, needs)?;
    if let Some(selection) = search.selection.take() {
        return Ok(same_in_older_sets(host, needs, &selection).unwrap_or(selection));
    }

    if !search.sees_new_sets {
        return Err(search.failure(host, needs).into());
    }
    if flags.is_offline() || host.var_text("CARGO_NET_OFFLINE") == "true" {
        let problem = "cannot install CUDA offline";
        let help = "or run this once without --offline";
        return Err(search.failure(host, needs)).context(Failure::new(problem, help));
    }

    let wanted = needs.summary();
    if !flags.verbosity.quiet {
        terminal::status("Missing", format!("no installation here has {wanted}"));
    }

    // The headers of the toolkit's libraries and of the add-ons include those of the runtime.
    let is_compiled_against =
        |it: &LibraryRequest| it.mode == LinkMode::Link && it.spec.role != Role::Driver;
    if needs.requests.iter().any(|it| is_compiled_against(it) && it.spec.is_from_nvidia()) {
        requirements.needs.add(LibraryRequest::new(&CUDART, LinkMode::Link))?;
    }
    let outcome = install(requirements, flags)?;

    // Even a quiet run tells of a download that may be gigabytes.
    terminal::status("Installed", report::install::with_size(&outcome, &requirements.needs));
    // A host remembers what it has seen of the disk.
    requirements.host = config::host(flags, Some(&requirements.host.project_dir))?;
    requirements.select()
}

/// The search prefers the newest set, and a new set repeats the toolkit of the one before. Moving to
/// it would compile everything again for the same versions, so the oldest set that has them is used.
fn same_in_older_sets(host: &Host, needs: &Needs, newest: &Selection) -> Option<Selection> {
    let sets = InstalledSets::of(host)?.list(host);
    if sets.len() < 2 || newest.installations().any(|it| it.source != Source::Installed) {
        return None;
    }

    let mut same = needs.clone();
    same.cuda.narrow(&Requirement::within(newest.cuda?));
    for request in &mut same.requests {
        if let Some(version) = newest.library(request.spec).and_then(|found| found.version) {
            request.version.narrow(&Requirement::within(version));
        }
    }

    let roots = [("CUDALINK_ROOT".into(), std::env::join_paths(sets.iter().rev()).ok()?)];
    let only_sets = Host::new(roots, host.target.clone(), host.project_dir.clone());
    Search::run(&only_sets, &same).ok()?.selection
}
