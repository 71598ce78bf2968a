//! Byte ranges of open files.

use crate::helper::binary::Bytes;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Take};
use std::path::Path;
use std::sync::Arc;

/// A range of bytes in an open file, such as one member of a tar archive.
#[derive(Clone, Debug)]
pub struct Extent {
    pub file: Arc<File>,
    pub offset: u64,
    pub len: u64,
}

impl Extent {
    /// Opens a regular file as one extent. Errors do not name the path, so that callers can add the
    /// path in the form that the user knows.
    pub fn from_file(path: &Path) -> io::Result<Self> {
        // Check the type before opening, because opening a FIFO would block forever.
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        Ok(Self { file: Arc::new(File::open(path)?), offset: 0, len: metadata.len() })
    }

    /// Returns the `len` bytes at `offset` in this extent, or `None` if the extent ends earlier.
    pub fn part(&self, offset: u64, len: u64) -> Option<Self> {
        if offset.checked_add(len)? > self.len {
            return None;
        }
        Some(Self { file: self.file.clone(), offset: self.offset + offset, len })
    }

    /// Splits the extent into consecutive parts of `size` bytes. The last part may be shorter.
    pub fn chunks(&self, size: usize) -> impl Iterator<Item = Self> {
        let offsets = (0..self.len).step_by(size);
        offsets.filter_map(move |offset| self.part(offset, (self.len - offset).min(size as u64)))
    }

    /// Returns a reader of the extent's bytes. All readers of one file share the file's position,
    /// so only one reader may be in use at a time.
    pub fn reader(&self) -> io::Result<Take<Arc<File>>> {
        let mut file = self.file.clone();
        file.seek(SeekFrom::Start(self.offset))?;
        Ok(file.take(self.len))
    }

    /// Reads the first `max_len` bytes, or all bytes of a shorter extent.
    pub fn head(&self, max_len: usize) -> io::Result<Vec<u8>> {
        let mut head = Vec::with_capacity(max_len);
        self.reader()?.take(max_len as u64).read_to_end(&mut head)?;
        Ok(head)
    }

    /// Reads the last `max_len` bytes, or all bytes of a shorter extent.
    pub fn tail(&self, max_len: usize) -> io::Result<Vec<u8>> {
        let len = self.len.min(max_len as u64);
        let offset = self.offset + self.len - len;
        Self { file: self.file.clone(), offset, len }.head(max_len)
    }

    /// Maps the extent into memory.
    pub fn map(&self) -> io::Result<Bytes> {
        Bytes::from_range(&self.file, self.offset, self.len)
    }
}
