//! Stores the settings that hold paths of this machine, in git-ignored files in `.cudalink`. The
//! committed configuration names each of these files in an optional `include`.
//!
//! Unlike the other settings, these cannot be reduced to a relative path through a link.

use crate::helper::host::project_links::DIR_NAME;
use crate::helper::util::platform::Platform;
use crate::helper::util::text::{join, string_literal};
use crate::project::cargo;
use crate::util::edits::Edits;
use crate::util::text::lossy;
use anyhow::{Context, Result, ensure};
use cudalink_build::Version;
use std::path::{Path, PathBuf};
use std::process::Command;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Value};

/// A git-ignored file of cargo's configuration.
#[derive(Clone, Copy, Debug)]
pub enum LocalConfig {
    /// Sets `PATH`, for crates that run whichever nvcc is on it. `PATH` has the user's own
    /// directories, and cargo cannot run rustc without them.
    Path,
    /// Gives rustc the directories of CUDA's static archives, for crates that ask for one. rustc
    /// reads no variable for that, and runs in each crate's own directory.
    Archives,
}

/// The first release of cargo that reads `include` in its configuration.
pub const FIRST_CARGO: [u32; 2] = [1, 94];

/// Asks cargo for its version, and returns whether that is at least [`FIRST_CARGO`].
pub fn is_supported_by_cargo() -> Result<bool> {
    let output =
        Command::new(cargo::program()).arg("--version").output().context("cannot run cargo")?;
    ensure!(output.status.success(), "`cargo --version` failed ({})", output.status);

    let version = lossy(&output.stdout).strip_prefix("cargo ").and_then(Version::leading);
    Ok(version.is_some_and(|version| version >= Version::new(&FIRST_CARGO)))
}

/// Returns the content of [`LocalConfig::Path`].
pub fn setting_path(value: &str) -> String {
    format!("[env]\nPATH = {{ value = {}, force = true }}\n", string_literal(value))
}

/// Returns the content of [`LocalConfig::Archives`]. Cargo joins the flags of all `cfg` tables that
/// match, so the user's own stay in effect.
pub fn searching(platform: &Platform, dirs: &[PathBuf]) -> String {
    let arch = platform.triple.split('-').next().unwrap_or_default();
    let flags = dirs.iter().map(|dir| string_literal(&format!("-Lnative={}", dir.display())));
    format!(
        "[target.'cfg(all(target_os = \"linux\", target_arch = \"{arch}\"))']\nrustflags = [{}]\n",
        join(flags, ", ")
    )
}

impl LocalConfig {
    fn file_name(self) -> &'static str {
        match self {
            Self::Path => "path.toml",
            Self::Archives => "archives.toml",
        }
    }

    /// Adds to `edits` the writing of the file.
    pub fn write(self, workspace_root: &Path, text: String, edits: &mut Edits) -> Result<()> {
        edits.text(&workspace_root.join(DIR_NAME).join(self.file_name()), |earlier, log| {
            if earlier != text {
                log.push("stored the setting".to_owned());
            }
            Ok(text)
        })
    }

    /// Makes the committed configuration include the file, unless it does already.
    pub fn add_include(self, config: &mut DocumentMut) -> Result<()> {
        let includes = config.entry("include").or_insert(Array::new().into());
        let includes =
            includes.as_array_mut().context("`include` is not written as a list in brackets")?;

        if !includes.iter().any(|include| self.is_named_by(include)) {
            let mut include = InlineTable::new();
            include.insert("path", self.include_path().into());
            include.insert("optional", true.into());
            includes.push(include);
        }
        Ok(())
    }

    /// Undoes [`Self::add_include`], and keeps the other includes.
    pub fn remove_include(self, config: &mut DocumentMut) {
        let Some(includes) = config.get_mut("include").and_then(Item::as_array_mut) else { return };
        if !includes.iter().any(|include| self.is_named_by(include)) {
            return;
        }

        includes.retain(|include| !self.is_named_by(include));
        if includes.is_empty() {
            config.remove("include");
        }
    }

    /// Returns the path of the file, relative to the `.cargo` directory.
    fn include_path(self) -> String {
        format!("../{DIR_NAME}/{}", self.file_name())
    }

    fn is_named_by(self, include: &Value) -> bool {
        let path = include.as_inline_table().and_then(|table| table.get("path"));
        path.and_then(Value::as_str) == Some(&self.include_path())
    }
}
