//! An ELF file as the loader sees it: through its program headers and dynamic segment.

use super::{BinaryError, Bytes, c_string, little, slice};
use crate::target::Arch;

/// Dynamic tags.
pub mod tag {
    pub const NEEDED: u64 = 1;
    pub const PLTRELSZ: u64 = 2;
    pub const HASH: u64 = 4;
    pub const STRTAB: u64 = 5;
    pub const SYMTAB: u64 = 6;
    pub const RELA: u64 = 7;
    pub const RELASZ: u64 = 8;
    pub const STRSZ: u64 = 10;
    pub const SONAME: u64 = 14;
    pub const RPATH: u64 = 15;
    pub const REL: u64 = 17;
    pub const RELSZ: u64 = 18;
    pub const PLTREL: u64 = 20;
    pub const JMPREL: u64 = 23;
    pub const RUNPATH: u64 = 29;
    pub const RELR: u64 = 36;
    pub const GNU_HASH: u64 = 0x6fff_fef5;
    pub const VERSYM: u64 = 0x6fff_fff0;
    pub const RELACOUNT: u64 = 0x6fff_fff9;
    pub const FLAGS_1: u64 = 0x6fff_fffb;
    pub const VERDEF: u64 = 0x6fff_fffc;
    pub const VERNEED: u64 = 0x6fff_fffe;
    pub const AUXILIARY: u64 = 0x7fff_fffd;
    pub const FILTER: u64 = 0x7fff_ffff;
}

const MAX_DYNAMIC_ENTRIES: u64 = 65_536;
const MAX_NAME_BYTES: usize = 4 << 20;
const MAX_SEGMENTS: u64 = 4096;

#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub kind: u64,
    pub flags: u64,
    pub offset: u64,
    pub address: u64,
    pub size: u64,
    pub align: u64,
}

impl Segment {
    /// In bytes. What is smaller, such as a lone build ID, is not worth reading.
    pub const SMALLEST_DLOPEN_NOTE: u64 = 40;
    pub const LOAD: u64 = 1;
    pub const DYNAMIC: u64 = 2;
    pub const INTERP: u64 = 3;
    pub const NOTE: u64 = 4;
}

#[derive(Debug)]
pub struct Section<'a> {
    pub name: &'a [u8],
    pub link: usize,
    pub data: &'a [u8],
}

#[derive(Debug)]
pub struct Elf {
    pub bytes: Bytes,
    /// The size of an address: 4 or 8.
    pub word: u64,
    pub big_endian: bool,
    pub file_type: u64,
    pub machine: u64,
    pub segments: Vec<Segment>,
    pub dynamic: Vec<(u64, u64)>,
    /// The dynamic entries that are strings, with their tags, in the file's order.
    pub names: Vec<(u64, Vec<u8>)>,
    /// The offset and size of the dynamic string table.
    pub string_table: (u64, u64),
    pub(super) symbols_at: Option<u64>,
    pub(super) versions_at: Option<u64>,
}

impl Elf {
    pub(super) fn parse(bytes: Bytes) -> Result<Self, BinaryError> {
        if !bytes.starts_with(b"\x7fELF") {
            return Err(describe_other(&bytes));
        }
        let (word, big_endian) = match bytes.get(4..6) {
            Some(&[class @ (1 | 2), order @ (1 | 2)]) => (u64::from(class) * 4, order == 2),
            _ => return Err(BinaryError::DamagedElfHeader),
        };
        let mut elf = Self {
            bytes,
            word,
            big_endian,
            file_type: 0,
            machine: 0,
            segments: Vec::new(),
            dynamic: Vec::new(),
            names: Vec::new(),
            string_table: (0, 0),
            symbols_at: None,
            versions_at: None,
        };
        elf.read_segments()?;
        elf.read_dynamic().ok_or(BinaryError::DamagedDynamicSegment)?;
        Ok(elf)
    }

    fn read_segments(&mut self) -> Result<(), BinaryError> {
        let w = self.word;
        let field = |offset, width| self.number(offset, width).ok_or(BinaryError::Truncated);
        let (file_type, machine) = (field(16, 2)?, field(18, 2)?);
        let (table, entry_size, count) =
            (field(24 + w, w)?, field(30 + 3 * w, 2)?, field(32 + 3 * w, 2)?);
        if count > MAX_SEGMENTS || (count > 0 && entry_size != 8 + 6 * w) {
            return Err(BinaryError::DamagedProgramHeaders);
        }
        if !self.bytes.reaches(table, count * entry_size) {
            return Err(BinaryError::Truncated);
        }
        let mut segments = Vec::with_capacity(count as usize);
        for at in (0..count).map(|index| table + index * entry_size) {
            let segment = Segment {
                kind: field(at, 4)?,
                flags: field(at + if w == 8 { 4 } else { 24 }, 4)?,
                offset: field(at + w, w)?,
                address: field(at + 2 * w, w)?,
                size: field(at + 4 * w, w)?,
                align: field(at + entry_size - w, w)?,
            };
            if segment.kind == Segment::LOAD
                && segment.size > 0
                && !self.bytes.reaches(segment.offset, segment.size)
            {
                return Err(BinaryError::Truncated);
            }
            segments.push(segment);
        }
        (self.file_type, self.machine, self.segments) = (file_type, machine, segments);
        Ok(())
    }

    fn read_dynamic(&mut self) -> Option<()> {
        let Some(segment) = self.segment(Segment::DYNAMIC) else { return Some(()) };
        let step = 2 * self.word;
        let rest = self.bytes.get(self.dynamic_offset()? as usize..)?;
        let len = segment.size.min(MAX_DYNAMIC_ENTRIES * step) as usize;
        let entries = rest[..len.min(rest.len())].to_vec();
        self.dynamic.reserve_exact(entries.len() / step as usize);
        for at in (0..).step_by(step as usize) {
            match self.number_in(&entries, at, self.word)? {
                0 => break,
                tag => {
                    self.dynamic.push((tag, self.number_in(&entries, at + self.word, self.word)?))
                }
            }
        }
        self.string_table = (self.table(tag::STRTAB)?, self.value(tag::STRSZ)?);
        self.bytes.reaches(self.string_table.0, self.string_table.1).then_some(())?;
        (self.symbols_at, self.versions_at) = (self.table(tag::SYMTAB), self.table(tag::VERSYM));
        self.names = self.read_names()?;
        let tables =
            [tag::SYMTAB, tag::VERSYM, tag::GNU_HASH, tag::HASH, tag::VERDEF, tag::VERNEED];
        self.dynamic
            .iter()
            .all(|(tag, value)| !tables.contains(tag) || self.offset_of(*value).is_some())
            .then_some(())
    }

    fn read_names(&self) -> Option<Vec<(u64, Vec<u8>)>> {
        let (mut names, mut total) = (Vec::new(), 0);
        for &(tag, index) in &self.dynamic {
            if !matches!(
                tag,
                tag::NEEDED
                    | tag::SONAME
                    | tag::RPATH
                    | tag::RUNPATH
                    | tag::FILTER
                    | tag::AUXILIARY
            ) {
                continue;
            }
            let name = self.string(index)?;
            total += name.len();
            names.push((tag, (total <= MAX_NAME_BYTES).then(|| name.to_vec())?));
        }
        Some(names)
    }

    #[inline]
    pub fn number(&self, offset: u64, width: u64) -> Option<u64> {
        self.number_in(&self.bytes, offset, width)
    }

    #[inline]
    pub fn number_in(&self, bytes: &[u8], offset: u64, width: u64) -> Option<u64> {
        let value = little(bytes, offset, width)?;
        Some(if self.big_endian { value.swap_bytes() >> (64 - 8 * width) } else { value })
    }

    pub fn arch(&self) -> Arch {
        match (self.machine, self.word, self.big_endian) {
            (62, 8, false) => Arch::X86_64,
            (183, 8, false) => Arch::Aarch64,
            (21, 8, false) => Arch::Ppc64le,
            _ => Arch::Other,
        }
    }

    /// The first segment of a kind that has content.
    pub fn segment(&self, kind: u64) -> Option<&Segment> {
        self.segments.iter().find(|segment| segment.kind == kind && segment.size > 0)
    }

    pub fn content(&self, segment: &Segment) -> &[u8] {
        slice(&self.bytes, segment.offset, segment.size).unwrap_or_default()
    }

    /// Where in the file the byte at `address` is.
    pub fn offset_of(&self, address: u64) -> Option<u64> {
        let holds =
            |s: &&Segment| s.kind == Segment::LOAD && address.wrapping_sub(s.address) < s.size;
        self.segments.iter().find(holds).map(|s| s.offset + address.wrapping_sub(s.address))
    }

    pub fn dynamic_offset(&self) -> Option<u64> {
        self.offset_of(self.segment(Segment::DYNAMIC)?.address)
    }

    /// The value of a dynamic tag. The loader keeps the last of several.
    pub fn value(&self, wanted: u64) -> Option<u64> {
        self.dynamic.iter().rev().find(|(tag, _)| *tag == wanted).map(|(_, value)| *value)
    }

    /// The file offset of the table that a dynamic tag points at.
    pub fn table(&self, tag: u64) -> Option<u64> {
        self.offset_of(self.value(tag)?)
    }

    #[inline]
    pub fn string(&self, index: u64) -> Option<&[u8]> {
        c_string(slice(&self.bytes, self.string_table.0, self.string_table.1)?, index)
    }

    pub fn strings(&self, wanted: u64) -> impl Iterator<Item = &[u8]> {
        self.names.iter().filter(move |(tag, _)| *tag == wanted).map(|(_, name)| &name[..])
    }

    pub fn text(&self, tag: u64) -> Option<String> {
        Some(String::from_utf8_lossy(self.strings(tag).last()?).into_owned())
    }

    /// Section headers are optional, and the loader never reads them.
    pub fn sections(&self) -> Vec<Section<'_>> {
        let w = self.word;
        let read = || {
            let (table, size) = (self.number(24 + 2 * w, w)?, 16 + 6 * w);
            let headers = slice(&self.bytes, table, self.number(36 + 3 * w, 2)? * size)?;
            let field = |index: u64, at, width| self.number_in(headers, index * size + at, width);
            let data = |index| {
                let in_file = field(index, 4, 4)? != 8;
                let len = if in_file { field(index, 8 + 3 * w, w)? } else { 0 };
                slice(&self.bytes, field(index, 8 + 2 * w, w)?, len)
            };
            let names = data(self.number(38 + 3 * w, 2)?)?;
            let section = |index| {
                Some(Section {
                    name: c_string(names, field(index, 0, 4)?)?,
                    link: field(index, 8 + 4 * w, 4)? as usize,
                    data: data(index).unwrap_or_default(),
                })
            };
            (0..headers.len() as u64 / size).map(section).collect::<Option<Vec<_>>>()
        };
        read().unwrap_or_default()
    }

    pub fn section(&self, name: &[u8]) -> Option<&[u8]> {
        self.sections().into_iter().find(|section| section.name == name).map(|section| section.data)
    }

    pub fn read_only_data(&self) -> Vec<&[u8]> {
        if let Some(data) = self.section(b".rodata") {
            return vec![data];
        }
        let is_constant = |s: &&Segment| s.kind == Segment::LOAD && s.flags & 2 == 0;
        self.segments.iter().filter(is_constant).map(|segment| self.content(segment)).collect()
    }
}

fn describe_other(bytes: &[u8]) -> BinaryError {
    let head = &bytes[..bytes.len().min(256)];
    if bytes.is_empty() {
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
