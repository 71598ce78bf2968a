//! The functions that a PE file imports, at its start or at their first call.

use super::bytes::little_endian;
use super::pe::{MAX_IMPORTED_DLLS, Pe, PeFunction};

/// Damaged tables may overlap, so the bound is on all of a file's imports together.
const MAX_FUNCTIONS: usize = 1 << 20;

#[derive(Debug)]
pub struct ImportedDll<'a> {
    pub name: &'a [u8],
    pub functions: Vec<PeFunction<'a>>,
    /// Whether it loads only at the first call of one of its functions.
    pub is_delayed: bool,
}

pub fn imports(pe: &Pe) -> Vec<ImportedDll<'_>> {
    let mut budget = MAX_FUNCTIONS;
    let mut dlls = Vec::new();
    let mut add = |name, table: u32, base: u32, is_delayed: bool| {
        let functions: Vec<_> = functions(pe, table, base).take(budget).collect();
        budget -= functions.len();
        dlls.push(ImportedDll { name, functions, is_delayed });
    };

    for (name, entry) in pe.imported_dlls() {
        // Binding overwrites the address table, but some linkers write no lookup table.
        let table = match entry.import_lookup_table_rva {
            0 => entry.import_address_table_rva,
            table => table,
        };
        add(name, table, 0, false);
    }

    for entry in DelayedEntry::all(pe) {
        // Before Visual C++ 7 these entries held absolute addresses.
        let base = if entry.is_relative { 0 } else { pe.image_base as u32 };
        if let Some(name) = pe.string(entry.name.wrapping_sub(base)) {
            add(name, entry.name_table, base, true);
        }
    }
    dlls
}

/// The fields that matter of `ImgDelayDescr` in Visual C++'s `delayimp.h`, which goblin lacks.
struct DelayedEntry {
    is_relative: bool,
    name: u32,
    name_table: u32,
}

impl DelayedEntry {
    const SIZE: usize = 32;

    fn all(pe: &Pe) -> impl Iterator<Item = Self> {
        let directory = pe.directories.get_delay_import_descriptor();
        let table = directory.and_then(|it| pe.at(it.virtual_address)).unwrap_or_default();
        let entries = table.chunks_exact(Self::SIZE).map_while(Self::parse);
        entries.take_while(|entry| entry.name != 0).take(MAX_IMPORTED_DLLS)
    }

    fn parse(record: &[u8]) -> Option<Self> {
        Some(Self {
            is_relative: little_endian::<u32>(record, 0)? & 1 == 1,
            name: little_endian(record, 4)?,
            name_table: little_endian(record, 16)?,
        })
    }
}

/// Reads a lookup table. An entry with its top bit set holds an ordinal. Any other holds the
/// address of a two-byte hint, which the name follows.
fn functions(pe: &Pe, table: u32, base: u32) -> impl Iterator<Item = PeFunction<'_>> {
    const HINT_SIZE: u32 = 2;
    let entry_size = if pe.is_64_bit { size_of::<u64>() } else { size_of::<u32>() };
    let entries = pe.at(table.wrapping_sub(base)).unwrap_or_default().chunks_exact(entry_size);

    entries.map_while(move |entry| {
        let has_top_bit = entry.last()? & 0x80 != 0;
        match little_endian::<u32>(entry, 0)? {
            value if has_top_bit => Some(PeFunction::Ordinal(value & 0xffff)),
            0 => None,
            hint => {
                pe.string(hint.wrapping_sub(base).wrapping_add(HINT_SIZE)).map(PeFunction::Named)
            }
        }
    })
}
