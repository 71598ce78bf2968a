//! Acts on the result of a search: writes the files that the link needs, and prints the lines that
//! cargo reads.
//!
//! No other module prints.

mod directives;
#[cfg(feature = "kernels")]
mod kernels;
mod linker;
mod metadata;
mod outcome;
mod records;
mod reruns;

pub use directives::Directives;
pub use outcome::{CHECK_ONLY_VARIABLE, after_failed_probe, is_for_docs, outcome, warn_of_absence};
