//! From a choice of libraries to what the linker is given. `plan` decides; the rest writes files.

mod compiler;
pub mod driver_functions;
mod lazy_driver;
pub mod marks;
mod package;
mod plan;
pub mod search_path;
mod stage;
pub mod stub;
mod windows;

pub use compiler::Compiler;
pub use package::Package;
pub use plan::{Input, Link, Plan};
pub use stage::{Staged, stage};
