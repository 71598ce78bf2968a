//! `/etc/ld.so.cache`. The loader reads this and never `ld.so.conf`.

use crate::helper::binary::{Bytes, c_string, little, slice};
use std::cmp::Ordering;

const NEW_MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
const OLD_MAGIC: &[u8] = b"ld.so-1.7.0";
const EXTENSION_MAGIC: u64 = 0xeaa4_2174;
const NAMED_HWCAP: u64 = 1 << 62;

#[derive(Debug)]
pub struct Cache {
    bytes: Bytes,
    entries_at: u64,
    entry_size: u64,
    count: u64,
    /// What string offsets count from.
    strings_at: u64,
}

impl Cache {
    /// `None` if it is not a cache, in which case the loader goes on without one.
    pub fn parse(bytes: Bytes) -> Option<Self> {
        let old_end = bytes
            .starts_with(OLD_MAGIC)
            .then(|| little(&bytes, 12, 4))
            .flatten()
            .map(|count| 16 + 12 * count);
        let new_at = old_end.map_or(0, |end| end.next_multiple_of(8));
        let (entries_at, entry_size, count, strings_at) =
            match slice(&bytes, new_at, NEW_MAGIC.len() as u64) {
                Some(NEW_MAGIC) => (new_at + 48, 24, little(&bytes, new_at + 20, 4)?, new_at),
                _ => (16, 12, little(&bytes, 12, 4)?, old_end?),
            };
        slice(&bytes, entries_at, count * entry_size)?;
        Some(Self { bytes, entries_at, entry_size, count, strings_at })
    }

    fn field(&self, entry: u64, offset: u64, width: u64) -> Option<u64> {
        little(&self.bytes, self.entries_at + entry * self.entry_size + offset, width)
            .filter(|_| offset < self.entry_size)
    }

    fn string(&self, offset: u64) -> Option<&[u8]> {
        c_string(&self.bytes, self.strings_at + offset)
    }

    /// The one path that the cache gives, for these flags and `glibc-hwcaps` levels, best first.
    pub fn lookup<'l>(
        &self,
        name: &[u8],
        flags: &[u64],
        levels: impl Fn() -> &'l [&'static str],
    ) -> Option<&[u8]> {
        let name_of = |entry| self.string(self.field(entry, 4, 4)?);
        let (mut low, mut high) = (0, self.count);
        while low < high {
            let middle = low + (high - low) / 2;
            if compare(name_of(middle)?, name).is_gt() { low = middle + 1 } else { high = middle }
        }
        let entries = (low..self.count)
            .take_while(|entry| name_of(*entry).is_some_and(|own| compare(own, name).is_eq()));
        let rank = |entry| match self.field(entry, 16, 8).unwrap_or(0) {
            0 => Some(usize::MAX),
            hwcap if hwcap & NAMED_HWCAP != 0 => {
                let level = self.hwcap_name(hwcap & 0xffff_ffff)?;
                levels().iter().position(|known| known.as_bytes() == level)
            }
            _ => None,
        };
        let usable = entries
            .filter(|entry| self.field(*entry, 0, 4).is_some_and(|own| flags.contains(&own)));
        let (_, best) = usable.filter_map(|entry| Some((rank(entry)?, entry))).min()?;
        self.string(self.field(best, 8, 4)?)
    }

    fn hwcap_name(&self, index: u64) -> Option<&[u8]> {
        let word = |at| little(&self.bytes, at, 4);
        let extension =
            word(self.strings_at + 32).filter(|at| word(*at) == Some(EXTENSION_MAGIC))?;
        let records = (0..word(extension + 4)?.min(64)).map(|record| extension + 8 + 16 * record);
        let names = records.into_iter().find(|record| word(*record) == Some(1))?;
        (4 * index < word(names + 12)?).then_some(())?;
        self.string(word(word(names + 8)? + 4 * index)?)
    }
}

/// The cache's order, in which runs of digits are numbers and sort after letters.
fn compare(mut a: &[u8], mut b: &[u8]) -> Ordering {
    fn take_number(text: &mut &[u8]) -> u64 {
        let (digits, rest) =
            text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
        *text = rest;
        digits.iter().fold(0, |number: u64, digit| {
            number.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'))
        })
    }
    while let (Some(x), Some(y)) = (a.first(), b.first()) {
        let order = match (x.is_ascii_digit(), y.is_ascii_digit()) {
            (true, true) => take_number(&mut a).cmp(&take_number(&mut b)),
            (false, false) => {
                (a, b) = (&a[1..], &b[1..]);
                x.cast_signed().cmp(&y.cast_signed())
            }
            (left, right) => left.cmp(&right),
        };
        if order.is_ne() {
            return order;
        }
    }
    a.len().cmp(&b.len())
}
