//! The dynamic symbol table and its version definitions.

use super::{Elf, slice, tag};

const MAX_VERSIONS: usize = 0x8000;

#[derive(Clone, Copy, Debug)]
pub struct Symbol {
    /// The index of its name in the string table.
    pub name: u64,
    pub info: u8,
    pub visibility: u8,
    pub section: u64,
    pub value: u64,
    pub size: u64,
}

impl Symbol {
    const ABSOLUTE: u64 = 0xfff1;

    pub fn is_undefined(&self) -> bool {
        self.section == 0
    }

    pub fn is_global(&self) -> bool {
        self.info >> 4 == 1
    }

    pub fn is_weak(&self) -> bool {
        self.info >> 4 == 2
    }

    pub fn is_function(&self) -> bool {
        matches!(self.info & 15, 2 | 10)
    }

    pub fn is_thread_local(&self) -> bool {
        self.info & 15 == 6
    }

    pub fn is_absolute(&self) -> bool {
        self.section == Self::ABSOLUTE
    }

    /// Whether the loader would bind another object's reference to it.
    pub fn is_export(&self) -> bool {
        !self.is_undefined()
            && matches!(self.info >> 4, 1 | 2 | 10)
            && matches!(self.info & 15, 0 | 1 | 2 | 5 | 6 | 10)
            && matches!(self.visibility, 0 | 3)
            && (self.value != 0 || self.is_thread_local() || self.is_absolute())
    }
}

impl Elf {
    pub fn symbol_size(&self) -> u64 {
        8 + 2 * self.word
    }

    #[inline]
    pub fn symbol(&self, index: u64) -> Option<Symbol> {
        let at = self.symbols_at?.checked_add(index.checked_mul(self.symbol_size())?)?;
        self.decode_symbol(slice(&self.bytes, at, self.symbol_size())?)
    }

    #[inline]
    pub fn decode_symbol(&self, entry: &[u8]) -> Option<Symbol> {
        let field = |at, width| self.number_in(entry, at, width);
        let (info_at, value, size) = if self.word == 8 {
            (4, field(8, 8)?, field(16, 8)?)
        } else {
            (12, field(4, 4)?, field(8, 4)?)
        };
        Some(Symbol {
            name: field(0, 4)?,
            info: field(info_at, 1)? as u8,
            visibility: field(info_at + 1, 1)? as u8 & 3,
            section: field(info_at + 2, 2)?,
            value,
            size,
        })
    }

    /// The table's length is written nowhere: the hash table implies it.
    pub fn symbol_count(&self) -> u64 {
        let from_gnu_hash = || {
            let table = self.table(tag::GNU_HASH)?;
            let (buckets, first) = (self.number(table, 4)?, self.number(table + 4, 4)?);
            let buckets_at = table + 16 + self.number(table + 8, 4)? * self.word;
            let mut last = 0;
            for bucket in 0..buckets {
                last = last.max(self.number(buckets_at + 4 * bucket, 4)?);
            }
            if last < first {
                return Some(first);
            }
            while self.number(buckets_at + 4 * (buckets + last - first), 4)? & 1 == 0 {
                last += 1;
            }
            Some(last + 1)
        };
        let from_hash = || self.number(self.table(tag::HASH)? + 4, 4);
        from_hash().or_else(from_gnu_hash).unwrap_or(0)
    }

    /// The entries and the strings of `.symtab`, which `strip` removes.
    pub fn full_symbol_table(&self) -> Option<(&[u8], &[u8])> {
        let sections = self.sections();
        let table = sections.iter().find(|section| section.name == b".symtab")?;
        Some((table.data, sections.get(table.link)?.data))
    }

    /// Each exported symbol with its index and name.
    pub fn exports(&self) -> impl Iterator<Item = (u64, &[u8], Symbol)> {
        let symbols =
            (1..self.symbol_count()).map_while(|index| Some((index, self.symbol(index)?)));
        let exported = symbols.filter(|(_, symbol)| symbol.is_export());
        exported.filter_map(|(index, symbol)| Some((index, self.string(symbol.name)?, symbol)))
    }

    /// A symbol's version index, and whether that version is hidden (not the default).
    #[inline]
    pub fn version_of(&self, symbol: u64) -> Option<(u64, bool)> {
        let entry = self.number(self.versions_at? + 2 * symbol, 2)?;
        Some((entry & 0x7fff, entry & 0x8000 != 0))
    }

    /// The versions it defines, as index and name. Index 1 is the file itself.
    pub fn version_definitions(&self) -> Vec<(u64, &[u8])> {
        let definition = |at| {
            let name = self.number(at + self.number(at + 12, 4)?, 4)?;
            Some((self.number(at + 4, 2)? & 0x7fff, self.string(name)?))
        };
        self.linked_records(self.table(tag::VERDEF), 16).map_while(definition).collect()
    }

    /// The offsets of records that each hold the distance to the next at `link_field`.
    pub fn linked_records(&self, first: Option<u64>, link_field: u64) -> impl Iterator<Item = u64> {
        let next = move |at: &u64| {
            self.number(at + link_field, 4).filter(|step| *step != 0).map(|step| at + step)
        };
        std::iter::successors(first, next).take(MAX_VERSIONS)
    }
}
