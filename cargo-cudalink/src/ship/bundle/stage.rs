//! Making the edited copies of the user's own files.
//!
//! How an artifact must be edited depends on what its libraries find in the bundle. So the whole
//! bundle is first laid out, or *staged*, in a temporary directory, with symlinks for the files
//! that need no edit. A file's *place* is its path in the bundle.

use super::contents::{Bundle, BundledFile, PlacedArtifact};
use crate::helper::discover::driver::NIX_DRIVER_DIR;
use crate::helper::util::files;
use crate::loader::{Object, ObjectId};
use crate::project::lazy_loads::LazyLoads;
use crate::ship::fix::{ElfEdit, write_edited_copy};
use crate::util::text::lossy;
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

/// A bundle that is laid out in a temporary directory.
#[derive(Debug)]
pub struct StagedBundle {
    pub dir: PathBuf,
    /// For each place, the file to copy there. That file is in `dir` if it was edited or unpacked,
    /// and is the original source otherwise.
    pub contents: BTreeMap<String, PathBuf>,
}

/// Lays out a bundle in the empty directory `dir`.
pub fn stage(bundle: &Bundle<'_>, dir: &Path) -> Result<StagedBundle> {
    let artifacts_to_edit: Vec<&PlacedArtifact<'_>> =
        bundle.artifacts.iter().filter(|artifact| needs_edit(bundle, artifact)).collect();
    let mut contents = BTreeMap::new();

    for (place, file) in &bundle.files {
        if !artifacts_to_edit.iter().any(|artifact| artifact.place == *place) {
            let content = stage_file(bundle, place, file, create_parent_dirs(dir, place)?)?;
            contents.insert(place.clone(), content);
        }
    }

    for (place, target) in bundle.symlinks() {
        files::symlink(target.as_ref(), &create_parent_dirs(dir, place)?)?;
    }

    for artifact in artifacts_to_edit {
        let copy = create_parent_dirs(dir, &artifact.place)?;
        edit_artifact(bundle, artifact, &copy).with_context(|| {
            format!("cannot edit {}", artifact.case.display_path(ObjectId::ROOT))
        })?;
        contents.insert(artifact.place.clone(), copy);
    }
    Ok(StagedBundle { dir: dir.to_owned(), contents })
}

/// Creates the parent directories of `place` in `dir`, and returns `dir/place`.
pub fn create_parent_dirs(dir: &Path, place: &str) -> Result<PathBuf> {
    let path = dir.join(place);
    fs_err::create_dir_all(files::dir_of(&path))?;
    Ok(path)
}

/// Stages one file at the path `staged`. Returns the file to copy into the bundle: `staged` if the
/// file was edited or unpacked, and otherwise the original source.
fn stage_file(
    bundle: &Bundle<'_>,
    place: &str,
    file: &BundledFile,
    staged: PathBuf,
) -> Result<PathBuf> {
    if let Some(library) = &file.own_library
        && library_needs_edit(bundle, place, library)
    {
        let edit = ElfEdit::new(library, keeping_nix_driver_dir(library, "$ORIGIN"));
        edit.write_copy(library, &staged).with_context(|| format!("cannot edit {place}"))?;
        return Ok(staged);
    }

    if file.is_packed() {
        let content = file.machine.files.content(&file.source)?;
        io::copy(&mut content.reader()?, &mut fs_err::File::create(&staged)?)?;
        return Ok(staged);
    }

    // The symlink is needed only to test-load the edited ELF files. A Windows bundle has no such
    // files, and the toolkit files in `cuda/` are never loaded.
    let is_for_linux = bundle.artifacts.iter().any(|artifact| artifact.object().elf().is_some());
    if is_for_linux && !place.starts_with("cuda/") {
        files::symlink(&file.source, &staged)?;
    }
    Ok(file.source.clone())
}

/// Whether one of the user's own libraries needs a new search path, because it would look outside
/// the bundle or would not search the bundle's `lib`.
fn library_needs_edit(bundle: &Bundle<'_>, place: &str, library: &Object) -> bool {
    let has_absolute_path = library.search_path().any(|entry| entry.starts_with(b"/"))
        || library.binary.needed().iter().any(|name| name.starts_with('/'))
        || LazyLoads::read(library).has_fallbacks();
    if has_absolute_path {
        return true;
    }

    // A library without a runpath inherits the program's rpath, and so finds `lib`. A library with
    // a runpath inherits nothing, so the runpath must contain `$ORIGIN`, and `$ORIGIN` must be
    // `lib`. It is not `lib` if the library is opened through a symlink in another directory.
    let origin_is_lib = place.starts_with("lib/") && !has_companion_link(bundle, place);
    let searches_lib = origin_is_lib && library.search_path().any(is_origin);
    library.runpath().is_some() && !searches_lib
}

fn is_origin(entry: &[u8]) -> bool {
    matches!(entry, b"$ORIGIN" | b"${ORIGIN}" | b"$ORIGIN/." | b"$ORIGIN/")
}

/// Whether a program may open the file at `place` through a symlink that `plug_ins` has added.
fn has_companion_link(bundle: &Bundle<'_>, place: &str) -> bool {
    let mut links = bundle.artifacts.iter().flat_map(|artifact| &artifact.companion_links);
    links.any(|link| link.target_place == place)
}

/// Whether an artifact is an ELF file of the user's that gets a new search path or interpreter.
fn needs_edit(bundle: &Bundle<'_>, artifact: &PlacedArtifact<'_>) -> bool {
    artifact.object().elf().is_some()
        && !artifact.case.subject.is_vendors()
        && (needs_search_path(bundle, artifact) || artifact.source.new_interpreter().is_some())
}

/// Whether an artifact's copy must have `lib` as its search path.
fn needs_search_path(bundle: &Bundle<'_>, artifact: &PlacedArtifact<'_>) -> bool {
    let has_search_path = artifact.object().search_path().next().is_some();
    if has_search_path || !artifact.libraries.is_empty() {
        return true;
    }

    // A plug-in that is opened through a symlink finds its libraries by the program's search path.
    let mut plug_ins =
        artifact.companion_links.iter().filter_map(|link| bundle.plug_in_at(&link.target_place));
    if plug_ins.any(|plug_in| !plug_in.libraries.is_empty()) {
        return true;
    }

    // No library is shipped, but the artifact may use one that was excluded. Search `lib` in that
    // case, because the user may put the library there later.
    let case = &artifact.case;
    case.process.library_ids().any(|id| !case.is_from_system(id) || case.is_vendors(id))
}

/// Writes an artifact to `copy`, with the search path and interpreter that it needs in the bundle.
fn edit_artifact(bundle: &Bundle<'_>, artifact: &PlacedArtifact<'_>, copy: &Path) -> Result<()> {
    let object = artifact.object();
    let search_path = if !needs_search_path(bundle, artifact) {
        ""
    } else if object.is_executable() {
        "$ORIGIN/../lib"
    } else {
        "$ORIGIN"
    };

    let mut edit = ElfEdit::new(object, keeping_nix_driver_dir(object, search_path));
    if let Some(interpreter) = artifact.source.new_interpreter() {
        edit.interpreter = Some(interpreter.to_string_lossy().into_owned());
    }
    write_edited_copy(&artifact.case, &artifact.source.target, &mut edit, copy)
}

/// Appends NixOS's driver directory to `search_path`, if the search path of `object` has that
/// directory. On NixOS the driver cannot be found without it, and elsewhere it does no harm.
fn keeping_nix_driver_dir(object: &Object, search_path: &str) -> String {
    match object.search_path().map(lossy).find(|entry| Path::new(entry).ends_with(NIX_DRIVER_DIR)) {
        Some(entry) => format!("{search_path}:{entry}"),
        None => search_path.to_owned(),
    }
}
