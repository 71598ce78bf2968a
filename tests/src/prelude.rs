//! What the test files have in common.

pub use crate::c::*;
pub use crate::checks::*;
pub use crate::images::*;
#[cfg(unix)]
pub use crate::kernel_projects::*;
#[cfg(unix)]
pub use crate::other_crates::*;
pub use crate::packages::*;
pub use crate::set_ups::*;
pub use crate::*;
pub use std::fs;
pub use std::path::{Path, PathBuf};

pub const LINK_CUDART: &str = r#"link = ["cudart"]"#;
pub const LINK_CUDNN: &str = r#"link = ["cudart", "cudnn"]"#;
