//! Finding installations, and choosing one coherent set of libraries from them.
//!
//! An [`Installation`] is one place that may hold CUDA. `sources` finds installations, and
//! [`Candidates`] puts them in search order. `lookup` looks for one library in one installation,
//! and returns a [`LocatedLibrary`]. `choose` picks all of a build's libraries together, and
//! returns a [`Selection`]. `companions` then adds the libraries that the chosen ones load. Each
//! rejected candidate is kept as an `Attempt`, from which `advice` works out what the user should
//! install.

pub mod advice;
mod archives;
mod candidates;
mod choose;
mod companions;
pub mod driver;
pub mod evidence;
mod identity;
mod installation;
pub mod layout;
mod lock_departure;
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
pub mod ways;

pub use candidates::Candidates;
pub use driver::DriverSource;
pub use installation::{Installation, Layout, Source};
pub use lock_departure::LockDeparture;
pub use lookup::LocatedLibrary;
pub use search::{REQUIRE_VARIABLE, Search, select};
pub use selection::{ChosenLibrary, Companion, Reach, Selection};
