//! The functions that a DLL exports.

use super::bytes::little_endian;
use super::pe::{Pe, PeFunction};
use goblin::pe::export::ExportDirectoryTable;
use std::cmp::Ordering;

#[derive(Debug)]
pub enum Export<'a> {
    Here,
    /// Another DLL has it. That DLL's name usually lacks its extension.
    Forwarded {
        dll: &'a [u8],
        function: PeFunction<'a>,
    },
}

/// The exported names, in the file's order.
pub(super) fn names(pe: &Pe) -> Option<Vec<&[u8]>> {
    let directory = directory(pe)?;
    (0..directory.number_of_name_pointers).map(|index| name_at(pe, &directory, index)).collect()
}

pub fn find<'a>(pe: &'a Pe, function: PeFunction<'_>) -> Option<Export<'a>> {
    let directory = directory(pe)?;
    let slot = match function {
        PeFunction::Ordinal(ordinal) => ordinal.checked_sub(directory.ordinal_base)?,
        PeFunction::Named(name) => slot_of(pe, &directory, name)?,
    };
    if slot >= directory.address_table_entries {
        return None;
    }

    let addresses = pe.at(directory.export_address_table_rva)?;
    let address: u32 = little_endian(addresses, slot as usize * size_of::<u32>())?;
    if address == 0 {
        return None;
    }

    // An address inside the export directory is that of a text such as `NTDLL.RtlFree` or `a.#7`.
    let extent = pe.directories.get_export_table()?;
    if address.wrapping_sub(extent.virtual_address) >= extent.size {
        return Some(Export::Here);
    }
    parse_forward(pe.string(address)?)
}

fn parse_forward(text: &[u8]) -> Option<Export<'_>> {
    let dot = text.iter().rposition(|byte| *byte == b'.')?;
    let (dll, name) = (&text[..dot], &text[dot + 1..]);

    let ordinal = name.strip_prefix(b"#").and_then(|it| str::from_utf8(it).ok()?.parse().ok());
    let function = ordinal.map_or(PeFunction::Named(name), PeFunction::Ordinal);
    Some(Export::Forwarded { dll, function })
}

fn directory(pe: &Pe) -> Option<ExportDirectoryTable> {
    let address = pe.directories.get_export_table()?.virtual_address;
    ExportDirectoryTable::parse(pe.at(address)?, 0).ok()
}

fn name_at<'a>(pe: &'a Pe, directory: &ExportDirectoryTable, index: u32) -> Option<&'a [u8]> {
    let pointers = pe.at(directory.name_pointer_rva)?;
    pe.string(little_endian(pointers, index as usize * size_of::<u32>())?)
}

/// Like Windows, this relies on the names being sorted.
fn slot_of(pe: &Pe, directory: &ExportDirectoryTable, name: &[u8]) -> Option<u32> {
    let (mut low, mut high) = (0, directory.number_of_name_pointers);
    while low < high {
        let middle = low.midpoint(high);
        match name_at(pe, directory, middle)?.cmp(name) {
            Ordering::Less => low = middle + 1,
            Ordering::Greater => high = middle,
            Ordering::Equal => {
                let slots = pe.at(directory.ordinal_table_rva)?;
                let slot: u16 = little_endian(slots, middle as usize * size_of::<u16>())?;
                return Some(slot.into());
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forward_names_a_function_or_an_ordinal() {
        assert!(matches!(
            parse_forward(b"lib.v2.run"),
            Some(Export::Forwarded { dll: b"lib.v2", function: PeFunction::Named(b"run") })
        ));
        assert!(matches!(
            parse_forward(b"a.#7"),
            Some(Export::Forwarded { dll: b"a", function: PeFunction::Ordinal(7) })
        ));
        assert!(parse_forward(b"run").is_none());
    }
}
