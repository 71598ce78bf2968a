//! *Marks*: small object files that record information in the final binary. Unlike linker flags,
//! objects reach that binary even from a crate that is only an indirect dependency.
//!
//! Mainly they list the libraries that the program opens with `dlopen`. On Linux the list is JSON
//! in a `.note.dlopen` note, as <https://systemd.io/ELF_DLOPEN_METADATA/> specifies. On Windows the
//! same JSON goes into the section [`PE_SECTION`].

use super::{lazy, stub};
use crate::util::platform::Arch;
use crate::util::text::{join, string_literal};
use goblin::pe::header::{COFF_MACHINE_ARM64, COFF_MACHINE_X86_64, CoffHeader, SIZEOF_COFF_HEADER};
use goblin::pe::section_table::{
    IMAGE_SCN_ALIGN_1BYTES, IMAGE_SCN_CNT_INITIALIZED_DATA, IMAGE_SCN_MEM_READ,
    SIZEOF_SECTION_TABLE, SectionTable,
};
use goblin::pe::symbol::{COFF_SYMBOL_SIZE, IMAGE_SYM_CLASS_EXTERNAL, Symbol};
use scroll::{LE, Pwrite};
use std::fmt;

/// The owner's name in a `.note.dlopen` note.
pub const DLOPEN_NOTE_OWNER: &str = "FDO";
/// The type of a `.note.dlopen` note, which is `NT_FDO_DLOPEN_METADATA` in glibc's `elf/elf.h`.
pub const DLOPEN_NOTE_TYPE: u32 = 0x407c_0c0a;

/// The section of a PE file that holds the same JSON as a `.note.dlopen` note.
pub const PE_SECTION: &str = ".dlopen";
/// A symbol in [`PE_SECTION`]. The linker is told to require it, and therefore keeps the section.
pub const PE_SYMBOL: &str = "cudalink";

/// The `feature` of the entries for libraries that the program's own code opens.
const FEATURE: &str = "cudalink";

/// A library that the program opens with `dlopen`.
#[derive(Debug)]
pub struct OpenedLibrary {
    pub file_name: String,
    pub priority: DlopenPriority,
}

/// How much a program needs a library that it opens, in the terms of `.note.dlopen`.
#[derive(Clone, Copy, Debug)]
pub enum DlopenPriority {
    /// The program does not work without the library.
    Required,
    /// The program can run without the library, because the package has `optional = true`.
    Recommended,
    /// A driver library or a lazy library, which the program may run without.
    Suggested,
}

impl fmt::Display for DlopenPriority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Required => "required",
            Self::Recommended => "recommended",
            Self::Suggested => "suggested",
        })
    }
}

/// The assembly source of the ELF marks, or `None` if no library is opened.
pub fn elf_assembly(opened: &[OpenedLibrary]) -> Option<String> {
    (!opened.is_empty()).then(|| dlopen_note(opened, FEATURE) + stub::NO_EXECUTABLE_STACK)
}

/// Assembly for a note that lists the files which [`lazy`]'s code may open. The note stays in the
/// built file even if the linker drops that code.
pub fn note_for_lazy(file_names: &[&str]) -> String {
    let mut opened = Vec::new();
    for name in file_names {
        let file_name = name.to_string();
        opened.push(OpenedLibrary { file_name, priority: DlopenPriority::Suggested });
    }
    dlopen_note(&opened, lazy::NOTE_FEATURE)
}

/// Assembly for the `.note.dlopen` note that lists `opened`.
fn dlopen_note(opened: &[OpenedLibrary], feature: &str) -> String {
    let json = json_with_nul(opened, feature);
    let owner_size = DLOPEN_NOTE_OWNER.len() + 1;
    let json_size = json.len();
    let json_bytes = join(json.bytes(), ",");
    format!(
        r#".pushsection .note.dlopen,"a",%note
.balign 4
.long {owner_size}, {json_size}, {DLOPEN_NOTE_TYPE}
.asciz "{DLOPEN_NOTE_OWNER}"
.byte {json_bytes}
.balign 4
.popsection
"#
    )
}

/// The content of the note: a NUL-terminated JSON array, with an object for each library.
fn json_with_nul(opened: &[OpenedLibrary], feature: &str) -> String {
    let entries = opened.iter().map(|library| {
        let name = string_literal(&library.file_name);
        let priority = library.priority;
        format!(r#"{{"soname":[{name}],"feature":"{feature}","priority":"{priority}"}}"#)
    });
    format!("[{}]\0", join(entries, ","))
}

/// The Windows marks: a COFF object with [`PE_SECTION`] and [`PE_SYMBOL`]. It is written directly,
/// because MSVC's compiler cannot assemble.
pub fn coff_object(opened: &[OpenedLibrary], arch: Arch) -> Vec<u8> {
    let json = json_with_nul(opened, FEATURE);
    let json_offset = SIZEOF_COFF_HEADER + SIZEOF_SECTION_TABLE;
    let symbol_offset = json_offset + json.len();
    let strings_offset = symbol_offset + COFF_SYMBOL_SIZE;

    let header = CoffHeader {
        machine: if arch == Arch::Aarch64 { COFF_MACHINE_ARM64 } else { COFF_MACHINE_X86_64 },
        number_of_sections: 1,
        pointer_to_symbol_table: symbol_offset as u32,
        number_of_symbol_table: 1,
        ..CoffHeader::default()
    };
    let section = SectionTable {
        name: short_name(PE_SECTION),
        size_of_raw_data: json.len() as u32,
        pointer_to_raw_data: json_offset as u32,
        characteristics: IMAGE_SCN_CNT_INITIALIZED_DATA
            | IMAGE_SCN_ALIGN_1BYTES
            | IMAGE_SCN_MEM_READ,
        ..SectionTable::default()
    };
    let symbol = Symbol {
        name: short_name(PE_SYMBOL),
        section_number: 1,
        storage_class: IMAGE_SYM_CLASS_EXTERNAL,
        ..Symbol::default()
    };

    // The string table is empty: it holds only its own size.
    let mut object = vec![0; strings_offset + size_of::<u32>()];
    let fits = "the object was sized for its parts";
    object.pwrite_with(header, 0, LE).expect(fits);
    object.pwrite_with(&section, SIZEOF_COFF_HEADER, LE).expect(fits);
    object.pwrite(json.as_bytes(), json_offset).expect(fits);
    object.pwrite_with(symbol, symbol_offset, LE).expect(fits);
    object.pwrite_with(size_of::<u32>() as u32, strings_offset, LE).expect(fits);
    object
}

/// Pads a name of at most eight bytes to the fixed-size field that COFF stores it in.
fn short_name(name: &str) -> [u8; 8] {
    let mut padded = [0; 8];
    padded[..name.len()].copy_from_slice(name.as_bytes());
    padded
}
