//! Link-time stubs: shared libraries that only the linker reads, and that are never loaded.

use super::compiler::{Compiler, run};
use crate::binary::{Binary, DynamicSymbols, Elf, Symbol, versions};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::files;
use goblin::elf::symver::VER_NDX_GLOBAL;
use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

/// A string in every stub that cudalink builds. The audit recognises a copied stub by this string.
pub const STUB_MARK: &str = "cudalink: this is a link-time stub";

/// `CUDA_ERROR_STUB_LIBRARY` in `cuda.h`, which every function of NVIDIA's stub returns.
pub const STUB_ERROR_CODE: u8 = 34;

/// Assembly that every object needs, or the linker would give the program an executable stack.
pub(super) const NO_EXECUTABLE_STACK: &str = ".section .note.GNU-stack,\"\",%progbits\n";

/// Builds a stub of a driver library at `output`. As in NVIDIA's stub, each of the `functions`
/// returns [`STUB_ERROR_CODE`].
pub fn build(compiler: &Compiler, output: &Path, soname: &str, functions: &[String]) -> Result<()> {
    let mut source = format!("const char cudalink_stub[] = \"{STUB_MARK}\";\n");
    for name in functions {
        source += &format!("int {name}(void) {{ return {STUB_ERROR_CODE}; }}\n");
    }
    let source_file = output.with_extension("c");
    files::write(&source_file, source)?;

    run(&mut link_command(compiler, output, soname, &source_file)?)?;
    std::fs::remove_file(&source_file).map_err(|cause| Error::io("remove", &source_file, cause))
}

/// Builds a stub at `output` with the exports of `library`, but with another soname, such as the
/// library's absolute path.
///
/// The linker copies the soname into `DT_NEEDED`. So the final binary gets the new name even if
/// this package is only an indirect dependency, whose linker flags cargo does not pass on.
pub fn build_with_soname(
    compiler: &Compiler,
    output: &Path,
    library: &Path,
    soname: &str,
) -> Result<()> {
    let binary = open_library(library)?;
    let elf = binary.elf().ok_or_else(|| unreadable(library))?;
    let symbols = DynamicSymbols::new(elf);

    let mut source = format!("{NO_EXECUTABLE_STACK}.section .rodata\n.asciz \"{STUB_MARK}\"\n");
    let mut names_by_version: HashMap<u16, Vec<&str>> = HashMap::new();
    for (name, symbol) in linkable_exports(&symbols) {
        source += &empty_definition(name, &symbol);
        if let Some(versym) = symbols.version_of(&symbol) {
            names_by_version.entry(versym.version()).or_default().push(name);
        }
    }
    let source_file = output.with_extension("s");
    files::write(&source_file, source)?;

    let mut command = link_command(compiler, output, soname, &source_file)?;
    let script = version_script(elf, &names_by_version);
    if !script.is_empty() {
        let script_file = output.with_extension("map");
        files::write(&script_file, script)?;
        command.args(["-Xlinker", "--version-script", "-Xlinker"]).arg(script_file);
    }
    run(&mut command)
}

/// A [version script] that gives each name the symbol version that it has in `elf`. The keys of
/// `names_by_version` are version indices.
///
/// [version script]: https://sourceware.org/binutils/docs/ld/VERSION.html
fn version_script(elf: &Elf, names_by_version: &HashMap<u16, Vec<&str>>) -> String {
    let mut script = String::new();
    for version in versions::definitions(elf) {
        if version.index > VER_NDX_GLOBAL
            && let Some(version_name) = linkable_name(version.name)
            && let Some(names) = names_by_version.get(&version.index)
        {
            script += &format!("{version_name} {{ global: {}; }};\n", names.join("; "));
        }
    }
    script
}

/// Assembly that defines `name` as zeros, with the type of `symbol` and, for a variable, its size.
fn empty_definition(name: &str, symbol: &Symbol<'_>) -> String {
    const FUNCTION_SIZE: u64 = 4;
    const MAX_VARIABLE_SIZE: u64 = 1 << 20;

    let variable_size = symbol.entry.st_size.clamp(1, MAX_VARIABLE_SIZE);
    let (section, kind, size) = if symbol.is_function() {
        (".text", "function", FUNCTION_SIZE)
    } else if symbol.is_thread_local() {
        (".section .tbss,\"awT\",%nobits", "tls_object", variable_size)
    } else {
        (".bss\n.balign 16", "object", variable_size)
    };
    format!(
        "{section}\n.globl {name}\n.type {name},%{kind}\n.size {name},{size}\n\
         {name}: .zero {size}\n"
    )
}

/// The C source of an object that refers to one export of each library, so that the linker keeps
/// them all as dependencies. Returns `None` if there is nothing to refer to.
pub fn references_to<'a>(libraries: impl Iterator<Item = &'a Path>) -> Result<Option<String>> {
    let (mut declarations, mut addresses) = (String::new(), String::new());
    for (number, library) in libraries.enumerate() {
        if let Some(name) = any_export(library)? {
            declarations += &format!("extern char kept{number} __asm__(\"{name}\");\n");
            addresses += &format!("&kept{number}, ");
        }
    }

    // The linker never discards a constructor, nor what a constructor reads.
    Ok((!addresses.is_empty()).then(|| {
        format!(
            "{declarations}static void *volatile kept[] = {{{addresses}}};\n\
             __attribute__((constructor)) static void keep(void) {{ (void)kept[0]; }}\n"
        )
    }))
}

/// Picks an export of `library` that an object can refer to.
fn any_export(library: &Path) -> Result<Option<String>> {
    let binary = open_library(library)?;
    let symbols = DynamicSymbols::new(binary.elf().ok_or_else(|| unreadable(library))?);

    for (name, symbol) in linkable_exports(&symbols) {
        if !symbol.is_weak() && !symbol.is_thread_local() {
            return Ok(Some(name.to_owned()));
        }
    }
    Ok(None)
}

/// The exports of a library that have C names.
#[derive(Debug, Default)]
pub struct CInterface {
    pub functions: Vec<String>,
    pub variables: Vec<String>,
}

/// Reads the C interface of `library`. C++ names are left out, because a C library exports them
/// only by accident.
pub fn c_interface(library: &Path) -> Result<CInterface> {
    let binary = open_library(library)?;
    let symbols = DynamicSymbols::new(binary.elf().ok_or_else(|| unreadable(library))?);

    let mut interface = CInterface::default();
    for (name, symbol) in linkable_exports(&symbols).filter(|(name, _)| !name.starts_with("_Z")) {
        if symbol.is_function() {
            interface.functions.push(name.to_owned());
        } else {
            interface.variables.push(name.to_owned());
        }
    }
    Ok(interface)
}

/// The exports that a program can link to, with their names. Absolute symbols and hidden symbol
/// versions are left out.
fn linkable_exports<'a>(
    symbols: &DynamicSymbols<'a>,
) -> impl Iterator<Item = (&'a str, Symbol<'a>)> {
    symbols
        .exports()
        .filter(|symbol| !symbol.is_absolute() && !symbols.is_hidden(symbol))
        .filter_map(|symbol| Some((linkable_name(symbol.name())?, symbol)))
}

/// Returns `name` as text. Returns `None` if the name would need quoting in assembly, or if the
/// linker defines that symbol in every library.
fn linkable_name(name: &[u8]) -> Option<&str> {
    const DEFINED_BY_LINKER: [&str; 5] = ["_init", "_fini", "_end", "_edata", "__bss_start"];

    let first = *name.first()?;
    let is_plain = (first.is_ascii_alphabetic() || first == b'_')
        && name.iter().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.'));
    let name = str::from_utf8(name).ok()?;
    (is_plain && !DEFINED_BY_LINKER.contains(&name)).then_some(name)
}

/// Opens a shared library or DLL, with an error that names it.
pub(super) fn open_library(library: &Path) -> Result<Binary> {
    Binary::open(library).map_err(|cause| unreadable(library).with_source(cause))
}

fn unreadable(library: &Path) -> Error {
    Error::new(ErrorKind::Io, format!("cannot read {}", library.display()))
}

/// The command that compiles `source` into the shared library `output`, with no dependencies.
fn link_command(
    compiler: &Compiler,
    output: &Path,
    soname: &str,
    source: &Path,
) -> Result<Command> {
    let mut command = compiler.command()?;
    command.args(["-O0", "-shared", "-nostdlib"]).arg(source).arg("-o").arg(output);
    if !compiler.target.is_windows() {
        command.args(["-Xlinker", "-soname", "-Xlinker", soname]);
    }
    Ok(command)
}
