//! Reads an ELF file as the loader does: through its program headers and dynamic segment.
//!
//! The format is in the System V ABI, under [Program Header] and [Dynamic Section].
//!
//! [Program Header]: https://www.sco.com/developers/gabi/latest/ch5.pheader.html
//! [Dynamic Section]: https://www.sco.com/developers/gabi/latest/ch5.dynamic.html

use super::bytes::{Bytes, c_string, slice};
use super::error::BinaryError;
use crate::util::platform::Arch;
use goblin::container::{Container, Ctx, Endian};
use goblin::elf::dynamic::{
    DT_GNU_HASH, DT_HASH, DT_NEEDED, DT_NULL, DT_RPATH, DT_RUNPATH, DT_SONAME, DT_STRSZ, DT_STRTAB,
    DT_SYMTAB, DT_VERDEF, DT_VERNEED, DT_VERSYM,
};
use goblin::elf::header::{
    EI_CLASS, EI_DATA, ELFCLASS32, ELFCLASS64, ELFDATA2LSB, ELFDATA2MSB, EM_AARCH64, EM_PPC64,
    EM_X86_64,
};
use goblin::elf::note::{Note, NoteDataIterator};
use goblin::elf::program_header::{PT_DYNAMIC, PT_LOAD, PT_NOTE};
use goblin::elf::section_header::{SHN_XINDEX, SHT_NOBITS, SHT_PROGBITS};
use goblin::elf::{Dyn, Dynamic, Header, ProgramHeader, SectionHeader};
use scroll::Pread;
use scroll::ctx::TryFromCtx;
use std::ops::Range;

// These limits keep a damaged file from using too much time or memory. Real files stay far below
// them.
const MAX_SEGMENTS: usize = 4096;
const MAX_DYNAMIC_ENTRIES: usize = 65_536;
const MAX_NAME_BYTES: usize = 4 << 20;

/// An ELF file of either word size and byte order, with its headers and dynamic segment decoded.
#[derive(Debug)]
pub struct Elf {
    pub bytes: Bytes,
    pub header: Header,
    /// The file's word size and byte order, which goblin needs to decode its tables.
    pub ctx: Ctx,
    pub segments: Vec<ProgramHeader>,
    /// The entries of the dynamic segment, without the `DT_NULL` that ends them.
    pub dynamic: Vec<Dyn>,
    /// The file offsets of the dynamic string table.
    pub string_table: Range<usize>,
}

impl Elf {
    // goblin lacks these three tags. The values are from glibc's `elf/elf.h`.
    pub const DT_RELR: u64 = 36;
    pub const DT_AUXILIARY: u64 = 0x7fff_fffd;
    pub const DT_FILTER: u64 = 0x7fff_ffff;

    /// The dynamic tags whose values are offsets into the dynamic string table.
    pub const NAME_TAGS: [u64; 6] =
        [DT_NEEDED, DT_SONAME, DT_RPATH, DT_RUNPATH, Self::DT_FILTER, Self::DT_AUXILIARY];

    /// Decodes the headers and the dynamic segment, and checks that they point inside the file.
    pub(super) fn parse(bytes: Bytes) -> Result<Self, BinaryError> {
        let ctx = read_word_size_and_byte_order(&bytes).ok_or(BinaryError::DamagedElfHeader)?;
        let header = goblin::elf::Elf::parse_header(&bytes).map_err(|_| BinaryError::Truncated)?;
        let segments = read_segments(&bytes, &header, ctx)?;
        let mut elf =
            Self { bytes, header, ctx, segments, dynamic: Vec::new(), string_table: 0..0 };

        if elf.segment(PT_DYNAMIC).is_some() {
            elf.dynamic = elf.read_dynamic().ok_or(BinaryError::DamagedDynamicSegment)?;
            elf.string_table = elf.find_string_table().ok_or(BinaryError::DamagedDynamicSegment)?;
            if !elf.has_valid_names() || !elf.has_valid_table_addresses() {
                return Err(BinaryError::DamagedDynamicSegment);
            }
        }
        Ok(elf)
    }

    /// Decodes the dynamic segment, or returns `None` if it is damaged.
    fn read_dynamic(&self) -> Option<Vec<Dyn>> {
        // Give goblin a copy of the header with `p_offset` set to where the loader would read. The
        // loader finds the segment by `p_vaddr` and goblin by `p_offset`, and the two may disagree.
        let offset = self.dynamic_offset()?;
        let max_size =
            (MAX_DYNAMIC_ENTRIES * self.dynamic_entry_size()).min(self.bytes.len() - offset);
        let mut segment = self.segment(PT_DYNAMIC)?.clone();
        segment.p_offset = offset as u64;
        segment.p_filesz = segment.p_filesz.min(max_size as u64);

        let mut entries = Dynamic::parse(&self.bytes, &[segment], self.ctx).ok()??.dyns;
        let last = entries.pop()?;
        (last.d_tag == DT_NULL).then_some(entries)
    }

    fn find_string_table(&self) -> Option<Range<usize>> {
        let start = self.table(DT_STRTAB)?;
        let strings = slice(&self.bytes, start as u64, self.value(DT_STRSZ)?)?;
        Some(start..start + strings.len())
    }

    /// Whether each name in the dynamic segment is in the string table, and their total size is
    /// plausible.
    fn has_valid_names(&self) -> bool {
        let mut total_len = 0;
        for entry in self.dynamic.iter().filter(|entry| Self::NAME_TAGS.contains(&entry.d_tag)) {
            let Some(name) = self.string(entry.d_val as usize) else { return false };
            total_len += name.len();
            if total_len > MAX_NAME_BYTES {
                return false;
            }
        }
        true
    }

    /// Whether the symbol, hash and version tables each start inside a loaded segment.
    fn has_valid_table_addresses(&self) -> bool {
        let tags = [DT_SYMTAB, DT_VERSYM, DT_GNU_HASH, DT_HASH, DT_VERDEF, DT_VERNEED];
        let mut tables = self.dynamic.iter().filter(|entry| tags.contains(&entry.d_tag));
        tables.all(|entry| self.file_offset(entry.d_val).is_some())
    }

    /// Whether the file's class is `ELFCLASS64`.
    pub fn is_64_bit(&self) -> bool {
        // In goblin, "big" refers to the word size and not to the byte order.
        self.ctx.is_big()
    }

    /// The file's architecture. Every 32-bit or big-endian file is [`Arch::Other`].
    pub fn arch(&self) -> Arch {
        if !self.is_64_bit() || !self.ctx.is_little_endian() {
            return Arch::Other;
        }
        match self.header.e_machine {
            EM_X86_64 => Arch::X86_64,
            EM_AARCH64 => Arch::Aarch64,
            EM_PPC64 => Arch::Ppc64le,
            _ => Arch::Other,
        }
    }

    /// Reads the number at a file offset, in the file's byte order.
    pub fn number<'a, T>(&'a self, offset: usize) -> Option<T>
    where
        T: TryFromCtx<'a, Endian, Error = scroll::Error>,
    {
        self.bytes.pread_with(offset, self.ctx.le).ok()
    }

    /// The program headers of type `p_type`, including those of segments with no content in the
    /// file, such as `PT_GNU_STACK`.
    pub fn segment_headers(&self, p_type: u32) -> impl Iterator<Item = &ProgramHeader> {
        self.segments.iter().filter(move |segment| segment.p_type == p_type)
    }

    /// The program headers of type `p_type` whose segments have content in the file.
    pub fn segments_with_content(&self, p_type: u32) -> impl Iterator<Item = &ProgramHeader> {
        self.segment_headers(p_type).filter(|segment| segment.p_filesz > 0)
    }

    /// The first program header of type `p_type` whose segment has content in the file.
    pub fn segment(&self, p_type: u32) -> Option<&ProgramHeader> {
        self.segments_with_content(p_type).next()
    }

    /// The content of a segment, which is empty if the header points outside the file.
    pub fn content(&self, segment: &ProgramHeader) -> &[u8] {
        slice(&self.bytes, segment.p_offset, segment.p_filesz).unwrap_or_default()
    }

    /// Converts a virtual address to a file offset, if a loaded segment maps it from the file.
    pub fn file_offset(&self, address: u64) -> Option<usize> {
        let offset_within = |size_of: fn(&ProgramHeader) -> u64| {
            self.segments_with_content(PT_LOAD).find_map(|segment| {
                let distance = address.wrapping_sub(segment.p_vaddr);
                (distance < size_of(segment)).then(|| (segment.p_offset + distance) as usize)
            })
        };
        let offset =
            offset_within(|segment| segment.p_filesz).or_else(|| offset_within(mapped_size))?;
        (offset < self.bytes.len()).then_some(offset)
    }

    /// The file offset at which the loader would read the dynamic segment.
    pub fn dynamic_offset(&self) -> Option<usize> {
        self.file_offset(self.segment(PT_DYNAMIC)?.p_vaddr)
    }

    /// The size in bytes of one entry of the dynamic segment.
    pub fn dynamic_entry_size(&self) -> usize {
        Dyn::size(self.ctx.container)
    }

    /// The value of a dynamic tag. If the tag is repeated, the last entry is used, as in
    /// `elf_get_dynamic_info` in glibc's `elf/get-dynamic-info.h`.
    pub fn value(&self, tag: u64) -> Option<u64> {
        self.dynamic.iter().rfind(|entry| entry.d_tag == tag).map(|entry| entry.d_val)
    }

    /// The file offset of the table that a dynamic tag points at.
    pub fn table(&self, tag: u64) -> Option<usize> {
        self.file_offset(self.value(tag)?)
    }

    /// The whole dynamic string table.
    pub fn strings(&self) -> &[u8] {
        &self.bytes[self.string_table.clone()]
    }

    /// The string at an offset into the dynamic string table.
    pub fn string(&self, position: usize) -> Option<&[u8]> {
        c_string(self.strings(), position)
    }

    /// The string that one of the [`Self::NAME_TAGS`] refers to, such as the soname for
    /// `DT_SONAME`.
    pub fn name(&self, tag: u64) -> Option<&[u8]> {
        self.string(self.value(tag)? as usize)
    }

    /// The strings of every entry with a tag that may be repeated, such as `DT_NEEDED`.
    pub fn names(&self, tag: u64) -> impl Iterator<Item = &[u8]> {
        let entries = self.dynamic.iter().filter(move |entry| entry.d_tag == tag);
        entries.filter_map(|entry| self.string(entry.d_val as usize))
    }

    /// The notes of every note segment. Reading a segment stops at its first damaged note.
    ///
    /// The segment's alignment is ignored, because mold puts notes that are aligned to four bytes into
    /// a segment that is aligned to eight. The one kind of note that is aligned to eight reads the
    /// same either way.
    pub fn notes(&self) -> impl Iterator<Item = Note<'_>> {
        self.segments_with_content(PT_NOTE).flat_map(|segment| {
            let data = self.content(segment);
            NoteDataIterator { data, size: data.len(), offset: 0, ctx: (4, self.ctx) }
                .map_while(Result::ok)
        })
    }

    /// The value of a property in a 64-bit file's `.note.gnu.property`, which tells the loader what
    /// the file requires, such as an x86-64 ISA level.
    ///
    /// glibc reads the note in `_dl_process_pt_gnu_property`, in `elf/dl-load.c`.
    pub fn gnu_property(&self, property_type: u32) -> Option<u32> {
        const NT_GNU_PROPERTY_TYPE_0: u32 = 5;
        const HEADER_SIZE: usize = 8;

        let note = self
            .notes()
            .find(|note| note.n_type == NT_GNU_PROPERTY_TYPE_0 && note.name == "GNU")?;
        let word_at = |offset: usize| note.desc.pread_with::<u32>(offset, self.ctx.le).ok();

        // A property is a type, a size, and a value that is padded to a multiple of eight bytes.
        let mut offset = 0;
        while word_at(offset)? != property_type {
            let value_size = word_at(offset + 4)? as usize;
            offset += HEADER_SIZE + value_size.next_multiple_of(8);
        }
        word_at(offset + HEADER_SIZE)
    }

    /// Decodes the section headers, or returns an empty list if they are damaged. That is not an
    /// error, because they are optional and the loader never reads them.
    pub fn section_headers(&self) -> Vec<SectionHeader> {
        let (offset, count) = (self.header.e_shoff as usize, self.header.e_shnum.into());
        SectionHeader::parse(&self.bytes, offset, count, self.ctx).unwrap_or_default()
    }

    /// The content of a section, which is empty for `.bss` and if the header points outside the
    /// file.
    pub fn section_content(&self, header: &SectionHeader) -> &[u8] {
        if header.sh_type == SHT_NOBITS {
            return &[];
        }
        slice(&self.bytes, header.sh_offset, header.sh_size).unwrap_or_default()
    }

    /// The content of the section called `name`.
    pub fn section(&self, name: &str) -> Option<&[u8]> {
        self.sections_where(|_, found| found == name.as_bytes()).into_iter().next()
    }

    /// The content of each section whose header and name are wanted.
    fn sections_where(&self, is_wanted: impl Fn(&SectionHeader, &[u8]) -> bool) -> Vec<&[u8]> {
        let headers = self.section_headers();
        // If the index of the name table does not fit in `e_shstrndx`, section 0 holds it.
        let names_index = match (u32::from(self.header.e_shstrndx), headers.first()) {
            (SHN_XINDEX, Some(first)) => first.sh_link,
            (index, _) => index,
        };
        let Some(table) = headers.get(names_index as usize) else { return Vec::new() };
        let names = self.section_content(table);

        let wanted = headers.iter().filter(|header| {
            c_string(names, header.sh_name).is_some_and(|name| is_wanted(header, name))
        });
        wanted.map(|header| self.section_content(header)).collect()
    }

    /// The content of each section that holds data, whatever its name. Code, debug data and the
    /// sections called one of `left_out` are not included.
    pub fn data_sections(&self, left_out: &[&str]) -> Vec<&[u8]> {
        const TOOLS_PREFIXES: [&str; 5] = [".debug", ".eh_frame", ".gcc_except", ".llvm", ".rustc"];

        let sections = self.sections_where(|header, name| {
            header.sh_type == SHT_PROGBITS
                && !header.is_executable()
                && !TOOLS_PREFIXES.iter().any(|prefix| name.starts_with(prefix.as_bytes()))
                && !left_out.iter().any(|other| name == other.as_bytes())
        });
        if sections.is_empty() { self.read_only_data() } else { sections }
    }

    /// The parts of the file that hold its string constants: `.rodata`, or every read-only segment
    /// if there is no such section. mold keeps C's strings apart, in `.rodata.str`.
    pub fn read_only_data(&self) -> Vec<&[u8]> {
        let sections =
            self.sections_where(|_, name| name == b".rodata" || name.starts_with(b".rodata.str"));
        if !sections.is_empty() {
            return sections;
        }
        let read_only = self.segments_with_content(PT_LOAD).filter(|segment| !segment.is_write());
        read_only.map(|segment| self.content(segment)).collect()
    }
}

/// Returns how many bytes of the file are in memory from the start of a segment on.
///
/// Whole pages are mapped, so the bytes after a segment's end are there too, unless they are cleared
/// for `.bss`. Some files that patchelf has edited rely on that.
fn mapped_size(segment: &ProgramHeader) -> u64 {
    const PAGE_SIZE: u64 = 4096;

    if segment.p_memsz > segment.p_filesz {
        return segment.p_filesz;
    }
    let end = segment.p_vaddr.wrapping_add(segment.p_filesz);
    segment.p_filesz + end.wrapping_neg() % PAGE_SIZE
}

fn read_word_size_and_byte_order(bytes: &[u8]) -> Option<Ctx> {
    // goblin calls 32-bit files `Little` and 64-bit files `Big`.
    let container = match *bytes.get(EI_CLASS)? {
        ELFCLASS32 => Container::Little,
        ELFCLASS64 => Container::Big,
        _ => return None,
    };
    let endian = match *bytes.get(EI_DATA)? {
        ELFDATA2LSB => Endian::Little,
        ELFDATA2MSB => Endian::Big,
        _ => return None,
    };
    Some(Ctx::new(container, endian))
}

/// Decodes the program headers, and checks that the file holds all of each loaded segment.
fn read_segments(
    bytes: &[u8],
    header: &Header,
    ctx: Ctx,
) -> Result<Vec<ProgramHeader>, BinaryError> {
    let count = usize::from(header.e_phnum);
    let has_usual_size = usize::from(header.e_phentsize) == ProgramHeader::size(ctx);
    if count > MAX_SEGMENTS || (count > 0 && !has_usual_size) {
        return Err(BinaryError::DamagedProgramHeaders);
    }

    let segments = ProgramHeader::parse(bytes, header.e_phoff as usize, count, ctx)
        .map_err(|_| BinaryError::Truncated)?;
    for segment in &segments {
        let is_mapped = segment.p_type == PT_LOAD && segment.p_filesz > 0;
        if is_mapped && slice(bytes, segment.p_offset, segment.p_filesz).is_none() {
            return Err(BinaryError::Truncated);
        }
    }
    Ok(segments)
}
