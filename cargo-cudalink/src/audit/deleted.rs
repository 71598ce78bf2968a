//! Reports a library that a package's record lists, and that is no longer there.
//!
//! Python code may load such a library itself, so no other file need show that it is missing.

use super::case::Case;
use super::finding::{Finding, Level};
use super::packages::{Owner, Package, Site};
use super::policy::Policy;
use super::report::Artifact;
use super::rules::{MISSING_DLOPEN, MISSING_LIBRARY};
use super::spare_parts::Members;
use super::vendor::is_cuda_library;
use crate::helper::catalog::FileName;
use crate::helper::host::FileSource;
use crate::helper::util::files::name_of;
use crate::loader::Request;
use crate::util::text::display_path;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// A library that is missing from an audited directory.
#[derive(Debug)]
pub struct DeletedLibrary {
    pub path: PathBuf,
    pub owner: Owner,
    /// The audited directory.
    pub dir: Rc<Path>,
    pub policy: Rc<Policy>,
}

impl DeletedLibrary {
    /// Makes the library's entry in the report. Returns `None` if one of `members` has a finding
    /// that says as much already, or if the whole package was removed and nothing misses it.
    pub(super) fn artifact(&self, members: Members<'_>) -> Option<Artifact> {
        let name = name_of(&self.path);
        if self.owner.package.is_removed(self.owner.files()) && !self.is_missed_by_python(&name) {
            return None;
        }

        let findings = members.examined.iter().flat_map(|member| &member.artifact.findings);
        let about_it: Vec<_> = findings.filter(|finding| is_about(finding, &name)).collect();

        let is_linked = about_it.iter().any(|finding| *finding.code == MISSING_LIBRARY);
        let level = if self.is_vital(members, is_linked) { Level::Error } else { Level::Warning };
        // More severe levels compare as less.
        if about_it.iter().any(|finding| finding.level <= level) {
            return None;
        }

        let package = &self.owner.package;
        let path = self.owner.files().shown_path(&self.path);
        let message = format!("{} installed {}, which is gone", package.name, display_path(&path));
        let mut finding =
            Finding::about_file(&MISSING_LIBRARY, &name, &path, message).help(reinstall(package));

        if level == Level::Warning {
            finding = finding.level(Level::Warning).note("no CUDA package is known to need it");
            finding.spare_part_of = Some(package.name.clone());
        }
        Some(Artifact::unloaded(&path, vec![finding]))
    }

    /// Whether the loss is an error. It is if the package loads the library itself, or has no other
    /// CUDA part that works.
    /// `is_linked` says whether an audited file links the library.
    fn is_vital(&self, members: Members<'_>, is_linked: bool) -> bool {
        let owner = &self.owner;
        if owner.always_loads(&self.path) {
            return true;
        }
        let name = name_of(&self.path);
        let has_cuda_part = members.has_working_cuda_part(Some(owner));
        let is_about_cuda = has_cuda_part || owner.declares_cuda();
        if !is_cuda_library(&name) && is_about_cuda && owner.has_loader_for(&name) {
            return true;
        }

        // People delete those of NVIDIA's libraries that nothing uses, to make an image smaller.
        let may_be_used = is_linked || !is_cuda_library(&name) || self.is_missed_by_python(&name);
        may_be_used && owner.declares_cuda() && !has_cuda_part
    }

    /// Whether code in the site loads the library, and no other package there has a copy of it.
    fn is_missed_by_python(&self, name: &str) -> bool {
        let site = &self.owner.site;
        let others = site.packages.iter().filter(|other| other.name != self.owner.package.name);
        let has_copy = others
            .flat_map(|package| package.libraries())
            .any(|path| have_same_stem(&name_of(path), name) && site.files().exists(path));

        // A short name such as "cublas" means the library, but one such as "triton" may mean anything.
        let loads_it =
            if is_cuda_library(name) { Owner::has_loader_for } else { Owner::has_loader_for_file };
        let mut owners = site.packages.iter().map(|package| Owner::new(site, package));
        !has_copy && owners.any(|owner| owner.is_for_python() && loads_it(&owner, name))
    }
}

/// Finds the package that installed a library which would meet `request`, if that library is gone.
pub(super) fn installer_for(case: &Case<'_>, request: &Request) -> Option<(Rc<Package>, PathBuf)> {
    let site = case.subject.owner()?.site;
    let tried = case.dlopen_for(request).map_or(&[][..], |dlopen| &dlopen.names);
    let mut names = std::iter::once(&request.name).chain(tried);
    names.find_map(|name| installer_of(&site, &name_of(name.as_ref())))
}

/// Finds the package of `site` that installed the library `soname`, if that library is gone.
fn installer_of(site: &Site, soname: &str) -> Option<(Rc<Package>, PathBuf)> {
    for package in &site.packages {
        if package.libraries().any(|path| is_file_of(&name_of(path), soname)) {
            let mut deleted = package.deleted_libraries(site.files()).into_iter();
            if let Some(path) = deleted.find(|path| is_file_of(&name_of(path), soname)) {
                return Some((package.clone(), path.clone()));
            }
        }
    }
    None
}

/// Returns the help for a package that has lost a file.
pub(super) fn reinstall(package: &Package) -> String {
    format!("install `{}` again", package.name)
}

/// Whether a finding is about the library `file_name`. A `dlopen` may try several releases of a
/// library, and its finding has the name of only one.
fn is_about(finding: &Finding, file_name: &str) -> bool {
    is_file_of(file_name, &finding.name)
        || (*finding.code == MISSING_DLOPEN && have_same_stem(file_name, &finding.name))
}

/// Whether two file names are those of one library, in any release.
fn have_same_stem(first: &str, second: &str) -> bool {
    let names = FileName::parse(first).zip(FileName::parse(second));
    names.is_some_and(|(first, second)| first.stem == second.stem)
}

/// Whether `file_name` is `soname`, or that with more numbers, as `libfoo.so.1.2` is.
fn is_file_of(file_name: &str, soname: &str) -> bool {
    file_name.strip_prefix(soname).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
