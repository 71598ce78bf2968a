//! Finding installations, and choosing one coherent set of libraries from them.
//!
//! `sources` finds the places that may hold CUDA, and `candidates` puts them in order. `lookup`
//! looks for one library in one place, and `choose` holds the rules for a whole set. A place that
//! loses is kept as data, from which `advice` works out what the user should install.

pub mod advice;
mod candidates;
mod choose;
mod companions;
pub mod driver;
pub mod evidence;
mod installation;
pub mod layout;
pub mod lookup;
pub mod packages;
mod rejection;
pub mod release;
pub mod remedy;
mod search;
mod selection;
pub mod sources;
#[cfg(test)]
mod tests;

pub use candidates::Candidates;
pub use driver::DriverSource;
pub use installation::{Installation, Layout, Source};
pub use lookup::LocatedLibrary;
pub use search::{Search, select};
pub use selection::{Companion, Reach, Selection};
