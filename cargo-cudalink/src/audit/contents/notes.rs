//! `.note.dlopen`: the libraries that an object says it opens at run time.

use crate::helper::binary::{Binary, Elf, Segment, slice};
use crate::helper::link::marks::PE_SECTION;
use serde::Deserialize;

const DLOPEN_NOTE: u64 = 0x407c_0c0a;

#[derive(Clone, Debug, Deserialize, PartialEq)]
pub struct Declared {
    /// Alternatives, best first.
    pub soname: Vec<String>,
    #[serde(default)]
    pub priority: Priority,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Priority {
    Required,
    Suggested,
    #[default]
    #[serde(other)]
    Recommended,
}

/// The error says what is wrong with a note.
pub fn declared_loads(binary: &Binary) -> Result<Vec<Declared>, String> {
    match binary {
        Binary::Elf(elf) => in_notes(elf),
        Binary::Pe(pe) => {
            pe.section(PE_SECTION.trim_end_matches('\0').as_bytes()).map_or(Ok(Vec::new()), entries)
        }
    }
}

fn entries(text: &[u8]) -> Result<Vec<Declared>, String> {
    let json = text.split(|byte| *byte == 0).next().unwrap_or_default();
    let entries: Vec<Declared> = serde_json::from_slice(json)
        .map_err(|cause| format!("its .note.dlopen is damaged: {cause}"))?;
    Ok(entries.into_iter().filter(|entry| !entry.soname.is_empty()).collect())
}

fn in_notes(elf: &Elf) -> Result<Vec<Declared>, String> {
    let mut declared = Vec::new();
    for segment in elf.segments.iter().filter(|segment| {
        segment.kind == Segment::NOTE && segment.size >= Segment::SMALLEST_DLOPEN_NOTE
    }) {
        let (notes, align) = (elf.content(segment), if segment.align == 8 { 8 } else { 4 });
        let mut at = 0;
        while let [Some(name_len), Some(len), Some(kind)] =
            [0, 4, 8].map(|field| elf.number_in(notes, at + field, 4))
        {
            let start = (at + 12 + name_len).next_multiple_of(align);
            if kind == DLOPEN_NOTE && slice(notes, at + 12, name_len) == Some(b"FDO\0") {
                declared.extend(entries(slice(notes, start, len).unwrap_or_default())?);
            }
            at = (start + len).next_multiple_of(align);
        }
    }
    Ok(declared)
}
