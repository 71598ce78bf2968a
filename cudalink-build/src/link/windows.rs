//! The link directory for Windows, which has no rpath: `cargo run` finds the DLLs here.

use super::compiler::run;
use super::stage::write_script;
use super::{Compiler, Input, Link, Plan, driver_functions, stub};
use crate::binary::Binary;
use crate::catalog;
use crate::discover::{DriverSource, Selection};
use crate::error::{Error, Result};
use crate::host::{Host, files};
use crate::lean::Lean;

use crate::target::Arch;
use crate::text::join;
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn stage(
    host: &Host,
    compiler: &Compiler,
    plan: &Plan,
    selection: &Selection,
    link_dir: &Path,
    private: &Path,
) -> Result<()> {
    for dll in selection.files() {
        files::link_or_copy(&dll, &link_dir.join(&*files::name_of(&dll)))?;
    }
    for link in &plan.links {
        match host.target.is_msvc() {
            true => import_library(
                host,
                compiler,
                link,
                selection,
                &link_dir.join(format!("{}.lib", link.name)),
                private,
            )?,
            false => {
                write_script(link_dir, &link.name, &[dll_for_mingw(compiler, link, private)?], "")?
            }
        }
    }
    Ok(())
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
        Input::Archives(_) => Err(Error::new(format!(
            "static {} needs the MSVC target: NVIDIA's archives use its runtime",
            link.name
        ))
        .help("remove `static`, or build for an -msvc target")),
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
        Ok(Binary::Pe(pe)) => Ok(pe
            .export_names()
            .iter()
            .map(|name| String::from_utf8_lossy(name).into_owned())
            .gather()),
        other => Err(Error::new(format!(
            "cannot read {}: {}",
            dll.display(),
            other.err().unwrap_or_default()
        ))),
    }
}
