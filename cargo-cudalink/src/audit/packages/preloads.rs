//! Finds the libraries that are in the process before a package's native files load, because
//! Python code has loaded them. The loader then uses them without a search.

use super::package::Package;
use super::requirements::has;
use super::site::Owner;
use crate::audit::extension::python_host;
use crate::helper::catalog::{self, without_so_version};
use crate::helper::util::files::name_of;
use crate::loader::{self, LoadOptions};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// A library that something loads before the package's own native files.
#[derive(Clone, Debug)]
pub struct Preload {
    pub library: PathBuf,
    /// The Python file that loads the library, or a native file that links it.
    pub by: PathBuf,
    /// Whether the package's own code leads to that load. If not, the library is there only if the
    /// user has imported the right thing first.
    pub is_certain: bool,
}

impl Owner {
    /// Finds the library with the soname `name` among this package and its requirements, if code
    /// in the environment loads that library.
    pub fn preload(&self, name: &OsStr) -> Option<Preload> {
        let related = self.with_requirements();
        let copies = self.copies_of(name, &related);
        if copies.is_empty() {
            return None;
        }

        let mut uncertain = None;
        for package in &related {
            let Some((library, by)) = self.loaded_by(package, name, &copies) else { continue };
            if self.imports(package, &related) {
                return Some(Preload { library, by, is_certain: true });
            }
            uncertain.get_or_insert((library, by));
        }

        let (library, by) = uncertain
            .or_else(|| related.iter().find_map(|own| self.named_apart_from_loader(own, &copies)))
            .or_else(|| self.linked_by_any_extension(name, &related))
            .or_else(|| self.loaded_from_outside(name, &related, &copies))?;
        Some(Preload { library, by, is_certain: false })
    }

    /// Finds code outside the `related` packages that loads one of `copies`.
    fn loaded_from_outside(
        &self,
        name: &OsStr,
        related: &[Rc<Package>],
        copies: &[PathBuf],
    ) -> Option<(PathBuf, PathBuf)> {
        // A package that only holds libraries leaves their loading to those that require it.
        for dependent in self.site.packages.iter().filter(|other| self.is_required_by(other)) {
            for package in Owner::new(&self.site, dependent).with_requirements() {
                let found = self.loaded_by(&package, name, copies);
                if let Some(found) =
                    found.or_else(|| self.named_apart_from_loader(&package, copies))
                {
                    return Some(found);
                }
            }
        }

        // The user's own package must not depend on what else happens to be installed.
        if !self.is_from_index() {
            return None;
        }
        let mut required = copies.to_vec();
        required.retain(|copy| related.iter().any(|package| package.files.contains(copy)));
        if required.is_empty() {
            return None;
        }
        let mut others = self.site.packages.iter().filter(|package| !has(related, package));
        others.find_map(|package| self.loaded_by(package, name, &required))
    }

    /// Whether the package's own code has a call that loads a library of this name.
    pub fn has_loader_for(&self, name: &str) -> bool {
        let loaders = &self.package.code(self.files()).loaders;
        loaders.iter().any(|loader| loader.mentions.has_library(name))
    }

    /// Does what [`Self::has_loader_for`] does, but the code must spell out the whole file name.
    pub fn has_loader_for_file(&self, name: &str) -> bool {
        let loaders = &self.package.code(self.files()).loaders;
        loaders.iter().any(|loader| loader.mentions.has_file_name(name))
    }

    /// Whether the package's own code has any call that loads a library.
    pub fn has_loaders(&self) -> bool {
        !self.package.code(self.files()).loaders.is_empty()
    }

    /// Lists the libraries that this package or one of its requirements loads with `RTLD_GLOBAL`.
    pub fn global_preloads(&self) -> Vec<PathBuf> {
        let related = self.with_requirements();
        let libraries = self.libraries_of(&related);

        let mut preloads = Vec::new();
        for package in &related {
            for loader in &package.code(self.files()).loaders {
                if loader.is_global() {
                    preloads.extend(libraries.iter().filter(|path| loader.may_load(path)).cloned());
                }
            }
        }
        preloads
    }

    /// Lists the libraries of the package itself and of the CUDA wheels beside it.
    pub fn nearby_libraries(&self) -> Vec<PathBuf> {
        self.libraries_of(std::slice::from_ref(&self.package))
    }

    /// Lists the libraries of `packages`, and then those of the site's CUDA wheels. Users often
    /// install those wheels by hand for a package that does not require them.
    fn libraries_of(&self, packages: &[Rc<Package>]) -> Vec<PathBuf> {
        let cuda_dirs = catalog::wheel_top_dirs().iter().map(|name| self.site.dir.join(name));
        let cuda_wheels: Vec<_> = cuda_dirs.map(|dir| self.site.entry_as_package(dir)).collect();
        packages.iter().chain(&cuda_wheels).flat_map(|own| own.libraries()).cloned().collect()
    }

    /// Lists the libraries that the loader would accept for `name` once they are loaded.
    fn copies_of(&self, name: &OsStr, packages: &[Rc<Package>]) -> Vec<PathBuf> {
        let text = name.to_string_lossy();
        let mut libraries = self.libraries_of(packages);

        libraries.retain(|path| without_so_version(&name_of(path)) == without_so_version(&text));
        libraries.retain(|path| {
            let Some(object) = self.files().object(path) else { return false };
            object.soname.as_deref().or(path.file_name()) == Some(name)
        });
        libraries
    }

    /// Finds the library called `name` that `package` loads, and the file that loads it. `copies`
    /// are the libraries of that name.
    fn loaded_by(
        &self,
        package: &Package,
        name: &OsStr,
        copies: &[PathBuf],
    ) -> Option<(PathBuf, PathBuf)> {
        let loaders = &package.code(self.files()).loaders;
        for loader in loaders {
            if let Some(copy) = copies.iter().find(|copy| loader.may_load(copy)) {
                return Some((copy.clone(), loader.path.clone()));
            }
        }

        // A native file that the package loads brings along the libraries that it links.
        let always_loaded = self.site.always_loaded(package);
        for native in package.libraries() {
            if (always_loaded.contains(native) || loaders.iter().any(|own| own.may_load(native)))
                && let Some(library) = self.loaded_with(native, name)
            {
                return Some((library, native.clone()));
            }
        }
        None
    }

    /// Returns the library called `name` that is in the process once Python has opened `native`.
    fn loaded_with(&self, native: &Path, name: &OsStr) -> Option<PathBuf> {
        let (machine, files) = (&self.site.machine, self.files());
        let host = python_host(files, native);
        let object = files.object(native)?;

        // A file that exceeds the loader's limits is reported when it is audited itself.
        let process =
            loader::start(machine, native, object, Some(host), &LoadOptions::default()).ok()?;
        Some(process.objects[process.object_named(name)?].path.clone())
    }

    /// Finds the library called `name` among those that an extension module of `packages` links.
    fn linked_by_any_extension(
        &self,
        name: &OsStr,
        packages: &[Rc<Package>],
    ) -> Option<(PathBuf, PathBuf)> {
        let natives = packages.iter().flat_map(|package| package.libraries());
        let mut extensions = natives.filter(|path| !name_of(path).starts_with("lib"));
        extensions.find_map(|path| Some((self.loaded_with(path, name)?, path.clone())))
    }

    /// Finds a copy that `package` names in one file, while it loads libraries in another.
    fn named_apart_from_loader(
        &self,
        package: &Package,
        copies: &[PathBuf],
    ) -> Option<(PathBuf, PathBuf)> {
        let code = package.code(self.files());
        let copy = copies.iter().find(|copy| code.elsewhere.has_library(&name_of(copy)))?;
        Some((copy.clone(), code.loaders.first()?.path.clone()))
    }
}
