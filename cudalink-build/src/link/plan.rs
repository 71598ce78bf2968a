//! Deciding what is linked, what is kept, and what is recorded as opened at run time.

use super::{Package, search_path};
use crate::binary::{self, Bytes};
use crate::catalog::{FileName, LibrarySpec, Role};
use crate::config::{Driver, LinkMode, Needs, Rpath};
use crate::discover::{Companion, DriverSource, Reach, Selection, release};
use crate::error::Result;
use crate::host::{Host, files};
use std::path::{Path, PathBuf};

#[derive(Debug, PartialEq)]
pub enum Input {
    Shared(PathBuf),
    Archives(Vec<PathBuf>),
    Driver(&'static LibrarySpec, DriverSource),
    LazyDriver(&'static LibrarySpec, DriverSource),
}

/// What `-l<name>` stands for.
#[derive(Debug)]
pub struct Link {
    pub name: String,
    pub input: Input,
    /// Whether it stays a dependency though none of its symbols is used.
    pub keep: bool,
}

#[derive(Debug, Default)]
pub struct Plan {
    pub links: Vec<Link>,
    /// Whether shared libraries are linked by their absolute names.
    pub pinned: bool,
    /// lld leaves constructors in `.ctors` unrun, and some of NVIDIA's archives have them.
    pub needs_gnu_ld: bool,
    pub search_path: Vec<String>,
    /// Every directory that something loads from, wherever the program will later look.
    pub library_dirs: Vec<PathBuf>,
    /// File names that the program opens, each with its `.note.dlopen` priority.
    pub opened: Vec<(String, &'static str)>,
    pub warnings: Vec<String>,
}

impl Plan {
    pub fn new(
        host: &Host,
        package: &Package,
        needs: &Needs,
        selection: &Selection,
    ) -> Result<Self> {
        let is_elf = !host.target.is_windows();
        let mut plan =
            Self { pinned: is_elf && needs.rpath == Some(Rpath::Pinned), ..Self::default() };
        let priority = if needs.optional { "recommended" } else { "required" };
        for chosen in &selection.libraries {
            let (request, found) = (&chosen.request, &chosen.found);
            if request.statically {
                plan.needs_gnu_ld |=
                    is_elf && found.archives.iter().any(|archive| has_old_constructors(archive));
                plan.add(found.spec.name, Input::Archives(found.archives.clone()), false);
            } else if request.mode == LinkMode::Link {
                plan.add(found.spec.name, Input::Shared(found.path.clone()), request.keep);
                let siblings = found
                    .spec
                    .linked_with
                    .iter()
                    .filter_map(|stem| release::siblings(&found.path, stem).into_iter().next());
                siblings.for_each(|path| plan.add_by_stem(&path, request.keep));
            } else {
                plan.opened.push((files::name_of(&found.path).into_owned(), priority));
                // With no search path to offer, being loaded already is what makes it findable.
                if plan.pinned || request.keep {
                    plan.add(found.spec.name, Input::Shared(found.path.clone()), true);
                }
            }
        }
        plan.add_drivers(host, needs, selection);
        let is_library = package.has_cdylib || needs.rpath == Some(Rpath::Wheel);
        for companion in selection.companions.iter().filter(|_| is_elf) {
            if plan.is_out_of_reach(companion, is_library)
                && (companion.is_behind_link || plan.pinned || !needs.optional)
            {
                // A name with a minor version would tie a wheel to that release. Its opener, once
                // it is a dependency, inherits the path.
                let is_versioned =
                    FileName::parse(&files::name_of(&companion.path)).is_some_and(|name| {
                        name.version.is_some_and(|version| version.minor().is_some())
                    });
                let by_asker = is_versioned
                    && companion.reach == Reach::Executable
                    && needs.rpath == Some(Rpath::Wheel);
                plan.add_by_stem(if by_asker { &companion.asker } else { &companion.path }, true);
            }
        }
        plan.library_dirs = search_path::ordered_dirs(&selection.files(), &mut plan.warnings);
        if is_elf {
            plan.search_path = search_path::entries(
                host,
                package,
                needs,
                selection,
                &plan.library_dirs,
                &mut plan.warnings,
            )?;
        }
        Ok(plan)
    }

    fn add_drivers(&mut self, host: &Host, needs: &Needs, selection: &Selection) {
        let wants_lazy = needs.driver == Driver::Lazy;
        if wants_lazy && !super::lazy_driver::is_supported(&host.target) {
            self.warnings.push(format!(
                "`driver = \"lazy\"` has no effect for {}: the program needs a driver to start",
                host.target.triple
            ));
        }
        for (request, source) in &selection.drivers {
            let (spec, source) = (request.spec, source.clone());
            if wants_lazy && spec.name == "cuda" && super::lazy_driver::is_supported(&host.target) {
                self.add(spec.name, Input::LazyDriver(spec, source), false);
                self.opened.push(("libcuda.so.1".to_owned(), "suggested"));
            } else {
                self.add(spec.name, Input::Driver(spec, source), request.keep);
            }
        }
        let loaded = needs.of_role(Role::Driver).filter(|request| request.mode == LinkMode::Load);
        for request in loaded {
            self.opened
                .push((request.spec.file_name(Some(1), host.target.is_windows()), "suggested"));
        }
    }

    /// Such a library is made a direct dependency: a name that is loaded needs no search.
    fn is_out_of_reach(&self, companion: &Companion, is_library: bool) -> bool {
        match companion.reach {
            Reach::Own => false,
            _ if search_path::is_system_dir(files::dir_of(&companion.path)) => false,
            Reach::Inherited => self.pinned,
            Reach::Executable => self.pinned || is_library,
            Reach::Blocked => true,
        }
    }

    fn add_by_stem(&mut self, path: &Path, keep: bool) {
        if let Some(name) = FileName::parse(&files::name_of(path)) {
            self.add(name.stem, Input::Shared(path.to_owned()), keep);
        }
    }

    fn add(&mut self, name: &str, input: Input, keep: bool) {
        match self.links.iter_mut().find(|link| link.name == name) {
            Some(link) => link.keep |= keep && link.input == input,
            None => self.links.push(Link { name: name.to_owned(), input, keep }),
        }
    }
}

fn has_old_constructors(archive: &Path) -> bool {
    Bytes::open(archive).is_ok_and(|bytes| binary::find(&bytes, b".ctors\0").is_some())
}
