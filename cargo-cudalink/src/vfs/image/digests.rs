//! Checking an image's files against their [digests].
//!
//! [digests]: https://github.com/opencontainers/image-spec/blob/main/descriptor.md#digests

use crate::helper::util::text::hex;
use crate::util::error::Failure;
use crate::vfs::Extent;
use crate::vfs::archive::ArchiveReader;
use anyhow::{Result, anyhow};
use sha2::digest::DynDigest;
use sha2::{Sha256, Sha512};
use std::io::Read;

/// How many bytes are mapped or decompressed at a time.
const CHUNK_SIZE: usize = 4 << 20;

/// A digest that is being computed, with the value that it should end as.
pub struct DigestCheck<'a> {
    /// The file's name in the image.
    name: &'a str,
    hasher: Box<dyn DynDigest>,
    expected: &'a str,
}

impl<'a> DigestCheck<'a> {
    /// Starts a check against a digest such as `sha256:4f4f…`. Returns `None` for an algorithm
    /// that the specification does not register.
    pub fn new(name: &'a str, digest: &'a str) -> Option<Self> {
        let (algorithm, expected) = digest.split_once(':')?;
        let hasher: Box<dyn DynDigest> = match algorithm {
            "sha256" => Box::new(Sha256::default()),
            "sha512" => Box::new(Sha512::default()),
            _ => return None,
        };
        Some(Self { name, hasher, expected })
    }

    /// Fails unless `content` has the digest. The file's position is not used, so another thread
    /// may read the same file meanwhile.
    pub fn verify(mut self, content: &Extent) -> Result<()> {
        for chunk in content.chunks(CHUNK_SIZE) {
            self.hasher.update(&chunk.map()?);
        }
        self.finish()
    }

    /// Fails unless `content` has the digest once it is decompressed.
    pub fn verify_decompressed(mut self, content: &Extent) -> Result<()> {
        let mut decoder = ArchiveReader::decompress(content)?;
        let mut chunk = vec![0; CHUNK_SIZE];
        while let count @ 1.. = decoder.read(&mut chunk)? {
            self.hasher.update(&chunk[..count]);
        }
        self.finish()
    }

    fn finish(self) -> Result<()> {
        if hex(&self.hasher.finalize()) == self.expected {
            return Ok(());
        }
        Err(anyhow!("{} does not match its digest", self.name).context(Failure::damaged()))
    }
}
