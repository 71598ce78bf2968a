//! Reading the entries of a zip archive, with the modes and symlinks that `unzip` would give them.

use super::spill::SpillFile;
use super::tree_builder::{ArchiveEntry, EntryPayload, TreeBuilder, entry_path};
use crate::util::error::Failure;
use crate::util::limits::ARCHIVE_PATH_BYTES;
use crate::util::text::{lossy, path_in_archive};
use crate::vfs::{Content, Extent, Node, Rights};
use anyhow::{Context, Result};
use indicatif::ProgressBar;
use std::io::{self, BufReader, Read};
use std::path::PathBuf;
use zip::ZipArchive;
use zip::read::ZipFile;
use zip::result::ZipError;

/// The mode of a file for which the archive records no Unix mode.
const DEFAULT_MODE: u32 = 0o644;

/// Reads a zip archive, and adds each entry to the tree of `builder`.
pub fn read(source: &Extent, builder: &mut TreeBuilder<'_>, progress: &ProgressBar) -> Result<()> {
    let mut archive =
        ZipArchive::new(BufReader::new(source.reader()?)).map_err(io::Error::other)?;
    builder.budget.spend_entries(archive.len())?;
    let mut spill = SpillFile::default();

    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).map_err(explain_entry_error)?;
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

/// Converts the error for a corrupt entry to an I/O error, which the caller reports as damage. Any
/// other error is an unsupported zip feature, and gets advice on unpacking.
pub fn explain_entry_error(error: ZipError) -> anyhow::Error {
    let feature = match error {
        ZipError::Io(_) | ZipError::InvalidArchive(_) => return io::Error::other(error).into(),
        ZipError::CompressionMethodNotSupported(method) => method_name(method),
        ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => "a password".to_owned(),
        other => format!("an unusual feature ({other})"),
    };
    Failure::new(
        format!("it is a zip archive with {feature}, which cudalink does not read"),
        "unpack it with `unzip FILE` or `7z x FILE`, and audit the directory",
    )
    .into()
}

/// Names a compression method by its number in section 4.4.5 of
/// [the zip specification](https://pkware.cachefly.net/webdocs/casestudies/APPNOTE.TXT).
fn method_name(method: u16) -> String {
    let name = match method {
        9 => "deflate64",
        12 => "bzip2",
        14 => "lzma",
        93 => "zstd",
        95 => "xz",
        _ => return format!("the compression method {method}"),
    };
    name.to_owned()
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
