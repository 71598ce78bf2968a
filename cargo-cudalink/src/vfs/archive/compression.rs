//! Detecting and decoding the compression of a tar archive.

use crate::util::limits::COMPRESSION_WINDOW_BYTES;
use crate::vfs::Extent;
use flate2::bufread::GzDecoder;
use indicatif::ProgressBar;
use lzma_rust2::XzReader;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};

const BUFFER_SIZE: usize = 128 << 10;

/// The largest window of `zstd --long`. It is more than xz's largest dictionary too.
const LARGEST_WINDOW: u64 = 2 << 30;

/// The memory that the xz decoder needs besides its window, in KiB.
const XZ_OVERHEAD: u32 = 1 << 10;

/// A format that a tar archive may be compressed with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Compression {
    Gzip,
    Xz,
    Zstd,
}

impl Compression {
    /// Detects the compression from a file's first bytes, because file names and media types are
    /// often wrong.
    pub fn detect(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, 8, ..] => Some(Self::Gzip),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Some(Self::Zstd),
            // This is the magic number of a zstd skippable frame, with which pzstd starts its
            // output.
            [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    /// Returns a reader that decompresses `source`, and advances `progress` as it does.
    ///
    /// A window takes memory only as it fills. So a file that declares a window above the limit is
    /// still read, until its content exceeds the limit.
    pub fn decoder(
        self,
        source: &Extent,
        progress: &ProgressBar,
    ) -> io::Result<Box<dyn Read + Send>> {
        let mut trial = self.decoder_with_window(source.reader()?, COMPRESSION_WINDOW_BYTES)?;
        let has_large_window = trial.read(&mut [0]).is_err_and(|cause| exceeds_window(&cause));

        let input = progress.wrap_read(source.reader()?);
        if !has_large_window {
            return self.decoder_with_window(input, COMPRESSION_WINDOW_BYTES);
        }
        let decoder = self.decoder_with_window(input, LARGEST_WINDOW)?;
        Ok(Box::new(WithinWindowLimit(decoder.take(COMPRESSION_WINDOW_BYTES + 1))))
    }

    fn decoder_with_window(
        self,
        input: impl Read + Send + 'static,
        max_window: u64,
    ) -> io::Result<Box<dyn Read + Send>> {
        const ALLOW_MULTIPLE_STREAMS: bool = true;

        let input = BufReader::with_capacity(BUFFER_SIZE, input);
        Ok(match self {
            Self::Gzip => Box::new(GzipMembers { current: Some(GzDecoder::new(input)) }),
            Self::Xz => {
                let max_kib = (max_window >> 10) as u32 + XZ_OVERHEAD;
                Box::new(XzReader::new_mem_limit(input, ALLOW_MULTIPLE_STREAMS, max_kib))
            }
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(input)?;
                decoder.window_log_max(max_window.ilog2())?;
                Box::new(decoder)
            }
        })
    }
}

/// Whether a decoder failed because its window would take too much memory. zstd tells that only in
/// the error's text.
pub fn exceeds_window(error: &io::Error) -> bool {
    error.kind() == ErrorKind::OutOfMemory || error.to_string().contains("too much memory")
}

/// A decoder that fails once it has given more bytes than a window may hold.
struct WithinWindowLimit<R>(io::Take<R>);

impl<R: Read> Read for WithinWindowLimit<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.limit() == 0 { Err(ErrorKind::OutOfMemory.into()) } else { self.0.read(buffer) }
    }
}

/// Decodes the members of a gzip file one after another. Unlike flate2's `MultiGzDecoder`, this
/// reader accepts the zeros with which bsdtar pads its output.
#[derive(Debug)]
struct GzipMembers<R> {
    /// The decoder of the current member, or `None` after the last member.
    current: Option<GzDecoder<R>>,
}

impl<R: BufRead> Read for GzipMembers<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.current {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }

            // The member has ended. Anything after it but padding is another member.
            let has_next_member = !matches!(member.get_mut().fill_buf()?, [] | [0, ..]);
            self.current = match self.current.take() {
                Some(ended) if has_next_member => Some(GzDecoder::new(ended.into_inner())),
                _ => None,
            };
        }
        Ok(0)
    }
}
