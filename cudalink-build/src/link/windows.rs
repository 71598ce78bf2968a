//! The link directory for Windows, which has no rpath: `cargo run` finds the DLLs here.

use super::compiler::{Compiler, run};
use super::driver_functions::{self, exported_by};
use super::paths::plain_text;
use super::plan::{Input, Link, Plan};
use super::{linker_script, marks, stub};
use crate::catalog;
use crate::discover::{DriverSource, Selection, layout};
use crate::error::{Error, Result};
use crate::host::{Host, files};
use crate::target::Arch;
use std::path::{Path, PathBuf};
use std::process::Command;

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
        for dll in self.selection.files() {
            files::link_or_copy(&dll, &self.link_dir.join(&*files::name_of(&dll)))?;
        }

        let target = &self.host.target;
        let require_symbol = if target.is_msvc() { "-include:" } else { "-Wl,-u," };
        let mut arguments = Vec::new();

        if !plan.opened.is_empty() {
            let object = self.private_dir.join("marks.obj");
            files::write(&object, marks::coff_object(&plan.opened, target.arch))?;
            arguments.push(plain_text(&object)?.to_owned());
            arguments.push(format!("{require_symbol}{}", marks::PE_SYMBOL));
        }

        for link in &plan.links {
            // A DLL is imported only for the sake of a symbol.
            if link.keep
                && let Input::Shared(dll) = &link.input
                && let Some(symbol) = exported_by(dll)?.pop()
            {
                arguments.push(format!("{require_symbol}__imp_{symbol}"));
            }

            if target.is_msvc() {
                let name = format!("{}.lib", link.name);
                self.write_msvc_library(link, &self.link_dir.join(&name))?;
                arguments.push(name);
            } else {
                linker_script::write(self.link_dir, &link.name, &[self.dll_for_mingw(link)?], "")?;
                arguments.push(format!("-l{}", link.name));
            }
        }
        Ok(arguments)
    }

    /// MinGW links straight against a DLL.
    fn dll_for_mingw(&self, link: &Link) -> Result<PathBuf> {
        match &link.input {
            Input::Shared(dll)
            | Input::SharedByFileName(dll)
            | Input::Driver(_, DriverSource::Installed(dll)) => Ok(dll.clone()),
            Input::Driver(spec, source) | Input::LazyDriver(spec, source) => {
                let name = spec.driver_file_name(true);
                let dll = self.private_dir.join(&name);
                stub::of_functions(
                    self.compiler,
                    &dll,
                    &name,
                    &driver_functions::of(spec, source)?,
                )?;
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
        }
    }

    /// MSVC links against an import library, or a static one.
    fn write_msvc_library(&self, link: &Link, output: &Path) -> Result<()> {
        match &link.input {
            Input::Archives { files: archives, .. } => match archives.as_slice() {
                [archive] => files::link_or_copy(archive, output),
                _ => run(self.compiler.librarian(output)?.args(archives)),
            },
            Input::Driver(_, DriverSource::Stub(library)) => files::link_or_copy(library, output),
            Input::Driver(spec, source) | Input::LazyDriver(spec, source) => {
                let functions = driver_functions::of(spec, source)?;
                self.make_import_library(link, &spec.driver_file_name(true), &functions, output)
            }
            Input::Shared(dll) | Input::SharedByFileName(dll) => match self
                .shipped_import_library(link, dll)
            {
                Some(library) => files::link_or_copy(&library, output),
                None => {
                    self.make_import_library(link, &files::name_of(dll), &exported_by(dll)?, output)
                }
            },
        }
    }

    fn shipped_import_library(&self, link: &Link, dll: &Path) -> Option<PathBuf> {
        let name = format!("{}.lib", link.name);
        let beside = dll.with_file_name(&name);
        if beside.is_file() {
            return Some(beside);
        }

        let found = self.selection.library(catalog::by_name(&link.name)?)?;
        let cuda_major = found.cuda_major.or(self.selection.cuda_major());
        layout::link_file(self.host, &found.installation, found.spec, &name, cuda_major)
    }

    fn make_import_library(
        &self,
        link: &Link,
        dll_name: &str,
        functions: &[String],
        output: &Path,
    ) -> Result<()> {
        let mut text = format!("LIBRARY \"{dll_name}\"\nEXPORTS\n");
        for name in functions.iter().filter(|name| !name.contains(['"', '\n', '\r'])) {
            text += &format!("\"{name}\"\n");
        }
        let definition = self.private_dir.join(format!("{}.def", link.name));
        files::write(&definition, text)?;

        let mut librarian = self.compiler.librarian(output)?;
        let outcome = run(librarian.arg(format!("-def:{}", definition.display())));
        if cfg!(windows) || output.is_file() {
            return outcome;
        }

        // An older llvm-lib ignores `-def` without a word.
        let machine = if self.host.target.arch == Arch::Aarch64 { "arm64" } else { "i386:x86-64" };
        let mut dlltool = Command::new("llvm-dlltool");
        run(dlltool.args(["-m", machine, "-d"]).arg(definition).arg("-l").arg(output))
    }
}
