//! Reading one archive, package or image, with one [`Budget`] of size limits and one progress bar.

use super::budget::Budget;
use super::compression::{Compression, exceeds_window};
use super::format::ArchiveFormat;
use super::tar::{AddEntry, TarEnding};
use super::tree_builder::{TopDir, TreeBuilder};
use super::{tar, zip};
use crate::util::error::Failure;
use crate::util::events;
use crate::util::limits::COMPRESSION_WINDOW_BYTES;
use crate::vfs::{Extent, FileTree};
use anyhow::Result;
use indicatif::{BinaryBytes, DecimalBytes, ProgressBar};
use std::io::{self, Read};

/// The smallest archive for which a status line is printed when there is no progress bar.
/// Decompressing this much takes about a second.
const SMALLEST_ANNOUNCED_SIZE: u64 = 100 << 20;

/// Reads the archives that make up one input, such as the layers of an image.
#[derive(Debug)]
pub struct ArchiveReader {
    budget: Budget,
    progress: ProgressBar,
}

impl ArchiveReader {
    /// Makes a reader for archives whose sizes add up to `total_size`, and starts its progress bar.
    pub fn new(total_size: u64) -> Self {
        let progress = events::progress_bar("Reading");
        progress.set_length(total_size);
        Self { budget: Budget::new(total_size), progress }
    }

    /// Reads a zip archive into a new tree.
    pub fn read_zip(&mut self, source: &Extent) -> Result<FileTree> {
        self.announce(source);

        let mut tree = FileTree::default();
        let mut builder = TreeBuilder::new(&mut tree, &mut self.budget, TopDir::Subdirectory);
        zip::read(source, &mut builder, &self.progress).map_err(with_help)?;
        Ok(tree)
    }

    /// Reads a plain or compressed tar archive into a new tree.
    pub fn read_tar(&mut self, source: &Extent, top: TopDir) -> Result<FileTree> {
        let mut tree = FileTree::default();
        let add_entry: AddEntry<'_> = &mut |builder, entry| builder.add(entry).map(drop);
        self.read_tar_into(&mut tree, source, top, TarEnding::Marker, add_entry)?;
        Ok(tree)
    }

    /// Reads one layer of an image over the lower layers in `tree`. Each entry is passed to
    /// `add_entry`, which decides what the entry does to the tree.
    pub fn read_layer(
        &mut self,
        tree: &mut FileTree,
        layer: &Extent,
        add_entry: AddEntry<'_>,
    ) -> Result<()> {
        tree.start_layer();
        self.read_tar_into(tree, layer, TopDir::SystemRoot, TarEnding::AnyEntry, add_entry)
    }

    fn read_tar_into(
        &mut self,
        tree: &mut FileTree,
        source: &Extent,
        top: TopDir,
        ending: TarEnding,
        add_entry: AddEntry<'_>,
    ) -> Result<()> {
        if Self::is_compressed(source)? {
            self.announce(source);
        }

        let mut builder = TreeBuilder::new(tree, &mut self.budget, top);
        tar::read(source, ending, &mut builder, &self.progress, add_entry).map_err(with_help)
    }

    /// Whether `source` starts like a compressed file.
    pub fn is_compressed(source: &Extent) -> io::Result<bool> {
        Ok(Compression::detect(&source.head(ArchiveFormat::HEAD_SIZE)?).is_some())
    }

    /// Returns a reader of what `source` decompresses to. It has no budget, so use it only on an
    /// archive that has been read before.
    pub fn decompress(source: &Extent) -> io::Result<Box<dyn Read + Send>> {
        match Compression::detect(&source.head(ArchiveFormat::HEAD_SIZE)?) {
            Some(compression) => compression.decoder(source, &ProgressBar::hidden()),
            None => Ok(Box::new(source.reader()?)),
        }
    }

    /// Prints a status line before a large archive is read, if the progress bar is hidden, as it is
    /// when the output goes to a log.
    fn announce(&self, source: &Extent) {
        if self.progress.is_hidden() && source.len >= SMALLEST_ANNOUNCED_SIZE {
            let next = DecimalBytes(source.len);
            let done = DecimalBytes(self.progress.position());
            let total = DecimalBytes(self.progress.length().unwrap_or_default());
            events::status("Reading", format!("{next} more, after {done} of {total}"));
        }
    }
}

/// Adds advice to an I/O error that has no OS error code. Such an error comes from a decoder, so
/// the archive is either damaged or needs too much memory.
fn with_help(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref::<io::Error>() {
        Some(cause) if cause.raw_os_error().is_some() => error,
        Some(cause) if exceeds_window(cause) => Failure::new(
            format!(
                "decompressing it takes more than {} of memory, which is the limit",
                BinaryBytes(COMPRESSION_WINDOW_BYTES)
            ),
            "decompress it with `xz -d` or `zstd -d --long=31`, and audit the result",
        )
        .into(),
        Some(_) => error.context(Failure::damaged()),
        None => error,
    }
}
