//! Writing a copy of an artifact that finds all of its libraries.

use super::edit::Edit;
use crate::audit::{self, Case, Subject};
use crate::helper::text::unique;
use crate::inputs::file;
use crate::loader::{LoadOptions, ObjectId};
use anyhow::Result;
use std::path::Path;

/// A library with a `DT_RUNPATH` does not inherit the artifact's search path. What such a library
/// cannot reach is added to the edit as a direct dependency, and so is loaded before it is asked
/// for.
pub fn write_edited_copy(resolved: &Case<'_>, edit: &mut Edit, copy: &Path) -> Result<()> {
    let original = resolved.subject;
    edit.write_copy(&original.object, copy)?;

    let edited = file::open_like(original, copy)?;
    let edited = Subject { facts: original.facts.clone(), ..edited };
    edit.add_needed =
        out_of_reach(&audit::load_without_preloads(&edited, &LoadOptions::default())?, resolved);

    if !edit.add_needed.is_empty() {
        // The first copy is still mapped, so it must not be written over.
        std::fs::remove_file(copy)?;
        edit.write_copy(&original.object, copy)?;
    }
    Ok(())
}

/// What the libraries of the edited file miss, although it is on that file's search path.
fn out_of_reach(edited: &Case<'_>, resolved: &Case<'_>) -> Vec<String> {
    let misses = edited.faults().filter(|request| {
        request.requester != ObjectId::ROOT
            && resolved.process.object_named(&request.name).is_some()
            && edited.search_dirs().iter().any(|place| place.dir.join(&request.name).is_file())
    });
    unique(misses.map(|request| request.name.to_string_lossy().into_owned()))
}
