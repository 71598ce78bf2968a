//! Writes the files that a [`Plan`] calls for.
//!
//! ```text
//! link/      on the linker's search path: linker scripts named libfoo.a, and the marks' archive
//! shared/    on the linker's search path too: linker scripts named libfoo.so
//! private/   what the scripts point at: stubs, objects and their sources
//! ```
//!
//! `link/` must hold nothing that is named like a shared library. `cargo run` puts it on
//! `LD_LIBRARY_PATH`, so a program with a missing rpath would work under cargo and fail elsewhere.
//!
//! `shared/` is for the names that cannot be `libfoo.a`. zig looks only for `libfoo.so`. And a crate
//! may build an archive of its own that is named like one of the driver's libraries. A search for
//! that archive passes over `libcuda.so`.
//!
//! The *marks* are objects that record information in the built file: see [`marks`].

use super::compiler::Compiler;
use super::input::{Dependency, Input, Link};
use super::lazy::{self, Visibility};
use super::linker_script::LinkerScript;
use super::package::CargoPackage;
use super::paths::rpath_entry;
use super::plan::Plan;
use super::windows::WindowsStage;
use super::{agreement, device_link, driver_functions, marks, old_constructors, stub};
use crate::catalog::CUDART;
use crate::discover::{DriverSource, Selection};
use crate::host::Host;
use crate::util::error::Result;
use crate::util::files;
use std::path::{Path, PathBuf};

/// The system libraries that the code which calls `dlopen` depends on.
const NEEDED_BY_DLOPEN: &str = "-ldl -lc";
/// The system libraries that NVIDIA's static libraries depend on.
const NEEDED_BY_ARCHIVES: &str = "-lstdc++ -lgcc_s -ldl -lrt -lpthread -lm -lc";

/// The results of [`stage`] that must be passed to the linker.
#[derive(Debug, Default)]
pub struct Staged {
    /// The directory to put on the linker's search path.
    pub link_dir: PathBuf,
    /// A second such directory, if there is one. It must be kept from the loader.
    pub shared_dir: Option<PathBuf>,
    /// The objects to force into the program on an ELF target, if the plan needs any.
    pub marks: Option<Marks>,
    /// All of the linker's arguments for a Windows target. It is empty for other targets.
    pub windows_arguments: Vec<String>,
}

/// The objects that must be linked into the program even though nothing refers to them.
#[derive(Debug)]
pub struct Marks {
    /// The name that follows `-l` for the archive of these objects, which is in the link directory.
    pub archive_name: String,
    pub objects: Vec<PathBuf>,
}

/// Writes the files that `plan` calls for below `dir`, replacing those of an earlier run.
pub fn stage(
    host: &Host,
    package: &CargoPackage,
    plan: &Plan,
    selection: &Selection,
    dir: &Path,
) -> Result<Staged> {
    let link_dir = &dir.join("link");
    let private_dir = &dir.join("private");
    files::recreate_dir(private_dir)?;
    let compiler = &Compiler::new(&host.platform, private_dir);

    if host.platform.is_windows() {
        let stage = WindowsStage { host, compiler, selection, link_dir, private_dir };
        let windows_arguments = stage.write(plan)?;
        return Ok(Staged { link_dir: link_dir.clone(), windows_arguments, ..Staged::default() });
    }

    let shared_dir = &dir.join("shared");
    files::recreate_dir(link_dir)?;
    files::recreate_dir(shared_dir)?;
    let stage =
        ElfStage { host, package, selection, compiler, plan, link_dir, shared_dir, private_dir };
    stage.write()
}

/// Writes the staged files for an ELF target.
struct ElfStage<'a> {
    host: &'a Host,
    package: &'a CargoPackage,
    selection: &'a Selection,
    compiler: &'a Compiler,
    plan: &'a Plan,
    link_dir: &'a Path,
    shared_dir: &'a Path,
    private_dir: &'a Path,
}

impl ElfStage<'_> {
    fn write(&self) -> Result<Staged> {
        let (trampolines, lazy_archive) = self.build_trampolines()?;

        let mut staged = Staged { link_dir: self.link_dir.to_owned(), ..Staged::default() };
        for link in self.plan.all_links() {
            let script = self.script_for(link, lazy_archive.as_deref())?;
            let in_shared_dir = self.shared_dir.join(format!("lib{}.so", link.name));

            if self.package.is_linked_by_zig {
                script.write_for_zig(&in_shared_dir, &self.package.name, link.keep)?;
            } else if link.input.is_from_driver() {
                script.write(&in_shared_dir)?;
            } else {
                script.write(&self.link_dir.join(format!("lib{}.a", link.name)))?;
                continue;
            }
            staged.shared_dir = Some(self.shared_dir.to_owned());
        }

        staged.marks = self.write_marks(trampolines)?;
        Ok(staged)
    }

    /// Compiles the trampolines of the lazy libraries, if there are any. Returns their objects, and
    /// an archive of those.
    fn build_trampolines(&self) -> Result<(Vec<PathBuf>, Option<PathBuf>)> {
        let libraries = self.plan.lazy_libraries();
        if libraries.is_empty() {
            return Ok((Vec::new(), None));
        }

        let dir = self.private_dir;
        let objects = lazy::objects(self.compiler, dir, &libraries, Visibility::Default)?;
        let archive = self.compiler.archive(dir, "lazy", &objects)?;
        Ok((objects, Some(archive)))
    }

    /// Makes the linker script for `link`, after building the stubs and objects that it points at.
    fn script_for(&self, link: &Link, lazy_archive: Option<&Path>) -> Result<LinkerScript> {
        let stub = self.private_dir.join(format!("stub-{}.so", link.name));

        Ok(match &link.input {
            Input::Shared(library)
            | Input::Driver(_, DriverSource::Stub(library) | DriverSource::Installed(library)) => {
                LinkerScript::new(vec![library.clone()], "")
            }
            Input::SharedByFileName(library) => {
                stub::build_with_soname(self.compiler, &stub, library, &files::name_of(library))?;
                LinkerScript::new(vec![stub], "")
            }
            Input::Pinned(dependencies) => self.pinned_script(&link.name, dependencies)?,
            Input::Driver(spec, source) => {
                let functions = driver_functions::read(spec, source)?;
                let soname = spec.driver_file_name(/* is_dll */ false);
                stub::build(self.compiler, &stub, &soname, &functions)?;
                LinkerScript::new(vec![stub], "")
            }
            Input::Lazy(_) => {
                let inputs = lazy_archive.into_iter().map(Path::to_owned).collect();
                LinkerScript::new(inputs, NEEDED_BY_DLOPEN)
            }
            Input::OpenedAtStart(opening) => {
                let source = self.private_dir.join(format!("{}.c", link.name));
                let object = opening.object_for_start(self.compiler, &source)?;
                LinkerScript::new(vec![object], NEEDED_BY_DLOPEN)
            }
            Input::Archives { files, needs_device_link } => {
                self.static_script(&link.name, files, needs_device_link.as_deref())?
            }
            Input::Nothing => LinkerScript::default(),
        })
    }

    /// Makes the script for the pinned library `name`.
    ///
    /// A dependent crate does not get this package's `--no-as-needed`. So the script starts with an
    /// object that refers to each library which must stay a dependency.
    fn pinned_script(&self, name: &str, dependencies: &[Dependency]) -> Result<LinkerScript> {
        let mut inputs = Vec::new();
        let kept = dependencies.iter().filter(|dependency| dependency.keep);
        if let Some(source) = stub::references_to(kept.map(|dependency| dependency.path.as_path()))?
        {
            let path = self.private_dir.join(format!("keep-{name}.c"));
            inputs.push(self.compiler.object(&path, &source)?);
        }

        for Dependency { path, is_by_path, .. } in dependencies {
            if !is_by_path {
                inputs.push(path.clone());
                continue;
            }
            // Several libraries may have one companion.
            let stub = self.private_dir.join(format!("pinned-{}.so", files::name_of(path)));
            if !stub.exists() {
                stub::build_with_soname(self.compiler, &stub, path, &rpath_entry(path)?)?;
            }
            inputs.push(stub);
        }
        Ok(LinkerScript::new(inputs, ""))
    }

    /// Makes the script for the static library `name`, which consists of `archives`.
    fn static_script(
        &self,
        name: &str,
        archives: &[PathBuf],
        needs_device_link: Option<&Path>,
    ) -> Result<LinkerScript> {
        // Symlink each archive into the link directory, for other code that links it by its own
        // name. This package's link does not use the symlinks, so errors are ignored.
        for archive in archives {
            let _ = files::symlink(archive, &self.link_dir.join(&*files::name_of(archive)));
        }

        let mut inputs = archives.to_vec();
        if old_constructors::are_in(archives) {
            let compile = |side: &str| {
                let source = self.private_dir.join(format!("constructors-{side}-{name}.c"));
                self.compiler.object(&source, &old_constructors::c_source())
            };
            inputs.insert(0, compile("before")?);
            inputs.push(compile("after")?);
        }
        if let (Some(archive), Some(nvcc)) = (needs_device_link, &self.selection.nvcc) {
            let dir = self.private_dir;
            inputs.push(device_link::build_archive(self.host, self.compiler, nvcc, archive, dir)?);
        }

        // A program must have only one CUDA runtime. If the package links cudart itself, use that
        // cudart in place of the static cudart among this library's archives.
        let mut libraries = NEEDED_BY_ARCHIVES.to_owned();
        if name != CUDART.name && self.plan.links.iter().any(|link| link.name == CUDART.name) {
            let static_cudart = format!("lib{}.a", CUDART.archives[0].stem);
            inputs.retain(|archive| !archive.ends_with(&static_cudart));
            libraries = format!("-l{} {libraries}", CUDART.name);
        }
        Ok(LinkerScript { inputs, libraries })
    }

    /// Compiles the marks and the toolkit defaults, and archives them with the `trampolines`.
    /// Returns `None` if there is none of these.
    fn write_marks(&self, trampolines: Vec<PathBuf>) -> Result<Option<Marks>> {
        let mut objects = Vec::new();
        objects.extend(self.compile_choices()?);
        if let Some(source) = marks::elf_assembly(&self.plan.opened) {
            objects.push(self.compiler.object(&self.private_dir.join("marks.s"), &source)?);
        }
        for default in &self.plan.toolkit_defaults {
            let path = self.private_dir.join(format!("{}.c", default.variable));
            objects.push(self.compiler.object(&path, &default.c_source())?);
        }

        // The linker may find a toolkit's library or stub before our linker script. With every
        // function defined already, it uses nothing from that file, and does not make it a
        // dependency.
        let members = [objects.clone(), trampolines].concat();
        if members.is_empty() {
            return Ok(None);
        }

        let archive_name = format!("cudalink_marks_{}", self.package.name.replace('-', "_"));
        self.compiler.archive(self.link_dir, &archive_name, &members)?;
        Ok(Some(Marks { archive_name, objects }))
    }

    /// Compiles the object that records what the package chose. Returns `None` if it chose nothing.
    /// So does `cargo check` for another platform, which needs no compiler, and links nothing.
    fn compile_choices(&self) -> Result<Option<PathBuf>> {
        let choices = agreement::choices(self.selection);
        if choices.is_empty() || (self.host.platform.is_foreign() && !self.compiler.exists()) {
            return Ok(None);
        }

        let path = self.private_dir.join(agreement::file_name(&self.package.name, &choices));
        self.compiler.object(&path, &agreement::assembly(&choices)).map(Some)
    }
}
