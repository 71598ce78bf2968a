//! One program or shared library as an input.

use super::collection::{InputPurpose, Inputs};
use crate::audit::{Policy, Subject};
use crate::helper::util::files;
use crate::loader::{Files, LoaderSystem, Object, Opened};
use crate::project::installation_index::InstallationIndex;
use crate::util::text::display_path;
use anyhow::{Context, Result, bail};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// Adds a file that the user named.
pub(super) fn add(inputs: &mut Inputs, path: &Path, policy: &Rc<Policy>) -> Result<()> {
    let subject = open_subject(inputs, path, policy)?;
    inputs.subjects.push(subject);
    Ok(())
}

/// Opens a single file as a subject, for a caller that has no [`Inputs`].
pub fn open(path: &Path, policy: Policy, installations: &Rc<InstallationIndex>) -> Result<Subject> {
    let mut inputs = Inputs::new(installations.clone());
    open_subject(&mut inputs, &std::path::absolute(path)?, &Rc::new(policy))
}

/// Opens the file at `path` on the same machine as `subject`, with the parts of that subject's
/// policy that affect loading. The caches start empty, so files that were edited are read again.
pub fn open_like(subject: &Subject, path: &Path) -> Result<Subject> {
    let inputs = Inputs::new(subject.installations.clone());
    let machine = Rc::new(subject.machine.with_empty_cache());
    let policy = subject.policy.for_loading().into();

    open_subject_on(&inputs, machine, &std::path::absolute(path)?, &policy)
        .with_context(|| format!("cannot audit {}", display_path(path)))
}

/// Opens a file on the machine that `policy` names. The subject is not added to `inputs`.
pub(super) fn open_subject(
    inputs: &mut Inputs,
    path: &Path,
    policy: &Rc<Policy>,
) -> Result<Subject> {
    let machine = inputs.machine_for(policy)?;
    open_subject_on(inputs, machine, path, policy)
        .with_context(|| format!("cannot audit {}", display_path(path)))
}

/// Opens a file on `machine`. Errors do not name the file, so the caller must add its name.
pub(super) fn open_subject_on(
    inputs: &Inputs,
    machine: Rc<LoaderSystem>,
    path: &Path,
    policy: &Rc<Policy>,
) -> Result<Subject> {
    let path = with_real_sysroot_prefix(&machine.files, path);
    let object = open_loadable_object(&machine.files, &path)?;

    Ok(Subject {
        path,
        object,
        machine,
        installations: inputs.installations.clone(),
        packages: inputs.packages.clone(),
        policy: policy.clone(),
        has_own_policy: false,
        facts: None,
        dir: None,
        wheel: None,
        deb: None,
        starts: None,
        choice: None,
        opens_what_it_names: inputs.purpose == InputPurpose::Bundle,
    })
}

/// Rewrites `link/usr/bin/app` as `/real/sysroot/usr/bin/app`, where `link` is a symlink to the
/// sysroot. Absolute symlinks are resolved inside the sysroot only if the path starts with the
/// sysroot's real path.
fn with_real_sysroot_prefix(files: &Files, path: &Path) -> PathBuf {
    if let Some(sysroot) = files.sysroot()
        && !path.starts_with(sysroot)
        && let Some(alias) = path.ancestors().filter(|dir| files::real(dir) == sysroot).last()
        && let Ok(path_in_sysroot) = path.strip_prefix(alias)
    {
        return sysroot.join(path_in_sysroot);
    }
    path.to_owned()
}

fn open_loadable_object(files: &Files, path: &Path) -> Result<Rc<Object>> {
    match files.open(path) {
        Opened::Object(object) if object.is_truncated() => bail!("it is truncated"),
        Opened::Object(object) if object.is_loadable() => Ok(object),
        Opened::Object(_) => bail!("it is neither a program nor a shared library"),
        Opened::Damaged { why, .. } | Opened::Failed(why) => bail!("{why}"),
        Opened::Absent => bail!(why_absent(files, path)),
    }
}

/// Explains why opening `path` gave [`Opened::Absent`].
pub(super) fn why_absent(files: &Files, path: &Path) -> String {
    if let Some(target) = files.dangling_target(path) {
        return format!("it is a dangling symlink to {}", target.display());
    }
    match files.content(path) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => cause.to_string(),
        _ => "it does not exist".to_owned(),
    }
}
