//! A table of ELF symbols, with their names.

use super::bytes::c_string;
use super::elf::Elf;
use goblin::elf::dynamic::DT_SYMTAB;
use goblin::elf::section_header::{SHN_ABS, SHN_COMMON, SHN_UNDEF, SHT_SYMTAB};
use goblin::elf::sym::{
    STB_GLOBAL, STB_GNU_UNIQUE, STB_WEAK, STT_COMMON, STT_FUNC, STT_GNU_IFUNC, STT_NOTYPE,
    STT_OBJECT, STT_TLS, STV_DEFAULT, STV_PROTECTED,
};
use goblin::elf::{Sym, Symtab};

#[derive(Debug, Default)]
pub struct SymbolTable<'a> {
    entries: Symtab<'a>,
    strings: &'a [u8],
}

impl<'a> SymbolTable<'a> {
    /// The table of everything that was linked, which `strip` removes.
    pub fn full(elf: &'a Elf) -> Option<Self> {
        let headers = elf.section_headers();
        let table = headers.iter().find(|header| header.sh_type == SHT_SYMTAB)?;
        let strings = elf.section_content(headers.get(table.sh_link as usize)?);
        Some(Self::new(elf, elf.section_content(table), strings))
    }

    /// The table that the loader reads. Its length is written nowhere, so it is taken to run to
    /// the end of the file.
    pub(super) fn dynamic(elf: &'a Elf) -> Self {
        let entries = elf.table(DT_SYMTAB).map(|offset| &elf.bytes[offset..]);
        Self::new(elf, entries.unwrap_or_default(), elf.strings())
    }

    fn new(elf: &Elf, entries: &'a [u8], strings: &'a [u8]) -> Self {
        let count = entries.len() / Sym::size(elf.ctx.container);
        Self { entries: Symtab::parse(entries, 0, count, elf.ctx).unwrap_or_default(), strings }
    }

    pub fn get(&self, index: usize) -> Option<Symbol<'a>> {
        let entry = self.entries.get(index)?;
        Some(Symbol { index, entry, strings: self.strings })
    }

    /// Every symbol but the first, which is always empty.
    pub fn iter(&self) -> impl Iterator<Item = Symbol<'a>> {
        (1..).map_while(|index| self.get(index))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Symbol<'a> {
    /// Its position in its table.
    pub index: usize,
    pub entry: Sym,
    strings: &'a [u8],
}

impl<'a> Symbol<'a> {
    /// A damaged name is empty.
    pub fn name(&self) -> &'a [u8] {
        c_string(self.strings, self.entry.st_name).unwrap_or_default()
    }

    /// The string table from the start of its name on. C++ names run to kilobytes, and a test of
    /// how one starts need not find its end.
    pub fn name_onwards(&self) -> &'a [u8] {
        self.strings.get(self.entry.st_name..).unwrap_or_default()
    }

    pub fn has_name(&self, name: &[u8]) -> bool {
        self.name_onwards().strip_prefix(name).is_some_and(|rest| rest.starts_with(b"\0"))
    }

    pub fn is_undefined(&self) -> bool {
        self.entry.st_shndx == SHN_UNDEF as usize
    }

    pub fn is_absolute(&self) -> bool {
        self.entry.st_shndx == SHN_ABS as usize
    }

    /// Whether it is a variable that the linker merges with others of its name.
    pub fn is_common(&self) -> bool {
        self.entry.st_shndx == SHN_COMMON as usize
    }

    pub fn is_global(&self) -> bool {
        self.entry.st_bind() == STB_GLOBAL
    }

    /// Whether it is a definition of a name that no other object may define too.
    pub fn is_strong_definition(&self) -> bool {
        self.is_global() && !self.is_undefined() && !self.is_common()
    }

    pub fn is_weak(&self) -> bool {
        self.entry.st_bind() == STB_WEAK
    }

    pub fn is_function(&self) -> bool {
        matches!(self.entry.st_type(), STT_FUNC | STT_GNU_IFUNC)
    }

    pub fn is_thread_local(&self) -> bool {
        self.entry.st_type() == STT_TLS
    }

    /// Whether the loader would bind another object's reference to it. The tests are those of
    /// `check_match` and `do_lookup_x` in glibc's `elf/dl-lookup.c`.
    pub fn is_export(&self) -> bool {
        let is_code_or_data = matches!(
            self.entry.st_type(),
            STT_NOTYPE | STT_OBJECT | STT_FUNC | STT_COMMON | STT_TLS | STT_GNU_IFUNC
        );
        let has_value = self.entry.st_value != 0 || self.is_thread_local() || self.is_absolute();

        !self.is_undefined()
            && is_code_or_data
            && has_value
            && matches!(self.entry.st_bind(), STB_GLOBAL | STB_WEAK | STB_GNU_UNIQUE)
            && matches!(self.entry.st_visibility(), STV_DEFAULT | STV_PROTECTED)
    }
}
