//! Finding installations, and choosing one coherent set of libraries from them.

mod candidates;
mod companions;
mod driver;
mod headers;
pub mod hint;
mod installation;
mod layout;
mod lookup;
pub mod packages;
mod reason;
pub mod release;
mod report;
mod select;
pub mod sources;

pub use candidates::Candidates;
pub use companions::{Companion, Reach};
pub use driver::{DriverSource, NIX_DRIVER_DIR, installed_driver};
pub use headers::include_dirs;
pub use installation::{Installation, Layout, Source};
pub use lookup::Found;
pub use reason::Reason;
pub use select::{Attempt, Chosen, Search, Selection, search};
