//! Growing an ELF file is patchelf's job. It writes through hard links, so it only ever gets a copy.

use super::edit::Edit;
use crate::error::Failure;
use crate::loader::Object;
use anyhow::{Context, Result, bail, ensure};
use cudalink_build::Version;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const HOW_TO_GET: &str = "install patchelf 0.19 or later, as with `pip install 'patchelf>=0.19'`, or name one in PATCHELF";

/// Releases before 0.14 fail on large files, 0.17.0 breaks executables, and 0.18.0 misaligns segments.
fn corrupts_files(version: Version) -> bool {
    version < Version::new(&[0, 14])
        || matches!(version.parts(), [0, 17 | 18] | [0, 17 | 18, 0, ..])
}

/// The newest sound one.
fn find() -> Result<PathBuf> {
    let on_path = || {
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
            .map(|dir| dir.join("patchelf"))
            .collect()
    };
    let programs: Vec<PathBuf> = std::env::var_os("PATCHELF")
        .filter(|name| !name.is_empty())
        .map_or_else(on_path, |name| vec![name.into()]);
    let version = |program: PathBuf| {
        let output = Command::new(&program).arg("--version").output().ok()?;
        Some((
            String::from_utf8_lossy(&output.stdout)
                .split_whitespace()
                .find_map(Version::leading)?,
            program,
        ))
    };
    let (bad, sound): (Vec<_>, Vec<_>) =
        programs.into_iter().filter_map(version).partition(|(version, _)| corrupts_files(*version));
    match (sound.into_iter().max(), bad.first()) {
        (Some((_, program)), _) => Ok(program),
        (None, Some((version, program))) => bail!(Failure::new(
            format!("{} is patchelf {version}, which is known to corrupt files", program.display()),
            HOW_TO_GET
        )),
        (None, None) if std::env::var_os("PATCHELF").is_some_and(|name| !name.is_empty()) => {
            bail!(Failure::new("there is no patchelf that runs where PATCHELF points", HOW_TO_GET))
        }
        (None, None) => bail!(Failure::new(
            "the change does not fit in the file as it is, and there is no patchelf to make room",
            HOW_TO_GET
        )),
    }
}

pub fn apply(edit: &Edit, original: &Object, copy: &Path) -> Result<()> {
    let program = find()?;
    // One change for each run: older releases mishandle several at once.
    let run = |args: &[&str]| {
        let output =
            Command::new(&program).args(args).arg(copy).output().context("cannot run patchelf")?;
        ensure!(
            output.status.success(),
            "patchelf failed ({}): {}",
            output.status,
            String::from_utf8_lossy(&output.stderr).trim()
        );
        Ok(())
    };
    edit.rename_needed.iter().try_for_each(|(old, new)| run(&["--replace-needed", old, new]))?;
    edit.add_needed.iter().try_for_each(|name| run(&["--add-needed", name]))?;
    // Setting a path overwrites the old string in place, even if a symbol's name shares it.
    if original.runpath().or(original.rpath()).is_some() {
        run(&["--remove-rpath"])?;
    }
    if edit.search_path.is_empty() {
        Ok(())
    } else {
        run(&["--force-rpath", "--set-rpath", &edit.search_path])
    }
}
