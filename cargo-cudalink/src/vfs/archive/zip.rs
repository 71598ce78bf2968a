//! Reading the entries of a zip archive, with the modes and symlinks that `unzip` would give them.

use super::spill::SpillFile;
use super::tree_builder::{ArchiveEntry, EntryPayload, TreeBuilder, entry_path};
use crate::util::error::Failure;
use crate::util::limits::ARCHIVE_PATH_BYTES;
use crate::util::text::{lossy, path_in_archive};
use crate::vfs::{Content, Extent, Node, Rights};
use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;
use std::io::{self, BufReader, Read, Seek};
use std::path::PathBuf;
use zip::read::ZipFile;
use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

/// The mode of a file for which the archive records no Unix mode.
const DEFAULT_MODE: u32 = 0o644;

/// Reads a zip archive, and adds each entry to the tree of `builder`.
pub fn read(source: &Extent, builder: &mut TreeBuilder<'_>, progress: &ProgressBar) -> Result<()> {
    let mut archive = match ZipArchive::new(BufReader::new(source.reader()?)) {
        Err(error) if error.to_string().contains("Multi-disk") => bail!(unread("several parts")),
        opened => opened.map_err(io::Error::other)?,
    };
    builder.budget.spend_entries(archive.len())?;
    let mut spill = SpillFile::default();

    for index in 0..archive.len() {
        let mut entry = open_zip_entry(&mut archive, index)?;
        let name = with_forward_slashes(entry.name_raw());
        let path = entry_path(&name)?;

        read_node(&mut entry, builder, &mut spill)
            .and_then(|node| builder.add(ArchiveEntry { path, payload: EntryPayload::Node(node) }))
            .with_context(|| format!("cannot unpack `{}`", lossy(&name)))?;
        progress.inc(entry.compressed_size());
    }
    spill.finish()
}

/// Replaces the backslashes that some programs for Windows write between directories.
fn with_forward_slashes(name: &[u8]) -> Vec<u8> {
    name.iter().map(|&byte| if byte == b'\\' { b'/' } else { byte }).collect()
}

/// Opens one entry. Damage gives an I/O error, and a feature that is not read gives advice on
/// unpacking.
pub fn open_zip_entry<R: Read + Seek>(
    archive: &mut ZipArchive<R>,
    index: usize,
) -> Result<ZipFile<'_, R>> {
    let feature = match archive.by_index(index) {
        Ok(entry) => match entry.compression() {
            CompressionMethod::STORE | CompressionMethod::DEFLATE => return Ok(entry),
            CompressionMethod::DEFLATE64 => "deflate64",
            CompressionMethod::BZIP2 => "bzip2",
            CompressionMethod::LZMA => "lzma",
            CompressionMethod::ZSTD => "zstd",
            CompressionMethod::XZ => "xz",
            _ => "an unusual compression",
        },
        Err(error @ (ZipError::Io(_) | ZipError::InvalidArchive(_))) => {
            bail!(io::Error::other(error))
        }
        Err(ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED)) => "a password",
        Err(_) => "an unusual feature",
    };
    bail!(unread(feature))
}

fn unread(feature: &str) -> Failure {
    Failure::new(
        format!("it is a zip archive with {feature}, which cudalink does not read"),
        "unpack it with `unzip FILE` or `7z x FILE`, and audit the directory",
    )
}

fn read_node(
    entry: &mut ZipFile<'_, impl Read>,
    builder: &mut TreeBuilder<'_>,
    spill: &mut SpillFile,
) -> Result<Node> {
    let size = entry.size();
    builder.budget.spend_bytes(size)?;
    if entry.is_dir() {
        return Ok(Node::new(Content::Dir, Rights::USUAL));
    }

    // Drop the setuid and setgid bits, as `unzip` does by default.
    let mode = entry.unix_mode().unwrap_or(DEFAULT_MODE) & 0o777;
    let content = if entry.is_symlink() {
        let mut target = Vec::new();
        entry.take(ARCHIVE_PATH_BYTES as u64).read_to_end(&mut target)?;
        builder.budget.spend_name_bytes(target.len())?;
        Content::Symlink(PathBuf::from(path_in_archive(&target)).into())
    } else {
        spill.store(entry, size)?
    };
    Ok(Node::new(content, Rights { mode, ..Rights::USUAL }))
}
