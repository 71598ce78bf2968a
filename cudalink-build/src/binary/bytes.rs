//! A file's content. Libraries are hundreds of megabytes, so files are mapped rather than read.

use memmap2::Mmap;
use std::{fs::File, io, ops::Deref, path::Path};

#[derive(Debug)]
pub enum Bytes {
    Mapped(Mmap),
    Owned(Vec<u8>),
}

impl Bytes {
    pub fn open(path: &Path) -> io::Result<Self> {
        // Opening a FIFO would block for good.
        if !std::fs::metadata(path)?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }

        let file = File::open(path)?;
        // SAFETY: every read is bounds-checked, so a concurrent write can only yield wrong values.
        // Truncating the file meanwhile kills the process, as it would kill the loader.
        let map = unsafe { Mmap::map(&file) }?;
        Ok(Self::Mapped(map))
    }

    /// Whether the file has this range.
    pub fn reaches(&self, offset: u64, len: u64) -> bool {
        super::slice(self, offset, len).is_some()
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Owned(bytes) => bytes,
        }
    }
}
