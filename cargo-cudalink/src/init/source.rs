//! Where the build dependency comes from.

use super::edits::table_at;
use crate::helper::host::files;
use anyhow::{Context, Result, ensure};
use clap::Args;
use std::path::{Path, PathBuf};
use toml_edit::{DocumentMut, InlineTable, Value};

const HELPER: &str = "cudalink-build";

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

impl HelperSource {
    pub(super) fn add_to(
        &self,
        manifest: &mut DocumentMut,
        package_dir: &Path,
        log: &mut Vec<String>,
    ) -> Result<()> {
        // Cargo ignores the old spelling once the new one is there.
        let is_old = manifest.contains_key("build_dependencies")
            && !manifest.contains_key("build-dependencies");
        let key = if is_old { "build_dependencies" } else { "build-dependencies" };
        let existing = manifest
            .get(key)
            .and_then(|table| table.get(HELPER))
            .map(|item| item.to_string().trim().to_owned());
        if existing.is_some() && self.path.is_none() && self.git.is_none() {
            return Ok(());
        }
        let dependency = self.dependency(package_dir)?;
        if existing.as_deref() != Some(dependency.to_string().trim()) {
            log.push(format!("added the build dependency {HELPER} = {dependency}"));
            table_at(manifest, &[key])?.insert(HELPER, dependency.into());
        }
        Ok(())
    }

    fn dependency(&self, package_dir: &Path) -> Result<Value> {
        if let Some(url) = &self.git {
            let references = [("branch", &self.branch), ("tag", &self.tag), ("rev", &self.rev)];
            let reference =
                references.into_iter().filter_map(|(key, name)| Some((key, name.as_deref()?)));
            return Ok(InlineTable::from_iter(
                [("git", url.as_str())].into_iter().chain(reference),
            )
            .into());
        }
        match &self.path {
            Some(path) => by_path(path, package_dir),
            None => as_this_program_got_it(package_dir),
        }
    }
}

/// The source that this very program was built from is known to resolve.
fn as_this_program_got_it(package_dir: &Path) -> Result<Value> {
    let dir = Path::new(crate::helper::SOURCE_DIR);
    if dir.ancestors().any(|dir| dir.ends_with("registry/src")) {
        return Ok(env!("CARGO_PKG_VERSION").into());
    }
    if let Some((url, commit)) =
        installed_from_git().filter(|_| dir.ancestors().any(|dir| dir.ends_with("git/checkouts")))
    {
        return Ok(InlineTable::from_iter([("git", url), ("rev", commit)]).into());
    }
    by_path(dir, package_dir)
        .context("the source that this program was built from is gone; pass --path or --git")
}

/// `cargo install` lists what it installed, with each source, beside the `bin` directory.
fn installed_from_git() -> Option<(String, String)> {
    let list =
        files::read_text(&std::env::current_exe().ok()?.parent()?.parent()?.join(".crates.toml"))
            .ok()?;
    let line = list.lines().find(|line| line.starts_with("\"cargo-cudalink "))?;
    let (url, commit) = line.split_once("(git+")?.1.split_once(')')?.0.rsplit_once('#')?;
    Some((url.split('?').next()?.to_owned(), commit.to_owned()))
}

fn by_path(path: &Path, package_dir: &Path) -> Result<Value> {
    let dir = files::real(
        &Some(path.join(HELPER)).filter(|inner| inner.is_dir()).unwrap_or_else(|| path.to_owned()),
    );
    let manifest = files::read_text(&dir.join("Cargo.toml")).unwrap_or_default();
    ensure!(
        manifest.contains(&format!("name = \"{HELPER}\"")),
        "{} does not hold {HELPER}",
        path.display()
    );
    // Within one tree a relative path survives moving the tree.
    let from = files::real(package_dir);
    let shared = from.ancestors().enumerate().find_map(|(up, base)| {
        Some((up, dir.strip_prefix(base).ok().filter(|_| base.parent().is_some())?))
    });
    let written = shared.map_or(dir.clone(), |(up, rest)| {
        std::iter::repeat_n("..", up).collect::<PathBuf>().join(rest)
    });
    let text = written.to_str().with_context(|| format!("{} is not UTF-8", written.display()))?;
    Ok(InlineTable::from_iter([("path", text.replace(std::path::MAIN_SEPARATOR, "/"))]).into())
}
