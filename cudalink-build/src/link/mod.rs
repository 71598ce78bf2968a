//! From a choice of libraries to what the linker is given. `plan` decides, and `stage` writes
//! files.

mod compiler;
pub mod driver_functions;
mod lazy_driver;
mod linker_script;
pub mod marks;
mod package;
pub mod paths;
mod plan;
pub mod search_path;
mod stage;
pub mod stub;
mod windows;

pub use compiler::Compiler;
pub use package::Package;
pub use plan::Plan;
pub use stage::{Staged, stage};
