//! Fixing an ELF file. A copy is edited and audited, and only then replaces the file.

use super::edit::ElfEdit;
use super::edited_copy::write_edited_copy;
use super::outcome::{FixOutcome, report_if_broken};
use super::resolve::ResolvedCase;
use crate::audit::Case;
use crate::helper::link::paths::{is_system_dir, rpath_entry};
use crate::helper::util::files::{self, dir_of};
use crate::helper::util::text::push_unique;
use crate::loader::{Object, tokens};
use crate::project::cargo::build_outputs::profile_dir_of;
use crate::util::draft::{Draft, Original};
use crate::util::error::Failure;
use crate::util::text::{lossy, relative_path_in_one_tree};
use anyhow::{Context, Result, bail};
use std::path::Path;

/// Gives an ELF file an rpath through which it finds all of its libraries. Unsafe entries of the
/// old search path are dropped; see [`is_unsafe`].
pub fn set(resolved: &ResolvedCase<'_>, is_dry_run: bool) -> Result<FixOutcome> {
    let subject = resolved.case.subject;
    let mut edit = ElfEdit::new(&subject.object, new_search_path(resolved)?);
    // Keep the absolute paths of libraries, unless a `DT_NEEDED` entry names a file that is gone.
    edit.removes_fallbacks = false;
    edit.unpin_needed.retain(|path| !Path::new(path).exists());

    if changes_nothing(resolved, &edit) {
        return Ok(match report_if_broken(&subject.path, subject)? {
            Some(report) => FixOutcome::Unfixable(report),
            None => FixOutcome::Unchanged,
        });
    }

    let file = files::real(&subject.path);
    if fs_err::metadata(&file)?.permissions().readonly() {
        bail!(Failure::new("it is read-only", "make it writable, or fix a copy"));
    }

    let draft = Draft::new(&file, Original::Edited)?;
    let copy = draft.path().to_owned();
    write_edited_copy(&resolved.case, subject, &mut edit, &copy)?;

    // Give the copy the original's attributes before the audit. File capabilities put the loader in
    // its secure mode, which changes where it searches.
    let finished = draft.finish()?;
    if let Some(mut report) = report_if_broken(&copy, subject)? {
        report.rename(&copy, &subject.path);
        return Ok(FixOutcome::Unfixable(report));
    }

    if !is_dry_run {
        finished.put_in_place()?;
    }
    Ok(FixOutcome::Changed(describe_changes(&subject.object, &edit)))
}

/// Whether the edit is unnecessary: no directory was added, no dependency changes, and the search
/// path stays the same.
fn changes_nothing(resolved: &ResolvedCase<'_>, edit: &ElfEdit) -> bool {
    let old_search_path = resolved.case.subject.object.search_path_text().unwrap_or_default();
    resolved.added_dirs.is_empty()
        && edit.unpin_needed.is_empty()
        && old_search_path == edit.search_path.as_bytes()
}

fn describe_changes(original: &Object, edit: &ElfEdit) -> Vec<String> {
    let mut changes = vec![format!("the rpath is `{}`", edit.search_path)];
    for name in &edit.add_needed {
        changes.push(format!("{name} is a direct dependency, since its opener cannot reach it"));
    }
    for entry in original.search_path().filter(|entry| is_unsafe(entry)) {
        changes.push(format!("the unsafe entry `{}` is dropped", lossy(entry)));
    }
    changes
}

/// Whether a search path entry depends on the working directory, or is a directory of link-time
/// stubs.
fn is_unsafe(entry: &[u8]) -> bool {
    tokens::is_relative(entry) || Path::new(&lossy(entry)).ends_with("stubs")
}

/// Builds the new search path: the safe entries of the old search path, followed by each added
/// directory that is neither on the old path nor a system directory.
fn new_search_path(ResolvedCase { case, added_dirs }: &ResolvedCase<'_>) -> Result<String> {
    let mut entries = Vec::new();
    for entry in case.process.root().search_path() {
        if !is_unsafe(entry) {
            let entry = str::from_utf8(entry).context("its search path is not UTF-8")?;
            push_unique(&mut entries, entry.to_owned());
        }
    }

    for dir in added_dirs {
        if !is_on_search_path(case, dir) && !is_system_dir(dir) {
            push_unique(&mut entries, entry_for(case, dir)?);
        }
    }
    Ok(entries.join(":"))
}

fn is_on_search_path(case: &Case<'_>, dir: &Path) -> bool {
    let real_dir = files::real(dir);
    case.search_dirs().iter().any(|entry| files::real(&entry.dir) == real_dir)
}

/// Returns the rpath entry for `dir`. If `dir` and the file are in the same cargo profile
/// directory, such as `target/release`, the entry is relative to `$ORIGIN`, so that both can move
/// together.
fn entry_for(case: &Case<'_>, dir: &Path) -> Result<String> {
    let (file, real_dir) = (files::real(&case.subject.path), files::real(dir));

    if let Some(profile_dir) = profile_dir_of(&file)
        && real_dir.starts_with(profile_dir)
        && let Some(relative) = relative_path_in_one_tree(dir_of(&file), &real_dir)
    {
        return Ok(format!("$ORIGIN/{}", rpath_entry(&relative)?));
    }
    Ok(rpath_entry(dir)?)
}
