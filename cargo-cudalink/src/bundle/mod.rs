//! `bundle`: making a directory that runs on another machine.
//!
//! `libraries` decides what is shipped, and `plan` where it goes. `stage` makes the edited copies,
//! `write` puts everything in the output directory, and `check` audits the result.

mod artifact;
mod check;
mod ledger;
mod libraries;
mod licences;
mod output_dir;
mod plan;
mod plug_ins;
mod run_time_files;
mod stage;
mod unopened;
mod wishes;
mod write;

pub use artifact::artifacts_of;
pub use plan::{Bundle, Planned};
pub use plug_ins::add_links;
pub use wishes::Wishes;
pub use write::{leftovers, write};
