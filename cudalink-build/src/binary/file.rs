//! [`Binary`]: what ELF and PE files have in common.

use super::bytes::Bytes;
use super::dynamic_symbols::DynamicSymbols;
use super::elf::Elf;
use super::error::BinaryError;
use super::pe::Pe;
use super::pe_exports;
use crate::util::platform::{Arch, Os};
use goblin::elf::dynamic::{DT_NEEDED, DT_RPATH, DT_RUNPATH, DT_SONAME};
use goblin::elf::header::ELFMAG;
use std::path::Path;

/// A parsed executable, shared library or ELF object file.
#[derive(Debug)]
pub enum Binary {
    Elf(Elf),
    Pe(Pe),
}

impl Binary {
    /// Maps and parses the file at `path`. The error does not name the path.
    pub fn open(path: &Path) -> Result<Self, BinaryError> {
        Self::parse(Bytes::open(path)?)
    }

    /// Parses `bytes` as ELF or PE, depending on their magic number.
    pub fn parse(bytes: Bytes) -> Result<Self, BinaryError> {
        if bytes.starts_with(ELFMAG) {
            Elf::parse(bytes).map(Self::Elf)
        } else if bytes.starts_with(b"MZ") {
            Pe::parse(bytes).map(Self::Pe)
        } else {
            Err(describe_other_file(&bytes))
        }
    }

    /// The ELF file, if this is one.
    pub fn elf(&self) -> Option<&Elf> {
        match self {
            Self::Elf(elf) => Some(elf),
            Self::Pe(_) => None,
        }
    }

    /// The PE file, if this is one.
    pub fn pe(&self) -> Option<&Pe> {
        match self {
            Self::Elf(_) => None,
            Self::Pe(pe) => Some(pe),
        }
    }

    /// The content of the whole file.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Elf(elf) => &elf.bytes,
            Self::Pe(pe) => &pe.bytes,
        }
    }

    /// The operating system and architecture that the file is for. Every ELF file is assumed to be
    /// for Linux.
    pub fn platform(&self) -> (Os, Arch) {
        match self {
            Self::Elf(elf) => (Os::Linux, elf.arch()),
            Self::Pe(pe) => (Os::Windows, pe.arch()),
        }
    }

    /// An ELF library's soname: the name that the linker records in the files that link it.
    pub fn soname(&self) -> Option<String> {
        self.dynamic_text(DT_SONAME)
    }

    /// An ELF file's `DT_RUNPATH`, not yet split at its colons.
    pub fn runpath_text(&self) -> Option<String> {
        self.dynamic_text(DT_RUNPATH)
    }

    /// An ELF file's `DT_RPATH`, even if the loader ignores it because there is a `DT_RUNPATH`.
    pub fn rpath_text(&self) -> Option<String> {
        self.dynamic_text(DT_RPATH)
    }

    fn dynamic_text(&self, tag: u64) -> Option<String> {
        Some(String::from_utf8_lossy(self.elf()?.name(tag)?).into_owned())
    }

    /// The names of the file's direct dependencies: its `DT_NEEDED` entries, or its imported DLLs.
    /// Delay-loaded DLLs are not included.
    pub fn needed(&self) -> Vec<String> {
        let names: Vec<&[u8]> = match self {
            Self::Elf(elf) => elf.names(DT_NEEDED).collect(),
            Self::Pe(pe) => pe.imported_dlls().map(|(name, _)| name).collect(),
        };
        names.into_iter().map(|name| String::from_utf8_lossy(name).into_owned()).collect()
    }

    /// The names of the symbols that the file exports.
    pub fn exported_names(&self) -> Vec<&[u8]> {
        match self {
            Self::Elf(elf) => {
                DynamicSymbols::new(elf).exports().map(|symbol| symbol.name()).collect()
            }
            Self::Pe(pe) => pe_exports::names(pe).unwrap_or_default(),
        }
    }

    /// The content of the section called `name`.
    pub fn section(&self, name: &str) -> Option<&[u8]> {
        match self {
            Self::Elf(elf) => elf.section(name),
            Self::Pe(pe) => pe.section(name),
        }
    }

    /// The parts of the file that hold its string constants.
    pub fn read_only_data(&self) -> Vec<&[u8]> {
        match self {
            Self::Elf(elf) => elf.read_only_data(),
            Self::Pe(pe) => pe.section(".rdata").into_iter().collect(),
        }
    }

    /// The content of each section that holds data, except for those called one of `left_out`.
    pub fn data_sections(&self, left_out: &[&str]) -> Vec<&[u8]> {
        match self {
            Self::Elf(elf) => elf.data_sections(left_out),
            Self::Pe(pe) => pe.data_sections(left_out),
        }
    }
}

/// Chooses the error for a file that is neither ELF nor PE. It recognises the kinds of file that
/// most often turn up where a library was expected.
fn describe_other_file(bytes: &[u8]) -> BinaryError {
    const HEAD_LEN: usize = 256;
    let head = &bytes[..bytes.len().min(HEAD_LEN)];

    if head.is_empty() {
        BinaryError::Empty
    } else if head.starts_with(b"version https://git-lfs") {
        BinaryError::GitLfsPointer
    } else if head.starts_with(b"!<arch>") {
        BinaryError::StaticArchive
    } else if head.starts_with(b"#!") {
        BinaryError::Script
    } else if head.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()) {
        BinaryError::Text
    } else {
        BinaryError::UnknownFormat
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_stands_in_for_a_library_is_named() {
        let error = |bytes: &[u8]| Binary::parse(Bytes::Owned(bytes.to_vec())).unwrap_err();

        assert!(matches!(error(b""), BinaryError::Empty));
        assert!(matches!(error(b"INPUT(libfoo.so.1)\n"), BinaryError::Text));
        assert!(matches!(error(b"version https://git-lfs.x"), BinaryError::GitLfsPointer));
        assert!(matches!(error(b"\x7fELF\x02\x01\x01"), BinaryError::Truncated));
        assert!(matches!(error(b"\x7fELF\x09\x01\x01"), BinaryError::DamagedElfHeader));
        assert!(matches!(error(b"MZ"), BinaryError::DamagedPe));
    }
}
