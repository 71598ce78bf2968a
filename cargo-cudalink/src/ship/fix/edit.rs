//! Changing an ELF file's search path, dependencies and interpreter, in a copy.

use super::patchelf::{INSTALL_HELP, Patchelf};
use super::trailer::has_trailer;
use crate::helper::binary::{Binary, DynamicSymbols, Elf, versions};
use crate::helper::util::files::name_of;
use crate::loader::Object;
use crate::project::lazy_loads::{LazyLoads, remove_fallbacks};
use crate::util::error::Failure;
use crate::util::text::display_path;
use crate::vfs::FileId;
use anyhow::{Context, Result, bail, ensure};
use goblin::elf::dynamic::{DT_RPATH, DT_RUNPATH};
use goblin::elf::program_header::{PT_INTERP, PT_LOAD};
use goblin::elf::{Dyn, ProgramHeader};
use itertools::Itertools;
use scroll::Pwrite;
use std::borrow::Cow;
use std::io::{Seek, SeekFrom, Write};
use std::path::Path;

const SEARCH_PATH_TAGS: [u64; 2] = [DT_RPATH, DT_RUNPATH];

/// The changes to make to an ELF file.
#[derive(Debug)]
pub struct ElfEdit {
    /// The new `DT_RPATH`, which replaces any rpath or runpath.
    pub search_path: String,
    /// The new `PT_INTERP`, if it changes.
    pub interpreter: Option<String>,
    /// The names to add as `DT_NEEDED` entries.
    pub add_needed: Vec<String>,
    /// The `DT_NEEDED` entries that are absolute paths, and that become bare file names.
    pub unpin_needed: Vec<String>,
    /// Whether to remove the absolute paths that lazy libraries are opened from as a last resort.
    pub removes_fallbacks: bool,
}

/// Bytes to write over those at an offset in the file.
#[derive(Debug)]
struct Patch {
    offset: usize,
    bytes: Vec<u8>,
}

impl ElfEdit {
    /// Creates an edit that sets the search path of `object`. The edit also *unpins* dependencies:
    /// it turns a `DT_NEEDED` entry such as `/opt/libfoo.so` into `libfoo.so`, so that the loader
    /// searches for the library.
    pub fn new(object: &Object, search_path: String) -> Self {
        let mut unpin_needed = object.binary.needed();
        unpin_needed.retain(|name| name.starts_with('/'));
        let removes_fallbacks = LazyLoads::read(object).has_fallbacks();
        Self {
            search_path,
            interpreter: None,
            add_needed: Vec::new(),
            unpin_needed,
            removes_fallbacks,
        }
    }

    /// Writes the edited bytes of `original` to `copy`. An existing file is overwritten in place
    /// rather than replaced, so that a `Draft` at that path keeps its file lock.
    pub fn write_copy(&self, original: &Object, copy: &Path) -> Result<()> {
        let elf = original.elf().context("it is not an ELF file")?;
        let patches = self.patches_in_place(elf);

        // A program finds its appended data by an offset from the file's start or from its end.
        // patchelf grows the file, so one of those offsets would change.
        if patches.is_none() && has_trailer(elf) {
            bail!(Failure::new(
                "data is appended to it, which would move because the change does not fit in place",
                "append the data afterwards, or link with an rpath that is long enough to edit"
            ));
        }

        let mut bytes = Cow::Borrowed(original.bytes());
        if self.removes_fallbacks {
            remove_fallbacks(bytes.to_mut());
        }
        std::fs::write(copy, bytes)
            .with_context(|| format!("cannot write {}", display_path(copy)))?;
        match patches {
            Some(patches) => apply(&patches, copy)?,
            None => self.run_patchelf(original, copy)?,
        }
        self.verify(copy)
    }

    /// Expresses the edit as bytes to overwrite. Returns `None` if the edit changes the
    /// dependencies, or if a new value does not fit in the space of the old value.
    fn patches_in_place(&self, elf: &Elf) -> Option<Vec<Patch>> {
        if !self.add_needed.is_empty() || !self.unpin_needed.is_empty() {
            return None;
        }

        let mut patches = Vec::new();
        if let Some(interpreter) = &self.interpreter {
            patches.push(interpreter_patch(elf, interpreter)?);
        }

        let has_search_path = SEARCH_PATH_TAGS.iter().any(|tag| elf.value(*tag).is_some());
        if has_search_path || !self.search_path.is_empty() {
            patches.extend(search_path_patches(elf, &self.search_path)?);
        }
        Some(patches)
    }

    /// Applies the edit to `copy` with patchelf. patchelf is run once for each change, because its
    /// older releases mishandle several changes at once.
    fn run_patchelf(&self, original: &Object, copy: &Path) -> Result<()> {
        let patchelf = Patchelf::find()?;
        if let Some(interpreter) = &self.interpreter {
            patchelf.run(&["--set-interpreter", interpreter], copy)?;
        }
        for path in &self.unpin_needed {
            patchelf.run(&["--replace-needed", path, &name_of(path.as_ref())], copy)?;
        }
        for name in &self.add_needed {
            patchelf.run(&["--add-needed", name], copy)?;
        }

        // The old path is removed first. Otherwise patchelf would overwrite its string in place,
        // even if a symbol's name shares those bytes.
        if original.search_path_text().is_some() {
            patchelf.run(&["--remove-rpath"], copy)?;
        }
        if !self.search_path.is_empty() {
            patchelf.run(&["--force-rpath", "--set-rpath", &self.search_path], copy)?;
        }
        Ok(())
    }

    /// Checks that the copy is still a sound ELF file, and has the new search path.
    fn verify(&self, copy: &Path) -> Result<()> {
        let binary = Binary::open(copy).context("the edit damaged the copy")?;
        let edited = Object::new(binary, FileId::default());

        if !edited.elf().is_some_and(has_aligned_segments) {
            bail!(Failure::new("patchelf misaligned the copy's segments", INSTALL_HELP));
        }

        let rpath = edited.rpath().unwrap_or_default();
        ensure!(
            rpath == self.search_path.as_bytes() && edited.runpath().is_none(),
            "the copy did not get the new search path"
        );
        Ok(())
    }
}

/// Returns a patch that overwrites `PT_INTERP`, or `None` if the path and its terminating zero do
/// not fit in the segment.
fn interpreter_patch(elf: &Elf, interpreter: &str) -> Option<Patch> {
    let segment = elf.segment(PT_INTERP)?;
    let room = elf.content(segment).len();
    if interpreter.len() >= room {
        return None;
    }
    Some(Patch { offset: segment.p_offset as usize, bytes: zero_padded(interpreter, room) })
}

/// Returns patches that overwrite the string of the file's rpath or runpath, and turn its dynamic
/// entry into a `DT_RPATH`. Returns `None` unless there is exactly one such entry, and its string
/// is long enough and shares no bytes with another string.
fn search_path_patches(elf: &Elf, search_path: &str) -> Option<[Patch; 2]> {
    let entries = elf.dynamic.iter().enumerate();
    let (index, entry) =
        entries.filter(|(_, entry)| SEARCH_PATH_TAGS.contains(&entry.d_tag)).exactly_one().ok()?;

    let position = usize::try_from(entry.d_val).ok()?;
    let old_text = elf.string(position)?;
    if search_path.len() > old_text.len() || is_shared(elf, position, old_text) {
        return None;
    }
    let new_text = zero_padded(search_path, old_text.len());

    let mut new_entry = vec![0; elf.dynamic_entry_size()];
    new_entry.pwrite_with(Dyn { d_tag: DT_RPATH, d_val: entry.d_val }, 0, elf.ctx).ok()?;

    Some([
        Patch { offset: elf.string_table.start + position, bytes: new_text },
        Patch { offset: elf.dynamic_offset()? + index * new_entry.len(), bytes: new_entry },
    ])
}

fn zero_padded(text: &str, length: usize) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize(length, 0);
    bytes
}

/// Whether the search path, at `position` in the string table, shares bytes with another string.
/// Linkers merge suffixes: a symbol named `lib` may point into the end of `$ORIGIN/../lib`.
fn is_shared(elf: &Elf, position: usize, search_path: &[u8]) -> bool {
    let is_end_of_another = elf.strings()[..position].last().is_some_and(|byte| *byte != 0);
    if is_end_of_another {
        return true;
    }

    // All strings are slices of one table, so their addresses show whether they overlap.
    let addresses = search_path.as_ptr_range();
    other_strings(elf).iter().any(|other| addresses.contains(&other.as_ptr()))
}

/// Lists every string of the dynamic string table that is in use, except for the search path.
fn other_strings(elf: &Elf) -> Vec<&[u8]> {
    let mut others: Vec<&[u8]> = Vec::new();
    for tag in Elf::NAME_TAGS.into_iter().filter(|tag| !SEARCH_PATH_TAGS.contains(tag)) {
        others.extend(elf.names(tag));
    }
    others.extend(versions::needs(elf).iter().flat_map(|need| [need.library, need.name]));
    others.extend(versions::definitions(elf).iter().map(|version| version.name));
    others.extend(DynamicSymbols::new(elf).all().map(|symbol| symbol.name_onwards()));
    others
}

fn apply(patches: &[Patch], path: &Path) -> Result<()> {
    let mut file = fs_err::OpenOptions::new().write(true).open(path)?;
    for Patch { offset, bytes } in patches {
        file.seek(SeekFrom::Start(*offset as u64))?;
        file.write_all(bytes)?;
    }
    Ok(())
}

fn has_aligned_segments(elf: &Elf) -> bool {
    elf.segments_with_content(PT_LOAD).all(is_aligned)
}

/// Whether a segment's offset and address are equal modulo its alignment, which the ELF
/// specification demands of every loaded segment.
fn is_aligned(segment: &ProgramHeader) -> bool {
    segment.p_align < 2 || segment.p_offset % segment.p_align == segment.p_vaddr % segment.p_align
}
