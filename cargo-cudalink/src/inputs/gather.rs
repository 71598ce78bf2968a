//! Telling what kind of input each path is, and which policy applies to it.

use super::collection::Inputs;
use super::{cargo_build, directory, file, wheel};
use crate::audit::{Policy, policy_text};
use crate::cargo::{BuildFlags, CargoFlags, Owners};
use crate::installation_index::InstallationIndex;
use crate::loader::Files;
use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

#[derive(Debug)]
struct Kind {
    recognises: fn(&Files, &Path) -> bool,
    add: fn(&mut Inputs, &Path, &Rc<Policy>) -> Result<()>,
}

/// A path that is none of these is taken for a program or a library.
const KINDS: &[Kind] = &[
    Kind { recognises: wheel::recognises, add: wheel::add },
    Kind { recognises: Files::is_dir, add: directory::add },
];

/// With no path, this builds the project. `policy` is that of the command line.
pub fn gather(
    paths: &[PathBuf],
    flags: &CargoFlags,
    build: &BuildFlags,
    policy: &Policy,
) -> Result<Inputs> {
    let mut inputs = Inputs::new(Rc::new(InstallationIndex::new(flags)));
    if paths.is_empty() {
        cargo_build::add(&mut inputs, flags, build, policy)?;
        return Ok(inputs);
    }

    let owners = Owners::new(flags)?;
    let mut policies = FxHashMap::from_iter([(None, Rc::new(policy.clone()))]);
    for path in paths {
        let path = std::path::absolute(path)
            .with_context(|| format!("cannot use the path `{}`", path.display()))?;

        let manifest = owners.manifest_for(&path);
        if let Some(file) = &manifest
            && !policies.contains_key(&manifest)
        {
            policies.insert(manifest.clone(), Rc::new(policy_text::with_manifest(policy, file)?));
        }
        add(&mut inputs, &path, &policies[&manifest])?;
    }
    Ok(inputs)
}

fn add(inputs: &mut Inputs, path: &Path, policy: &Rc<Policy>) -> Result<()> {
    let machine = inputs.machine_for(policy)?;
    match KINDS.iter().find(|kind| (kind.recognises)(&machine.files, path)) {
        Some(kind) => (kind.add)(inputs, path, policy),
        None => file::add(inputs, path, policy),
    }
}
