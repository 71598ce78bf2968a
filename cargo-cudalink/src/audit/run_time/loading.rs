//! Loads a [`Subject`], a file to audit, and then everything that the file and its libraries are
//! expected to open.

use super::expected;
use crate::audit::absent_requirements;
use crate::audit::advice::dir_of_packed_copy;
use crate::audit::case::Case;
use crate::audit::extension::{ExtensionKind, host_program};
use crate::audit::installed_driver;
use crate::audit::other_machine::standard_place_for;
use crate::audit::packages::Preload;
use crate::audit::subject::Subject;
use crate::audit::vendor::is_driver;
use crate::helper::util::files::dir_of;
use crate::loader::{self, LoadOptions, Object, ObjectId, Request};
use crate::project::dlopen::{Dlopen, Likelihood};
use crate::project::lazy_loads::LazyLoads;
use crate::util::text::display_path;
use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Loads a subject as it would load in use, with every library that it is expected to open.
///
/// A Python package may preload libraries for its extension, for example with `ctypes`. Reading the
/// package's code is slow, so the first attempt has no preloads. If a library then fails to load
/// and the package preloads it, the subject is loaded again with that preload.
pub fn load<'s>(subject: &'s Subject, options: &LoadOptions) -> Result<Case<'s>> {
    let mut options = options.clone();
    let mut preloads = FxHashMap::default();
    let mut case = load_without_preloads(subject, &options)?;

    while add_preloads(&case, &mut preloads) {
        let libraries =
            preloads.iter().map(|(name, preload)| (name.clone(), preload.library.clone()));
        options.preloaded.extend(libraries);
        case = load_without_preloads(subject, &options)?;
    }
    case.preloads = preloads;
    case.absent_providers = absent_providers(&case);
    case.standard_places = standard_places(&case);
    Ok(case)
}

/// Loads a subject as [`load`] does, but ignores what its Python package preloads.
///
/// `fix` and `bundle` use this, because their output must load without help from Python code.
pub fn load_without_preloads<'s>(subject: &'s Subject, options: &LoadOptions) -> Result<Case<'s>> {
    start_and_open_all(subject, options)
        .with_context(|| format!("cannot audit {}", display_path(&subject.path)))
}

fn start_and_open_all<'s>(subject: &'s Subject, options: &LoadOptions) -> Result<Case<'s>> {
    let Subject { machine, path, object, .. } = subject;
    let extension = ExtensionKind::detect(path, object);
    let host = host_program(subject, extension);
    let process = loader::start(machine, path, object.clone(), host, options)?;

    let mut case = Case::new(subject, process, extension);
    if !object.is_static() {
        open_all(&mut case)?;
    }

    machine.files.read_log.ensure_all_were_read()?;
    Ok(case)
}

/// Adds to `preloads` each library that the case lacks and that Python code loads first. Returns
/// whether any library was new.
fn add_preloads(case: &Case<'_>, preloads: &mut FxHashMap<OsString, Preload>) -> bool {
    let count_before = preloads.len();
    for request in case.faults() {
        let Some(package) = case.loading_package() else { break };

        // A `dlopen` that tries several names is content with any of them.
        let other_names = case.dlopen_for(request).into_iter().flat_map(|dlopen| &dlopen.names);
        let mut names = [&request.name].into_iter().chain(other_names);
        if let Some((name, preload)) = names.find_map(|name| Some((name, package.preload(name)?))) {
            preloads.insert(name.clone(), preload);
        }
    }
    preloads.len() > count_before
}

/// Finds for each missing library the absent Python or Debian packages that may bring it.
fn absent_providers(case: &Case<'_>) -> FxHashMap<OsString, String> {
    let mut providers = FxHashMap::default();
    for request in case.faults() {
        let provider = absent_requirements::provider_of(case, request);
        if let Some(packages) = provider.or_else(|| absent_debian_packages(case, request)) {
            providers.insert(request.name.clone(), packages);
        }
    }
    providers
}

/// Names the absent dependencies of a Debian package, unless it has the requested library itself.
fn absent_debian_packages(case: &Case<'_>, request: &Request) -> Option<String> {
    let absent = &case.subject.deb.as_ref()?.absent;
    (!absent.is_empty() && dir_of_packed_copy(case, request).is_none()).then(|| absent.join(" or "))
}

/// Finds for each missing library of an archive the standard place in which it is looked for.
fn standard_places(case: &Case<'_>) -> FxHashMap<OsString, PathBuf> {
    let places = case
        .faults()
        .filter_map(|request| Some((request.name.clone(), standard_place_for(case, request)?)));
    places.collect()
}

/// Makes the expected `dlopen` calls of every object, including the objects that those calls load.
///
/// In each round the required calls come first. If a required and an optional call need the same
/// library, the library is then treated as required.
fn open_all(case: &mut Case<'_>) -> Result<()> {
    let mut visited = 0;
    while visited < case.process.objects.len() {
        let mut optional = Vec::new();

        // The list of objects grows while it is walked.
        while let Some(opener) = case.process.object_ids().nth(visited) {
            visited += 1;
            for file in &LazyLoads::read(&case.process.objects[opener].object).files {
                case.process.open_in_advance(opener, file.name.as_ref(), file.fallback.as_deref());
            }
            for dlopen in expected::dlopens(case, opener)? {
                if dlopen.is_required() {
                    open(case, opener, dlopen)?;
                } else {
                    optional.push((opener, dlopen));
                }
            }
        }

        for (opener, dlopen) in optional {
            open(case, opener, dlopen)?;
        }
    }
    Ok(())
}

/// Simulates one `dlopen` call, and records it in the case. Does nothing if [`name_to_open`] finds
/// that the call is not made or not worth reporting.
fn open(case: &mut Case<'_>, opener: ObjectId, dlopen: Dlopen) -> Result<()> {
    if let Some(name) = name_to_open(case, opener, &dlopen) {
        let group = loader::open(&mut case.process, opener, name)?;
        case.dlopens.insert(group, dlopen);
    }
    Ok(())
}

/// Chooses the first of a call's names that resolves, or else the name to report as missing.
/// Returns `None` if the opener does not make the call, or if its failure is not worth reporting.
fn name_to_open<'d>(case: &Case<'_>, opener: ObjectId, dlopen: &'d Dlopen) -> Option<&'d OsString> {
    let object = &case.process.objects[opener].object;

    for name in &dlopen.names {
        if let Some(path) = case.process.peek(opener, name) {
            // The call is assumed to be made if the library is loaded already or lies beside the
            // opener. That is checked first, because finding the evidence means reading megabytes.
            let is_opened =
                is_loaded_or_beside(case, opener, name, &path) || has_evidence(object, dlopen);
            return is_opened.then_some(name);
        }
    }
    name_to_report(case, opener, dlopen)
}

/// Chooses the name to report when none of a call's names resolves. Returns `None` if nothing is to
/// be reported.
fn name_to_report<'d>(
    case: &Case<'_>,
    opener: ObjectId,
    dlopen: &'d Dlopen,
) -> Option<&'d OsString> {
    let object = &case.process.objects[opener].object;
    let broken_driver = dlopen.names.iter().find(|name| is_broken_driver(case, opener, name));

    if dlopen.may_be_absent() && broken_driver.is_none() {
        return None;
    }
    if !has_evidence(object, dlopen) {
        return None;
    }

    let preferred = if dlopen.likelihood == Likelihood::Possible {
        dlopen.names.iter().find(|name| object.mentions(&name.to_string_lossy()))
    } else {
        broken_driver.or(dlopen.usual_name.as_ref())
    };
    preferred.or(dlopen.names.first())
}

/// Whether `opener` contains the call's `evidence`, a string that shows that the call is made.
/// Returns true for a call that needs no evidence.
fn has_evidence(opener: &Object, dlopen: &Dlopen) -> bool {
    dlopen.evidence.as_ref().is_none_or(|text| opener.mentions(text))
}

/// Whether `name` is a library of the driver, and fails to load for a reason other than that no
/// driver is installed.
///
/// Either the search stops at an unusable file, or the driver is installed under another name or in
/// a directory that the loader does not search.
fn is_broken_driver(case: &Case<'_>, opener: ObjectId, name: &OsString) -> bool {
    is_driver(&name.to_string_lossy())
        && (case.process.is_refused(opener, name)
            || installed_driver::is_out_of_reach(case, opener, name))
}

/// Whether the library that `name` finds at `path` is loaded already, or lies beside its opener.
fn is_loaded_or_beside(case: &Case<'_>, opener: ObjectId, name: &OsString, path: &Path) -> bool {
    let (process, files) = (&case.process, case.process.files());
    process.object_named(name).is_some()
        || files.real(dir_of(path)) == files.real(process.objects[opener].origin())
}
