//! Reading tar, zip and Debian archives into a [`FileTree`](crate::vfs::FileTree).
//!
//! [`ArchiveFormat`] detects which kind of archive a file is. An [`ArchiveReader`] then turns each
//! member into an [`ArchiveEntry`], which a [`TreeBuilder`] puts into the tree. The reader and the
//! builder count bytes and entries against a budget, so that a small archive cannot expand until it
//! fills the memory or the disk.
//!
//! An uncompressed tar archive is read in place: only its headers are visited. Compressed files are
//! decompressed into the *spill file*, an unnamed temporary file that the system removes even if
//! the command is killed.

mod budget;
mod compression;
pub mod deb;
mod format;
mod meter;
mod read_ahead;
mod reader;
mod spill;
mod tar;
mod tree_builder;
mod unread_format;
mod zip;

pub use self::zip::open_zip_entry;
pub use format::ArchiveFormat;
pub use reader::ArchiveReader;
pub use tree_builder::{ArchiveEntry, TopDir, TreeBuilder};
pub use unread_format::UnreadFormat;
