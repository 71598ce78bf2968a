//! Parses fatbins, NVIDIA's containers of GPU code. A container has a header and then entries, each
//! with its own header and a payload. Of the payloads, only the smallest cubins are read.
//!
//! NVIDIA does not document the format. The layout here was worked out from what nvcc writes, and
//! the tests check the parsed result against the flags that nvcc was given.

use super::compatibility::{Container, Form, GpuCode};
use crate::helper::binary::{little_endian, slice};
use crate::helper::catalog::gpu::{Gpu, Variant};
use goblin::elf::header::ELFMAG;
use memchr::memmem;

/// The start of a container: its magic number, version and header size. The total size of the
/// entries comes next.
pub const MAGIC: [u8; 8] = [0x50, 0xed, 0x55, 0xba, 1, 0, 16, 0];
const CONTAINER_HEADER_SIZE: usize = 16;

// Offsets in the header of an entry.
const KIND: usize = 0;
const HEADER_SIZE: usize = 4;
const PAYLOAD_SIZE: usize = 8;
const COMPRESSED_SIZE: usize = 16;
const EXTRA_DATA: usize = 20;
const ISA_MINOR: usize = 24;
const ISA_MAJOR: usize = 26;
const ARCHITECTURE: usize = 28;
const NAME_OFFSET: usize = 32;
const NAME_LENGTH: usize = 36;
const FLAGS: usize = 40;
const UNCOMPRESSED_SIZE: usize = 56;

/// The size of an entry's header without a name or extra data.
const SHORTEST_HEADER: usize = 64;

// Values of the `KIND` field.
const KIND_PTX: u16 = 1;
const KIND_CUBIN: u16 = 2;
const KIND_TILE_IR: u16 = 0x80;
/// An entry into which `--concat` has compressed several inner entries. The outer header contains
/// the inner entries' headers.
const KIND_CONCATENATED: u16 = 0x100;
/// The kinds that the driver does not run: LTO IR and relocatable PTX, which are inputs of
/// nvJitLink, and two kinds that only accompany other entries.
const KINDS_NOT_RUN: [u16; 4] = [8, 0x40, 0x10, 0x20];

// Bits of the `FLAGS` field.
const FLAG_LZ4: u64 = 0x2000;
const FLAG_ZSTD: u64 = 0x8000;
/// The code is for one GPU only, as with `sm_90a`.
const FLAG_EXACT: u64 = 0x10_0000;
/// The code is for one family of GPUs, as with `sm_100f`.
const FLAG_FAMILY: u64 = 0x20_0000;

/// Parses the container at the start of `data`, and returns it with its length in bytes. Returns
/// `None` if `data` does not start with a container, or if the container is damaged.
pub fn container(data: &[u8]) -> Option<(Container, usize)> {
    if !data.starts_with(&MAGIC) {
        return None;
    }
    let entries_size = little_endian(data, MAGIC.len())?;
    let mut entries = slice(data, CONTAINER_HEADER_SIZE as u64, entries_size)?;
    let length = CONTAINER_HEADER_SIZE + entries.len();

    let mut container = Vec::new();
    let mut has_content = false;
    while !entries.is_empty() {
        let header = slice(entries, 0, little_endian::<u32>(entries, HEADER_SIZE)?.into())?;
        let payload = slice(entries, header.len() as u64, little_endian(header, PAYLOAD_SIZE)?)?;

        if little_endian::<u16>(header, KIND)? == KIND_CONCATENATED {
            add_concatenated(header, &mut container)?;
        } else {
            add_entry(header, &mut container)?;
        }
        has_content = has_content || is_empty_cubin(header, payload) != Some(true);
        entries = &entries[header.len() + payload.len()..];
    }

    // When nvcc links a file, it adds a module that has only empty cubins. Nothing ever loads it.
    if !has_content {
        container.clear();
    }
    Some((container, length))
}

/// Whether an entry is a cubin with no function and no variable. Returns `None` if the entry cannot
/// be read.
fn is_empty_cubin(header: &[u8], payload: &[u8]) -> Option<bool> {
    /// An empty cubin has less than 2 kB.
    const LARGEST: usize = 4096;
    const SECTIONS_WITH_CONTENT: [&[u8]; 3] = [b".text.", b".nv.global", b".nv.constant"];

    let flags: u64 = little_endian(header, FLAGS)?;
    let size = match flags & (FLAG_ZSTD | FLAG_LZ4) {
        0 => payload.len(),
        _ => size_field(header, UNCOMPRESSED_SIZE)?,
    };
    if little_endian::<u16>(header, KIND)? != KIND_CUBIN || size > LARGEST {
        return Some(false);
    }

    let compressed = payload.get(..size_field(header, COMPRESSED_SIZE)?)?;
    let mut cubin = vec![0; size];
    match flags & (FLAG_ZSTD | FLAG_LZ4) {
        FLAG_ZSTD => _ = zstd::bulk::decompress_to_buffer(compressed, &mut cubin[..]).ok()?,
        FLAG_LZ4 => _ = lz4_flex::block::decompress_into(compressed, &mut cubin).ok()?,
        _ => cubin = payload.to_vec(),
    }

    let has_content = SECTIONS_WITH_CONTENT.iter().any(|name| memmem::find(&cubin, name).is_some());
    Some(cubin.starts_with(ELFMAG) && !has_content)
}

/// Adds the code that an entry's header describes, unless the driver does not run its kind. Returns
/// `None` if the header is cut short.
fn add_entry(header: &[u8], container: &mut Container) -> Option<()> {
    let form = match little_endian(header, KIND)? {
        KIND_CUBIN => Form::Cubin,
        KIND_PTX => {
            let major: u16 = little_endian(header, ISA_MAJOR)?;
            let minor: u16 = little_endian(header, ISA_MINOR)?;
            Form::Ptx((major.into(), minor.into()))
        }
        KIND_TILE_IR => {
            // Tile IR packs both numbers into the field of the major.
            let [minor, major] = little_endian::<u16>(header, ISA_MAJOR)?.to_le_bytes();
            Form::TileIr((major.into(), minor.into()))
        }
        kind if KINDS_NOT_RUN.contains(&kind) => return Some(()),
        _ => Form::Unknown,
    };

    let flags: u64 = little_endian(header, FLAGS)?;
    let variant = if flags & FLAG_EXACT != 0 {
        Variant::Exact
    } else if flags & FLAG_FAMILY != 0 {
        Variant::Family
    } else {
        Variant::Plain
    };
    let gpu = Gpu { number: little_endian(header, ARCHITECTURE)?, variant };
    container.push(GpuCode { gpu, form, is_zstd: flags & FLAG_ZSTD != 0 });
    Some(())
}

/// Adds the inner entries of a concatenated entry. Returns `None` if the header is cut short.
///
/// The number of inner entries follows the fixed fields of the outer header. The inner headers
/// start eight bytes after the start of that number.
fn add_concatenated(header: &[u8], container: &mut Container) -> Option<()> {
    let count: u32 = little_endian(header, SHORTEST_HEADER)?;
    let mut rest = header.get(SHORTEST_HEADER + 8..)?;

    for _ in 0..count {
        add_entry(rest, container)?;
        rest = rest.get(inner_header_size(rest)?..)?;
    }
    Some(())
}

/// Works out the size of an inner header, which has no size field. The header ends after its name
/// and its extra data, if it has any, at a multiple of eight bytes.
fn inner_header_size(header: &[u8]) -> Option<usize> {
    let mut end = SHORTEST_HEADER;

    let name_length = size_field(header, NAME_LENGTH)?;
    if name_length != 0 {
        end = end.max(size_field(header, NAME_OFFSET)? + name_length + 1);
    }

    // `EXTRA_DATA` points to two further fields: the offset of the data, and its length.
    let extra = size_field(header, EXTRA_DATA)?;
    if extra != 0 {
        end = end.max(size_field(header, extra)? + size_field(header, extra + 4)? + 1);
    }
    Some(end.next_multiple_of(8))
}

/// Reads a 32-bit field that holds an offset or a length.
fn size_field(header: &[u8], offset: usize) -> Option<usize> {
    little_endian::<u32>(header, offset).map(|value| value as usize)
}

/// Parses all the containers of a `.nv_fatbin` section. Returns `None` if any is damaged.
pub fn section(data: &[u8]) -> Option<Vec<Container>> {
    containers(data).collect()
}

/// Yields the containers of a `.nv_fatbin` section one by one. A damaged container gives a `None`,
/// which is the last item.
pub fn containers(mut data: &[u8]) -> impl Iterator<Item = Option<Container>> {
    std::iter::from_fn(move || {
        // Zeros pad the space between containers.
        let start = data.iter().position(|byte| *byte != 0)?;
        match container(&data[start..]) {
            Some((container, length)) => {
                data = &data[start + length..];
                Some(Some(container))
            }
            None => {
                data = &[];
                Some(None)
            }
        }
    })
}
