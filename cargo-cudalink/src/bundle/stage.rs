//! Making the edited copies of the user's own files.
//!
//! An artifact's edit depends on what its libraries find, so the whole bundle is first laid out in
//! a temporary directory, with symlinks for the files that stay as they are.

use super::plan::{Bundle, BundledFile, PlacedArtifact};
use crate::fix::{Edit, write_edited_copy};
use crate::helper::discover::driver::NIX_DRIVER_DIR;
use crate::helper::host::files;
use crate::loader::{Object, ObjectId};
use crate::text::lossy;
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, Default)]
pub struct Staged {
    /// For each place, the file on the disk that has its content.
    pub contents: BTreeMap<String, PathBuf>,
    pub warnings: Vec<String>,
}

pub fn stage(bundle: &Bundle<'_>, scratch: &Path) -> Result<Staged> {
    let artifacts = Vec::from_iter(bundle.artifacts.iter().filter(|it| needs_edit(it)));
    let is_elf = bundle.artifacts.iter().any(|it| it.case.process.root().elf().is_some());
    let mut staged = Staged::default();

    for (place, file) in &bundle.files {
        let path = scratch.join(place);
        fs::create_dir_all(files::dir_of(&path))?;
        if artifacts.iter().any(|artifact| artifact.place == *place) {
            continue;
        }

        if let Some(library) = &file.library_to_edit {
            let edit = Edit::new(library, with_drivers_dir(library, "$ORIGIN"));
            edit.write_copy(library, &path).with_context(|| format!("cannot edit {place}"))?;
            staged.warnings.extend(edit.warning(library, place));
        } else if file.is_packed() {
            io::copy(
                &mut file.machine.files.content(&file.source)?.reader()?,
                &mut File::create(&path)?,
            )?;
        } else {
            if is_elf && !place.starts_with("cuda/") {
                files::symlink(&file.source, &path)?;
            }
            staged.contents.insert(place.clone(), file.source.clone());
            continue;
        }
        staged.contents.insert(place.clone(), path);
    }

    for (place, target) in bundle.aliases.iter().filter(|it| !bundle.files.contains_key(it.0)) {
        let path = scratch.join(place);
        fs::create_dir_all(files::dir_of(&path))?;
        files::symlink(target.as_ref(), &path)?;
    }

    for placed in artifacts {
        let path = scratch.join(&placed.place);
        let warning = edit_artifact(placed, &path)
            .with_context(|| format!("cannot edit {}", placed.case.display_path(ObjectId::ROOT)))?;
        staged.warnings.extend(warning);
        staged.contents.insert(placed.place.clone(), path);
    }
    Ok(staged)
}

impl BundledFile {
    /// Whether it is in the image that `--sysroot` names, and so is no file on the disk.
    pub(super) fn is_packed(&self) -> bool {
        self.machine.files.mount_of(&self.source).is_some()
    }
}

fn needs_edit(placed: &PlacedArtifact<'_>) -> bool {
    let artifact = placed.case.process.root();
    artifact.elf().is_some()
        && !placed.case.subject.is_vendors()
        && (needs_search_path(placed) || placed.artifact.new_interpreter().is_some())
}

/// A library that the user excludes may be put into `lib` later.
fn needs_search_path(PlacedArtifact { case, libraries, .. }: &PlacedArtifact<'_>) -> bool {
    !libraries.is_empty()
        || case.process.root().search_path().next().is_some()
        || case.process.library_ids().any(|id| !case.is_from_system(id) || case.is_vendors(id))
}

/// Returns a warning about the edit, if there is one.
fn edit_artifact(placed: &PlacedArtifact<'_>, copy: &Path) -> Result<Option<String>> {
    let artifact = placed.case.process.root();
    let search_path = match artifact.is_executable() {
        _ if !needs_search_path(placed) => "",
        true => "$ORIGIN/../lib",
        false => "$ORIGIN",
    };

    let mut edit = Edit::new(artifact, with_drivers_dir(artifact, search_path));
    edit.interpreter =
        placed.artifact.new_interpreter().map(|it| it.to_string_lossy().into_owned());
    write_edited_copy(&placed.case, &placed.artifact.target, &mut edit, copy)?;
    Ok(edit.warning(artifact, &placed.place))
}

/// On NixOS only this entry leads to the driver, and elsewhere it does no harm.
fn with_drivers_dir(object: &Object, search_path: &str) -> String {
    match object.search_path().map(lossy).find(|entry| Path::new(entry).ends_with(NIX_DRIVER_DIR)) {
        Some(entry) => format!("{search_path}:{entry}"),
        None => search_path.to_owned(),
    }
}
