//! Detecting what kind of input each path on the command line is, and adding the input.

use super::collection::{InputPurpose, Inputs};
use super::locked::LockedCuda;
use super::policies::Policies;
use super::{archive, cargo_build, directory, file, packed, unpack, wheel, wheelhouse};
use crate::audit::{Policy, Unjudged, WhyUnjudged};
use crate::helper::host::FileSource;
use crate::helper::needs::TargetFlags;
use crate::helper::util::files::name_of;
use crate::project::cargo::{BuildFlags, CargoFlags, Owners};
use crate::project::installation_index::InstallationIndex;
use crate::util::error::Failure;
use crate::util::text::{display_path, some_of};
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// What the command line says about the files to judge.
#[derive(Debug, Default)]
pub struct InputRequest {
    /// The paths that the user named. If there are none, the project is built, and its artifacts
    /// are judged.
    pub paths: Vec<PathBuf>,
    /// The values of `--entry`: the only files to judge in an image, an archive or a directory.
    pub entries: Vec<String>,
    /// Whether `--no-verify` is given, so that images are not checked against their digests.
    pub skips_digests: bool,
    pub flags: CargoFlags,
    pub build: BuildFlags,
    /// The policy from the command line's flags. Its `target` field is ignored, because the target
    /// is resolved from `target_flags`.
    pub policy: Policy,
    pub target_flags: TargetFlags,
    /// The directory that `bundle` copies the files to.
    pub output_dir: Option<PathBuf>,
    pub purpose: InputPurpose,
}

/// Finds and opens all files that `request` asks for. If it names no path, this builds the project.
pub fn gather(request: &InputRequest) -> Result<Inputs> {
    let InputRequest { paths, entries, flags, build, purpose, .. } = request;
    ensure!(
        entries.is_empty() || paths.iter().any(|path| path.is_dir() || packed::is_packed(path)),
        "--entry names a file in an image, an archive or a directory, and none is given"
    );

    let mut inputs = Inputs::new(Rc::new(InstallationIndex::new(flags)));
    inputs.purpose = *purpose;
    inputs.entries = entries.clone();
    inputs.image_selector.target = flags.target.clone();
    inputs.image_selector.skips_digests = request.skips_digests;

    if paths.is_empty() {
        inputs.policies = Policies::new(request, Owners::default())?;
        inputs.locked = LockedCuda::for_build(flags)?;
        cargo_build::add(&mut inputs, flags, build)?;
        return Ok(inputs);
    }

    inputs.locked = LockedCuda::for_named_files(flags)?;
    if let Some(locked) = &inputs.locked {
        locked.warn_of_static_libraries();
    }
    read_workspace_policies(&mut inputs, request)?;
    for path in paths {
        ensure!(!is_stream(path), refuse_stream(path));
        let path = std::path::absolute(path)
            .with_context(|| format!("cannot use the path `{}`", path.display()))?;
        add_path(&mut inputs, &path)?;
    }
    add_wheels(&mut inputs, &paths[0])?;
    Ok(inputs)
}

/// Gathers the input at one absolute path, without looking for a project around it. The fuzzers use
/// this, because asking cargo about a project is too slow for them.
pub fn gather_one(path: &Path) -> Result<Inputs> {
    let mut inputs = Inputs::new(Rc::new(InstallationIndex::new(&CargoFlags::default())));
    add_path(&mut inputs, path)?;
    add_wheels(&mut inputs, path)?;
    Ok(inputs)
}

/// Asks cargo which package builds which file, so that a file gets its package's policy. If cargo
/// fails, the report gets a warning.
fn read_workspace_policies(inputs: &mut Inputs, request: &InputRequest) -> Result<()> {
    let mut owners = Owners::read(&request.flags, &request.build)?;
    let failure = owners.failure.take();
    inputs.policies = Policies::new(request, owners)?;

    if let Some((manifest, cause)) = failure {
        let policy = inputs.policies.for_named_path(&manifest)?;
        let why = WhyUnjudged::UnknownMembers(cause);
        inputs.unjudged.push(Unjudged { path: manifest, why, policy });
    }
    Ok(())
}

/// Adds the input at an absolute path. Fails if the input has nothing to judge.
fn add_path(inputs: &mut Inputs, path: &Path) -> Result<()> {
    let policy = inputs.policies.for_named_path(path)?;
    let machine = inputs.machine_for(&policy)?;
    let (count_before, archives_before) = (inputs.count(), inputs.unopened_archives.len());

    if unpack::is_wheel(&machine.files, path) {
        wheel::add(inputs, path, &policy)?;
    } else if packed::is_packed(path) {
        archive::add(inputs, path, &policy)?;
    } else if machine.files.is_dir(path) {
        directory::add(inputs, path, &policy)?;
    } else if !machine.files.exists(path) && is_named_like_image(path) {
        bail!(Failure::new(
            format!("cannot audit {}: it does not exist", display_path(path)),
            "an image must be a file; save it with `docker save --output image.tar NAME`"
        ));
    } else {
        file::add(inputs, path, &policy)?;
    }

    // Adding nothing is fine if an earlier path has already added the files below this path.
    let is_added = inputs.count() > count_before
        || inputs.subjects.iter().any(|subject| subject.path.starts_with(path));
    if is_added {
        Ok(())
    } else {
        Err(nothing_to_audit(path, &inputs.unopened_archives[archives_before..]))
    }
}

/// Adds the members of all wheels. Fails if there is then nothing to judge at all. A wheel without
/// binaries is fine among others, because it may be one of their requirements.
fn add_wheels(inputs: &mut Inputs, first_path: &Path) -> Result<()> {
    wheelhouse::add_waiting_wheels(inputs)?;
    ensure!(inputs.count() > 0, nothing_to_audit(first_path, &[]));
    Ok(())
}

/// Makes the error for an input without binaries. `archives` are the archives in that input.
fn nothing_to_audit(path: &Path, archives: &[PathBuf]) -> anyhow::Error {
    let name = display_path(path);
    if archives.is_empty() {
        return anyhow!("nothing to audit: {name} holds no program or shared library");
    }

    let listed = some_of(archives.iter().map(display_path), 5);
    let help = if path.is_dir() {
        "name the archives on the command line"
    } else {
        "unpack it, and name the archives on the command line"
    };
    Failure::new(format!("nothing to audit: {name} holds only archives: {listed}"), help).into()
}

/// Whether a path means standard input, or is a pipe such as the shell's `<(command)` gives.
fn is_stream(path: &Path) -> bool {
    let is_special =
        path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir());
    path == Path::new("-")
        || (is_special && (path == Path::new("/dev/stdin") || path.starts_with("/dev/fd")))
}

fn refuse_stream(path: &Path) -> Failure {
    Failure::new(
        format!("cannot audit `{}`: standard input and other pipes are not read", path.display()),
        "write it to a file, as with `docker save --output image.tar NAME`, and name that",
    )
}

/// Whether a path looks like the name of an image in Docker's own store, such as `app:latest`.
fn is_named_like_image(path: &Path) -> bool {
    let name = name_of(path);
    name.contains(':') && !name.contains(char::is_whitespace)
}
