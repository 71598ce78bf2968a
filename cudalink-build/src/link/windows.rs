//! Writes the link directory for Windows.
//!
//! Windows has no rpath. But `cargo run` puts the link directory on `PATH`, so the DLLs go there
//! too, beside the import libraries for MSVC or the linker scripts for MinGW.

use super::compiler::{Compiler, run};
use super::driver_functions::exported_by;
use super::import_library::is_import_library;
use super::input::{Input, Link};
use super::linker_script::LinkerScript;
use super::paths::plain_text;
use super::plan::Plan;
use super::{driver_functions, import_library, marks, stub};
use crate::catalog;
use crate::catalog::LibrarySpec;
use crate::discover::{DriverSource, Selection, layout};
use crate::host::Host;
use crate::util::error::{Error, Result};
use crate::util::files;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

const ONLY_FOR_ELF: &str = "a plan has pins and trampolines only for an ELF target";

/// Writes the staged files for a Windows target.
pub struct WindowsStage<'a> {
    pub host: &'a Host,
    pub compiler: &'a Compiler,
    pub selection: &'a Selection,
    pub link_dir: &'a Path,
    pub private_dir: &'a Path,
}

impl WindowsStage<'_> {
    /// Fills the link directory, and returns the linker's arguments.
    pub fn write(&self, plan: &Plan) -> Result<Vec<String>> {
        self.sync_dlls()?;

        let target = &self.host.platform;
        let require_symbol = if target.is_msvc() { "-include:" } else { "-Wl,-u," };
        let mut arguments = Vec::new();

        if !plan.opened.is_empty() {
            let object = self.private_dir.join("marks.obj");
            files::write(&object, marks::coff_object(&plan.opened, target.arch))?;
            arguments.push(plain_text(&object)?.to_owned());
            arguments.push(format!("{require_symbol}{}", marks::PE_SYMBOL));
        }

        for link in &plan.links {
            if link.keep
                && let Some(symbol) = function_to_import(link)?
            {
                arguments.push(format!("{require_symbol}__imp_{symbol}"));
            }

            if target.is_msvc() {
                let name = format!("{}.lib", link.name);
                self.write_msvc_library(link, &self.link_dir.join(&name))?;
                arguments.push(name);
            } else {
                let script = LinkerScript::new(vec![self.dll_for_mingw(link)?], "");
                script.write(&self.link_dir.join(format!("lib{}.a", link.name)))?;
                arguments.push(format!("-l{}", link.name));
            }
        }
        Ok(arguments)
    }

    /// Makes the link directory hold the selected DLLs, and nothing that an earlier run left.
    ///
    /// The directory cannot simply be recreated. This process mapped the DLLs while searching for
    /// them, and Windows refuses or delays deleting a mapped file through any of its hard links. So
    /// hard links that are up to date are left in place.
    fn sync_dlls(&self) -> Result<()> {
        let dlls = self.selection.files();
        fs::create_dir_all(self.link_dir)
            .map_err(|cause| Error::io("create", self.link_dir, cause))?;

        let names = files::names_in(self.link_dir)
            .map_err(|cause| Error::io("read", self.link_dir, cause))?;
        for name in names {
            if !dlls.iter().any(|dll| files::name_of(dll) == name) {
                let _ = fs::remove_file(self.link_dir.join(name));
            }
        }
        for dll in dlls {
            let staged = self.link_dir.join(&*files::name_of(&dll));
            if !is_up_to_date(&staged, &dll) {
                files::link_or_copy(&dll, &staged)?;
            }
        }
        Ok(())
    }

    /// Returns the DLL to link with MinGW, whose linker needs no import library. For a driver that
    /// is not installed, this builds a stub DLL.
    fn dll_for_mingw(&self, link: &Link) -> Result<PathBuf> {
        match &link.input {
            Input::Shared(dll)
            | Input::SharedByFileName(dll)
            | Input::Driver(_, DriverSource::Installed(dll)) => Ok(dll.clone()),
            Input::Driver(spec, source) => {
                let name = spec.driver_file_name(/* is_dll */ true);
                let dll = self.private_dir.join(&name);
                stub::build(self.compiler, &dll, &name, &driver_functions::read(spec, source)?)?;
                Ok(dll)
            }
            Input::Archives { .. } => {
                let name = &link.name;
                let problem = format!(
                    "static {name} needs the MSVC target: NVIDIA's archives use its runtime"
                );
                Err(Error::config(problem)
                    .with_help("remove `static`, or build for an -msvc target"))
            }
            _ => unreachable!("{ONLY_FOR_ELF}"),
        }
    }

    /// Writes the `.lib` file for MSVC to link: a static library, NVIDIA's import library, or a
    /// generated import library.
    fn write_msvc_library(&self, link: &Link, output: &Path) -> Result<()> {
        match &link.input {
            Input::Archives { files: archives, .. } => match archives.as_slice() {
                [archive] => files::link_or_copy(archive, output),
                _ => run(self.compiler.librarian(output)?.args(archives)),
            },
            // The toolkit's `.lib` file may be a static library, which would not make the DLL a
            // dependency. So with `keep`, use the file only if it is an import library.
            Input::Driver(_, DriverSource::Stub(library))
                if !link.keep || is_import_library(library) =>
            {
                files::link_or_copy(library, output)
            }
            Input::Driver(spec, source) => {
                let functions = self.driver_functions(spec, source)?;
                let dll_name = spec.driver_file_name(/* is_dll */ true);
                self.build_import_library(&dll_name, &functions, output)
            }
            Input::Shared(dll) | Input::SharedByFileName(dll) => {
                match self.find_shipped_lib_file(link, dll) {
                    Some(library) if is_import_library(&library) => {
                        files::link_or_copy(&library, output)
                    }
                    _ => {
                        self.build_import_library(&files::name_of(dll), &exported_by(dll)?, output)
                    }
                }
            }
            _ => unreachable!("{ONLY_FOR_ELF}"),
        }
    }

    fn build_import_library(
        &self,
        dll_name: &str,
        functions: &[String],
        output: &Path,
    ) -> Result<()> {
        import_library::build(self.compiler, dll_name, functions, self.private_dir, output)
    }

    /// Finds the `.lib` file that came with `dll`: beside it, or elsewhere in its installation.
    fn find_shipped_lib_file(&self, link: &Link, dll: &Path) -> Option<PathBuf> {
        let name = format!("{}.lib", link.name);
        let beside = dll.with_file_name(&name);
        if beside.is_file() {
            return Some(beside);
        }

        let found = self.selection.library(catalog::by_name(&link.name)?)?;
        let cuda_major = found.cuda_major.or(self.selection.cuda_major());
        layout::link_file(self.host, &found.installation, found.spec, &name, cuda_major)
    }

    /// Lists the functions of a driver library. If `source` is a `.lib` file, which has no export
    /// table, the toolkit's headers are read instead.
    fn driver_functions(&self, spec: &LibrarySpec, source: &DriverSource) -> Result<Vec<String>> {
        if let (DriverSource::Stub(_), Some(toolkit)) = (source, &self.selection.installation)
            && let Some(dir) =
                layout::header_dir(self.host, toolkit, spec, self.selection.cuda_major())
        {
            return driver_functions::read(spec, &DriverSource::Headers(dir));
        }
        driver_functions::read(spec, source)
    }
}

/// Picks a function to import in order to keep a DLL linked. A program depends on a DLL only if it
/// imports something from it.
fn function_to_import(link: &Link) -> Result<Option<String>> {
    Ok(match &link.input {
        Input::Shared(dll) | Input::SharedByFileName(dll) => exported_by(dll)?.pop(),
        // The function must exist in every release of the driver, as `cuInit` and `nvmlInit` do.
        Input::Driver(spec, _) => spec.driver_api.as_ref().map(|api| match api.functions.first() {
            Some(function) => function.to_string(),
            None => format!("{}Init", api.function_prefix),
        }),
        _ => None,
    })
}

/// Whether `staged` exists, with the size and modification time of `original`.
fn is_up_to_date(staged: &Path, original: &Path) -> bool {
    match (size_and_time(staged), size_and_time(original)) {
        (Ok(staged), Ok(original)) => staged == original,
        _ => false,
    }
}

fn size_and_time(path: &Path) -> io::Result<(u64, SystemTime)> {
    let metadata = path.metadata()?;
    Ok((metadata.len(), metadata.modified()?))
}
