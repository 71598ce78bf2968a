//! Finding each path's policy, which combines the command line with the manifest that applies.

use super::gather::InputRequest;
use crate::audit::{Policy, policy_text};
use crate::helper::discover::REQUIRE_VARIABLE;
use crate::helper::host::Host;
use crate::helper::manifest::{Manifest, TargetKeys};
use crate::helper::needs::{Job, Target, TargetFlags, TargetSources};
use crate::helper::util::files::dir_of;
use crate::project::cargo::{CargoFlags, Owners, config};
use crate::project::local_driver;
use anyhow::Result;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// Gives each path its policy, and reads each manifest once.
#[derive(Debug, Default)]
pub(super) struct Policies {
    /// The command line's policy, which a path gets if no manifest applies to it.
    pub from_flags: Rc<Policy>,
    /// Finds the package that builds a file, or the project that contains the file.
    owners: Owners,
    cargo_flags: CargoFlags,
    target_flags: TargetFlags,
    /// The directory that `bundle` copies the files to.
    output_dir: Option<PathBuf>,
    by_manifest: RefCell<FxHashMap<PathBuf, Rc<Policy>>>,
}

impl Policies {
    /// Resolves the command line's policy. Manifests are read only when a path needs them.
    pub fn new(request: &InputRequest, owners: Owners) -> Result<Self> {
        let host = config::process_host(&std::env::current_dir()?);
        let target = resolve_target(&request.target_flags, &host, &[])?;
        Ok(Self {
            from_flags: Rc::new(Policy {
                target,
                requires_cuda: host.setting_flag(REQUIRE_VARIABLE)?,
                ..request.policy.clone()
            }),
            owners,
            cargo_flags: request.flags.clone(),
            target_flags: request.target_flags.clone(),
            output_dir: request.output_dir.as_deref().map(std::path::absolute).transpose()?,
            by_manifest: RefCell::default(),
        })
    }

    /// Returns the policy of a path that the user named.
    ///
    /// The policy comes from the manifest of the first of these that exists: the package that
    /// builds the file, the project that contains the path, and the project that contains the
    /// output directory of `bundle`. The last gives a file the same policy that its bundled copy
    /// would get in an audit.
    pub fn for_named_path(&self, path: &Path) -> Result<Rc<Policy>> {
        let builder = if path.is_dir() { None } else { self.owners.builder_of(path) };
        let manifest = builder
            .or_else(|| self.owners.project_of(path))
            .or_else(|| self.owners.project_of(self.output_dir.as_ref()?));
        match manifest {
            Some(manifest) => self.for_manifest(manifest),
            None => Ok(self.from_flags.clone()),
        }
    }

    /// Returns the policy of a file in a directory, a wheel or an image. If a package of the
    /// workspace builds the file, this is that package's policy. Otherwise it is `inherited`.
    pub fn for_member(&self, path: &Path, inherited: &Rc<Policy>) -> Result<Rc<Policy>> {
        match self.owners.builder_of(path) {
            Some(manifest) => self.for_manifest(manifest),
            None => Ok(inherited.clone()),
        }
    }

    /// Returns the policy for the files that a package builds. `path` is the package's manifest.
    pub fn for_manifest(&self, path: &Path) -> Result<Rc<Policy>> {
        if let Some(known) = self.by_manifest.borrow().get(path) {
            return Ok(known.clone());
        }

        let manifest = Manifest::read(dir_of(path))?;
        let mut policy = policy_text::with_tables(&self.from_flags, manifest.audit_settings()?)?;
        let host = config::host(&self.cargo_flags, Some(dir_of(path)))?;
        policy.target = resolve_target(&self.target_flags, &host, &[manifest.target_keys()?])?;
        policy.requires_cuda = host.setting_flag(REQUIRE_VARIABLE)?;
        policy.cuda_feature = self.owners.cuda_feature(path)?;

        let policy = Rc::new(policy);
        self.by_manifest.borrow_mut().insert(path.to_owned(), policy.clone());
        Ok(policy)
    }
}

fn resolve_target(flags: &TargetFlags, host: &Host, keys: &[TargetKeys]) -> Result<Target> {
    let sources = TargetSources { flags, host, keys, detect_driver: local_driver::detect_branch };
    Ok(Target::resolve(Job::Audit, sources)?)
}
