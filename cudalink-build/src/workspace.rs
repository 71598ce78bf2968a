//! Finding the workspace that a package is a member of, without running cargo.
//!
//! The rules are those of `find_workspace_root` in cargo's `core/workspace.rs`.

use crate::error::Result;
use crate::host::files;
use crate::toml_file::TomlFile;
use serde::Deserialize;
use std::path::{Path, PathBuf};

/// Cargo leaves one of these in a crate that it has packaged, downloaded or vendored.
const MARKS_OF_PUBLISHED_CRATE: [&str; 2] = ["Cargo.toml.orig", ".cargo-checksum.json"];

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Manifest {
    package: PackageTable,
    workspace: Option<WorkspaceTable>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct PackageTable {
    /// The root of the workspace, if that is not above the package.
    workspace: Option<PathBuf>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct WorkspaceTable {
    members: Vec<PathBuf>,
    exclude: Vec<PathBuf>,
}

/// The directory of the workspace's manifest. A package outside any workspace is its own root.
pub fn root_of(package_dir: &Path) -> Result<PathBuf> {
    let own = read(package_dir)?;
    if own.workspace.is_some() || is_published(package_dir) {
        return Ok(package_dir.to_owned());
    }
    if let Some(root) = own.package.workspace {
        return Ok(files::real(&package_dir.join(root)));
    }

    for dir in package_dir.ancestors().skip(1) {
        // Cargo's home may be inside a project, whose members its checkouts are not.
        if dir.ends_with("git/checkouts") {
            break;
        }
        if let Some(workspace) = read(dir)?.workspace
            && !workspace.excludes(dir, package_dir)
        {
            return Ok(dir.to_owned());
        }
    }
    Ok(package_dir.to_owned())
}

/// Whether cargo has fetched the package from a registry or a repository.
pub fn is_fetched(package_dir: &Path) -> bool {
    is_published(package_dir) || package_dir.ancestors().any(|dir| dir.ends_with("git/checkouts"))
}

fn is_published(package_dir: &Path) -> bool {
    MARKS_OF_PUBLISHED_CRATE.iter().any(|mark| package_dir.join(mark).exists())
}

fn read(dir: &Path) -> Result<Manifest> {
    let path = dir.join("Cargo.toml");
    if path.is_file() { TomlFile::read(&path)?.parse() } else { Ok(Manifest::default()) }
}

impl WorkspaceTable {
    fn excludes(&self, root: &Path, package_dir: &Path) -> bool {
        let is_in = |dirs: &[PathBuf]| dirs.iter().any(|it| package_dir.starts_with(root.join(it)));
        is_in(&self.exclude) && !is_in(&self.members)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_members_belong_to_the_workspace_above() {
        let temporary = tempfile::tempdir().unwrap();
        let top = files::real(temporary.path());
        for (name, content) in [
            ("w/Cargo.toml", "[workspace]\nmembers = ['out/named']\nexclude = ['out']"),
            ("w/nested/Cargo.toml", "[workspace]"),
            ("w/vendor/a/.cargo-checksum.json", ""),
            ("beside/Cargo.toml", "[package]\nworkspace = '../w'"),
        ] {
            files::write(&top.join(name), content).unwrap();
        }

        for package in ["w", "w/crates/a", "w/out/named", "beside"] {
            assert_eq!(root_of(&top.join(package)).unwrap(), top.join("w"), "{package}");
        }
        for package in ["w/out/a", "w/nested", "w/vendor/a", "w/.cargo/git/checkouts/a", "alone"] {
            assert_eq!(root_of(&top.join(package)).unwrap(), top.join(package), "{package}");
        }
    }
}
