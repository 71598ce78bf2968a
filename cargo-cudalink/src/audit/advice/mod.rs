//! Advice for a library that does not resolve: where the loader looked, where the library is, and
//! what to do about it.
//!
//! [`advise`] adds all of that to a finding. It first looks for an [`Obstacle`], such as a lost
//! symlink, which hides a library that is on the search path. Otherwise [`copies`] searches for the
//! library elsewhere, and `help` writes the suggested fix. For a file in an archive, a package or
//! an image, `packed` chooses the directories to search and writes the fix.

pub mod copies;
mod help;
pub mod install;
mod notes;
mod obstacles;
mod packed;

pub use help::BUNDLE_LEDGER;
pub(super) use help::{for_drivers_dir, searches_other_wheels};
pub(super) use notes::advise;
pub(super) use obstacles::{Obstacle, symlink_command};
pub(super) use packed::{
    PACK_A_BUNDLE, dir_of_packed_copy, is_in_stored_cache, name_files_as_packed,
};
