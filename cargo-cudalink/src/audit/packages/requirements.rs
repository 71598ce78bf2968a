//! The other packages that a package counts on, and whether it has to do with CUDA.

use super::package::{Package, PackageKind};
use super::site::{Owner, Site};
use crate::audit::vendor::is_cuda_library;
use crate::helper::host::FileSource;
use crate::helper::util::files::name_of;
use pep508_rs::Requirement;
use std::path::Path;
use std::rc::Rc;

impl Owner {
    /// Lists this package, the packages that it imports, and the installed requirements of all
    /// those, at any depth. The nearest come first.
    pub(super) fn with_requirements(&self) -> Vec<Rc<Package>> {
        let mut start = vec![self.package.clone()];
        start.extend(self.site.imported_by(&self.package));
        follow(start, |package| self.site.required_by(package))
    }

    /// Whether this package's code imports `other`, directly or through some of `candidates`.
    pub(super) fn imports(&self, other: &Rc<Package>, candidates: &[Rc<Package>]) -> bool {
        let mut reached = vec![self.package.clone()];
        let mut next = 0;
        while !has(&reached, other) {
            let Some(package) = reached.get(next) else { return false };
            next += 1;
            for imported in self.site.imported_by(package) {
                if has(candidates, &imported) && !has(&reached, &imported) {
                    reached.push(imported);
                }
            }
        }
        true
    }

    /// Whether `other` has this package among its own requirements.
    pub(super) fn is_required_by(&self, other: &Package) -> bool {
        let mut requirements = other.requirements(self.files()).iter();
        requirements.any(|requirement| requirement.name.as_ref() == self.package.name)
    }

    /// Yields the package's own requirements that are not installed beside it.
    pub fn absent_requirements(&self) -> impl Iterator<Item = &Requirement> {
        let requirements = self.package.requirements(self.files()).iter();
        requirements
            .filter(|requirement| self.site.package_named(requirement.name.as_ref()).is_none())
    }

    /// Whether the package's code imports a top-level module for which `is_wanted` holds.
    pub fn imports_module(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        let modules = &self.package.code(self.files()).imported_modules;
        modules.iter().filter_map(|name| name.first()).any(|name| is_wanted(name))
    }

    /// Returns the CUDA major in the name of the package or of a requirement, as in `rmm-cu12`.
    pub fn cuda_major(&self) -> Option<u32> {
        let required = self.package.requirements(self.files()).iter().map(|own| own.name.as_ref());
        let mut words = [self.package.name.as_str()]
            .into_iter()
            .chain(required)
            .flat_map(|name| name.split('-'));
        words.find_map(major_in_word)
    }

    /// Whether the package says that it is about CUDA.
    pub fn declares_cuda(&self) -> bool {
        self.site.declares_cuda(&self.package)
    }

    /// Whether the package says that it is about CUDA, or one that says so requires it.
    pub fn serves_cuda(&self) -> bool {
        let mut for_cuda = self.site.packages.clone();
        for_cuda.retain(|package| self.site.declares_cuda(package));
        has(&follow(for_cuda, |package| self.site.required_by(package)), &self.package)
    }
}

impl Site {
    /// Lists the installed packages that `package` requires directly.
    fn required_by(&self, package: &Package) -> Vec<Rc<Package>> {
        let names = package.requirements(self.files()).iter().map(|own| own.name.as_ref());
        names.filter_map(|name| self.package_named(name)).cloned().collect()
    }

    /// Lists the packages of the site that the code of `package` imports directly.
    fn imported_by(&self, package: &Package) -> Vec<Rc<Package>> {
        let mut imported = Vec::new();
        for name in &package.code(self.files()).imported_modules {
            let mut module = self.dir.clone();
            for part in name {
                module.push(part);
                if let Some(other) = self.package_of_module(&module)
                    && !has(&imported, &other)
                {
                    imported.push(other);
                }
            }
        }
        imported
    }

    /// Finds the package that has a module, which is given as its path without an extension.
    fn package_of_module(&self, module: &Path) -> Option<Rc<Package>> {
        let source = self.source_file(module);
        if self.files().exists(&source) {
            return self.package_with(&source);
        }

        // Among installed packages, a directory without code is a namespace that several share.
        let is_package = self.packages.is_empty() && self.files().is_dir(module);
        if is_package { self.package_with(module) } else { None }
    }

    /// Whether a package's name, requirements, files or description refer to CUDA.
    fn declares_cuda(&self, package: &Package) -> bool {
        *package.declares_cuda.get_or_init(|| self.search_for_cuda(package))
    }

    fn search_for_cuda(&self, package: &Package) -> bool {
        let in_description = match package.kind {
            PackageKind::Wheel(_) => package.metadata(self.files()).to_lowercase().contains("cuda"),
            PackageKind::Conda(_) | PackageKind::Unrecorded => false,
        };
        let mut requirements = package.requirements(self.files()).iter();

        in_description
            || is_named_after_cuda(&package.name)
            || requirements.any(|requirement| is_named_after_cuda(requirement.name.as_ref()))
            || package.libraries().any(|library| is_cuda_library(&name_of(library)))
    }
}

/// Whether a package's name has a word such as `cuda`, `nvidia` or `cu12`.
pub fn is_named_after_cuda(package: &str) -> bool {
    let mut words = package.split('-');
    words.any(|word| word == "nvidia" || word.starts_with("cuda") || major_in_word(word).is_some())
}

/// Returns the 12 of `cu12`, `cuda12` or `cuda12x`.
fn major_in_word(word: &str) -> Option<u32> {
    let number = word.strip_prefix("cuda").or(word.strip_prefix("cu"))?;
    number.get(..2)?.parse().ok()
}

/// Returns `start`, followed by all that `neighbours` leads to from them, breadth first.
fn follow(
    start: Vec<Rc<Package>>,
    neighbours: impl Fn(&Package) -> Vec<Rc<Package>>,
) -> Vec<Rc<Package>> {
    let mut packages = start;
    let mut next = 0;
    while let Some(package) = packages.get(next) {
        next += 1;
        for neighbour in neighbours(package) {
            if !has(&packages, &neighbour) {
                packages.push(neighbour);
            }
        }
    }
    packages
}

/// Whether `package` is one of `packages`.
pub(super) fn has(packages: &[Rc<Package>], package: &Rc<Package>) -> bool {
    packages.iter().any(|other| Rc::ptr_eq(other, package))
}
