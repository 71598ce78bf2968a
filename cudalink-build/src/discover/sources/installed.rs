//! The *sets*, directories of packages that `cargo cudalink install` fetched, as places to search.

use super::remarks::Remarks;
use crate::discover::installation::{Installation, Source};
use crate::host::Host;
pub(super) use crate::store::DESCRIPTION_FILE;
use crate::store::lock::PackageSource;
use crate::store::{InstalledSets, source_of};
use std::path::Path;

const ORIGIN: &str = "cargo cudalink install";

/// Opens a set as an installation. `origin` says how the search found the set.
pub fn open_set(host: &Host, origin: &str, set: &Path) -> Installation {
    let installation = match source_of(set) {
        PackageSource::Conda => Installation::conda(host, origin, set),
        PackageSource::Wheels => Installation::wheels(host, origin, set),
    };
    Installation { source: Source::Installed, ..installation }
}

/// Opens every set that can be read, in the order in which builds try them.
pub(super) fn all(host: &Host, remarks: &mut Remarks) -> Vec<Installation> {
    let Some(sets) = InstalledSets::locate(host) else { return Vec::new() };
    sets.watch(host);

    let mut found = Vec::new();
    let mut arrival = 0;
    for (set, description) in sets.in_search_order(host) {
        match description {
            Ok(description) => {
                arrival += usize::from(description.is_for_project);
                found.push(Installation { arrival, ..open_set(host, ORIGIN, &set) });
            }
            Err(error) => {
                let reason = format!("{error:?}").replace('\n', "; ");
                remarks.warnings.push(format!("ignoring an installed set: {reason}"));
            }
        }
    }
    found
}
