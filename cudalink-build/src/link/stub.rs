//! Shared objects that exist only for the linker to read.

use super::Compiler;
use super::compiler::run;
use crate::binary::{Binary, Elf};
use crate::error::{Error, Result};
use crate::host::files;

use std::fmt::Write;
use std::path::Path;

/// Marks our stubs, so that the audit knows one wherever it is copied.
pub const STUB_MARK: &str = "cudalink: this is a link-time stub";

/// A driver library whose functions, like those of NVIDIA's stub, report that it is a stub.
pub fn of_functions(
    compiler: &Compiler,
    output: &Path,
    soname: &str,
    functions: &[String],
) -> Result<()> {
    let mut source = format!("const char cudalink_stub[] = \"{STUB_MARK}\";\n");
    functions.iter().for_each(|name| _ = writeln!(source, "int {name}(void) {{ return 34; }}"));
    let file = output.with_extension("c");
    files::write(&file, source)?;
    link(compiler, output, soname, &file, &[]).inspect(|()| _ = std::fs::remove_file(&file))
}

/// A stand-in for `library` whose soname is that library's absolute path. The linker copies a
/// soname into `DT_NEEDED`, so the path reaches the final binary through any depth of crates.
pub fn pinned(compiler: &Compiler, output: &Path, library: &Path) -> Result<()> {
    let elf = open_elf(library)?;
    let defined = elf.version_definitions().into_iter().filter(|(index, _)| *index > 1);
    let mut versions: Vec<(u64, &[u8], Vec<&str>)> =
        defined.map(|(index, name)| (index, name, Vec::new())).collect();
    let mut source = format!(
        ".section .note.GNU-stack,\"\",%progbits\n.section .rodata\n.asciz \"{STUB_MARK}\"\n"
    );
    for (index, name, symbol) in elf.exports().filter(|(_, _, symbol)| !symbol.is_absolute()) {
        let (version, is_hidden) = elf.version_of(index).unwrap_or((1, false));
        let Some(name) = linkable_name(name).filter(|_| !is_hidden) else { continue };
        let (section, kind) = match symbol {
            _ if symbol.is_function() => (".text", "function"),
            _ if symbol.is_thread_local() => (".section .tbss,\"awT\",%nobits", "tls_object"),
            _ => (".bss\n.balign 16", "object"),
        };
        let size = if symbol.is_function() { 4 } else { symbol.size.clamp(1, 1 << 20) };
        _ = writeln!(
            source,
            "{section}\n.globl {name}\n.type {name},%{kind}\n.size {name},{size}\n{name}: .zero {size}"
        );
        if let Some((.., names)) = versions.iter_mut().find(|(index, ..)| *index == version) {
            names.push(name);
        }
    }
    let file = output.with_extension("s");
    files::write(&file, source)?;
    let mut script = String::new();
    for (_, version, names) in versions.iter().filter(|(.., names)| !names.is_empty()) {
        _ = linkable_name(version)
            .map(|version| writeln!(script, "{version} {{ global: {}; }};", names.join("; ")));
    }
    let script_file = output.with_extension("map");
    files::write(&script_file, &script)?;
    let flags = [
        "-Xlinker".as_ref(),
        "--version-script".as_ref(),
        "-Xlinker".as_ref(),
        script_file.as_path(),
    ];
    link(
        compiler,
        output,
        &super::search_path::entry_for(library)?,
        &file,
        if script.is_empty() { &[] } else { &flags },
    )
}

/// One of a library's symbols, to refer to so that the linker keeps the library.
pub fn any_symbol(library: &Path) -> Result<Option<String>> {
    let elf = open_elf(library)?;
    let is_plain = |index, symbol: &crate::binary::Symbol| {
        !symbol.is_weak()
            && !symbol.is_absolute()
            && !symbol.is_thread_local()
            && elf.version_of(index).is_none_or(|(_, hidden)| !hidden)
    };
    let mut exports = elf.exports().filter(|(index, _, symbol)| is_plain(*index, symbol));
    Ok(exports.find_map(|(_, name, _)| linkable_name(name)).map(str::to_owned))
}

fn open_elf(library: &Path) -> Result<Elf> {
    match Binary::open(library) {
        Ok(Binary::Elf(elf)) => Ok(elf),
        other => Err(Error::config(format!(
            "cannot read {}: {}",
            library.display(),
            other.err().unwrap_or(crate::binary::BinaryError::UnknownFormat)
        ))),
    }
}

/// A name that can be written in assembly as it is, and that the linker does not define itself.
fn linkable_name(name: &[u8]) -> Option<&str> {
    const LINKERS_OWN: [&str; 5] = ["_init", "_fini", "_end", "_edata", "__bss_start"];
    let is_plain = name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(byte));
    let starts_well = name.first().is_some_and(|byte| byte.is_ascii_alphabetic() || *byte == b'_');
    std::str::from_utf8(name)
        .ok()
        .filter(|name| is_plain && starts_well && !LINKERS_OWN.contains(name))
}

fn link(
    compiler: &Compiler,
    output: &Path,
    soname: &str,
    source: &Path,
    flags: &[&Path],
) -> Result<()> {
    let mut command = compiler.command()?;
    command
        .args(["-O0", "-fno-lto", "-shared", "-nostdlib"])
        .arg(source)
        .args(flags)
        .arg("-o")
        .arg(output);
    if !compiler.target.is_windows() {
        command.args(["-Xlinker", "-soname", "-Xlinker", soname]);
    }
    run(&mut command)
}
