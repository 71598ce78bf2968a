//! From a choice of libraries to what the linker is given. `plan` decides, and `stage` writes
//! files.

pub mod arguments;
pub mod build_dir;
mod compiler;
mod device_link;
pub mod driver_functions;
mod import_library;
pub mod lazy_driver;
mod linker_script;
pub mod marks;
mod package;
pub mod paths;
mod plan;
pub mod search_path;
mod stage;
pub mod stub;
pub mod toolkit_default;
mod windows;

pub use compiler::Compiler;
pub use package::Package;
pub use plan::Plan;
pub use stage::{Staged, stage};
