//! Changing an ELF file's search path and dependencies, in a copy.

use super::patchelf::{self, HOW_TO_GET};
use crate::error::Failure;
use crate::helper::binary::{Binary, Elf, Segment, tag};
use crate::helper::host::files::name_of;
use crate::loader::Object;
use anyhow::{Context, Result, ensure};
use std::io::{Seek, SeekFrom, Write};
use std::path::Path;

#[derive(Debug, Default)]
pub struct Edit {
    /// The new `DT_RPATH`.
    pub search_path: String,
    pub add_needed: Vec<String>,
    pub rename_needed: Vec<(String, String)>,
}

impl Edit {
    /// One that turns dependencies with absolute names into plain ones.
    pub fn unpinning(object: &Object) -> Self {
        let pinned = object.binary.needed().into_iter().filter(|name| name.starts_with('/'));
        let renamed = pinned.map(|path| (path.clone(), name_of(path.as_ref()).into_owned()));
        Self { rename_needed: renamed.collect(), ..Self::default() }
    }

    /// `copy` must hold the same bytes as `original`.
    pub fn apply(&self, original: &Object, copy: &Path) -> Result<()> {
        let elf = original.elf().context("it is not an ELF file")?;
        match self.in_place(original, elf) {
            Some(patches) => {
                let mut file = std::fs::File::options().write(true).open(copy)?;
                patches.iter().try_for_each(|(offset, bytes)| {
                    file.seek(SeekFrom::Start(*offset)).and_then(|_| file.write_all(bytes))
                })?;
            }
            None => patchelf::apply(self, original, copy)?,
        }
        self.verify(copy)
    }

    /// The bytes to overwrite, if the new path fits where the old one is and nothing else is there.
    fn in_place(&self, object: &Object, elf: &Elf) -> Option<Vec<(u64, Vec<u8>)>> {
        let mut tags = elf
            .dynamic
            .iter()
            .enumerate()
            .filter(|(_, (tag, _))| matches!(*tag, tag::RPATH | tag::RUNPATH));
        let ((slot, &(_, start)), None) = (tags.next()?, tags.next()) else { return None };
        let room = elf.string(start)?.len() as u64;
        let fits = self.search_path.len() as u64 <= room
            && self.add_needed.is_empty()
            && self.rename_needed.is_empty();
        // Linkers store a string that ends another only once.
        let is_suffix = start > 0 && elf.number(elf.string_table.0 + start - 1, 1) != Some(0);
        if !fits
            || is_suffix
            || other_strings(object, elf).any(|index| (start..start + room).contains(&index))
        {
            return None;
        }
        let mut text = self.search_path.clone().into_bytes();
        text.resize(room as usize, 0);
        let tag = if elf.big_endian {
            tag::RPATH.to_be_bytes()[8 - elf.word as usize..].to_vec()
        } else {
            tag::RPATH.to_le_bytes()[..elf.word as usize].to_vec()
        };
        Some(vec![
            (elf.string_table.0 + start, text),
            (elf.dynamic_offset()? + 2 * elf.word * slot as u64, tag),
        ])
    }

    fn verify(&self, copy: &Path) -> Result<()> {
        let edited = Object::new(
            Binary::open(copy).context("the edit damaged the copy")?,
            Default::default(),
        );
        let is_aligned = |s: &Segment| {
            s.kind != Segment::LOAD || s.align < 2 || s.offset % s.align == s.address % s.align
        };
        ensure!(
            edited.elf().is_some_and(|elf| elf.segments.iter().all(is_aligned)),
            Failure::new("patchelf misaligned the copy's segments", HOW_TO_GET)
        );
        ensure!(
            edited.runpath().is_none()
                && edited.rpath().unwrap_or_default() == self.search_path.as_bytes(),
            "the copy did not get the new search path"
        );
        Ok(())
    }
}

/// Where every string starts that is not the search path.
fn other_strings<'a>(object: &'a Object, elf: &'a Elf) -> impl Iterator<Item = u64> {
    let table = elf.bytes.as_ptr() as u64 + elf.string_table.0;
    let needs = object.version_needs().into_iter().flat_map(|need| [need.file, need.name]);
    let versions = needs
        .chain(elf.version_definitions().into_iter().map(|(_, name)| name))
        .map(move |name| name.as_ptr() as u64 - table);
    let names = elf.dynamic.iter().filter(|(tag, _)| {
        matches!(*tag, tag::NEEDED | tag::SONAME | tag::FILTER | tag::AUXILIARY)
    });
    let symbols = (1..object.symbol_table_len())
        .map_while(|index| elf.symbol(index))
        .map(|symbol| symbol.name);
    names.map(|(_, index)| *index).chain(versions).chain(symbols)
}
