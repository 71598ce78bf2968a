//! For a library that does not resolve: where it was looked for, where it is, and what to do.

pub mod copies;
mod help;
mod notes;
mod obstacles;
mod packed;

pub(super) use help::for_drivers_dir;
pub(super) use notes::advise;
pub(super) use obstacles::Obstacle;
pub(super) use packed::name_files_as_packed;
