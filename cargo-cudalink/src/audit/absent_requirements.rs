//! Finds the requirement of a Python package that may bring a library which is missing here.
//!
//! The audit cannot look into a package that is not here, so it cannot tell whether such a library
//! will load. That holds for any requirement of an audited wheel. An installed package has all that
//! its user chose, so there it holds only for what an extra adds and the file opens at run time.

use super::case::Case;
use super::deleted;
use super::packages::{Owner, is_named_after_cuda};
use super::wheel::requirements::{is_for_extra, may_apply, provides};
use crate::helper::catalog::{self, FileName, KNOWN_MAJORS, LibrarySpec};
use crate::helper::discover::packages::normalize;
use crate::helper::host::FileSource;
use crate::loader::{Outcome, Request, RequestKind};
use pep508_rs::Requirement;
use std::path::{Component, Path, PathBuf};

/// Returns the name of an absent requirement that may meet a request.
pub fn provider_of(case: &Case<'_>, request: &Request) -> Option<String> {
    let wheel = case.subject.wheel.as_ref();
    let is_missing = matches!(request.outcome, Outcome::Missing);
    if !is_missing || (wheel.is_none() && request.kind != RequestKind::Opened) {
        return None;
    }

    let owner = case.python_package()?;
    let name = request.name.to_string_lossy();
    let mut absent = owner.absent_requirements().filter(|requirement| match wheel {
        Some(wheel) => may_apply(requirement, wheel),
        None => is_for_extra(requirement),
    });

    let route = Route {
        is_loaded_by_python: owner.has_loader_for(&name),
        searched: dirs_searched_in_site(case, owner, request),
        required_abi: match case.dlopen_for(request) {
            Some(dlopen) if dlopen.names.len() > 1 => None,
            _ => FileName::parse(&name).and_then(|name| name.abi()),
        },
    };
    let provider = absent.find(|requirement| match catalog::family_of(&name) {
        Some(library) => may_bring_known(owner, requirement, library, &route),
        None => may_bring_unknown(owner, requirement, &name, &route),
    })?;

    // The user chose the package that had the library, so no other was meant to bring it.
    if deleted::installer_for(case, request).is_some() {
        return None;
    }
    Some(provider.name.to_string())
}

/// The ways in which a library could reach the process if another package had it.
#[derive(Debug)]
struct Route {
    /// Whether the package's own code loads a library of that name.
    is_loaded_by_python: bool,
    /// The directories on the search path that are in the site, relative to the site.
    searched: Vec<PathBuf>,
    /// The number in the soname, unless other sonames would do too.
    required_abi: Option<u32>,
}

/// Whether a requirement may bring a library of the catalog, in a way that the file would find.
fn may_bring_known(
    owner: &Owner,
    requirement: &Requirement,
    library: &LibrarySpec,
    route: &Route,
) -> bool {
    let is_reached = route.is_loaded_by_python
        || route.searched.iter().any(|dir| is_in_wheel_of(library, dir))
        || is_imported(owner, requirement);

    // The soname must be the one that the required package's CUDA major has.
    let mut majors = KNOWN_MAJORS.to_vec();
    if let Some(abi) = route.required_abi {
        majors.retain(|major| library.abi_fits(abi, *major));
    }

    let may_have_it = match catalog_library_in(requirement) {
        _ if provides(requirement, library, &majors) => true,
        Some(other) => other.wheel.bundles_cuda || other.needs.contains(&library.name),
        None => is_named_after_cuda(requirement.name.as_ref()),
    };
    is_reached && may_have_it
}

/// Returns the library of the catalog whose wheel a requirement names.
fn catalog_library_in(requirement: &Requirement) -> Option<&'static LibrarySpec> {
    catalog::libraries().find(|library| provides(requirement, library, &KNOWN_MAJORS))
}

/// Whether a requirement may bring a library that the catalog does not know.
fn may_bring_unknown(owner: &Owner, requirement: &Requirement, name: &str, route: &Route) -> bool {
    let package = requirement.name.as_ref();
    let stem = FileName::parse(name).map_or(name, |name| name.stem);
    if route
        .searched
        .iter()
        .filter_map(|dir| dir.iter().next())
        .any(|top| is_named_after(package, &top.to_string_lossy()))
    {
        return true;
    }

    // A package that is not about CUDA, such as numpy, brings only what is named after it, unless
    // the code has a call that loads libraries.
    let may_have_it = is_named_after(package, stem)
        || match catalog_library_in(requirement) {
            Some(library) => !library.is_from_nvidia(),
            None => is_named_after_cuda(package) || owner.has_loaders(),
        };
    may_have_it && (route.is_loaded_by_python || is_imported(owner, requirement))
}

/// Whether a directory, relative to the site, is where the wheel of `library` installs.
fn is_in_wheel_of(library: &LibrarySpec, dir: &Path) -> bool {
    dir.to_string_lossy().replace('\\', "/").starts_with("nvidia/cu1")
        || library.wheel.dirs.iter().any(|known| dir.starts_with(known))
}

/// Whether the package imports a module that is named after the requirement, and is not its own.
fn is_imported(owner: &Owner, requirement: &Requirement) -> bool {
    owner.imports_module(|module| {
        is_named_after(requirement.name.as_ref(), module)
            && !owner.files().exists(&owner.site.dir.join(module))
    })
}

/// Whether a package's name has the words of `name`, as `apache-tvm-ffi` has those of `tvm_ffi`. A
/// leading `lib` or `py` is ignored.
fn is_named_after(package: &str, name: &str) -> bool {
    let words = |text: &str| {
        let text = normalize(text);
        format!("-{}-", text.trim_start_matches("lib").trim_start_matches("py"))
    };
    words(package).contains(&words(name))
}

/// Lists the searched directories that are in the site, relative to the site.
fn dirs_searched_in_site(case: &Case<'_>, owner: &Owner, request: &Request) -> Vec<PathBuf> {
    let mut dirs = Vec::new();
    for place in case.process.searched(request) {
        if let Ok(in_site) = without_parent_steps(&place.dir).strip_prefix(&owner.site.dir) {
            dirs.push(in_site.to_owned());
        }
    }
    dirs
}

/// Resolves each `..` by the names alone, since the directories may not exist.
fn without_parent_steps(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = resolved.pop(),
            other => resolved.push(other),
        }
    }
    resolved
}
