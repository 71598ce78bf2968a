//! The symbols that an ELF object imports, and lookups through its hash table.

use super::{Object, pe_imports};
use crate::helper::binary::{Binary, Elf, Symbol, slice, tag};
use crate::helper::target::Arch;
use rustc_hash::FxHashSet;

/// A symbol's name with its GNU hash.
#[derive(Clone, Copy, Debug)]
pub struct Name<'a> {
    pub text: &'a [u8],
    hash: u32,
}

impl<'a> Name<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self {
            text,
            hash: text
                .iter()
                .fold(5381u32, |hash, byte| hash.wrapping_mul(33).wrapping_add(u32::from(*byte))),
        }
    }

    fn sysv_hash(&self) -> u64 {
        let step = |hash: u32, byte: &u8| {
            let hash = (hash << 4).wrapping_add(u32::from(*byte));
            (hash ^ ((hash & 0xf000_0000) >> 24)) & 0x0fff_ffff
        };
        self.text.iter().fold(0, step).into()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Import<'a> {
    pub index: u64,
    pub name: Name<'a>,
    /// The version asked for, and the library that it was in at link time.
    pub version: Option<(&'a [u8], &'a [u8])>,
    /// A variable that the executable copies from a library, and so defines too.
    pub is_copy: bool,
}

/// The longest chain followed. Real ones have a handful of entries.
const MAX_CHAIN: u64 = 4096;

#[derive(Debug)]
pub(super) enum HashTable {
    Gnu { bloom_at: u64, bloom_mask: u64, shift: u32, buckets_at: u64, buckets: u32, first: u64 },
    SysV { at: u64, buckets: u64 },
    Absent,
}

impl HashTable {
    fn read(elf: &Elf) -> Self {
        let gnu = || {
            let at = elf.table(tag::GNU_HASH)?;
            let words = elf.number(at + 8, 4).filter(|words| *words > 0)?;
            Some(Self::Gnu {
                bloom_at: at + 16,
                bloom_mask: words - 1,
                shift: elf.number(at + 12, 4)? as u32 % 32,
                buckets_at: at + 16 + words * elf.word,
                buckets: elf.number(at, 4).filter(|buckets| *buckets > 0)? as u32,
                first: elf.number(at + 4, 4)?,
            })
        };
        let sysv = || {
            let at = elf.table(tag::HASH)?;
            Some(Self::SysV { at, buckets: elf.number(at, 4).filter(|buckets| *buckets > 0)? })
        };
        gnu().or_else(sysv).unwrap_or(Self::Absent)
    }
}

impl Object {
    fn hash_table(&self, elf: &Elf) -> &HashTable {
        self.hash_table.get_or_init(|| HashTable::read(elf))
    }

    /// The first exported symbol of this name that `accept` takes, given its index.
    #[inline]
    pub fn find_export(
        &self,
        name: Name<'_>,
        mut accept: impl FnMut(u64, &Symbol) -> bool,
    ) -> Option<Symbol> {
        let elf = self.elf()?;
        let mut candidate = |index| {
            let symbol = elf.symbol(index).filter(Symbol::is_export)?;
            let stored =
                slice(&elf.bytes, elf.string_table.0 + symbol.name, name.text.len() as u64 + 1)?;
            (stored.split_last() == Some((&0, name.text)) && accept(index, &symbol))
                .then_some(symbol)
        };
        match *self.hash_table(elf) {
            HashTable::Gnu { bloom_at, bloom_mask, shift, buckets_at, buckets, first } => {
                let (hash, bits) = (u64::from(name.hash), elf.word * 8);
                let word = elf.number(
                    bloom_at + elf.word * ((hash >> bits.trailing_zeros()) & bloom_mask),
                    elf.word,
                )?;
                if (word >> (hash & (bits - 1))) & (word >> ((hash >> shift) & (bits - 1))) & 1 == 0
                {
                    return None;
                }
                let start = elf
                    .number(buckets_at + 4 * u64::from(name.hash % buckets), 4)
                    .filter(|start| *start >= first.max(1))?;
                for index in start..start + MAX_CHAIN {
                    let entry =
                        elf.number(buckets_at + 4 * (u64::from(buckets) + index - first), 4)?;
                    if let Some(symbol) =
                        (entry | 1 == hash | 1).then(|| candidate(index)).flatten()
                    {
                        return Some(symbol);
                    }
                    if entry & 1 != 0 {
                        break;
                    }
                }
                None
            }
            HashTable::SysV { at, buckets } => {
                let link = |slot: u64| elf.number(at + 8 + 4 * slot, 4).filter(|index| *index != 0);
                let chain = std::iter::successors(link(name.sysv_hash() % buckets), |index| {
                    link(buckets + index)
                });
                chain.take(MAX_CHAIN as usize).find_map(candidate)
            }
            HashTable::Absent => None,
        }
    }

    pub fn exports(&self, name: &str) -> bool {
        match self.pe() {
            Some(pe) => {
                pe_imports::export(pe, pe_imports::Function::Named(name.as_bytes())).is_some()
            }
            None => self.find_export(Name::new(name.as_bytes()), |_, _| true).is_some(),
        }
    }

    /// Whether glibc would bind a reference, with or without a version, to this object.
    pub fn provides(&self, name: Name<'_>, version: Option<&[u8]>) -> bool {
        let Some(elf) = self.elf() else { return false };
        let accept = |index, _: &Symbol| match (elf.version_of(index), version) {
            (None, _) => true,
            (Some((own, is_hidden)), None) => own < 3 || !is_hidden,
            (Some((own, is_hidden)), Some(wanted)) => {
                self.version_named(own).map_or(!is_hidden, |(name, _)| name == wanted)
            }
        };
        self.find_export(name, accept).is_some()
    }

    /// The symbols that it cannot do without.
    pub fn imports(&self) -> Vec<Import<'_>> {
        let Some(elf) = self.elf() else { return Vec::new() };
        let import = |index, symbol: Symbol, is_copy| {
            let version =
                elf.version_of(index).and_then(|(version, _)| self.version_named(version));
            Some(Import {
                index,
                name: Name::new(elf.string(symbol.name).filter(|name| !name.is_empty())?),
                version,
                is_copy,
            })
        };
        // A library's undefined symbols all come before the hashed ones.
        let end = match self.hash_table(elf) {
            HashTable::Gnu { first, .. } if !self.is_executable() && *first > 1 => *first,
            _ => self.symbol_table_len(),
        };
        let symbols = (1..end).map_while(|index| Some((index, elf.symbol(index)?)));
        let undefined = symbols.filter(|(_, symbol)| symbol.is_undefined() && !symbol.is_weak());
        let mut imports: Vec<_> =
            undefined.filter_map(|(index, symbol)| import(index, symbol, false)).collect();
        imports.extend(
            self.copied_symbols().filter_map(|index| {
                import(index, elf.symbol(index).filter(|s| !s.is_weak())?, true)
            }),
        );
        imports
    }

    /// A hash table with nothing in it does not tell the length, but the relocations do.
    pub fn symbol_table_len(&self) -> u64 {
        self.relocations()
            .map(|(index, _)| index + 1)
            .fold(self.elf().map_or(0, Elf::symbol_count), u64::max)
    }

    /// The indices of the variables that an executable copies from its libraries.
    pub fn copied_symbols(&self) -> impl Iterator<Item = u64> {
        let copy = match self.elf().map(|elf| (elf.arch(), elf.machine)) {
            Some((Arch::X86_64, _) | (_, 3)) => Some(5),
            Some((Arch::Aarch64, _)) => Some(1024),
            Some((Arch::Ppc64le, _)) => Some(19),
            _ => None,
        };
        let relocations = copy
            .filter(|_| self.is_executable())
            .map(|copy| self.relocations().filter(move |(_, kind)| *kind == copy));
        relocations.into_iter().flatten().map(|(index, _)| index)
    }

    /// The loader looks up only the symbols that a relocation uses.
    pub fn relocated_symbols(&self) -> FxHashSet<u64> {
        self.relocations().map(|(index, _)| index).collect()
    }

    /// The symbol index and type of each relocation that has a symbol.
    fn relocations(&self) -> impl Iterator<Item = (u64, u64)> {
        self.elf().into_iter().flat_map(|elf| {
            let plt_words = if elf.value(tag::PLTREL) == Some(tag::REL) { 2 } else { 3 };
            let relative = elf.value(tag::RELACOUNT).unwrap_or(0);
            let tables = [
                (tag::RELA, tag::RELASZ, 3, relative),
                (tag::REL, tag::RELSZ, 2, 0),
                (tag::JMPREL, tag::PLTRELSZ, plt_words, 0),
            ];
            tables.into_iter().flat_map(move |(table, size, words, skipped)| {
                let data = elf
                    .table(table)
                    .and_then(|at| slice(&elf.bytes, at, elf.value(size)?))
                    .unwrap_or_default();
                let infos = data
                    .chunks_exact((words * elf.word) as usize)
                    .skip(skipped as usize)
                    .filter_map(|entry| elf.number_in(entry, elf.word, elf.word));
                infos
                    .map(|info| {
                        if elf.word == 8 {
                            (info >> 32, info & 0xffff_ffff)
                        } else {
                            (info >> 8, info & 0xff)
                        }
                    })
                    .filter(|(index, _)| *index != 0)
            })
        })
    }

    pub fn exported_names(&self) -> Vec<&[u8]> {
        match &self.binary {
            Binary::Elf(elf) => elf.exports().map(|(_, name, _)| name).collect(),
            Binary::Pe(pe) => pe.export_names(),
        }
    }

    /// The names of everything that it imports, on either platform.
    pub fn imported_names(&self) -> Vec<&[u8]> {
        match self.pe() {
            Some(pe) => pe_imports::imports(pe)
                .into_iter()
                .flat_map(|dll| dll.functions)
                .filter_map(|f| f.name())
                .collect(),
            None => self.imports().into_iter().map(|import| import.name.text).collect(),
        }
    }
}
