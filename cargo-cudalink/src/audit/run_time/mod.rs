//! The libraries that are opened at run time, which no `DT_NEEDED` shows.

mod declared;
mod known;

use super::{Case, is_vendor_file};
use crate::clients::ClientArtifact;
use crate::helper::catalog;
use crate::helper::host::files::dir_of;
use crate::loader::ObjectId;
use crate::run_time_load::RunTimeLoad;
use anyhow::Result;

/// The loads that the artifact itself is known to make.
pub fn of_artifact(case: &Case<'_>) -> Result<Vec<RunTimeLoad>> {
    let mut loads = declared::by_notes(case, ObjectId::ROOT)?;
    loads.extend(declared::by_policy(case));
    if is_vendor_file(&case.subject.path) {
        return Ok(loads);
    }

    let loaded = case
        .process
        .object_ids()
        .filter_map(|id| case.own_name(id))
        .filter_map(|name| catalog::libraries().find(|spec| name.is(spec)));
    let declared = loads
        .iter()
        .flat_map(|load| &load.names)
        .filter_map(|name| catalog::identify(name.to_str()?));
    let artifact = ClientArtifact {
        object: case.process.root(),
        own_dir: case.beside(ObjectId::ROOT, ""),
        libraries: loaded.chain(declared).collect(),
    };
    let clients = case.subject.facts.as_ref().map(|facts| &facts.clients);
    loads.extend(crate::clients::run_time_loads(clients, &artifact));
    loads.push(static_runtime());
    Ok(loads)
}

/// The static runtime and the lazy driver open the driver.
fn static_runtime() -> RunTimeLoad {
    const DRIVER: &str = "libcuda.so.1";
    RunTimeLoad {
        names: vec![DRIVER.into()],
        is_quiet: true,
        evidence: Some(DRIVER.to_owned()),
        ..RunTimeLoad::default()
    }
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
    loads.extend(is_users.then(static_runtime));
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
