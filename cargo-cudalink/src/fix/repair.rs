//! `fix`: give a built file the search path that it lacks.

use super::edit::Edit;
use super::resolve::resolve;
use crate::audit::{
    self, Case, InstallationIndex, Level, Policy, Report, Subject, is_stub, is_vendor_file, rules,
};
use crate::error::Failure;
use crate::helper::host::files::{self, dir_of, name_of};
use crate::helper::link::search_path::{entry_for, is_system_dir};
use crate::helper::text::push_unique;
use crate::inputs::Inputs;
use crate::loader::{LoadOptions, ObjectId, Via, tokens};
use crate::text::{display_path, lossy};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};

#[derive(Debug)]
pub enum Fixed {
    Unchanged,
    /// What was done, a line each.
    Changed(Vec<String>),
    /// The file stays as it was, because it would still not load.
    Beyond(Report),
}

pub fn fix(
    subject: &Subject,
    installations: &InstallationIndex,
    is_dry_run: bool,
) -> Result<Fixed> {
    ensure!(
        !is_vendor_file(&subject.path),
        Failure::new(
            "it is a vendor's library, which must stay unmodified",
            "fix the program that loads it"
        )
    );
    let (resolved, dirs) = resolve(subject, installations)?;
    if subject.object.pe().is_some() {
        return place_dlls(subject, &resolved, installations, is_dry_run);
    }
    let mut edit =
        Edit { search_path: search_path(&resolved, &dirs)?, ..Edit::unpinning(&subject.object) };
    edit.rename_needed.retain(|(path, _)| !Path::new(path).exists());
    let old = subject.object.runpath().or(subject.object.rpath()).unwrap_or_default();
    if dirs.is_empty() && edit.rename_needed.is_empty() && old == edit.search_path.as_bytes() {
        return Ok(still_broken(&subject.path, subject, installations)?
            .map_or(Fixed::Unchanged, Fixed::Beyond));
    }
    let file = files::real(&subject.path);
    let metadata = file.metadata()?;
    ensure!(
        !metadata.permissions().readonly(),
        Failure::new("it is read-only", "make it writable, or fix a copy")
    );
    // The copy lies beside the file, so that `$ORIGIN` means the same for both.
    let copy = tempfile::Builder::new()
        .prefix(".cudalink-")
        .suffix(&format!("-{}", name_of(&file)))
        .tempfile_in(dir_of(&file));
    let copy = copy
        .with_context(|| format!("cannot write in {}", display_path(dir_of(&file))))?
        .into_temp_path();
    write_copy(subject, &mut edit, &resolved, &copy, installations)?;
    if let Some(mut report) = still_broken(&copy, subject, installations)? {
        report.rename(&copy, &subject.path);
        return Ok(Fixed::Beyond(report));
    }
    if !is_dry_run {
        hand_over(&copy, &metadata)?;
        std::fs::File::open(&copy)?.sync_all()?;
        copy.persist(&file)?;
    }
    let added = edit
        .add_needed
        .iter()
        .map(|name| format!("{name} is a direct dependency, since its opener cannot reach it"));
    Ok(Fixed::Changed(
        [format!("the rpath is `{}`", edit.search_path)].into_iter().chain(added).collect(),
    ))
}

/// Gives the copy the original's owner and mode. Under another owner, a setuid bit would grant other rights.
fn hand_over(copy: &Path, original: &std::fs::Metadata) -> Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, chown};
        let is_same_owner = chown(copy, Some(original.uid()), Some(original.gid())).is_ok();
        ensure!(
            is_same_owner || original.mode() & 0o6000 == 0,
            Failure::new("it is setuid or setgid, and another user's", "fix it as that user")
        );
    }
    Ok(std::fs::set_permissions(copy, original.permissions())?)
}

/// Writes the edited file. What a library cannot reach through any path is made a direct dependency.
pub fn write_copy(
    subject: &Subject,
    edit: &mut Edit,
    resolved: &Case<'_>,
    copy: &Path,
    installations: &InstallationIndex,
) -> Result<()> {
    let write = |edit: &Edit| {
        std::fs::write(copy, subject.object.bytes())
            .with_context(|| format!("cannot write {}", display_path(copy)))?;
        edit.apply(&subject.object, copy)
    };
    write(edit)?;
    let inputs = Inputs::of_path(copy, loading_policy(subject), installations)?;
    let edited = Subject { facts: subject.facts.clone(), ..inputs.subjects[0].clone() };
    edit.add_needed = unreached(&Case::load(&edited, &LoadOptions::default())?, resolved);
    if edit.add_needed.is_empty() {
        return Ok(());
    }
    // The first copy is still mapped, so it must not be written over.
    std::fs::remove_file(copy)?;
    write(edit)
}

fn unreached(case: &Case<'_>, resolved: &Case<'_>) -> Vec<String> {
    let on_path = |name: &str| {
        case.process
            .own_search_dirs(ObjectId::ROOT)
            .iter()
            .any(|place| place.dir.join(name).is_file())
    };
    let mut names = Vec::new();
    let misses = case.faults().filter(|request| {
        request.requester != ObjectId::ROOT
            && resolved.process.object_named(&request.name).is_some()
    });
    misses
        .map(|request| request.name.to_string_lossy().into_owned())
        .filter(|name| on_path(name))
        .for_each(|name| push_unique(&mut names, name));
    names
}

/// The sound entries that it has, and then the new ones.
fn search_path(case: &Case<'_>, dirs: &[PathBuf]) -> Result<String> {
    let process = &case.process;
    let is_stubs = |entry: &[u8]| Path::new(&lossy(entry)).ends_with("stubs");
    let mut entries = Vec::new();
    for entry in
        process.root().search_path().filter(|entry| !tokens::is_relative(entry) && !is_stubs(entry))
    {
        push_unique(
            &mut entries,
            String::from_utf8(entry.to_vec()).context("its search path is not UTF-8")?,
        );
    }
    let is_listed = |dir: &&PathBuf| {
        process
            .own_search_dirs(ObjectId::ROOT)
            .iter()
            .any(|place| files::real(&place.dir) == files::real(dir))
    };
    for dir in dirs.iter().filter(|dir| !is_listed(dir) && !is_system_dir(dir)) {
        push_unique(&mut entries, entry_for(dir)?);
    }
    Ok(entries.join(":"))
}

/// Only what bears on whether it loads.
pub fn loading_policy(subject: &Subject) -> Policy {
    let Policy { allow, load, allow_undefined, sysroot, .. } = (*subject.policy).clone();
    Policy { allow, load, allow_undefined, sysroot, ..Policy::default() }
}

fn still_broken(
    file: &Path,
    subject: &Subject,
    installations: &InstallationIndex,
) -> Result<Option<Report>> {
    let report = audit::audit(
        &Inputs::of_path(file, loading_policy(subject), installations)?,
        installations,
    )?;
    let is_broken = report.findings().any(|(_, finding)| {
        finding.level == Level::Error && finding.code != &rules::BUILD_DIR_PATH
    });
    Ok(is_broken.then_some(report))
}

/// Windows has no search path to set, so the DLLs go beside the program.
fn place_dlls(
    subject: &Subject,
    resolved: &Case<'_>,
    installations: &InstallationIndex,
    is_dry_run: bool,
) -> Result<Fixed> {
    let process = &resolved.process;
    let is_lacking = |index: &ObjectId| {
        matches!(resolved.found_via(*index), Some((Via::LibraryPath, _)))
            && !is_stub(&process.objects[*index].object)
    };
    let is_hopeless =
        resolved.faults().any(|request| resolved.severity(request.group) == Level::Error);
    let mut done = Vec::new();
    for dll in process
        .library_ids()
        .filter(|index| !is_hopeless && is_lacking(index))
        .map(|index| &process.objects[index].path)
    {
        let beside = process.objects[ObjectId::ROOT].origin.join(&*name_of(dll));
        ensure!(
            !beside.exists(),
            Failure::new(
                format!("{} is in the way, and cannot be loaded", display_path(&beside)),
                "remove it"
            )
        );
        if !is_dry_run {
            crate::bundle::output_dir::copy(dll, &beside, None)?;
        }
        done.push(format!("{} is beside it, from {}", name_of(dll), display_path(dir_of(dll))));
    }
    Ok(
        match still_broken(&subject.path, subject, installations)?
            .filter(|_| !is_dry_run || done.is_empty())
        {
            Some(report) => Fixed::Beyond(report),
            None if done.is_empty() => Fixed::Unchanged,
            None => Fixed::Changed(done),
        },
    )
}
