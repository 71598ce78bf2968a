//! `bundle`: making a directory that runs on another machine.

mod ledger;
mod licences;
pub mod output_dir;
mod plan;

pub use plan::Bundle;
