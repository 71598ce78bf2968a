//! Reads a Windows executable or DLL: its headers, its sections and the DLLs that it imports.
//!
//! Tables refer to each other by *relative virtual address* (RVA), which is an offset from where
//! the file is mapped in memory. See
//! <https://learn.microsoft.com/en-us/windows/win32/debug/pe-format>.

use super::bytes::{Bytes, c_string, little_endian, slice};
use super::error::BinaryError;
use crate::util::platform::Arch;
use goblin::pe::characteristic::IMAGE_FILE_DLL;
use goblin::pe::data_directories::DataDirectories;
use goblin::pe::header::{
    COFF_MACHINE_ARM64, COFF_MACHINE_X86_64, CoffHeader, DosHeader, SIZEOF_PE_MAGIC,
};
use goblin::pe::import::{ImportDirectoryEntry, SIZEOF_IMPORT_DIRECTORY_ENTRY};
use goblin::pe::optional_header::{MAGIC_64, OptionalHeader};
use goblin::pe::section_table::{IMAGE_SCN_MEM_DISCARDABLE, IMAGE_SCN_MEM_EXECUTE, SectionTable};
use scroll::Pread;
use std::fmt;

// These limits keep a damaged file from using too much time or memory. Real files stay far below
// them.
const MAX_SECTIONS: u16 = 1024;
pub(super) const MAX_IMPORTED_DLLS: usize = 4096;

/// A PE file, with its headers and import directory decoded.
#[derive(Debug)]
pub struct Pe {
    pub bytes: Bytes,
    /// The architecture, as one of goblin's `COFF_MACHINE_*` constants.
    pub machine: u16,
    pub is_dll: bool,
    pub is_64_bit: bool,
    /// The address at which the file prefers to be mapped.
    pub(super) image_base: u64,
    pub(super) directories: Box<DataDirectories>,
    sections: Vec<SectionTable>,
    imports: Vec<ImportDirectoryEntry>,
}

/// How a PE file refers to a function of a DLL: by name or by ordinal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PeFunction<'a> {
    Named(&'a [u8]),
    Ordinal(u32),
}

impl Pe {
    /// Decodes the headers and the import directory.
    pub(super) fn parse(bytes: Bytes) -> Result<Self, BinaryError> {
        let mut pe = Self::read_headers(bytes).ok_or(BinaryError::DamagedPe)?;
        pe.imports = pe.read_imports().ok_or(BinaryError::DamagedPe)?;
        Ok(pe)
    }

    /// Decodes the headers, and leaves `imports` empty. Returns `None` if the headers are damaged.
    fn read_headers(bytes: Bytes) -> Option<Self> {
        let mut offset = DosHeader::parse(&bytes).ok()?.pe_pointer as usize + SIZEOF_PE_MAGIC;
        let coff = CoffHeader::parse(&bytes, &mut offset).ok()?;
        let optional: OptionalHeader = bytes.pread(offset).ok()?;
        if coff.number_of_sections > MAX_SECTIONS {
            return None;
        }

        offset += usize::from(coff.size_of_optional_header);
        let sections = coff.sections(&bytes, &mut offset).ok()?;
        if sections.iter().any(|section| content(&bytes, section).is_none()) {
            return None;
        }

        Some(Self {
            bytes,
            machine: coff.machine,
            is_dll: coff.characteristics & IMAGE_FILE_DLL != 0,
            is_64_bit: optional.standard_fields.magic == MAGIC_64,
            image_base: optional.windows_fields.image_base,
            directories: Box::new(optional.data_directories),
            sections,
            imports: Vec::new(),
        })
    }

    /// Decodes the import directory, which has an entry for each DLL. Returns `None` if it is
    /// damaged.
    fn read_imports(&self) -> Option<Vec<ImportDirectoryEntry>> {
        let table = match self.directories.get_import_table() {
            Some(table) if table.virtual_address != 0 => self.bytes_at(table.virtual_address)?,
            _ => return Some(Vec::new()),
        };

        let entries: Vec<ImportDirectoryEntry> = table
            .chunks_exact(SIZEOF_IMPORT_DIRECTORY_ENTRY)
            .map_while(|record| little_endian::<ImportDirectoryEntry>(record, 0))
            .take_while(|entry| entry.name_rva != 0)
            .take(MAX_IMPORTED_DLLS + 1)
            .collect();
        (entries.len() <= MAX_IMPORTED_DLLS).then_some(entries)
    }

    /// The file's architecture.
    pub fn arch(&self) -> Arch {
        match self.machine {
            COFF_MACHINE_X86_64 => Arch::X86_64,
            COFF_MACHINE_ARM64 => Arch::Aarch64,
            _ => Arch::Other,
        }
    }

    /// The bytes from `rva` to the end of its section.
    pub(super) fn bytes_at(&self, rva: u32) -> Option<&[u8]> {
        self.sections.iter().find_map(|section| {
            let distance = rva.checked_sub(section.virtual_address)?;
            content(&self.bytes, section)?.get(distance as usize..).filter(|rest| !rest.is_empty())
        })
    }

    /// The NUL-terminated string at `rva`.
    pub(super) fn string_at(&self, rva: u32) -> Option<&[u8]> {
        c_string(self.bytes_at(rva)?, 0)
    }

    /// The content of the section called `name`. Only the first eight bytes of the name are
    /// compared, because linkers truncate section names to that length.
    pub fn section(&self, name: &str) -> Option<&[u8]> {
        content(&self.bytes, self.sections.iter().find(|section| has_name(section, name))?)
    }

    /// The content of each section that holds data, whatever its name. Code, what only tools read,
    /// and the sections called one of `left_out` are not included.
    pub fn data_sections(&self, left_out: &[&str]) -> Vec<&[u8]> {
        let data = self.sections.iter().filter(|section| {
            section.characteristics & (IMAGE_SCN_MEM_EXECUTE | IMAGE_SCN_MEM_DISCARDABLE) == 0
                && !left_out.iter().any(|name| has_name(section, name))
        });
        data.filter_map(|section| content(&self.bytes, section)).collect()
    }

    /// The name and import directory entry of each imported DLL, except for the delay-loaded DLLs.
    pub(super) fn imported_dlls(&self) -> impl Iterator<Item = (&[u8], &ImportDirectoryEntry)> {
        self.imports.iter().filter_map(|entry| Some((self.string_at(entry.name_rva)?, entry)))
    }
}

/// Whether a section is called `name`, as far as its eight bytes for the name go.
fn has_name(section: &SectionTable, name: &str) -> bool {
    let mut padded = [0; 8];
    for (place, byte) in padded.iter_mut().zip(name.bytes()) {
        *place = byte;
    }
    section.name == padded
}

/// The content of a section, or `None` if its header points outside the file.
fn content<'a>(bytes: &'a [u8], section: &SectionTable) -> Option<&'a [u8]> {
    slice(bytes, section.pointer_to_raw_data.into(), section.size_of_raw_data.into())
}

impl<'a> PeFunction<'a> {
    /// The function's name, unless it is referred to by ordinal.
    pub fn name(self) -> Option<&'a [u8]> {
        match self {
            Self::Named(name) => Some(name),
            Self::Ordinal(_) => None,
        }
    }
}

impl fmt::Display for PeFunction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => f.write_str(&String::from_utf8_lossy(name)),
            Self::Ordinal(ordinal) => write!(f, "#{ordinal}"),
        }
    }
}
