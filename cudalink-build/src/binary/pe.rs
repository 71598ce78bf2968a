//! A Windows executable or DLL: its sections, imported DLLs and exported names.

use super::{BinaryError, Bytes, c_string, little, slice};
use crate::target::Arch;

const MAX_SECTIONS: u64 = 1024;
const MAX_IMPORTED_DLLS: usize = 4096;

#[derive(Debug)]
struct Section {
    name: [u8; 8],
    address: u64,
    offset: u64,
    size: u64,
}

#[derive(Debug)]
pub struct Pe {
    pub bytes: Bytes,
    pub machine: u64,
    pub is_dll: bool,
    /// The size of an address: 4 or 8.
    pub word: u64,
    pub image_base: u64,
    directories: Vec<(u64, u64)>,
    sections: Vec<Section>,
}

impl Pe {
    pub fn parse(bytes: Bytes) -> Result<Self, BinaryError> {
        Self::read_headers(bytes).ok_or(BinaryError::DamagedPe)
    }

    fn read_headers(bytes: Bytes) -> Option<Self> {
        let field = |offset, width| little(&bytes, offset, width);
        let header = field(0x3c, 4)?;
        (field(header, 4)? == 0x4550).then_some(())?;
        let optional = header + 24;
        let word = match field(optional, 2)? {
            0x10b => 4,
            0x20b => 8,
            _ => return None,
        };
        let directories_at = optional + 80 + 4 * word;
        let directory = |i: u64| {
            Some((field(directories_at + 8 * i, 4)?, field(directories_at + 8 * i + 4, 4)?))
        };
        let sections_at = optional + field(header + 20, 2)?;
        let section = |index: u64| {
            let at = sections_at + 40 * index;
            let (offset, size) = (field(at + 20, 4)?, field(at + 16, 4)?);
            slice(&bytes, offset, size)?;
            Some(Section {
                name: field(at, 8)?.to_le_bytes(),
                address: field(at + 12, 4)?,
                offset,
                size,
            })
        };
        let section_count = field(header + 6, 2).filter(|count| *count <= MAX_SECTIONS)?;
        let pe = Self {
            machine: field(header + 4, 2)?,
            is_dll: field(header + 22, 2)? & 0x2000 != 0,
            word,
            image_base: field(optional + 32 - word, word)?,
            directories: (0..field(directories_at - 4, 4)?.min(16))
                .map(directory)
                .collect::<Option<_>>()?,
            sections: (0..section_count).map(section).collect::<Option<_>>()?,
            bytes,
        };
        pe.descriptors(1, 20, 12)?;
        Some(pe)
    }

    pub fn arch(&self) -> Arch {
        match self.machine {
            0x8664 => Arch::X86_64,
            0xaa64 => Arch::Aarch64,
            _ => Arch::Other,
        }
    }

    /// The bytes from a relative address to the end of its section.
    pub fn at(&self, address: u64) -> Option<&[u8]> {
        let section = self.sections.iter().find(|s| address.wrapping_sub(s.address) < s.size)?;
        let skipped = address - section.address;
        slice(&self.bytes, section.offset + skipped, section.size - skipped)
    }

    pub fn string(&self, address: u64) -> Option<&[u8]> {
        c_string(self.at(address)?, 0)
    }

    /// Section names are cut to eight bytes.
    pub fn section(&self, name: &[u8]) -> Option<&[u8]> {
        let name = &name[..name.len().min(8)];
        let section =
            self.sections.iter().find(|s| s.name.split(|byte| *byte == 0).next() == Some(name))?;
        slice(&self.bytes, section.offset, section.size)
    }

    /// The records of a data directory that each name a DLL, or `None` if they are damaged.
    pub fn descriptors(
        &self,
        directory: usize,
        size: usize,
        name_at: u64,
    ) -> Option<Vec<(u64, &[u8])>> {
        let Some(&(address @ 1.., _)) = self.directories.get(directory) else {
            return Some(Vec::new());
        };
        let named = self.at(address)?.chunks_exact(size).map_while(|record| {
            little(record, name_at, 4).filter(|name| *name != 0).map(|name| (name, record))
        });
        let records: Vec<_> = named.take(MAX_IMPORTED_DLLS + 1).collect();
        (records.len() <= MAX_IMPORTED_DLLS).then_some(records)
    }

    /// Each imported DLL's name and its 20-byte descriptor.
    pub fn import_descriptors(&self) -> Vec<(&[u8], &[u8])> {
        let records = self.descriptors(1, 20, 12).unwrap_or_default();
        records
            .into_iter()
            .filter_map(|(name, record)| Some((self.string(name)?, record)))
            .collect()
    }

    /// The export directory's address and size.
    pub fn export_directory(&self) -> Option<(u64, u64)> {
        self.directories.first().copied().filter(|(address, _)| *address != 0)
    }

    /// Exported names in the file's order, which is sorted.
    pub fn export_names(&self) -> Vec<&[u8]> {
        let read = || {
            let directory = self.at(self.export_directory()?.0)?;
            let names =
                slice(self.at(little(directory, 32, 4)?)?, 0, 4 * little(directory, 24, 4)?)?;
            names
                .chunks_exact(4)
                .map(|entry| self.string(little(entry, 0, 4)?))
                .collect::<Option<Vec<_>>>()
        };
        read().unwrap_or_default()
    }
}
