//! The libraries that are opened at run time, which no `DT_NEEDED` shows.

mod declared;
mod known;
mod rust_crates;

use super::Case;
use crate::helper::host::files::dir_of;
use crate::loader::ObjectId;
use anyhow::Result;
use std::ffi::OsString;

/// One call of `dlopen` that an object is expected to make.
#[derive(Clone, Debug, Default)]
pub struct RunTimeLoad {
    /// The names that it tries, in order.
    pub names: Vec<OsString>,
    /// The one to report if none resolves, if not the first.
    pub usual_name: Option<OsString>,
    pub is_required: bool,
    /// Whether a miss is not worth a word.
    pub is_quiet: bool,
    /// Text that the opener has if this release of it makes the call at all.
    pub evidence: Option<String>,
    /// The major that the opener is built for, where it tries the names of others too.
    pub cuda_major: Option<u32>,
    /// How the audit knows of it.
    pub reason: Option<String>,
}

/// The loads that the artifact itself is known to make.
pub fn of_artifact(case: &Case<'_>) -> Result<Vec<RunTimeLoad>> {
    let mut loads = declared::by_notes(case, ObjectId::ROOT)?;
    loads.extend(declared::by_policy(case));
    loads.extend(rust_crates::of_artifact(case, &loads));
    Ok(loads)
}

/// Required loads come first, so that what an optional one shares with them counts as required.
pub fn load_all(case: &mut Case<'_>) -> Result<()> {
    let (mut visited, mut optional) = (0, Vec::new());
    if case.process.root().is_static() {
        return Ok(());
    }
    while let Some(opener) = case.process.object_ids().nth(visited) {
        for load in of(case, opener)? {
            match load.is_required {
                true => perform(case, opener, load)?,
                false => optional.push((opener, load)),
            }
        }
        visited += 1;
        if visited == case.process.objects.len() {
            optional.drain(..).try_for_each(|(opener, load)| perform(case, opener, load))?;
        }
    }
    Ok(())
}

fn of(case: &Case<'_>, opener: ObjectId) -> Result<Vec<RunTimeLoad>> {
    // Another project's damaged note is no reason to refuse the artifact.
    let mut loads = if opener == ObjectId::ROOT {
        of_artifact(case)?
    } else {
        declared::by_notes(case, opener).unwrap_or_default()
    };
    loads.extend(known::of(case, opener));
    let is_users = opener != ObjectId::ROOT
        && !case.is_from_system(opener)
        && !case.own_name(opener).is_some_and(|name| name.is_in_catalog());
    loads.extend(is_users.then(rust_crates::static_runtime));
    Ok(loads)
}

fn perform(case: &mut Case<'_>, opener: ObjectId, load: RunTimeLoad) -> Result<()> {
    let process = &mut case.process;
    let found = load.names.iter().find_map(|name| Some((name, process.peek(opener, name)?)));
    // Looking for the evidence means reading megabytes, so what is found at once is believed.
    let loaded = &process.objects[opener];
    let is_plain = found.as_ref().is_some_and(|(name, path)| {
        process.object_named(name).is_some()
            || process.files().real(dir_of(path)) == process.files().real(&loaded.origin)
    });
    let is_doubtful =
        || load.evidence.as_ref().is_some_and(|text| !is_plain && !loaded.object.mentions(text));
    if (found.is_none() && load.is_quiet) || is_doubtful() {
        return Ok(());
    }
    let Some(name) =
        found.map(|(name, _)| name).or(load.usual_name.as_ref()).or(load.names.first())
    else {
        return Ok(());
    };
    let request = process.open(opener, name)?;
    case.loads.insert(process.requests[request].group, load);
    Ok(())
}
