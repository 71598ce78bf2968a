//! Keeping a package's C++ functions its own. Of two templates or inline functions with one name,
//! the linker would take the first for every crate in the program.

use super::units::Unit;
use crate::binary::{Binary, Elf, Symbol, c_string};
use crate::error::Result;
use crate::host::files;
use std::collections::HashSet;
use std::path::PathBuf;

/// Appends `.suffix` to the names of marked and of inline functions, in 64-bit ELF objects.
pub fn rename(units: &[Unit], objects: &[PathBuf], suffix: &str) -> Result<()> {
    let mut marked = Vec::new();
    for unit in units {
        for wrapper in &unit.wrappers {
            marked.push(format!("{}{}", wrapper.function.len(), wrapper.function));
        }
    }
    let (mut private, mut parsed) = (HashSet::new(), Vec::new());
    for path in objects {
        let Ok(Binary::Elf(elf @ Elf { word: 8, .. })) = Binary::open(path) else { continue };
        for (name, symbol) in symbols(&elf) {
            // A local name without a type is that of a group, by which the linker merges too.
            let is_merged = symbol.info == 0 || (symbol.is_weak() && symbol.is_function());
            let is_own = is_merged || marked.iter().any(|function| name.contains(function));
            if is_own && name.starts_with("_Z") && !symbol.is_undefined() {
                private.insert(name);
            }
        }
        parsed.push((path, elf));
    }
    for (path, elf) in parsed {
        if let Some(object) = renamed(&elf, &private, suffix) {
            drop(elf);
            files::write(path, object)?;
        }
    }
    Ok(())
}

/// Every entry of the full symbol table, in order.
pub fn symbols(elf: &Elf) -> Vec<(String, Symbol)> {
    let (table, strings) = elf.full_symbol_table().unwrap_or_default();
    let mut symbols = Vec::new();
    for entry in table.chunks_exact(elf.symbol_size() as usize) {
        let Some(symbol) = elf.decode_symbol(entry) else { break };
        let name = c_string(strings, symbol.name).unwrap_or_default();
        symbols.push((String::from_utf8_lossy(name).into_owned(), symbol));
    }
    symbols
}

/// The object with a longer copy of its string table at the end.
fn renamed(elf: &Elf, private: &HashSet<String>, suffix: &str) -> Option<Vec<u8>> {
    let sections = elf.sections();
    let table = sections.iter().find(|section| section.name == b".symtab")?;
    let table_at = table.data.as_ptr() as usize - elf.bytes.as_ptr() as usize;
    let header_at = elf.number(40, 8)? as usize + 64 * table.link;
    let mut object = elf.bytes.to_vec();
    let strings_at = object.len();
    object.extend_from_slice(sections.get(table.link)?.data);
    for (index, (name, _)) in symbols(elf).iter().enumerate() {
        if private.contains(name) {
            let name_at = (object.len() - strings_at) as u32;
            object[table_at + 24 * index..][..4].copy_from_slice(&name_at.to_le_bytes());
            object.extend_from_slice(format!("{name}.{suffix}\0").as_bytes());
        }
    }
    let size = object.len() - strings_at;
    object[header_at + 24..][..8].copy_from_slice(&(strings_at as u64).to_le_bytes());
    object[header_at + 32..][..8].copy_from_slice(&(size as u64).to_le_bytes());
    Some(object)
}
