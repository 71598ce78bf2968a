//! Which package's policy applies to a file that is named by its path.

use super::CargoFlags;
use crate::helper::host::files;
use anyhow::Result;
use cargo_metadata::{Metadata, MetadataCommand, Package};
use std::path::{Path, PathBuf};

#[derive(Debug)]
pub struct Owners<'f> {
    flags: &'f CargoFlags,
    manifest: Option<PathBuf>,
    /// Cargo is asked once, and only about what lies in a target directory.
    workspace: Option<Option<Metadata>>,
}

impl<'f> Owners<'f> {
    pub fn new(flags: &'f CargoFlags) -> Result<Self> {
        Ok(Self { flags, manifest: flags.manifest()?, workspace: None })
    }

    /// The member that builds a file of that name, else the project here if it holds the file.
    pub fn manifest_for(&mut self, path: &Path) -> Option<PathBuf> {
        let (here, flags) = (self.manifest.as_ref()?, self.flags);
        let dir = files::real(if path.is_dir() { path } else { files::dir_of(path) });
        let is_built = dir.ancestors().take(4).any(|dir| dir.join(".rustc_info.json").exists());
        let named = &flags.workspace.package;
        let read = || {
            let output =
                flags.command("metadata").args(["--no-deps", "--format-version=1"]).output();
            MetadataCommand::parse(String::from_utf8_lossy(&output.ok()?.stdout)).ok()
        };
        let workspace =
            (is_built || !named.is_empty()).then(|| &*self.workspace.get_or_insert_with(read));
        let Some(Some(workspace)) = workspace else {
            let is_inside =
                flags.manifest_path.is_some() || dir.starts_with(files::real(files::dir_of(here)));
            return is_inside.then(|| here.clone());
        };
        let is_inside = [&workspace.workspace_root, &workspace.target_directory]
            .iter()
            .any(|own| dir.starts_with(files::real(own.as_ref())));
        let name = files::name_of(path).replace('-', "_");
        let stem = name.split('.').next().unwrap_or_default();
        let builds_it = |package: &&Package| {
            let mut names = package.targets.iter().map(|target| target.name.replace('-', "_"));
            is_inside && names.any(|name| name == stem || Some(&*name) == stem.strip_prefix("lib"))
        };
        let members = || workspace.packages.iter();
        let owner = members()
            .find(|package| named.contains(&package.name.to_string()))
            .or_else(|| members().find(builds_it));
        let own = || (is_inside || flags.manifest_path.is_some()).then(|| here.clone());
        owner.map(|package| package.manifest_path.clone().into()).or_else(own)
    }
}
