//! Which package's policy applies to a file that is named by its path.

use super::flags::CargoFlags;
use crate::helper::host::files;
use anyhow::Result;
use cargo_metadata::{Metadata, Package};
use std::cell::OnceCell;
use std::path::{Path, PathBuf};

/// `target/<triple>/<profile>/examples` is the deepest directory with artifacts.
const MAX_DEPTH_IN_TARGET_DIR: usize = 4;

#[derive(Debug)]
pub struct Owners<'f> {
    flags: &'f CargoFlags,
    /// The manifest that cargo would use here.
    manifest: Option<PathBuf>,
    workspace: OnceCell<Option<Metadata>>,
}

impl<'f> Owners<'f> {
    pub fn new(flags: &'f CargoFlags) -> Result<Self> {
        Ok(Self { flags, manifest: flags.manifest()?, workspace: OnceCell::new() })
    }

    /// The manifest of the member that `-p` names, or of the one that builds a file of this name,
    /// or else of the project here if that holds the file.
    pub fn manifest_for(&self, path: &Path) -> Option<PathBuf> {
        let here = self.manifest.as_ref()?;
        let dir = files::real(if path.is_dir() { path } else { files::dir_of(path) });
        let is_below = |root: &Path| dir.starts_with(files::real(root));
        let named = &self.flags.workspace.package;

        // Asking cargo takes longer than a whole audit, so that is done only where it can matter.
        let mut is_in_project = is_below(files::dir_of(here));
        if (is_in_target_dir(&dir) || !named.is_empty())
            && let Some(workspace) = self.workspace()
        {
            is_in_project = is_below(workspace.workspace_root.as_ref())
                || is_below(workspace.target_directory.as_ref());

            let members = || workspace.packages.iter();
            let mut owner = members().find(|member| named.contains(&member.name.to_string()));
            if owner.is_none() && is_in_project {
                owner = members().find(|member| builds_file_named_like(member, path));
            }
            if let Some(owner) = owner {
                return Some(owner.manifest_path.clone().into());
            }
        }
        (is_in_project || self.flags.manifest_path.is_some()).then(|| here.clone())
    }

    fn workspace(&self) -> Option<&Metadata> {
        self.workspace
            .get_or_init(|| self.flags.metadata_command(&[]).no_deps().exec().ok())
            .as_ref()
    }
}

fn is_in_target_dir(dir: &Path) -> bool {
    dir.ancestors().take(MAX_DEPTH_IN_TARGET_DIR).any(|it| it.join(".rustc_info.json").exists())
}

fn builds_file_named_like(package: &Package, file: &Path) -> bool {
    let name = files::name_of(file).replace('-', "_");
    let stem = name.split('.').next().unwrap_or_default();

    let mut targets = package.targets.iter().map(|target| target.name.replace('-', "_"));
    targets.any(|target| stem == target || stem.strip_prefix("lib") == Some(&target))
}
