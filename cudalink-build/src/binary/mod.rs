//! Just enough of ELF and PE to choose and link a library. The audit builds on the same readers.

mod bytes;
mod elf;
mod elf_symbols;
mod error;
mod pe;

pub use bytes::Bytes;
pub use elf::{Elf, Section, Segment, tag};
pub use elf_symbols::Symbol;
pub use error::BinaryError;
pub use pe::Pe;

use crate::target::{Arch, Os};
use std::path::Path;

/// A search for bytes: `find` here, or the faster one that the command can afford to compile.
pub type Finder = fn(&[u8], &[u8]) -> Option<usize>;

/// Where `needle` first starts. The scan is the standard library's, which is optimised even in a
/// build script.
pub fn find(data: &[u8], needle: &[u8]) -> Option<usize> {
    let rarity =
        |at: &usize| (needle[*at].is_ascii_uppercase(), needle[*at].is_ascii_punctuation());
    let anchor = (0..needle.len()).max_by_key(rarity)?;
    let mut rest = data;
    while let Ok(1..) = std::io::BufRead::skip_until(&mut rest, needle[anchor]) {
        let start = (data.len() - rest.len()).checked_sub(anchor + 1);
        if start.is_some_and(|start| data[start..].starts_with(needle)) {
            return start;
        }
    }
    None
}

/// The little-endian number of `width` bytes at `offset`.
#[inline]
pub fn little(bytes: &[u8], offset: u64, width: u64) -> Option<u64> {
    let mut value = [0; 8];
    value[..width as usize].copy_from_slice(slice(bytes, offset, width)?);
    Some(u64::from_le_bytes(value))
}

#[inline]
pub fn slice(bytes: &[u8], offset: u64, len: u64) -> Option<&[u8]> {
    bytes.get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(len).ok()?)
}

/// The NUL-terminated string at `offset`.
#[inline]
pub fn c_string(bytes: &[u8], offset: u64) -> Option<&[u8]> {
    let rest = bytes.get(usize::try_from(offset).ok()?..)?;
    std::ffi::CStr::from_bytes_until_nul(rest).ok().map(std::ffi::CStr::to_bytes)
}

#[derive(Debug)]
pub enum Binary {
    Elf(Elf),
    Pe(Pe),
}

impl Binary {
    /// The error says what is wrong with the file, without naming it.
    pub fn open(path: &Path) -> Result<Self, BinaryError> {
        Self::parse(Bytes::open(path)?)
    }

    pub fn parse(bytes: Bytes) -> Result<Self, BinaryError> {
        if bytes.starts_with(b"MZ") {
            Pe::parse(bytes).map(Self::Pe)
        } else {
            Elf::parse(bytes).map(Self::Elf)
        }
    }

    pub fn bytes(&self) -> &Bytes {
        match self {
            Self::Elf(elf) => &elf.bytes,
            Self::Pe(pe) => &pe.bytes,
        }
    }

    pub fn platform(&self) -> (Os, Arch) {
        match self {
            Self::Elf(elf) => (Os::Linux, elf.arch()),
            Self::Pe(pe) => (Os::Windows, pe.arch()),
        }
    }

    pub fn elf(&self) -> Option<&Elf> {
        match self {
            Self::Elf(elf) => Some(elf),
            Self::Pe(_) => None,
        }
    }

    /// The name that an ELF library gives itself.
    pub fn soname(&self) -> Option<String> {
        self.elf()?.text(tag::SONAME)
    }

    /// The text of an ELF file's `DT_RUNPATH`.
    pub fn runpath_text(&self) -> Option<String> {
        self.elf()?.text(tag::RUNPATH)
    }

    /// The text of an ELF file's `DT_RPATH`, even if a `DT_RUNPATH` cancels it.
    pub fn rpath_text(&self) -> Option<String> {
        self.elf()?.text(tag::RPATH)
    }

    /// The names of the symbols that other files can use.
    pub fn exported_names(&self) -> Vec<&[u8]> {
        match self {
            Self::Elf(elf) => elf.exports().map(|(_, name, _)| name).collect(),
            Self::Pe(pe) => pe.export_names(),
        }
    }

    /// The content of a section.
    pub fn section(&self, name: &[u8]) -> Option<&[u8]> {
        match self {
            Self::Elf(elf) => elf.section(name),
            Self::Pe(pe) => pe.section(name),
        }
    }

    /// The names of the libraries that load with it.
    pub fn needed(&self) -> Vec<String> {
        let names: Vec<&[u8]> = match self {
            Self::Elf(elf) => elf.strings(tag::NEEDED).collect(),
            Self::Pe(pe) => pe.import_descriptors().into_iter().map(|(name, _)| name).collect(),
        };
        names.into_iter().map(|name| String::from_utf8_lossy(name).into_owned()).collect()
    }

    /// Where its string constants are.
    pub fn read_only_data(&self) -> Vec<&[u8]> {
        match self {
            Self::Elf(elf) => elf.read_only_data(),
            Self::Pe(pe) => pe.section(b".rdata").into_iter().collect(),
        }
    }
}
