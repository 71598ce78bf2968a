//! Making the edited copies of the user's own files.
//!
//! An artifact's edit depends on what its libraries find, so the whole bundle is first laid out in
//! a temporary directory, with symlinks for the files that stay as they are.

use super::plan::Bundle;
use crate::audit::Case;
use crate::audit::vendor::is_system_library;
use crate::fix::{Edit, write_edited_copy};
use crate::helper::host::files;
use crate::loader::ObjectId;
use anyhow::{Context, Result};
use std::fs;
use std::path::Path;

/// Writes the copies into `scratch`, and makes them the sources of their places.
pub fn edit_copies(bundle: &mut Bundle<'_>, scratch: &Path) -> Result<()> {
    let artifacts = Vec::from_iter(bundle.artifacts.iter().filter(|(_, case)| needs_edit(case)));

    for (place, file) in &mut bundle.files {
        let path = scratch.join(place);
        fs::create_dir_all(files::dir_of(&path))?;

        if let Some(library) = &file.library_to_edit {
            let edit = Edit::new(library, "$ORIGIN".to_owned());
            edit.write_copy(library, &path).with_context(|| format!("cannot edit {place}"))?;
            file.source = path;
        } else if place.starts_with("lib/") && !artifacts.iter().any(|(own, _)| own == place) {
            files::symlink(&file.source, &path)?;
        }
    }
    for (place, target) in &bundle.aliases {
        if !bundle.files.contains_key(place) {
            files::symlink(target.as_ref(), &scratch.join(place))?;
        }
    }

    for (place, case) in artifacts {
        let path = scratch.join(place);
        edit_artifact(case, &path)
            .with_context(|| format!("cannot edit {}", case.display_path(ObjectId::ROOT)))?;
        if let Some(file) = bundle.files.get_mut(place) {
            file.source = path;
        }
    }
    Ok(())
}

fn needs_edit(case: &Case<'_>) -> bool {
    let artifact = case.process.root();
    let is_the_systems =
        |id| is_system_library(&case.process.name_of(id)) && case.is_from_system(id);

    artifact.elf().is_some()
        && !case.subject.is_vendors()
        && (!case.process.library_ids().all(is_the_systems)
            || artifact.search_path().next().is_some())
}

fn edit_artifact(case: &Case<'_>, copy: &Path) -> Result<()> {
    let artifact = case.process.root();
    let search_path = if artifact.is_executable() { "$ORIGIN/../lib" } else { "$ORIGIN" };

    write_edited_copy(case, &mut Edit::new(artifact, search_path.to_owned()), copy)?;
    Ok(fs::set_permissions(copy, case.subject.path.metadata()?.permissions())?)
}
