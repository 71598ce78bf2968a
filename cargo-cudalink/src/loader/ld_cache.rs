//! Parses `/etc/ld.so.cache`. The loader reads this file, and never `ld.so.conf`.
//!
//! The layout is that of glibc's [`sysdeps/generic/dl-cache.h`], and the lookup follows its
//! [`elf/dl-cache.c`]. A file has a table in the old format, one in the new format, or both.
//!
//! [`sysdeps/generic/dl-cache.h`]: https://sourceware.org/git/?p=glibc.git;a=blob;f=sysdeps/generic/dl-cache.h
//! [`elf/dl-cache.c`]: https://sourceware.org/git/?p=glibc.git;a=blob;f=elf/dl-cache.c

use super::files::Files;
use crate::helper::binary::{Bytes, Elf, c_string, little_endian};
use crate::helper::host::FileSource;
use crate::helper::util::platform::Arch;
use goblin::elf::header::{EM_AARCH64, EM_ARM, EM_PPC64, EM_RISCV, EM_X86_64};
use std::cmp::Ordering;
use std::path::Path;

const OLD_MAGIC: &[u8] = b"ld.so-1.7.0";
const OLD_COUNT_AT: usize = 12;
const OLD_HEADER_SIZE: usize = 16;
const OLD_ENTRY_SIZE: usize = 12;

const NEW_MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
const NEW_COUNT_AT: usize = 20;
const NEW_EXTENSION_AT: usize = 32;
const NEW_HEADER_SIZE: usize = 48;
const NEW_ENTRY_SIZE: usize = 24;
const NEW_ALIGNMENT: usize = 8;

const EXTENSION_MAGIC: usize = 0xeaa4_2174;
const EXTENSION_HEADER_SIZE: usize = 8;
const EXTENSION_SECTION_SIZE: usize = 16;
const MAX_EXTENSION_SECTIONS: usize = 64;
const TAG_GLIBC_HWCAPS: usize = 1;

/// If this bit of an entry's `hwcap` is set, the low 32 bits are the index of the name of a
/// `glibc-hwcaps` subdirectory.
const HWCAP_IS_NAMED: u64 = 1 << 62;

/// Returns the flags of the cache entries that a program's loader accepts. An entry's flags name
/// its ABI, and glibc defines them for each architecture as `_DL_CACHE_DEFAULT_ID`.
pub fn flags_for(program: &Elf) -> &'static [u32] {
    flags_for_machine(program.header.e_machine, program.is_64_bit())
}

fn flags_for_machine(machine: u16, is_64_bit: bool) -> &'static [u32] {
    match (machine, is_64_bit) {
        (EM_X86_64, true) => &[0x303],
        (EM_X86_64, false) => &[0x803],
        (EM_AARCH64, true) => &[0xa03],
        (EM_PPC64, true) => &[0x503],
        (EM_ARM, _) => &[0x903, 3],
        (EM_RISCV, _) => &[0x1003],
        _ => &[1, 3],
    }
}

/// Like [`flags_for`], for a 64-bit program of the given architecture.
pub fn flags_for_arch(arch: Arch) -> &'static [u32] {
    match arch {
        Arch::X86_64 => flags_for_machine(EM_X86_64, true),
        Arch::Aarch64 => flags_for_machine(EM_AARCH64, true),
        Arch::Ppc64le => flags_for_machine(EM_PPC64, true),
        Arch::Other => &[],
    }
}

/// A parsed `ld.so.cache`, which maps sonames to paths.
#[derive(Debug)]
pub struct LdCache {
    bytes: Bytes,
    table: Table,
}

/// Where the entries are in the file.
#[derive(Debug)]
struct Table {
    entries_at: usize,
    entry_size: usize,
    count: usize,
    /// The position in the file that the offsets of strings are relative to.
    strings_at: usize,
}

#[derive(Debug)]
struct Entry<'a> {
    flags: u32,
    name: &'a [u8],
    path: &'a [u8],
    hwcap: u64,
}

impl LdCache {
    /// Reads the cache that the machine of `files` has at `path`, if it has a valid one.
    pub fn read(files: &Files, path: &Path) -> Option<Self> {
        Self::parse(files.read(&files.rooted(path))?)
    }

    /// Parses a cache, and prefers the table in the new format. Returns `None` if `bytes` is not a
    /// cache, in which case the loader goes on without one.
    pub fn parse(bytes: Bytes) -> Option<Self> {
        let old = Table::parse_old_format(&bytes);
        let new_at = old.as_ref().map_or(0, |old| old.end().next_multiple_of(NEW_ALIGNMENT));
        let table = Table::parse_new_format(&bytes, new_at).or(old)?;
        (table.end() <= bytes.len()).then_some(Self { bytes, table })
    }

    /// Returns the one path that the cache gives for a soname. `levels` returns the `glibc-hwcaps`
    /// subdirectories that the processor may use, best first.
    pub fn lookup<'l>(
        &self,
        name: &[u8],
        flags: &[u32],
        levels: impl Fn() -> &'l [&'static str],
    ) -> Option<&[u8]> {
        let (_, best) = (self.first_index_of(name)?..self.table.count)
            .map_while(|index| self.entry(index))
            .take_while(|entry| compare(entry.name, name).is_eq())
            .filter(|entry| flags.contains(&entry.flags))
            .filter_map(|entry| Some((self.rank(&entry, &levels)?, entry.path)))
            .min_by_key(|(rank, _)| *rank)?;
        Some(best)
    }

    /// Ranks an entry for this processor, where lower is better. A generic entry, which needs no
    /// processor features, ranks last. Returns `None` if the processor cannot use the entry.
    fn rank<'l>(
        &self,
        entry: &Entry<'_>,
        levels: impl Fn() -> &'l [&'static str],
    ) -> Option<usize> {
        if entry.hwcap == 0 {
            Some(usize::MAX)
        } else if entry.hwcap & HWCAP_IS_NAMED != 0 {
            let level = self.hwcap_name(entry.hwcap as u32 as usize)?;
            levels().iter().position(|supported| supported.as_bytes() == level)
        } else {
            None
        }
    }

    /// Finds by binary search where the entries for `name` start. The entries are sorted by name,
    /// in descending order.
    fn first_index_of(&self, name: &[u8]) -> Option<usize> {
        let (mut low, mut high) = (0, self.table.count);
        while low < high {
            let middle = low.midpoint(high);
            if compare(self.entry(middle)?.name, name).is_gt() {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        Some(low)
    }

    fn entry(&self, index: usize) -> Option<Entry<'_>> {
        let start = self.table.entries_at + index * self.table.entry_size;
        let record = &self.bytes[start..start + self.table.entry_size];
        Some(Entry {
            flags: little_endian(record, 0)?,
            name: self.string(word(record, 4)?)?,
            path: self.string(word(record, 8)?)?,
            // An entry of the old format ends before this field.
            hwcap: little_endian(record, 16).unwrap_or(0),
        })
    }

    fn string(&self, offset: usize) -> Option<&[u8]> {
        c_string(&self.bytes, self.table.strings_at + offset)
    }

    /// Returns the name of a `glibc-hwcaps` subdirectory by its index.
    ///
    /// The cache's extension has sections, each with a tag, flags, an offset and a size. One
    /// section lists the offsets of these names.
    fn hwcap_name(&self, index: usize) -> Option<&[u8]> {
        let extension =
            self.bytes.get(word(&self.bytes, self.table.strings_at + NEW_EXTENSION_AT)?..)?;
        if word(extension, 0)? != EXTENSION_MAGIC {
            return None;
        }

        let count = word(extension, 4)?.min(MAX_EXTENSION_SECTIONS);
        let sections = extension[EXTENSION_HEADER_SIZE..].chunks_exact(EXTENSION_SECTION_SIZE);
        let section =
            sections.take(count).find(|section| word(section, 0) == Some(TAG_GLIBC_HWCAPS))?;

        let offsets = self.bytes.get(word(section, 8)?..)?.get(..word(section, 12)?)?;
        self.string(word(offsets, index * size_of::<u32>())?)
    }
}

impl Table {
    fn parse_old_format(bytes: &[u8]) -> Option<Self> {
        if !bytes.starts_with(OLD_MAGIC) {
            return None;
        }
        let count = word(bytes, OLD_COUNT_AT)?;
        let strings_at = OLD_HEADER_SIZE + count * OLD_ENTRY_SIZE;
        Some(Self { entries_at: OLD_HEADER_SIZE, entry_size: OLD_ENTRY_SIZE, count, strings_at })
    }

    fn parse_new_format(bytes: &[u8], at: usize) -> Option<Self> {
        if !bytes.get(at..)?.starts_with(NEW_MAGIC) {
            return None;
        }
        let (entries_at, count) = (at + NEW_HEADER_SIZE, word(bytes, at + NEW_COUNT_AT)?);
        Some(Self { entries_at, entry_size: NEW_ENTRY_SIZE, count, strings_at: at })
    }

    fn end(&self) -> usize {
        self.entries_at + self.count * self.entry_size
    }
}

/// Reads a 32-bit count or offset.
fn word(bytes: &[u8], offset: usize) -> Option<usize> {
    little_endian::<u32>(bytes, offset).map(|value| value as usize)
}

/// Compares names as `_dl_cache_libcmp` does: runs of digits are numbers, and sort after other
/// characters.
pub(super) fn compare(mut left: &[u8], mut right: &[u8]) -> Ordering {
    while let (Some(left_byte), Some(right_byte)) = (left.first(), right.first()) {
        let order = match (left_byte.is_ascii_digit(), right_byte.is_ascii_digit()) {
            (true, true) => take_number(&mut left).cmp(&take_number(&mut right)),
            (true, false) => Ordering::Greater,
            (false, true) => Ordering::Less,
            (false, false) => {
                (left, right) = (&left[1..], &right[1..]);
                left_byte.cast_signed().cmp(&right_byte.cast_signed())
            }
        };
        if order.is_ne() {
            return order;
        }
    }
    left.len().cmp(&right.len())
}

/// Parses the digits at the start of `text`, and advances it past them.
fn take_number(text: &mut &[u8]) -> u64 {
    let mut number: u64 = 0;
    while let [digit @ b'0'..=b'9', rest @ ..] = *text {
        number = number.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
        *text = rest;
    }
    number
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_are_compared_as_numbers() {
        assert!(compare(b"liba.so.10", b"liba.so.9").is_gt());
        assert!(compare(b"liba1", b"libaz").is_gt());
        assert!(compare(b"liba.so", b"liba.so.1").is_lt());
    }

    #[test]
    fn an_entry_serves_only_its_own_name_and_machine() {
        let header = b"ld.so-1.7.0\0\x01\0\0\0";
        let entry = b"\x03\x03\0\0\0\0\0\0\x08\0\0\0";
        let bytes = [&header[..], entry, b"liba.so\0/lib/liba.so\0"].concat();
        let cache = LdCache::parse(Bytes::Owned(bytes)).unwrap();

        assert_eq!(cache.lookup(b"liba.so", &[0x303], || &[]).unwrap(), b"/lib/liba.so");
        assert_eq!(cache.lookup(b"liba.so", &[0xa03], || &[]), None);
        assert_eq!(cache.lookup(b"libb.so", &[0x303], || &[]), None);
    }
}
