//! ELF and PE files, read in one place for both crates.
//!
//! goblin decodes the headers and tables, and this module says where they are. It does not call
//! goblin's `Elf::parse`, which scans every string of a library and trusts its section headers,
//! where the loader reads only the program headers and the dynamic segment.

mod bytes;
mod dynamic_symbols;
mod elf;
mod error;
mod file;
mod hash_table;
mod pe;
pub mod pe_exports;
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
