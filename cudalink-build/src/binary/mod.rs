//! Reads ELF and PE files, for both crates.
//!
//! [`Binary`] parses a file's [`Bytes`] into an [`Elf`] or a [`Pe`], and answers the questions that
//! apply to both formats. Parsing reads only the headers and the list of needed libraries. Other
//! tables are read on demand, through views that borrow the file: [`DynamicSymbols`],
//! [`SymbolTable`] and [`versions`] for ELF, and [`pe_imports`] and [`pe_exports`] for PE.
//!
//! The audit reads untrusted files, so no reader here may panic or run without limit on a damaged
//! file. Damage that is found during parsing is a [`BinaryError`]. A table that is read on demand
//! ends at its first damaged entry, or reads as empty.
//!
//! This module locates each table, and goblin decodes it. goblin's `Elf::parse` is not used,
//! because it scans every string of a library and trusts the section headers, whereas the loader
//! reads only the program headers and the dynamic segment.

mod bytes;
mod dynamic_symbols;
mod elf;
mod error;
mod file;
mod hash_table;
mod pe;
pub mod pe_exports;
#[cfg(feature = "command")]
pub mod pe_imports;
mod symbol_table;
pub mod versions;

pub use bytes::{Bytes, c_string, little_endian, slice};
pub use dynamic_symbols::{DynamicSymbols, Import};
pub use elf::Elf;
pub use error::BinaryError;
pub use file::Binary;
pub use hash_table::HashedName;
pub use pe::{Pe, PeFunction};
pub use symbol_table::{Symbol, SymbolTable};
