//! Decides which libraries are linked, which stay dependencies even if unused, and which are
//! recorded as opened with `dlopen`.
//!
//! A [`Companion`] is a library that the package did not ask for, but that a selected library links
//! or opens. A program is *pinned* if it has `rpath = "pinned"`: it names each library by its
//! absolute path, and has no rpath.

use super::package::CargoPackage;
use super::paths::is_system_dir;
use super::toolkit_default::ToolkitDefault;
use super::{lazy_driver, search_path, toolkit_default};
use crate::binary::Bytes;
use crate::catalog::{FileName, LibrarySpec, Role};
use crate::discover::{Companion, DriverSource, Reach, Selection, evidence};
use crate::host::Host;
use crate::manifest::{Driver, LinkMode, Rpath};
use crate::needs::Needs;
use crate::util::error::Result;
use crate::util::files;
use crate::util::platform::Platform;
use std::fmt;
use std::path::{Path, PathBuf};

/// The values of [`Link::keep`], named for use as arguments.
const KEEP_IF_UNUSED: bool = true;
const DROP_IF_UNUSED: bool = false;

/// Everything that is decided about linking one package.
#[derive(Debug, Default)]
pub struct Plan {
    /// The libraries to link, in the order of the linker's command line.
    pub links: Vec<Link>,
    /// Whether `DT_NEEDED` holds absolute paths, as `rpath = "pinned"` asks.
    pub is_pinned: bool,
    /// Whether GNU ld must link. Some of NVIDIA's archives have constructors in `.ctors`, which
    /// never run in a program that lld links.
    pub needs_gnu_ld: bool,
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

/// One library that the linker is given as `-l<name>`.
#[derive(Debug)]
pub struct Link {
    pub name: String,
    pub input: Input,
    /// Whether the library stays a dependency even if none of its symbols is used.
    pub keep: bool,
}

/// What `-l<name>` resolves to.
#[derive(Debug, PartialEq)]
pub enum Input {
    /// A shared library or DLL.
    Shared(PathBuf),
    /// A shared library whose directory has no file named after its soname. `DT_NEEDED` must hold
    /// the library's file name instead, or the loader would not find it.
    SharedByFileName(PathBuf),
    /// A static library, and the archives that it depends on.
    Archives {
        files: Vec<PathBuf>,
        /// The archive in `files` that `nvcc -dlink` must process, if any.
        needs_device_link: Option<PathBuf>,
    },
    /// A driver library, such as `libcuda`, that the program needs in order to start.
    Driver(&'static LibrarySpec, DriverSource),
    /// A driver library that is opened only at the first call to it. See [`lazy_driver`].
    LazyDriver(&'static LibrarySpec, DriverSource),
}

/// A library that the program opens with `dlopen`.
#[derive(Debug)]
pub struct OpenedLibrary {
    pub file_name: String,
    pub priority: DlopenPriority,
}

/// How much a program needs a library that it opens, in the terms of `.note.dlopen`.
#[derive(Clone, Copy, Debug)]
pub enum DlopenPriority {
    /// The program does not work without the library.
    Required,
    /// The program can run without the library, because the package has `optional = true`.
    Recommended,
    /// A driver library, which the program may run without.
    Suggested,
}

impl fmt::Display for DlopenPriority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Required => "required",
            Self::Recommended => "recommended",
            Self::Suggested => "suggested",
        })
    }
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
        let is_pinned = is_elf && needs.rpath == Some(Rpath::Pinned);
        let mut plan = Self { is_pinned, ..Self::default() };

        plan.add_libraries(needs, selection);
        plan.add_drivers(&host.platform, needs, selection);
        plan.library_dirs = search_path::ordered_dirs(&selection.files(), &mut plan.warnings);
        plan.toolkit_defaults =
            toolkit_default::for_components(host, selection, needs, &mut plan.warnings);

        if is_elf {
            plan.add_companions(package, needs, selection);
            plan.needs_gnu_ld = plan.links.iter().any(|link| link.input.has_ctors_section());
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

    /// Adds the libraries that the package asks for, except for driver libraries such as `libcuda`.
    fn add_libraries(&mut self, needs: &Needs, selection: &Selection) {
        let priority =
            if needs.optional { DlopenPriority::Recommended } else { DlopenPriority::Required };

        for chosen in &selection.libraries {
            let (request, found) = (&chosen.request, &chosen.found);
            let name = found.spec.name;
            let shared = if found.lacks_soname_file && !self.is_pinned {
                Input::SharedByFileName(found.path.clone())
            } else {
                Input::Shared(found.path.clone())
            };

            if request.statically {
                let archives = Input::Archives {
                    files: found.archives.clone(),
                    needs_device_link: found.needs_device_link.clone(),
                };
                self.add_link(name, archives, DROP_IF_UNUSED);
            } else if request.mode == LinkMode::Link {
                self.add_link(name, shared, request.keep);
                for stem in found.spec.linked_with {
                    if let Some(sibling) = evidence::siblings(&found.path, stem).first() {
                        self.add_shared_file(sibling, request.keep);
                    }
                }
            } else {
                self.add_opened(files::name_of(&found.path).into_owned(), priority);
                // Link the `dlopen`ed library too, if `keep` asks for that or the program is
                // pinned. A pinned program has no rpath, so `dlopen` finds only libraries that are
                // loaded already.
                if self.is_pinned || request.keep {
                    self.add_link(name, shared, KEEP_IF_UNUSED);
                }
            }
        }
    }

    /// Adds the driver libraries: linked, lazily linked, or only opened.
    fn add_drivers(&mut self, target: &Platform, needs: &Needs, selection: &Selection) {
        let mut is_lazy = needs.driver == Driver::Lazy;
        if is_lazy && !lazy_driver::is_supported(target) {
            is_lazy = false;
            self.warnings.push(format!(
                "`driver = \"lazy\"` has no effect for {}: the program needs a driver to start",
                target.triple
            ));
        }

        for (request, source) in &selection.drivers {
            let spec = request.spec;
            if is_lazy && spec.driver_api.as_ref().is_some_and(|api| api.can_be_lazy) {
                self.add_link(spec.name, Input::LazyDriver(spec, source.clone()), DROP_IF_UNUSED);
                let file_name = spec.driver_file_name(/* is_dll */ false);
                self.add_opened(file_name, DlopenPriority::Suggested);
            } else {
                self.add_link(spec.name, Input::Driver(spec, source.clone()), request.keep);
            }
        }

        for request in needs.with_role(Role::Driver) {
            if request.mode == LinkMode::Load {
                let file_name = request.spec.driver_file_name(target.is_windows());
                self.add_opened(file_name, DlopenPriority::Suggested);
            }
        }
    }

    /// Makes a [`Companion`] a direct dependency of the built file if the library that needs it
    /// could not find it at run time. The companion is then loaded at startup, and the loader
    /// reuses it without a search.
    fn add_companions(&mut self, package: &CargoPackage, needs: &Needs, selection: &Selection) {
        let is_for_wheel = needs.rpath == Some(Rpath::Wheel);
        let builds_shared_library = package.has_cdylib || is_for_wheel;

        for companion in &selection.companions {
            // With `optional`, the program must start without the companions that only `dlopen`ed
            // libraries need. A pinned program is the exception, because it links its `dlopen`ed
            // libraries anyway.
            let may_be_absent = needs.optional && !companion.is_behind_link && !self.is_pinned;
            if may_be_absent || !self.is_out_of_reach(companion, builds_shared_library) {
                continue;
            }

            // A file name with a minor version would tie a wheel to that CUDA release. So where the
            // companion only lacks an rpath, link its requester (the library that opens it)
            // instead. A linked requester inherits the extension's rpath, and finds the companion
            // through that.
            let link_requester_instead = is_for_wheel
                && companion.reach == Reach::Executable
                && has_minor_version(&companion.path);
            let library =
                if link_requester_instead { &companion.requester } else { &companion.path };
            self.add_shared_file(library, KEEP_IF_UNUSED);
        }
    }

    /// Whether the library that asks for `companion` would fail to find it at run time.
    fn is_out_of_reach(&self, companion: &Companion, builds_shared_library: bool) -> bool {
        match companion.reach {
            Reach::Own => false,
            _ if is_system_dir(files::dir_of(&companion.path)) => false,
            // The library needs the built file's rpath, and a pinned file has none.
            Reach::Inherited => self.is_pinned,
            // The library needs the executable's rpath. A pinned program has none, and a shared
            // library cannot set the rpath of the program that loads it.
            Reach::Executable => self.is_pinned || builds_shared_library,
            Reach::Blocked => true,
        }
    }

    fn add_opened(&mut self, file_name: String, priority: DlopenPriority) {
        self.opened.push(OpenedLibrary { file_name, priority });
    }

    /// Links a shared library under the stem of its file name, such as `cudnn_graph`.
    fn add_shared_file(&mut self, path: &Path, keep: bool) {
        if let Some(name) = FileName::parse(&files::name_of(path)) {
            self.add_link(name.stem, Input::Shared(path.to_owned()), keep);
        }
    }

    /// Links `input` as `-l<name>`. If the plan has a link of that name already, the earlier link
    /// stays. Its `keep` is turned on if `keep` is set and both links have the same input.
    fn add_link(&mut self, name: &str, input: Input, keep: bool) {
        match self.links.iter_mut().find(|link| link.name == name) {
            Some(link) => link.keep |= keep && link.input == input,
            None => self.links.push(Link { name: name.to_owned(), input, keep }),
        }
    }
}

impl Input {
    /// Whether one of the archives has a `.ctors` section, the forerunner of `.init_array`. An
    /// unreadable archive is left for the linker to report.
    fn has_ctors_section(&self) -> bool {
        let Self::Archives { files: archives, .. } = self else { return false };
        archives.iter().any(|archive| {
            Bytes::open(archive)
                .is_ok_and(|bytes| memchr::memmem::find(&bytes, b".ctors\0").is_some())
        })
    }
}

/// Whether the file's name has a minor version, as `libnvrtc-builtins.so.12.9` does.
fn has_minor_version(library: &Path) -> bool {
    FileName::parse(&files::name_of(library)).and_then(|name| name.version?.minor()).is_some()
}
