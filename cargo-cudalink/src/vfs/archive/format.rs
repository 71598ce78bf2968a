//! Detecting the format of an archive.

use super::compression::Compression;
use std::ops::Range;
use std::path::Path;

const TAR_EXTENSIONS: [&str; 8] =
    [".tar", ".tar.gz", ".tgz", ".tar.xz", ".txz", ".tar.zst", ".tzst", ".tar.bz2"];

/// The bytes of a tar header that hold `ustar`.
const TAR_MAGIC_RANGE: Range<usize> = 257..262;
/// The bytes of a tar header that hold its checksum.
const TAR_CHECKSUM_RANGE: Range<usize> = 148..156;

/// A kind of archive that the audit can read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ArchiveFormat {
    /// A tar archive, plain or compressed.
    Tar,
    Zip,
    Deb,
}

impl ArchiveFormat {
    /// How many bytes [`Self::from_head`] needs.
    pub const HEAD_SIZE: usize = 512;

    /// Detects the format from a file's first bytes. Any compressed file is assumed to be a tar
    /// archive.
    pub fn from_head(head: &[u8]) -> Option<Self> {
        if head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06") {
            Some(Self::Zip)
        } else if head.starts_with(b"!<arch>\ndebian-binary") {
            Some(Self::Deb)
        } else if Compression::detect(head).is_some() || starts_like_tar(head) {
            Some(Self::Tar)
        } else {
            None
        }
    }

    /// Returns the format that a file's extension claims.
    pub fn from_extension(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        if name.ends_with(".zip") {
            Some(Self::Zip)
        } else if name.ends_with(".deb") {
            Some(Self::Deb)
        } else if TAR_EXTENSIONS.iter().any(|extension| name.ends_with(extension)) {
            Some(Self::Tar)
        } else {
            None
        }
    }
}

/// Whether `head` is the first header of a tar archive. The v7 format and a volume label have no
/// magic number, so they are told by their checksum.
pub(super) fn starts_like_tar(head: &[u8]) -> bool {
    let Some(block) = head.get(..ArchiveFormat::HEAD_SIZE) else { return false };
    if &block[TAR_MAGIC_RANGE] == b"ustar" {
        return true;
    }

    // The checksum is the sum of the header's bytes, with spaces in place of the checksum itself.
    let sum = |bytes: &[u8]| bytes.iter().map(|byte| u32::from(*byte)).sum::<u32>();
    let expected = sum(block) - sum(&block[TAR_CHECKSUM_RANGE]) + sum(b"        ");
    tar::Header::from_byte_slice(block).cksum().is_ok_and(|stated| stated == expected)
}
