//! `bundle`: making a directory that runs on another machine.
//!
//! `plan` decides what goes where. `stage` makes the edited copies, and `write` puts everything in
//! the output directory and audits the result.

mod ledger;
mod licences;
mod output_dir;
mod plan;
mod run_time_files;
mod stage;
mod write;

pub use plan::{Bundle, Planned};
pub use write::{leftovers, write};
