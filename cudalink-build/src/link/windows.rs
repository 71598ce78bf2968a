//! The link directory for Windows, which has no rpath: `cargo run` finds the DLLs here.

use super::compiler::run;
use super::search_path::plain_text;
use super::stage::write_script;
use super::{Compiler, Input, Link, Plan, driver_functions, marks, stub};
use crate::binary::Binary;
use crate::catalog;
use crate::discover::{DriverSource, Selection};
use crate::error::{Error, Result};
use crate::host::{Host, files};

use crate::target::Arch;
use crate::text::join;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Returns the linker's arguments.
pub fn stage(
    host: &Host,
    compiler: &Compiler,
    plan: &Plan,
    selection: &Selection,
    link_dir: &Path,
    private: &Path,
) -> Result<Vec<String>> {
    for dll in selection.files() {
        files::link_or_copy(&dll, &link_dir.join(&*files::name_of(&dll)))?;
    }
    let demand = if host.target.is_msvc() { "-include:" } else { "-Wl,-u," };
    let mut arguments = Vec::new();
    if !plan.opened.is_empty() {
        let object = private.join("marks.obj");
        files::write(&object, marks::coff_object(plan, host.target.arch))?;
        arguments.push(plain_text(&object)?.to_owned());
        arguments.push(format!("{demand}{}", marks::PE_SYMBOL));
    }
    for link in &plan.links {
        // A DLL is imported only for the sake of a symbol.
        if let (true, Input::Shared(dll)) = (link.keep, &link.input)
            && let Some(symbol) = exports(dll)?.pop()
        {
            arguments.push(format!("{demand}__imp_{symbol}"));
        }
        if host.target.is_msvc() {
            let name = format!("{}.lib", link.name);
            import_library(host, compiler, link, selection, &link_dir.join(&name), private)?;
            arguments.push(name);
        } else {
            write_script(link_dir, &link.name, &[dll_for_mingw(compiler, link, private)?], "")?;
            arguments.push(format!("-l{}", link.name));
        }
    }
    Ok(arguments)
}

/// MinGW links straight against a DLL.
fn dll_for_mingw(compiler: &Compiler, link: &Link, private: &Path) -> Result<PathBuf> {
    match &link.input {
        Input::Shared(dll) | Input::Driver(_, DriverSource::Installed(dll)) => Ok(dll.clone()),
        Input::Driver(spec, source) | Input::LazyDriver(spec, source) => {
            let dll = private.join(format!("{}.dll", spec.dll_stem()));
            stub::of_functions(compiler, &dll, "", &driver_functions::of(spec, source)?)?;
            Ok(dll)
        }
        Input::Archives(_) => Err(Error::config(format!(
            "static {} needs the MSVC target: NVIDIA's archives use its runtime",
            link.name
        ))
        .with_help("remove `static`, or build for an -msvc target")),
    }
}

fn import_library(
    host: &Host,
    compiler: &Compiler,
    link: &Link,
    selection: &Selection,
    output: &Path,
    private: &Path,
) -> Result<()> {
    let (dll, functions) = match &link.input {
        Input::Archives(archives) if archives.len() == 1 => {
            return files::link_or_copy(&archives[0], output);
        }
        Input::Archives(archives) => return compiler.archive(output, archives),
        Input::Driver(_, DriverSource::Stub(library)) => {
            return files::link_or_copy(library, output);
        }
        Input::Driver(spec, source) | Input::LazyDriver(spec, source) => {
            (format!("{}.dll", spec.dll_stem()), driver_functions::of(spec, source)?)
        }
        Input::Shared(dll) => match shipped_import_library(host, selection, link, dll) {
            Some(library) => return files::link_or_copy(&library, output),
            None => (files::name_of(dll).into_owned(), exports(dll)?),
        },
    };
    let definition = private.join(format!("{}.def", link.name));
    let functions = functions
        .iter()
        .filter(|name| !name.contains(['"', '\n', '\r']))
        .map(|name| format!("\"{name}\""));
    files::write(&definition, format!("LIBRARY \"{dll}\"\nEXPORTS\n{}\n", join(functions, "\n")))?;
    let by_librarian =
        run(compiler.librarian(output)?.arg(format!("-def:{}", definition.display())));
    if cfg!(windows) || output.is_file() {
        return by_librarian;
    }
    // An older llvm-lib ignores `-def` without a word.
    let machine = if host.target.arch == Arch::Aarch64 { "arm64" } else { "i386:x86-64" };
    run(Command::new("llvm-dlltool")
        .args(["-m", machine, "-d"])
        .arg(definition)
        .arg("-l")
        .arg(output))
}

fn shipped_import_library(
    host: &Host,
    selection: &Selection,
    link: &Link,
    dll: &Path,
) -> Option<PathBuf> {
    let name = format!("{}.lib", link.name);
    let in_layout = || {
        let found = &selection.library(catalog::by_name(&link.name)?.name)?.found;
        found.installation.link_file(
            host,
            found.spec,
            &name,
            found.cuda_major.or(selection.cuda.map(|cuda| cuda.major())),
        )
    };
    Some(dll.with_file_name(&name)).filter(|beside| beside.is_file()).or_else(in_layout)
}

fn exports(dll: &Path) -> Result<Vec<String>> {
    match Binary::open(dll) {
        Ok(binary @ Binary::Pe(_)) => Ok(binary
            .exported_names()
            .iter()
            .map(|name| String::from_utf8_lossy(name).into_owned())
            .collect()),
        other => Err(Error::config(format!(
            "cannot read {}: {}",
            dll.display(),
            other.err().unwrap_or(crate::binary::BinaryError::UnknownFormat)
        ))),
    }
}
