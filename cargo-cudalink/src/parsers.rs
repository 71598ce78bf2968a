//! The readers of other people's files that the fuzzers drive, besides those in public modules.

pub use crate::audit::python::imports::in_source as python_imports;
pub use crate::audit::wheel::requirements::parse as python_requirement;
pub use crate::cargo::Invocation;
pub use crate::inputs::gather_one;
pub use crate::install::wheel_reports::{of_pip as pip_report, of_uv as uv_report};
pub use crate::rust_source::{identifiers, link_attribute_names, strings};
