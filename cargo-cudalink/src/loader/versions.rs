//! Symbol versions, read through the dynamic segment as the loader does.

use super::Object;
use crate::helper::binary::tag;

/// A version that an object requires of one of its libraries.
#[derive(Clone, Copy, Debug)]
pub struct VersionNeed<'a> {
    pub file: &'a [u8],
    pub name: &'a [u8],
    pub is_weak: bool,
    index: u64,
}

/// Where in the file the name of a version is, and the name of the library that must have it.
#[derive(Clone, Debug, Default)]
pub(super) struct VersionName {
    name: std::ops::Range<usize>,
    file: std::ops::Range<usize>,
}

const MAX_NEEDS: usize = 0x8000;

impl Object {
    pub fn version_needs(&self) -> Vec<VersionNeed<'_>> {
        let Some(elf) = self.elf() else { return Vec::new() };
        let of_file = |at: u64| {
            let file = elf.number(at + 4, 4).and_then(|index| elf.string(index));
            let need = move |at: u64| {
                Some(VersionNeed {
                    file: file?,
                    name: elf.string(elf.number(at + 8, 4)?)?,
                    is_weak: elf.number(at + 4, 2)? & 2 != 0,
                    index: elf.number(at + 6, 2)? & 0x7fff,
                })
            };
            elf.linked_records(elf.number(at + 8, 4).map(|first| at + first), 12).map_while(need)
        };
        elf.linked_records(elf.table(tag::VERNEED), 12).flat_map(of_file).take(MAX_NEEDS).collect()
    }

    /// Every symbol that refers to a version that it needs, weak ones too.
    pub fn symbols_needing(&self, need: &VersionNeed<'_>) -> Vec<&[u8]> {
        let Some(elf) = self.elf() else { return Vec::new() };
        let symbols = (1..self.symbol_table_len())
            .map_while(|index| Some((elf.version_of(index)?.0, elf.symbol(index)?)));
        symbols
            .filter(|(version, _)| *version == need.index)
            .filter_map(|(_, symbol)| elf.string(symbol.name))
            .collect()
    }

    /// The name of a version index, and for a needed version the library's name.
    pub(super) fn version_named(&self, index: u64) -> Option<(&[u8], &[u8])> {
        let entry =
            self.version_names.get_or_init(|| self.read_version_names()).get(index as usize)?;
        let bytes = self.bytes();
        (!entry.name.is_empty()).then(|| (&bytes[entry.name.clone()], &bytes[entry.file.clone()]))
    }

    fn read_version_names(&self) -> Vec<VersionName> {
        let range = |part: &[u8]| {
            let start = part.as_ptr() as usize - self.bytes().as_ptr() as usize;
            start..start + part.len()
        };
        let definitions = self.elf().map(|elf| elf.version_definitions()).unwrap_or_default();
        let defined = definitions
            .into_iter()
            .filter(|(index, _)| *index > 1)
            .map(|(index, name)| (index, range(name), 0..0));
        let needed = self
            .version_needs()
            .into_iter()
            .map(|need| (need.index, range(need.name), range(need.file)));
        let mut names = Vec::new();
        for (index, name, file) in defined.chain(needed) {
            names.resize(names.len().max(index as usize + 1), VersionName::default());
            names[index as usize] = VersionName { name, file };
        }
        names
    }
}
