//! A directory, whose programs and libraries ship together.

use super::collection::Inputs;
use super::file;
use crate::audit::{Policy, Subject, UnpackedWheel};
use crate::helper::binary::BinaryError;
use crate::helper::catalog::FileName;
use crate::helper::host::files::{dir_of, name_of};
use crate::loader::{Files, Opened};
use crate::text::display_path;
use anyhow::{Context, Result, bail, ensure};
use goblin::elf::header::{ELFMAG, SELFMAG};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use walkdir::WalkDir;

#[derive(Debug)]
pub(super) struct Directory<'a> {
    pub path: Rc<Path>,
    /// What the user named, for messages.
    pub named: &'a Path,
    pub wheel: Option<Rc<UnpackedWheel>>,
}

pub(super) fn add(inputs: &mut Inputs, path: &Path, policy: &Rc<Policy>) -> Result<()> {
    add_members(inputs, &Directory { path: path.into(), named: path, wheel: None }, policy)
}

/// Adds one file as a member of a directory, whatever else is in there.
pub fn add_one_member(inputs: &mut Inputs, dir: &Path, path: &Path, policy: Policy) -> Result<()> {
    let subject = file::subject(inputs, path, &Rc::new(policy))?;
    inputs.subjects.push(Subject { dir: Some(dir.into()), ..subject });
    Ok(())
}

pub(super) fn add_members(
    inputs: &mut Inputs,
    dir: &Directory<'_>,
    policy: &Rc<Policy>,
) -> Result<()> {
    let machine = inputs.machine_for(policy)?;
    let files = &machine.files;
    let mut has_members = inputs.subjects.iter().any(|subject| subject.path.starts_with(&dir.path));

    for path in possible_binaries(files, dir)? {
        match files.open(&path) {
            Opened::Object(object) if object.is_loadable() => {
                let subject = file::subject(inputs, &path, policy)?;
                if inputs.known_members.insert((object.id, dir_of(&files.real(&path)).to_owned())) {
                    let (dir, wheel) = (Some(dir.path.clone()), dir.wheel.clone());
                    inputs.subjects.push(Subject { dir, wheel, ..subject });
                    has_members = true;
                }
            }
            Opened::Damaged { head, why } if should_be_binary(&path, &head, &why) => {
                inputs.damaged.push((path, why));
                has_members = true;
            }
            Opened::Absent if path.exists() => {
                bail!("cannot audit {}: {}", display_path(&path), file::why_absent(&path))
            }
            _ => {}
        }
    }

    let named = display_path(dir.named);
    ensure!(has_members, "nothing to audit: {named} holds no program or shared library");
    Ok(())
}

/// Symlinks come last, so that a file is judged under its own name.
fn possible_binaries(files: &Files, dir: &Directory<'_>) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    let mut symlinks = Vec::new();

    for entry in WalkDir::new(&dir.path).sort_by_file_name() {
        let entry = entry.with_context(|| format!("cannot audit {}", display_path(dir.named)))?;
        if entry.file_type().is_dir() || !may_be_binary(files, entry.path()) {
            continue;
        }
        // An unpacked wheel's only symlinks are those to the packages beside it.
        if !entry.path_is_symlink() {
            paths.push(entry.into_path());
        } else if dir.wheel.is_none() {
            symlinks.push(entry.into_path());
        }
    }
    Ok([paths, symlinks].concat())
}

/// Reads only the magic number, so that a tree of headers and scripts is not mapped file by file.
fn may_be_binary(files: &Files, path: &Path) -> bool {
    if is_named_like_binary(path) {
        return true;
    }
    let real = files.real(path);
    if !real.is_file() {
        return false;
    }

    let mut magic = [0; SELFMAG];
    let is_unreadable = File::open(real).and_then(|mut file| file.read(&mut magic)).is_err();
    is_unreadable || magic == *ELFMAG
}

fn should_be_binary(path: &Path, head: &[u8], why: &BinaryError) -> bool {
    match why {
        _ if head.starts_with(ELFMAG) => true,
        BinaryError::Directory => false,
        // A linker script named like a library is ordinary, though not under a soname.
        BinaryError::Text if !name_of(path).contains(".so.") => false,
        _ => is_named_like_binary(path),
    }
}

fn is_named_like_binary(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    FileName::parse(&name_of(path)).is_some()
        || ["so", "exe", "pyd", "node"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}
