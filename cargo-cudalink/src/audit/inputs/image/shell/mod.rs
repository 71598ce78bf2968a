//! Reading the shell scripts that a container starts with. Nothing is run.
//!
//! `parse` turns code into the [`Command`](syntax::Command)s of `syntax`. `control` then takes a
//! [`Shell`] through them. A value is *known* or *unknown*. Where a condition is unknown, the shell
//! is copied and both branches are followed, so a script ends as several shells: one for each *way*
//! through it. Code that is not modelled makes the search paths unknown.

mod built_ins;
mod conditions;
mod control;
mod expand;
mod invocation;
mod merge;
mod parse;
mod patterns;
mod state;
mod syntax;
mod words;

pub use parse::ParsedScripts;
pub use patterns::matching_paths;
pub use state::{LIBRARY_PATH, Shell, UNKNOWN, is_known, parse_assignment};
