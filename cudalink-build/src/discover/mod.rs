//! Finding installations, and choosing one coherent set of libraries from them.

mod candidates;
mod companions;
mod driver;
mod headers;
mod installation;
mod layout;
mod lookup;
pub mod packages;
mod rejection;
pub mod release;
pub mod remedy;
mod report;
mod select;
pub mod sources;

pub use candidates::Candidates;
pub use companions::{Companion, Reach};
pub use driver::{DriverSource, NIX_DRIVER_DIR, installed_driver};
pub use headers::include_dirs;
pub use installation::{Installation, Layout, Source};
pub use lookup::LocatedLibrary;
pub use rejection::Rejection;
pub use select::{Attempt, ChosenLibrary, Search, Selection, search};
