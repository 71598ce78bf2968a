//! Decides where the build dependency on the helper, `cudalink-build`, comes from: a registry, git
//! or a directory.

use super::build_dependency;
use crate::helper::SOURCE_DIR;
use crate::helper::util::files;
use crate::helper::util::toml_file::{Entries, TomlFile};
use crate::project::cargo::HELPER;
use crate::util::edits::Log;
use crate::util::text::relative_path_in_one_tree;
use anyhow::{Context, Result, ensure};
use clap::Args;
use serde::Deserialize;
use serde::de::IgnoredAny;
use std::path::{Path, PathBuf};
use toml_edit::{DocumentMut, InlineTable, Item, Value};

/// Whether the release workflow built this program. The helper of the same version is then on
/// crates.io, and [`SOURCE_DIR`] exists only on the machine that built the release.
const IS_PUBLISHED: bool = option_env!("CUDALINK_PUBLISHED").is_some();

// The flags that name the helper's source. clap would show a doc comment here as `init`'s help.
#[derive(Debug, Args, Default)]
#[command(next_help_heading = "Source of cudalink-build")]
pub struct HelperSource {
    /// The helper's directory, or the checkout that holds it
    #[arg(long, value_name = "DIR", conflicts_with = "git")]
    path: Option<PathBuf>,
    /// A git repository that holds it
    #[arg(long, value_name = "URL")]
    pub git: Option<String>,
    /// The branch of that repository
    #[arg(long, requires = "git", group = "reference")]
    branch: Option<String>,
    /// The tag of that repository
    #[arg(long, requires = "git", group = "reference")]
    tag: Option<String>,
    /// The commit of that repository
    #[arg(long, requires = "git", group = "reference")]
    rev: Option<String>,
}

/// The `.crates.toml` in which `cargo install` lists what it installed.
#[derive(Debug, Deserialize)]
struct InstalledCrates {
    /// The installed crates. A key reads like `cargo-cudalink 0.1.0 (git+URL?branch=main#COMMIT)`.
    v1: Entries<IgnoredAny>,
}

impl HelperSource {
    /// Returns a note for the user if the dependency that is added by default works only on this
    /// machine, because it is a path outside the workspace.
    pub(super) fn note_on_sharing(&self, workspace_root: &Path) -> Option<String> {
        if self.is_set_by_flag() || Path::new(SOURCE_DIR).starts_with(workspace_root) {
            return None;
        }

        // An error is ignored here, because adding the dependency hits the same error and reports it.
        let dependency = default_dependency(workspace_root).ok()?;
        if !dependency.as_inline_table()?.contains_key("path") {
            return None;
        }

        let advice = "`init --git URL` suits every clone";
        Some(format!("{HELPER} comes from a directory of this machine; {advice}"))
    }

    /// Makes the workspace's entry for the helper come from the source that a flag names, if any
    /// does.
    pub(super) fn update_in_workspace(
        &self,
        entry: &mut Item,
        root: &Path,
        log: &mut Log,
    ) -> Result<()> {
        if self.is_set_by_flag() {
            let source = self.dependency(root)?;
            if build_dependency::set_source(entry, &source)? {
                log.push(format!("took {HELPER} in [workspace.dependencies] from {source}"));
            }
        }
        Ok(())
    }

    /// Makes a package's dependencies on the helper come from the source that a flag names, if any
    /// does.
    pub(super) fn update(
        &self,
        manifest: &mut DocumentMut,
        package_dir: &Path,
        log: &mut Log,
    ) -> Result<()> {
        if !self.is_set_by_flag() {
            return Ok(());
        }

        let source = self.dependency(package_dir)?;
        if set_sources(build_dependency::entries_in(manifest), &source)? {
            log.push(format!("took the build dependency {HELPER} from {source}"));
        }
        if set_sources(build_dependency::other_entries_in(manifest), &source)? {
            log.push(format!("took the other dependency on {HELPER} from {source} too"));
        }
        Ok(())
    }

    /// Whether a flag names the source.
    fn is_set_by_flag(&self) -> bool {
        self.path.is_some() || self.git.is_some()
    }

    /// Returns the dependency as it is written in the manifest of the package in `package_dir`.
    pub(super) fn dependency(&self, package_dir: &Path) -> Result<Value> {
        if let Some(path) = &self.path {
            return path_dependency(path, package_dir);
        }
        let Some(url) = &self.git else { return default_dependency(package_dir) };

        let mut table = InlineTable::new();
        table.insert("git", url.into());
        for (key, name) in [("branch", &self.branch), ("tag", &self.tag), ("rev", &self.rev)] {
            if let Some(name) = name {
                table.insert(key, name.into());
            }
        }
        Ok(table.into())
    }
}

/// Makes each of the dependencies come from `source`. Returns whether any of them changed.
fn set_sources(entries: Vec<&mut Item>, source: &Value) -> Result<bool> {
    let mut has_changed = false;
    for entry in entries {
        has_changed |= build_dependency::set_source(entry, source)?;
    }
    Ok(has_changed)
}

/// Returns a dependency on the source that this program was built from, which is known to resolve.
fn default_dependency(package_dir: &Path) -> Result<Value> {
    if IS_PUBLISHED || was_built_below("registry/src") {
        return Ok(env!("CARGO_PKG_VERSION").into());
    }
    if was_built_below("git/checkouts")
        && let Some(dependency) = installed_git_dependency()
    {
        return Ok(dependency);
    }

    path_dependency(Path::new(SOURCE_DIR), package_dir)
        .context("the source that this program was built from is gone; pass --path or --git")
}

/// Whether the helper's source was below `subdir` of cargo's home when this program was built.
fn was_built_below(subdir: &str) -> bool {
    Path::new(SOURCE_DIR).ancestors().any(|dir| dir.ends_with(subdir))
}

/// Returns a dependency on the repository and commit that `cargo install --git` took this program
/// from. Returns `None` if `.crates.toml` does not record them, as for a program that was copied
/// elsewhere.
fn installed_git_dependency() -> Option<Value> {
    let program = std::env::current_exe().ok()?;
    let list = program.parent()?.with_file_name(".crates.toml");
    let installed: InstalledCrates = TomlFile::read(&list).ok()?.parse().ok()?;

    let (key, _) = installed.v1.iter().find(|(key, _)| key.starts_with("cargo-cudalink "))?;
    let (_, source) = key.strip_suffix(')')?.split_once("(git+")?;
    let (url_with_query, commit) = source.rsplit_once('#')?;
    let url = url_with_query.split('?').next()?;
    Some([("git", url), ("rev", commit)].into_iter().collect())
}

/// Returns a dependency on the helper in `path`, or in the checkout at `path`. The dependency's
/// path is relative if the helper and the package have a common ancestor other than the file
/// system's root.
fn path_dependency(path: &Path, package_dir: &Path) -> Result<Value> {
    let in_checkout = path.join(HELPER);
    let dir = files::real(if in_checkout.is_dir() { &in_checkout } else { path });
    let is_helper = files::read_text(&dir.join("Cargo.toml"))
        .is_ok_and(|manifest| manifest.contains(&format!("name = \"{HELPER}\"")));
    ensure!(is_helper, "{} does not hold {HELPER}", path.display());

    let written = relative_path_in_one_tree(&files::real(package_dir), &dir).unwrap_or(dir);
    ensure!(written.to_str().is_some(), "{} is not UTF-8", written.display());
    Ok([("path", files::with_slashes(&written))].into_iter().collect())
}
