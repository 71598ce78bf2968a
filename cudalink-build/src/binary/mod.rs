//! Just enough of ELF and PE to choose and link a library. The audit builds on the same readers.

mod elf;
mod elf_symbols;
mod pe;

pub use elf::{Elf, Section, Segment, tag};
pub use elf_symbols::Symbol;
pub use pe::Pe;

use crate::target::{Arch, Os};
use std::{fs::File, io, ops::Deref, path::Path};

/// A file's content. Libraries are hundreds of megabytes, so files are mapped rather than read.
pub enum Bytes {
    Mapped(memmap2::Mmap),
    Owned(Vec<u8>),
}

impl Bytes {
    pub fn open(path: &Path) -> io::Result<Self> {
        // Opening a FIFO would block for good.
        if !std::fs::metadata(path)?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        Self::map(&File::open(path)?)
    }

    pub fn map(file: &File) -> io::Result<Self> {
        // SAFETY: every read is bounds-checked, so a concurrent write can only yield wrong
        // values. Truncating the file meanwhile kills the process, as it would the loader.
        Ok(Self::Mapped(unsafe { memmap2::Mmap::map(file) }?))
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Owned(bytes) => bytes,
        }
    }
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

pub enum Binary {
    Elf(Elf),
    Pe(Pe),
}

impl Binary {
    /// The error says what is wrong with the file, without naming it.
    pub fn open(path: &Path) -> Result<Self, String> {
        Self::parse(Bytes::open(path).map_err(|cause| cause.to_string())?)
    }

    pub fn parse(bytes: Bytes) -> Result<Self, String> {
        if bytes.starts_with(b"MZ") {
            Pe::parse(bytes).map(Self::Pe)
        } else {
            Elf::parse(bytes).map(Self::Elf)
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
