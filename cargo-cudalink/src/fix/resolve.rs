//! Finding directories from which everything that an artifact lacks would load.

use crate::audit::{Case, InstallationIndex, Level, Subject, advice, is_stub};
use crate::helper::catalog::{self, Abi, FileName, Role};
use crate::helper::config::{LibraryRequest, LinkMode, Needs};
use crate::helper::discover;
use crate::helper::host::files::{dir_of, name_of};
use crate::helper::link::search_path::ordered_dirs;
use crate::helper::text::push_unique;
use crate::helper::version::Requirement;
use crate::loader::{LoadOptions, Outcome, RequestKind};
use anyhow::Result;
use cudalink_build::Version;
use std::path::PathBuf;

/// Each round finds what the last one's libraries ask for in turn.
const ROUNDS: usize = 16;

/// The artifact as it loads with the extra directories, and those directories.
pub fn resolve<'s>(
    subject: &'s Subject,
    installations: &InstallationIndex,
) -> Result<(Case<'s>, Vec<PathBuf>)> {
    let mut options = LoadOptions { searches_for_pinned: true, ..LoadOptions::default() };
    let mut case = Case::load(subject, &options)?;
    for _ in 0..ROUNDS {
        let before = options.library_path.len();
        next_dirs(&case, installations)?
            .into_iter()
            .for_each(|dir| push_unique(&mut options.library_path, dir));
        if options.library_path.len() == before {
            break;
        }
        case = Case::load(subject, &options)?;
    }
    Ok((case, options.library_path))
}

fn next_dirs(case: &Case<'_>, installations: &InstallationIndex) -> Result<Vec<PathBuf>> {
    let misses: Vec<_> = case
        .faults()
        .filter(|request| matches!(request.outcome, Outcome::Missing | Outcome::Bad { .. }))
        .collect();
    let own_dirs =
        |index| case.process.own_search_dirs(index).iter().map(|place| place.dir.clone());
    // What the artifact or its libraries already point at was meant, and so is preferred.
    let is_cuda = |request: &&&crate::loader::Request| {
        catalog::identify(&request.name.to_string_lossy()).is_some()
    };
    let meant: Vec<PathBuf> = own_dirs(crate::loader::ObjectId::ROOT)
        .chain(case.process.objects.iter().skip(1).map(|loaded| loaded.origin.clone()))
        .collect();
    let found: Vec<PathBuf> =
        misses.iter().filter_map(|request| advice::find_copy(case, request, &meant)).collect();
    if !found.is_empty() {
        return Ok(found.iter().map(|copy| case.readable_path(dir_of(copy))).collect());
    }
    let mut dirs = Vec::new();
    let (required, optional): (Vec<_>, Vec<_>) = misses
        .iter()
        .filter(is_cuda)
        .partition(|request| case.severity(request.group) == Level::Error);
    let wanted = if required.is_empty() { optional } else { required };
    if !wanted.is_empty() {
        let host = &installations.for_object(case.process.root())?.host;
        let selection = discover::search(host, &needs(case, &wanted)?)?.selection;
        dirs = selection
            .map(|selection| ordered_dirs(&selection.files(), &mut Vec::new()))
            .unwrap_or_default();
    }
    let nearby = advice::nearby_dirs(case);
    let others = misses
        .iter()
        .filter(|request| advice::find_copy(case, request, &dirs).is_none())
        .filter_map(|request| advice::find_copy(case, request, &nearby));
    let others: Vec<PathBuf> = others.map(|copy| case.readable_path(dir_of(&copy))).collect();
    Ok([dirs, others].concat())
}

/// Asks for one coherent set, of the CUDA major that the sonames show.
fn needs(case: &Case<'_>, misses: &[&&crate::loader::Request]) -> Result<Needs> {
    let mut needs = Needs::default();
    let loaded = case
        .process
        .library_ids()
        .filter(|index| !is_stub(&case.process.objects[*index].object))
        .map(|index| case.process.name_of(index));
    // An opener that tries several names has not settled on the one that is reported.
    let is_definite = |request: &&&&crate::loader::Request| {
        request.kind != RequestKind::Opened || case.tries_one_name(request)
    };
    for name in loaded
        .chain(misses.iter().filter(is_definite).map(|request| name_of(request.name.as_ref())))
    {
        let abi = FileName::parse(&name).and_then(|name| name.abi());
        if let (Some(Abi::SameAsCuda), Some(major), true) =
            (catalog::identify(&name).map(|spec| spec.abi), abi, needs.cuda.is_any())
        {
            needs.cuda = Requirement::within(Version::new(&[major]));
        }
    }
    if let Some(major) =
        misses.iter().find_map(|miss| case.major_wanted_by(miss)).filter(|_| needs.cuda.is_any())
    {
        needs.cuda = Requirement::within(Version::new(&[major]));
    }
    for miss in misses {
        let name = miss.name.to_string_lossy();
        let Some(spec) = catalog::identify(&name).filter(|spec| spec.role != Role::Driver) else {
            continue;
        };
        let abi = FileName::parse(&name).and_then(|name| name.abi()).filter(|_| {
            is_definite(&miss) && !matches!(spec.abi, Abi::SameAsCuda) && spec.role == Role::AddOn
        });
        let version = abi
            .filter(|abi| *abi > 0)
            .map(|abi| Requirement::within(Version::new(&[abi])))
            .unwrap_or_default();
        needs.add(LibraryRequest { version, ..LibraryRequest::new(spec, LinkMode::Load) })?;
    }
    Ok(needs)
}
