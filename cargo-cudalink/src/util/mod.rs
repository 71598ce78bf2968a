//! Plumbing that knows nothing of CUDA.
//!
//! A user's file changes only through a [`draft::Draft`], a temporary file that replaces it in one
//! rename. [`edits::Edits`] collects changes to several text files and writes them as drafts.
//! [`signals`] removes drafts and other temporary files on an interrupt, and [`file_lock`] keeps
//! two commands from writing to the same place. Work reports its progress through [`events`], and
//! fails with an [`error::Failure`] when it has advice for the user. [`sharing`] keeps a store
//! usable by other users. The other modules hold limits
//! on input, and small parsers and formatters.

pub mod draft;
pub mod edits;
pub mod error;
pub mod events;
pub mod file_lock;
pub mod library_path;
pub mod limits;
pub mod path_list;
pub mod sharing;
pub mod signals;
pub mod text;
pub mod wheel_tags;
