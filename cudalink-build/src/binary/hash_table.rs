//! The hash tables through which the loader finds a symbol by its name.
//!
//! Both layouts are read as `_dl_setup_hash` and `do_lookup_x` in glibc's `elf/` read them.

use super::elf::Elf;
use goblin::elf::dynamic::{DT_GNU_HASH, DT_HASH};

/// The longest chain that is followed. Real ones have a handful of entries.
const MAX_CHAIN: usize = 4096;

/// The size of a header field, a bucket and a chain entry.
const SLOT: usize = size_of::<u32>();

/// A symbol's name with its GNU hash, which is worked out once for all the objects searched.
#[derive(Clone, Copy, Debug)]
pub struct HashedName<'a> {
    pub text: &'a [u8],
    gnu_hash: u32,
}

impl<'a> HashedName<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let step = |hash: u32, byte: &u8| hash.wrapping_mul(33).wrapping_add(u32::from(*byte));
        Self { text, gnu_hash: text.iter().fold(5381, step) }
    }

    /// The function of the System V ABI's chapter "Hash Table".
    fn sysv_hash(&self) -> u32 {
        self.text.iter().fold(0, |hash, byte| {
            let hash = (hash << 4).wrapping_add(u32::from(*byte));
            (hash ^ ((hash & 0xf000_0000) >> 24)) & 0x0fff_ffff
        })
    }
}

/// `DT_GNU_HASH`: a header, a Bloom filter, buckets, and one hash for each symbol from
/// `first_hashed` on. The lowest bit of such a hash marks the end of its bucket's chain.
#[derive(Debug)]
pub struct GnuHashTable<'a> {
    elf: &'a Elf,
    pub first_hashed: usize,
    filter_at: usize,
    filter_words: usize,
    filter_shift: u32,
    buckets_at: usize,
    bucket_count: usize,
}

impl<'a> GnuHashTable<'a> {
    pub fn of(elf: &'a Elf) -> Option<Self> {
        let at = elf.table(DT_GNU_HASH)?;
        let [bucket_count, first_hashed, filter_words, filter_shift] =
            [0, 1, 2, 3].map(|field| slot(elf, at, field));

        let filter_at = at + 4 * SLOT;
        let filter_words = filter_words.filter(|count| *count > 0)?;
        Some(Self {
            elf,
            first_hashed: first_hashed?,
            filter_at,
            filter_words,
            filter_shift: filter_shift? as u32 % u32::BITS,
            buckets_at: filter_at + filter_words * elf.ctx.size(),
            bucket_count: bucket_count.filter(|count| *count > 0)?,
        })
    }

    /// The first result of `visit`, which is given the index of each symbol that may have the name.
    pub fn find<T>(&self, name: HashedName<'_>, visit: impl Fn(usize) -> Option<T>) -> Option<T> {
        if !self.passes_filter(name.gnu_hash)? {
            return None;
        }

        let hash = name.gnu_hash as usize;
        let start = slot(self.elf, self.buckets_at, hash % self.bucket_count)?;
        if start < self.first_hashed.max(1) {
            return None;
        }

        for index in start..start + MAX_CHAIN {
            let entry = self.chain_entry(index)?;
            if entry | 1 == hash | 1
                && let Some(found) = visit(index)
            {
                return Some(found);
            }
            if entry & 1 == 1 {
                break;
            }
        }
        None
    }

    /// The last symbol is the one that ends the chain which starts last.
    pub fn symbol_count(&self) -> Option<usize> {
        let mut last = 0;
        for bucket in 0..self.bucket_count {
            last = last.max(slot(self.elf, self.buckets_at, bucket)?);
        }
        if last < self.first_hashed {
            return Some(self.first_hashed);
        }

        while self.chain_entry(last)? & 1 == 0 {
            last += 1;
        }
        Some(last + 1)
    }

    /// Each name in the table sets two bits of one word of the filter.
    fn passes_filter(&self, hash: u32) -> Option<bool> {
        let word_at = |bits: u32| {
            let index = (hash / bits) as usize & (self.filter_words - 1);
            self.filter_at + index * self.elf.ctx.size()
        };
        let (word, bits): (u64, u32) = if self.elf.is_64_bit() {
            (self.elf.number(word_at(u64::BITS))?, u64::BITS)
        } else {
            (self.elf.number::<u32>(word_at(u32::BITS))?.into(), u32::BITS)
        };

        let is_set = |bit: u32| (word >> (bit & (bits - 1))) & 1 == 1;
        Some(is_set(hash) && is_set(hash >> self.filter_shift))
    }

    fn chain_entry(&self, symbol: usize) -> Option<usize> {
        slot(self.elf, self.buckets_at, self.bucket_count + symbol - self.first_hashed)
    }
}

/// `DT_HASH`: two counts, buckets, and for each symbol the index of the next in its chain.
#[derive(Debug)]
pub struct SysvHashTable<'a> {
    elf: &'a Elf,
    pub symbol_count: usize,
    buckets_at: usize,
    bucket_count: usize,
}

impl<'a> SysvHashTable<'a> {
    pub fn of(elf: &'a Elf) -> Option<Self> {
        let at = elf.table(DT_HASH)?;
        Some(Self {
            elf,
            bucket_count: slot(elf, at, 0).filter(|count| *count > 0)?,
            symbol_count: slot(elf, at, 1)?,
            buckets_at: at + 2 * SLOT,
        })
    }

    /// As [`GnuHashTable::find`].
    pub fn find<T>(&self, name: HashedName<'_>, visit: impl Fn(usize) -> Option<T>) -> Option<T> {
        let link = |index| slot(self.elf, self.buckets_at, index).filter(|symbol| *symbol != 0);
        let first = link(name.sysv_hash() as usize % self.bucket_count);
        let chain = std::iter::successors(first, |symbol| link(self.bucket_count + symbol));
        chain.take(MAX_CHAIN).find_map(visit)
    }
}

fn slot(elf: &Elf, table_at: usize, index: usize) -> Option<usize> {
    elf.number::<u32>(table_at + index * SLOT).map(|value| value as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hashes_are_those_that_linkers_write() {
        let name = HashedName::new(b"printf");
        assert_eq!((name.gnu_hash, name.sysv_hash()), (0x156b_2bb8, 0x0779_05a6));
    }
}
