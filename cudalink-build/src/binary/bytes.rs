//! A file's content. Libraries are hundreds of megabytes, so files are mapped rather than read.

use super::mapping::{self, Mapping};
use std::sync::OnceLock;
use std::{fs::File, io, ops::Deref, path::Path};

pub enum Bytes {
    Mapped(Mapping),
    /// Mapped at its first use. Of most libraries only the headers are needed, and reading those
    /// costs less. If it cannot be mapped, it is empty and [`Bytes::is_lost`].
    Lazy {
        file: File,
        len: u64,
        mapping: OnceLock<Option<Mapping>>,
    },
    Owned(Vec<u8>),
}

impl Bytes {
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut bytes = Self::open_lazily(path)?;
        bytes.map_now().map(|()| bytes)
    }

    pub(super) fn open_lazily(path: &Path) -> io::Result<Self> {
        // Opening a FIFO would block for good.
        match std::fs::metadata(path)? {
            metadata if metadata.is_file() => Ok(Self::lazy(File::open(path)?, metadata.len())),
            _ => Err(io::Error::other("it is not a regular file")),
        }
    }

    pub fn lazy(file: File, len: u64) -> Self {
        Self::Lazy { file, len, mapping: OnceLock::new() }
    }

    /// This lets go of the file descriptor.
    pub fn map_now(&mut self) -> io::Result<()> {
        if let Self::Lazy { file, len, .. } = self {
            *self = Self::Mapped(mapping::map(file, *len)?);
        }
        Ok(())
    }

    pub fn is_lost(&self) -> bool {
        matches!(self, Self::Lazy { mapping, .. } if matches!(mapping.get(), Some(None)))
    }

    fn size(&self) -> u64 {
        if let Self::Lazy { len, .. } = self { *len } else { self.len() as u64 }
    }

    /// Whether the file has this range, which takes no mapping to tell.
    pub fn reaches(&self, offset: u64, len: u64) -> bool {
        offset <= self.size() && len <= self.size() - offset
    }

    /// A copy of up to `len` bytes.
    pub(super) fn read(&self, offset: u64, len: u64) -> Vec<u8> {
        let len = len.min(self.size().saturating_sub(offset));
        #[cfg(unix)]
        if let Self::Lazy { file, .. } = self {
            let mut copy = vec![0; len as usize];
            if std::os::unix::fs::FileExt::read_exact_at(file, &mut copy, offset).is_ok() {
                return copy;
            }
        }
        super::slice(self, offset, len).unwrap_or_default().to_vec()
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Lazy { file, len, mapping } => {
                mapping.get_or_init(|| mapping::map(file, *len).ok()).as_deref().unwrap_or_default()
            }
            Self::Owned(bytes) => bytes,
        }
    }
}
