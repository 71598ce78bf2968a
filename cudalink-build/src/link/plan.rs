//! Decides which libraries are linked, which stay dependencies even if unused, and which are opened
//! with `dlopen`.
//!
//! A [`Companion`] is a library that the package did not ask for, but that a selected library links
//! or opens. Where the selected library could not find a companion, the built file loads the
//! companion itself. The loader then reuses it without a search.

use super::input::{Dependency, Input, Link};
use super::lazy::{self, LazyLibrary, OpenedFile, Opening};
use super::lookup_mode::LookupMode;
use super::marks::{DlopenPriority, OpenedLibrary};
use super::package::CargoPackage;
use super::toolkit_default::ToolkitDefault;
use super::{search_path, stub, toolkit_default};
use crate::catalog::{self, DRIVER, FileName, LibrarySpec, Role};
use crate::discover::{ChosenLibrary, Companion, DriverSource, Reach, Selection, driver, evidence};
use crate::host::Host;
use crate::manifest::{Driver, LinkMode, Rpath};
use crate::needs::Needs;
use crate::util::error::Result;
use crate::util::files;
use std::path::{Path, PathBuf};

/// The values of [`Link::keep`], named for use as arguments.
const KEEP_IF_UNUSED: bool = true;
const DROP_IF_UNUSED: bool = false;

/// Everything that is decided about linking one package.
#[derive(Debug, Default)]
pub struct Plan {
    /// The libraries to link, in the order of the linker's command line.
    pub links: Vec<Link>,
    /// The `-l` names that the package does not use, but that it answers if another crate does.
    pub offered: Vec<Link>,
    pub lookup_mode: LookupMode,
    /// The entries of the rpath.
    pub search_path: Vec<String>,
    /// The directories of the selected libraries on this machine, including directories that are
    /// left out of the rpath.
    pub library_dirs: Vec<PathBuf>,
    /// The libraries to list in the `.note.dlopen` note.
    pub opened: Vec<OpenedLibrary>,
    /// The variables, such as `CUDA_PATH`, that the program sets at startup if they are unset.
    pub toolkit_defaults: Vec<ToolkitDefault>,
    pub warnings: Vec<String>,
}

impl Plan {
    /// Decides how `package` links `selection`. This reads the libraries, and writes nothing.
    pub fn new(
        host: &Host,
        package: &CargoPackage,
        needs: &Needs,
        selection: &Selection,
    ) -> Result<Self> {
        let is_elf = !host.platform.is_windows();
        let mut plan = Self::default();
        if is_elf {
            plan.lookup_mode = LookupMode::choose(host, package, needs);
        }

        let mut planner = Planner { host, package, needs, selection, plan };
        planner.add_libraries()?;
        let mut plan = planner.plan;

        plan.library_dirs = search_path::ordered_dirs(&selection.files(), &mut plan.warnings);
        plan.toolkit_defaults =
            toolkit_default::for_components(host, selection, needs, &mut plan.warnings);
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

    /// The links and the offered names.
    pub fn all_links(&self) -> impl Iterator<Item = &Link> {
        self.links.iter().chain(&self.offered)
    }

    /// The libraries that are opened at their first call.
    pub fn lazy_libraries(&self) -> Vec<&LazyLibrary> {
        let inputs = self.all_links().map(|link| &link.input);
        inputs.filter_map(Input::as_lazy).collect()
    }
}

/// Fills in the links of a [`Plan`].
struct Planner<'a> {
    host: &'a Host,
    package: &'a CargoPackage,
    needs: &'a Needs,
    selection: &'a Selection,
    plan: Plan,
}

impl<'a> Planner<'a> {
    /// Adds the selected libraries, then the driver's, and then the companions.
    fn add_libraries(&mut self) -> Result<()> {
        self.warn_if_laziness_is_unsupported();

        let mut direct_companions = Vec::new();
        for chosen in &self.selection.libraries {
            let (request, found) = (&chosen.request, &chosen.found);
            if request.statically {
                let archives = Input::Archives {
                    files: found.archives.clone(),
                    needs_device_link: found.needs_device_link.clone(),
                };
                self.add_link(found.spec.name, archives, DROP_IF_UNUSED);
            } else if request.mode == LinkMode::Load {
                direct_companions.extend(self.add_loaded(chosen));
            } else if !self.add_lazily(chosen)? {
                direct_companions.extend(self.add_linked(chosen));
            }
        }

        self.add_drivers()?;
        for companion in direct_companions {
            self.add_companion(companion);
        }
        Ok(())
    }

    fn warn_if_laziness_is_unsupported(&mut self) {
        let (setting, needed) = match (self.needs.lazy, self.needs.driver) {
            (true, _) => ("lazy = true", "CUDA"),
            (false, Driver::Lazy) => ("driver = \"lazy\"", "a driver"),
            (false, Driver::Linked) => return,
        };
        if !lazy::is_supported(&self.host.platform) {
            let triple = &self.host.platform.triple;
            self.plan.warnings.push(format!(
                "`{setting}` has no effect for {triple}: the program needs {needed} to start"
            ));
        }
    }

    /// Whether `lazy = true` is set, and works for the target.
    fn is_lazy(&self) -> bool {
        self.needs.lazy && lazy::is_supported(&self.host.platform)
    }

    /// Links a library, and the libraries that are linked along with it. Returns the companions that
    /// must be linked too.
    fn add_linked(&mut self, chosen: &ChosenLibrary) -> Vec<&'a Companion> {
        let keep = chosen.request.keep;
        let mut companions = Vec::new();

        for (name, path) in files_to_link(chosen) {
            let out_of_reach = self.companions_out_of_reach(&path, /* is_opened */ false);
            let input = if self.uses_pins() {
                self.pinned(&path, keep, &out_of_reach)
            } else {
                companions.extend(out_of_reach);
                if chosen.found.lacks_soname_file && path == chosen.found.path {
                    Input::SharedByFileName(path)
                } else {
                    Input::Shared(path)
                }
            };
            self.add_link(&name, input, keep);
        }
        companions
    }

    /// Whether libraries are named by absolute path, because the built file may have no rpath.
    fn uses_pins(&self) -> bool {
        matches!(self.plan.lookup_mode, LookupMode::Pinned | LookupMode::ForDependents)
    }

    /// Makes the input that links `library` together with its `companions`.
    fn pinned(&self, library: &Path, keep: bool, companions: &[&Companion]) -> Input {
        let is_by_path = self.plan.lookup_mode.needs_path_of(library);
        let mut dependencies = vec![Dependency { path: library.to_owned(), is_by_path, keep }];
        for companion in companions {
            let path = companion.path.clone();
            dependencies.push(Dependency { path, is_by_path: true, keep: KEEP_IF_UNUSED });
        }
        Input::Pinned(dependencies)
    }

    /// Adds a library that the program opens by itself. Returns the companions that must be linked.
    fn add_loaded(&mut self, chosen: &ChosenLibrary) -> Vec<&'a Companion> {
        let path = &chosen.found.path;
        let priority = if self.needs.optional {
            DlopenPriority::Recommended
        } else {
            DlopenPriority::Required
        };
        self.add_opened(files::name_of(path).into_owned(), priority);

        // A pinned program has no rpath, so `dlopen` finds only libraries that are loaded already.
        let is_pinned = self.plan.lookup_mode == LookupMode::Pinned && !self.is_lazy();
        if is_pinned || chosen.request.keep {
            let mut kept = chosen.clone();
            kept.request.keep = KEEP_IF_UNUSED;
            return self.add_linked(&kept);
        }
        if self.host.platform.is_windows() {
            return Vec::new();
        }

        // A program that only opens a library must start without it. So what it has to load itself
        // is opened before `main`, if it is there. Only a companion may be linked instead, unless
        // the program is meant to do without CUDA.
        let mut companions = self.companions_out_of_reach(path, /* is_opened */ true);
        let mut files = Vec::new();
        if self.needs.optional || self.is_lazy() || self.uses_pins() {
            files.extend(companions.drain(..).map(|companion| self.opened_file(&companion.path)));
        }
        if self.plan.lookup_mode.needs_path_of(path) {
            files.push(self.opened_file(path));
        }

        // With nothing to open, offer an empty input. It replaces that of a dependency.
        let name = format!("cudalink_open_{}", chosen.found.spec.name);
        if files.is_empty() {
            self.plan.offered.push(Link { name, input: Input::Nothing, keep: DROP_IF_UNUSED });
        } else {
            self.add_link(&name, Input::OpenedAtStart(Opening { files }), KEEP_IF_UNUSED);
        }
        companions
    }

    fn opened_file(&self, path: &Path) -> OpenedFile {
        let fallback = self.plan.lookup_mode.needs_path_of(path).then(|| path.to_owned());
        OpenedFile { name: files::name_of(path).into_owned(), fallback }
    }

    /// Adds a library as one that is opened at its first call, if `lazy` asks for that. Returns
    /// false if it does not, or if that cannot work for this library.
    fn add_lazily(&mut self, chosen: &ChosenLibrary) -> Result<bool> {
        if !self.is_lazy() {
            return Ok(false);
        }
        let spec = chosen.found.spec;
        if let Some(why) = why_not_lazy(chosen)? {
            let name = spec.name;
            self.plan.warnings.push(format!(
                "{name} cannot be lazy, because {why}; it is linked as usual, so the program needs \
                 it to start"
            ));
            return Ok(false);
        }

        for (name, path) in files_to_link(chosen) {
            let companions = self.companions_out_of_reach(&path, /* is_opened */ true);
            let paths = companions.iter().map(|companion| &companion.path).chain([&path]);
            let opening = Opening { files: paths.map(|path| self.opened_file(path)).collect() };

            let functions = stub::c_interface(&path)?.functions;
            let library = LazyLibrary { spec, opening, functions };
            self.add_link(&name, Input::Lazy(library), DROP_IF_UNUSED);
        }
        Ok(true)
    }

    /// Adds the driver libraries: linked, lazily linked, or only opened.
    fn add_drivers(&mut self) -> Result<()> {
        for (request, source) in &self.selection.drivers {
            let spec = request.spec;
            if self.is_lazy_driver(spec) {
                self.add_link(spec.name, lazy_driver(spec, source)?, DROP_IF_UNUSED);
                let file_name = spec.driver_file_name(/* is_dll */ false);
                self.add_opened(file_name, DlopenPriority::Suggested);
            } else {
                self.add_link(spec.name, Input::Driver(spec, source.clone()), request.keep);
            }
        }

        for request in self.needs.with_role(Role::Driver) {
            if request.mode == LinkMode::Load {
                let file_name = request.spec.driver_file_name(self.host.platform.is_windows());
                self.add_opened(file_name, DlopenPriority::Suggested);
            }
        }

        // Any dependency may link one of the driver's libraries, and must not undo laziness by that.
        if self.are_all_drivers_lazy() {
            for spec in catalog::libraries().filter(|spec| spec.role == Role::Driver) {
                if self.plan.links.iter().all(|link| link.name != spec.name)
                    && let Some(source) = driver::source_for(self.host, self.selection, spec)
                {
                    let (name, input) = (spec.name.to_owned(), lazy_driver(spec, &source)?);
                    self.plan.offered.push(Link { name, input, keep: DROP_IF_UNUSED });
                }
            }
        }
        Ok(())
    }

    fn is_lazy_driver(&self, spec: &LibrarySpec) -> bool {
        let is_asked_for = self.needs.driver == Driver::Lazy && *spec == DRIVER;
        self.are_all_drivers_lazy() || (is_asked_for && lazy::is_supported(&self.host.platform))
    }

    fn are_all_drivers_lazy(&self) -> bool {
        (self.needs.lazy || self.needs.lazy_driver_libraries)
            && lazy::is_supported(&self.host.platform)
    }

    /// Lists the companions of `library` that would not be found at run time. `is_opened` says that
    /// the built file opens `library` with `dlopen`.
    fn companions_out_of_reach(&self, library: &Path, is_opened: bool) -> Vec<&'a Companion> {
        if self.host.platform.is_windows() {
            return Vec::new();
        }
        let is_in_shared_library = self.package.has_cdylib || self.is_for_wheel();

        let mut companions = self.selection.companions_of(library);
        companions.retain(|companion| {
            self.plan.lookup_mode.is_out_of_reach(companion, is_in_shared_library, is_opened)
        });
        companions
    }

    fn is_for_wheel(&self) -> bool {
        self.needs.rpath == Some(Rpath::Wheel)
    }

    /// Makes a companion a direct dependency of the built file.
    fn add_companion(&mut self, companion: &Companion) {
        // A file name with a minor version would tie a wheel to that CUDA release. So where the
        // companion only lacks an rpath, link its requester (the library that opens it) instead. A
        // linked requester inherits the extension's rpath, and finds the companion through that.
        let link_requester_instead = self.is_for_wheel()
            && self.plan.lookup_mode == LookupMode::Rpath
            && companion.reach == Reach::Executable
            && has_minor_version(&companion.path);
        let path = if link_requester_instead { &companion.requesters[0] } else { &companion.path };

        let Some(name) = FileName::from_path(path) else { return };
        // If the library is lazy for the program's own calls, its name is taken.
        let is_taken = self.plan.lazy_libraries().iter().any(|lazy| name.has_stem(lazy.spec.name));
        let name = if is_taken { format!("cudalink_{}", name.stem) } else { name.stem.to_owned() };
        self.add_link(&name, Input::Shared(path.clone()), KEEP_IF_UNUSED);
    }

    fn add_opened(&mut self, file_name: String, priority: DlopenPriority) {
        self.plan.opened.push(OpenedLibrary { file_name, priority });
    }

    /// Links `input` as `-l<name>`. If the plan has a link of that name already, the earlier link
    /// stays. Its `keep` is turned on if `keep` is set and both links have the same input.
    fn add_link(&mut self, name: &str, input: Input, keep: bool) {
        match self.plan.links.iter_mut().find(|link| link.name == name) {
            Some(link) => link.keep |= keep && link.input == input,
            None => self.plan.links.push(Link { name: name.to_owned(), input, keep }),
        }
    }
}

/// Lists a library and those that are linked along with it, each with its `-l` name.
fn files_to_link(chosen: &ChosenLibrary) -> Vec<(String, PathBuf)> {
    let found = &chosen.found;
    let mut files = vec![(found.spec.name.to_owned(), found.path.clone())];
    if chosen.request.mode == LinkMode::Load {
        return files;
    }

    for stem in found.spec.linked_with {
        if let Some(sibling) = evidence::siblings(&found.path, stem).first()
            && let Some(name) = FileName::from_path(sibling)
        {
            files.push((name.stem.to_owned(), sibling.clone()));
        }
    }
    files
}

/// Says why a library cannot be opened at its first call, or returns `None` if it can.
fn why_not_lazy(chosen: &ChosenLibrary) -> Result<Option<String>> {
    if chosen.found.spec.has_cxx_interface {
        return Ok(Some("its interface is C++".to_owned()));
    }
    if chosen.request.keep {
        return Ok(Some("`keep` asks to load it in any case".to_owned()));
    }
    let variables = stub::c_interface(&chosen.found.path)?.variables;
    Ok(variables.first().map(|name| format!("it exports the variable {name}")))
}

fn lazy_driver(spec: &'static LibrarySpec, source: &DriverSource) -> Result<Input> {
    Ok(Input::Lazy(LazyLibrary::for_driver(spec, source)?))
}

/// Whether the file's name has a minor version, as `libnvrtc-builtins.so.12.9` does.
fn has_minor_version(library: &Path) -> bool {
    FileName::parse(&files::name_of(library)).and_then(|name| name.version?.minor()).is_some()
}
