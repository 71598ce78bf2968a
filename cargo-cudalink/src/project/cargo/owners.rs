//! Finds the package whose audit policy applies to a file that the user names by its path.
//!
//! The file is matched to a package by its name and not by its directory, because built files are
//! often copied elsewhere.

use super::cuda_feature::CudaFeature;
use super::flags::{BuildFlags, CargoFlags};
use super::package_spec::members_named;
use crate::helper::manifest::{Manifest, workspace};
use crate::helper::util::files;
use anyhow::Result;
use cargo_metadata::{CrateType, Package, Target};
use itertools::Itertools;
use std::path::{Path, PathBuf};

/// Cargo ends the name of a file in `deps` with this many hexadecimal digits.
const HASH_LENGTH: usize = 16;

/// The packages that a file may belong to. The default value has none.
#[derive(Debug, Default)]
pub struct Owners {
    /// The members of the workspace, or only the members that `-p` names.
    members: Vec<Package>,
    /// The manifest that applies to a file if no member builds that file.
    fallback: Option<PathBuf>,
    /// The directories that `fallback` applies in. If the list is empty, it applies everywhere.
    project_dirs: Vec<PathBuf>,
    /// The workspace's manifest and cargo's error, if cargo could not list the members.
    pub failure: Option<(PathBuf, String)>,
}

impl Owners {
    /// Asks cargo for the members of the workspace that the flags refer to. Outside a project,
    /// there are no owners.
    pub fn read(flags: &CargoFlags, build: &BuildFlags) -> Result<Self> {
        let Some(manifest) = flags.manifest()? else { return Ok(Self::default()) };
        let manifest_dir = files::dir_of(&manifest);
        let mut owners = Self::default();
        let mut project_dirs = vec![manifest_dir.to_owned()];
        project_dirs.extend(build.target_dir.clone());

        match flags.metadata_command(&[]).no_deps().exec() {
            Ok(metadata) => {
                project_dirs.push(metadata.workspace_root.into());
                project_dirs.push(metadata.target_directory.into());
                project_dirs.extend(metadata.build_directory.map(PathBuf::from));
                owners.members = metadata.packages;
            }
            Err(cause) if workspace::has_members(manifest_dir) => {
                owners.failure = Some((manifest.clone(), cause.to_string()));
            }
            // Ignore the error. The manifest lists no members, so it is the only possible owner,
            // and becomes the fallback below.
            Err(_) => {}
        }

        let specs = &flags.workspace.package;
        if !specs.is_empty() && !owners.members.is_empty() {
            let named = members_named(specs, &owners.members.iter().collect_vec())?;
            owners.fallback = Some(named[0].manifest_path.clone().into());
            owners.members = named.into_iter().cloned().collect();
            return Ok(owners);
        }

        // A manifest that the user named applies to every file, wherever that file is.
        if flags.manifest_path.is_none() {
            owners.project_dirs = project_dirs.iter().map(|dir| files::real(dir)).collect();
        }
        owners.fallback = Some(manifest);
        Ok(owners)
    }

    /// Returns the manifest of the member that builds a file of this name.
    pub fn builder_of(&self, file: &Path) -> Option<&Path> {
        let name = with_underscores(&files::name_of(file));
        let builder = (self.members.iter().find(|member| builds_file(member, &name)))
            .or_else(|| self.members.iter().find(|member| builds_test(member, &name)))?;
        Some(builder.manifest_path.as_std_path())
    }

    /// Finds the feature behind which the package of `manifest` has CUDA. For the manifest of a
    /// workspace that is no package, any member's counts.
    pub fn cuda_feature(&self, manifest: &Path) -> Result<Option<CudaFeature>> {
        let own = self.members.iter().find(|member| member.manifest_path == manifest);
        for package in own.map_or(self.members.as_slice(), std::slice::from_ref) {
            if package.features.is_empty() {
                continue;
            }
            let manifest = Manifest::read(files::dir_of(package.manifest_path.as_ref()))?;
            let feature = CudaFeature::detect(package, manifest.build_settings()?.feature, &[]);
            if feature.is_some() {
                return Ok(feature);
            }
        }
        Ok(None)
    }

    /// Returns the manifest for a path that no member builds. If `-p` or `--manifest-path` is
    /// given, that is the manifest which the flag selects. Otherwise it is the current project's
    /// manifest, but only if the path is inside that project.
    pub fn project_of(&self, path: &Path) -> Option<&Path> {
        let manifest = self.fallback.as_deref()?;
        let dir = files::real(if path.is_dir() { path } else { files::dir_of(path) });

        let is_inside = self.project_dirs.iter().any(|root| dir.starts_with(root));
        (is_inside || self.project_dirs.is_empty()).then_some(manifest)
    }
}

/// Whether a package builds a wheel, a program or a shared library of this name. The name must
/// have been through [`with_underscores`].
fn builds_file(package: &Package, file_name: &str) -> bool {
    let (stem, extensions) = file_name.split_once('.').unwrap_or((file_name, ""));
    if extensions.ends_with(".whl") {
        // The stem of `my_app_1.2.0_py3_none_any.whl` is the package's name and the major version.
        let name = stem.rsplit_once('_').map(|(name, _major)| name);
        return name == Some(&with_underscores(&package.name));
    }

    let stem = without_hash(stem);
    let is_program = matches!(extensions, "" | "exe");
    package.targets.iter().any(|target| {
        let name = with_underscores(&target.name);
        if is_program {
            stem == name && target.crate_types.contains(&CrateType::Bin)
        } else {
            is_shared_library(target) && (stem == name || stem.strip_prefix("lib") == Some(&name))
        }
    })
}

/// Whether a package builds a test program of this name. Cargo can build a test program for every
/// kind of target, and names it `<target>-<hash>`.
fn builds_test(package: &Package, file_name: &str) -> bool {
    let file_name = file_name.trim_end_matches(".exe");
    let stem = without_hash(file_name);
    let has_hash = stem != file_name;
    has_hash && package.targets.iter().any(|target| with_underscores(&target.name) == stem)
}

/// Replaces hyphens with underscores, because cargo does so in the names of some files.
fn with_underscores(name: &str) -> String {
    name.replace('-', "_")
}

/// Strips cargo's hash from a stem such as `app_0123456789abcdef`.
fn without_hash(stem: &str) -> &str {
    match stem.rsplit_once('_') {
        Some((name, suffix)) if is_hash(suffix) => name,
        _ => stem,
    }
}

fn is_hash(text: &str) -> bool {
    text.len() == HASH_LENGTH && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether a target is built as a `cdylib` or a `dylib`.
pub(super) fn is_shared_library(target: &Target) -> bool {
    target.crate_types.iter().any(|kind| matches!(kind, CrateType::CDyLib | CrateType::DyLib))
}
