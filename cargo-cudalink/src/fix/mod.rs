//! `fix`: giving a built file the search path that it lacks. `bundle` edits files the same way.

mod dlls;
mod edit;
mod edited_copy;
mod outcome;
mod patchelf;
mod resolve;
mod rpath;

pub use edit::Edit;
pub use edited_copy::write_edited_copy;
pub use outcome::Fixed;
pub use resolve::resolve;

use crate::audit::Subject;
use crate::error::Failure;
use anyhow::{Result, bail};

pub fn fix(subject: &Subject, is_dry_run: bool) -> Result<Fixed> {
    if subject.is_vendors() {
        let problem = "it is a vendor's library, which must stay unmodified";
        bail!(Failure::new(problem, "fix the program that loads it"));
    }

    let resolved = resolve(subject)?;
    match subject.object.pe() {
        Some(_) => dlls::place_beside(&resolved.case, is_dry_run),
        None => rpath::set(&resolved, is_dry_run),
    }
}
