//! Keeping a package's C++ functions its own. Of two templates or inline functions with one name,
//! the linker would take the first for every crate in the program.

use super::units::Unit;
use crate::binary::{Binary, Elf, Symbol, SymbolTable};
use crate::error::Result;
use crate::host::files;
use goblin::elf::section_header::SHT_SYMTAB;
use goblin::elf::sym::{STB_LOCAL, STT_NOTYPE};
use goblin::elf::{SectionHeader, Sym};
use scroll::Pwrite;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// Appends `.suffix` to the names of marked and of inline functions, in 64-bit ELF objects.
pub fn rename(units: &[Unit], objects: &[PathBuf], suffix: &str) -> Result<()> {
    // In a mangled name, each identifier follows its length.
    let wrappers = units.iter().flat_map(|unit| &unit.wrappers);
    let marked: Vec<String> =
        wrappers.map(|it| format!("{}{}", it.function.len(), it.function)).collect();

    // One object may define what another refers to, so the names are collected from all first.
    let mut private_names = HashSet::new();
    for elf in objects.iter().filter_map(|path| open(path)) {
        let table = SymbolTable::full(&elf).unwrap_or_default();
        let private = table.iter().filter(|symbol| is_private(symbol, &marked));
        private_names.extend(private.map(|symbol| symbol.name().to_vec()));
    }

    for path in objects {
        if let Some(object) = open(path).and_then(|elf| renamed(&elf, &private_names, suffix)) {
            files::write(path, object)?;
        }
    }
    Ok(())
}

fn open(object: &Path) -> Option<Elf> {
    match Binary::open(object) {
        Ok(Binary::Elf(elf)) if elf.is_64_bit() => Some(elf),
        _ => None,
    }
}

fn is_private(symbol: &Symbol<'_>, marked: &[String]) -> bool {
    let name = String::from_utf8_lossy(symbol.name());
    if !name.starts_with("_Z") || symbol.is_undefined() {
        return false;
    }

    // A local name without a type is that of a section group, by which the linker merges too.
    let names_a_group = symbol.entry.st_bind() == STB_LOCAL && symbol.entry.st_type() == STT_NOTYPE;
    let is_inline = symbol.is_weak() && symbol.is_function();
    names_a_group || is_inline || marked.iter().any(|function| name.contains(function))
}

/// A copy of the object, with a longer string table at its end.
fn renamed(elf: &Elf, private_names: &HashSet<Vec<u8>>, suffix: &str) -> Option<Vec<u8>> {
    let headers = elf.section_headers();
    let symbols_header = headers.iter().find(|header| header.sh_type == SHT_SYMTAB)?;
    let strings_index = symbols_header.sh_link as usize;
    let mut strings_header = headers.get(strings_index)?.clone();

    let mut object = elf.bytes.to_vec();
    let mut strings = elf.section_content(&strings_header).to_vec();
    for symbol in SymbolTable::full(elf)?.iter() {
        if private_names.contains(symbol.name()) {
            let entry = Sym { st_name: strings.len(), ..symbol.entry };
            let offset =
                symbols_header.sh_offset as usize + symbol.index * Sym::size(elf.ctx.container);
            object.pwrite_with(entry, offset, elf.ctx).ok()?;

            strings.extend(symbol.name());
            strings.extend(format!(".{suffix}\0").bytes());
        }
    }

    strings_header.sh_offset = object.len() as u64;
    strings_header.sh_size = strings.len() as u64;
    let offset = elf.header.e_shoff as usize + strings_index * SectionHeader::size(elf.ctx);
    object.pwrite_with(strings_header, offset, elf.ctx).ok()?;
    object.extend(strings);
    Some(object)
}
