//! Reading the entries of a tar archive.

use super::compression::Compression;
use super::format::{ArchiveFormat, starts_like_tar};
use super::meter::{Meter, MeteredReader};
use super::read_ahead::ReadAhead;
use super::spill::SpillFile;
use super::tree_builder::{ArchiveEntry, EntryPayload, TreeBuilder, entry_path};
use super::unread_format::UnreadFormat;
use crate::util::error::Failure;
use crate::util::limits::TAR_HEADER_BYTES;
use crate::util::text::{lossy, path_in_archive};
use crate::vfs::{Content, Extent, Node, Rights, grants_capabilities};
use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressBar;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use tar::{Archive, EntryType, Header};

const BLOCK_SIZE: u64 = 512;

/// Where a tar archive may end without being reported as truncated.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TarEnding {
    /// Only at the end-of-archive marker, which is a block of zeros. Without the marker, a complete
    /// archive looks the same as one that was cut off between two entries.
    Marker,
    /// After any entry. Container engines accept such layers, and `umoci insert` writes them.
    AnyEntry,
}

/// A function that applies one entry of an archive to the tree that is being built.
pub type AddEntry<'a> = &'a mut dyn FnMut(&mut TreeBuilder<'_>, ArchiveEntry) -> Result<()>;

/// Reads a plain or compressed tar archive, and passes each entry to `add_entry`.
pub fn read(
    source: &Extent,
    ending: TarEnding,
    builder: &mut TreeBuilder<'_>,
    progress: &ProgressBar,
    add_entry: AddEntry<'_>,
) -> Result<()> {
    let meter = &Meter::default();
    let mut reader = TarReader { builder, meter, plain_archive: None, spill: SpillFile::default() };

    let head = source.head(ArchiveFormat::HEAD_SIZE)?;
    if let Some(compression) = Compression::detect(&head) {
        let mut decompressed = ReadAhead::start(compression.decoder(source, progress)?)?;
        let mut head = Vec::new();
        decompressed.by_ref().take(BLOCK_SIZE).read_to_end(&mut head)?;
        if !is_tar_or_empty(&head) {
            // Only the checksum at the stream's end tells another kind of content from damage.
            reader.drain(decompressed)?;
            bail!(Failure::new(
                "it is a compressed file, but no tar archive",
                "decompress it, and audit the result"
            ));
        }

        let input = head[label_size(&head) as usize..].chain(decompressed);
        let mut archive = Archive::new(MeteredReader { input, meter });
        reader.read_entries(archive.entries()?, ending, add_entry)?;
        reader.drain(archive.into_inner().input)?;
    } else {
        if !starts_like_tar(&head)
            && let Some(format) = UnreadFormat::from_head(&head)
        {
            bail!(format.refusal());
        }
        let start = label_size(&head);
        let entries = source.part(start, source.len - start).with_context(truncated)?;

        let mut archive = Archive::new(MeteredReader { input: entries.reader()?, meter });
        reader.plain_archive = Some(entries);
        reader.read_entries(archive.entries_with_seek()?, ending, add_entry)?;
        progress.inc(source.len);
    }
    reader.spill.finish()
}

/// Whether `head` starts a tar archive, which has only zeros if it has no entries.
fn is_tar_or_empty(head: &[u8]) -> bool {
    starts_like_tar(head) || head.iter().all(|byte| *byte == 0)
}

/// Returns the size of the volume label that `tar --label` puts first, or 0 if there is none. The
/// `tar` crate cannot read one, because its size field is blank.
fn label_size(head: &[u8]) -> u64 {
    const VOLUME_LABEL: u8 = b'V';
    let is_label = starts_like_tar(head)
        && Header::from_byte_slice(head).entry_type().as_byte() == VOLUME_LABEL;
    if is_label { BLOCK_SIZE } else { 0 }
}

/// The state of reading one tar archive.
struct TarReader<'r, 'b> {
    builder: &'r mut TreeBuilder<'b>,
    meter: &'r Meter,
    /// The archive, if it is not compressed. Its files can then be read where they are.
    plain_archive: Option<Extent>,
    spill: SpillFile,
}

impl TarReader<'_, '_> {
    fn read_entries(
        &mut self,
        mut entries: tar::Entries<'_, impl Read>,
        ending: TarEnding,
        add_entry: AddEntry<'_>,
    ) -> Result<()> {
        while let Some(mut entry) = self.next_entry(&mut entries, ending)? {
            let name = entry.path_bytes().into_owned();
            let path = entry_path(&name)?;

            // Charge the headers that were just read to the budget, and lift the meter's limit.
            // That limit is only for headers, since the budget limits the content of files.
            self.builder.budget.spend_bytes(self.meter.bytes_read())?;
            self.meter.restart(u64::MAX);

            let outcome = match self.read_payload(&mut entry, &path) {
                Ok(Some(payload)) => add_entry(self.builder, ArchiveEntry { path, payload }),
                Ok(None) => Ok(()),
                Err(cause) => Err(cause),
            };
            outcome.with_context(|| format!("cannot unpack `{}`", lossy(&name)))?;
        }
        Ok(())
    }

    /// Reads the headers of the next entry. Returns `None` at a valid end of the archive.
    fn next_entry<'a, R: Read>(
        &self,
        entries: &mut tar::Entries<'a, R>,
        ending: TarEnding,
    ) -> Result<Option<tar::Entry<'a, R>>> {
        self.meter.restart(TAR_HEADER_BYTES);
        let next = entries.next();

        if self.meter.is_at_end() {
            let is_between_entries = self.meter.bytes_read() < BLOCK_SIZE;
            ensure!(ending == TarEnding::AnyEntry && is_between_entries, truncated());
            return Ok(None);
        }
        Ok(next.transpose()?)
    }

    /// Reads what an entry puts at its path. Returns `None` for an entry that describes no file.
    fn read_payload(
        &mut self,
        entry: &mut tar::Entry<'_, impl Read>,
        path: &Path,
    ) -> Result<Option<EntryPayload>> {
        let link_target = entry.link_name_bytes().unwrap_or_default().into_owned();
        let name = path.file_name().unwrap_or_default();
        self.builder.budget.spend_entries(1)?;
        self.builder.budget.spend_name_bytes(name.len() + link_target.len())?;

        let content = match entry.header().entry_type() {
            EntryType::XGlobalHeader => {
                // Reading the header's data charges its size to the budget.
                self.read_content(entry)?;
                return Ok(None);
            }
            EntryType::Link => return Ok(Some(EntryPayload::HardLink(entry_path(&link_target)?))),
            EntryType::Directory => Content::Dir,
            EntryType::Symlink => {
                Content::Symlink(PathBuf::from(path_in_archive(&link_target)).into())
            }
            EntryType::Char | EntryType::Block | EntryType::Fifo => Content::Special,
            // Old archives mark a directory only by a trailing slash.
            _ if entry.path_bytes().ends_with(b"/") => Content::Dir,
            _ => self.read_content(entry)?,
        };
        if find_pax_record(entry, "GNU.sparse.")?.is_some() {
            bail!(Failure::new(
                "it is a sparse file in the pax format, which cannot be read",
                "pack it without `--sparse`, or with `--format=gnu`"
            ));
        }

        let capabilities = find_pax_record(entry, "SCHILY.xattr.security.capability")?;
        let has_capabilities = capabilities.as_deref().is_some_and(grants_capabilities);
        let rights = rights_in(entry.header());
        Ok(Some(EntryPayload::Node(Node { content, rights, has_capabilities })))
    }

    /// Returns the position of a file's bytes in the archive, if they can be read in place. A
    /// compressed or sparse file is copied to the [`SpillFile`] instead.
    fn read_content(&mut self, entry: &mut tar::Entry<'_, impl Read>) -> Result<Content> {
        let size = entry.size();
        if let Some(archive) = &self.plain_archive
            && !entry.header().entry_type().is_gnu_sparse()
        {
            let bytes = archive.part(entry.raw_file_position(), size).with_context(truncated)?;
            return Ok(Content::File { bytes, size });
        }

        self.builder.budget.spend_bytes(size)?;
        let outcome = self.spill.store(entry, size);
        // Report truncation in preference to the error in `outcome`, because truncation is the real
        // cause of a file that is too short.
        ensure!(!self.meter.is_at_end(), truncated());
        outcome
    }

    /// Reads and discards the rest of a compressed stream after the archive's end. The decoder
    /// verifies the stream's checksum only when it gets there.
    fn drain(&mut self, decompressed: impl Read) -> Result<()> {
        let budget = &mut self.builder.budget;
        let count = io::copy(&mut decompressed.take(budget.bytes_left() + 1), &mut io::sink())?;
        budget.spend_bytes(count)
    }
}

/// Reads the mode, owner and group. Some programs leave these fields blank, which is read as 0.
fn rights_in(header: &Header) -> Rights {
    Rights {
        mode: header.mode().unwrap_or(0),
        uid: header.uid().unwrap_or(0) as u32,
        gid: header.gid().unwrap_or(0) as u32,
    }
}

/// Returns the value of an entry's first pax record whose key starts with `key_prefix`.
fn find_pax_record(
    entry: &mut tar::Entry<'_, impl Read>,
    key_prefix: &str,
) -> io::Result<Option<Vec<u8>>> {
    let Some(records) = entry.pax_extensions()? else { return Ok(None) };

    // Unreadable records are skipped. The `tar` crate fails on a valid record with a line feed in
    // it, as an ACL may have.
    for record in records.flatten() {
        if record.key_bytes().starts_with(key_prefix.as_bytes()) {
            return Ok(Some(record.value_bytes().to_vec()));
        }
    }
    Ok(None)
}

fn truncated() -> io::Error {
    io::Error::other("the archive is truncated")
}
