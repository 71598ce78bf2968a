//! Keeps a build on the set that it has been using, when a later set repeats that set's versions.

use crate::helper::discover::sources::ROOT_VARIABLE;
use crate::helper::discover::{Search, Selection, Source};
use crate::helper::host::Host;
use crate::helper::needs::Needs;
use crate::helper::store::InstalledSets;
use crate::util::path_list;
use anyhow::Result;
use cudalink_build::Requirement;

/// If `selection` comes from installed sets, returns the same versions from the oldest set that has
/// them. Otherwise returns `selection`.
///
/// The search prefers what the user installed last, but that set often repeats the toolkit of an earlier one.
/// Moving to the new set would compile everything again for the same versions.
pub fn prefer_oldest_set(host: &Host, needs: &Needs, selection: Selection) -> Selection {
    match same_versions_in_oldest_set(host, needs, &selection) {
        Ok(Some(older)) => older,
        // The selection works, so a failure here costs at most a rebuild.
        Ok(None) | Err(_) => selection,
    }
}

/// Searches the installed sets, oldest first, for exactly the versions of `selection`.
fn same_versions_in_oldest_set(
    host: &Host,
    needs: &Needs,
    selection: &Selection,
) -> Result<Option<Selection>> {
    let (Some(sets), Some(cuda)) = (InstalledSets::locate(host), selection.cuda) else {
        return Ok(None);
    };
    let newest_first = sets.list(host);
    if newest_first.len() < 2 || !is_from_installed_sets(selection) {
        return Ok(None);
    }

    let mut pinned = needs.clone();
    pinned.cuda.narrow(&Requirement::within(cuda));
    for request in &mut pinned.requests {
        if let Some(version) = selection.library(request.spec).and_then(|found| found.version) {
            request.version.narrow(&Requirement::within(version));
        }
    }

    let oldest_first = path_list::join(ROOT_VARIABLE, newest_first.iter().rev())?;
    let variables = [(ROOT_VARIABLE.into(), oldest_first)];
    let only_sets = Host::new(variables, host.platform.clone(), host.project_dir.clone());
    Ok(Search::run(&only_sets, &pinned)?.selection)
}

/// Whether a selection uses nothing but sets that cudalink installed.
pub fn is_from_installed_sets(selection: &Selection) -> bool {
    selection.installations().all(|installation| installation.source == Source::Installed)
}
