//! [Linker scripts], which tell the linker which files to link for `-lfoo`.
//!
//! [Linker scripts]: https://sourceware.org/binutils/docs/ld/File-Commands.html

use super::paths::plain_text;
use crate::util::error::{Error, Result};
use crate::util::files;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// The content of a script.
#[derive(Debug, Default)]
pub struct LinkerScript {
    pub inputs: Vec<PathBuf>,
    /// The `-l` options for the libraries that the inputs depend on. It may be empty.
    pub libraries: String,
}

impl LinkerScript {
    /// Makes a script with inputs that depend on `libraries`.
    pub fn new(inputs: Vec<PathBuf>, libraries: &str) -> Self {
        Self { inputs, libraries: libraries.to_owned() }
    }

    /// Writes the script to `path`.
    pub fn write(&self, path: &Path) -> Result<()> {
        let mut quoted = String::new();
        for input in &self.inputs {
            quoted += &format!("\"{}\" ", plain_text(input)?);
        }

        // The linker searches the archives of a `GROUP` repeatedly, so their order does not matter.
        let command = if self.libraries.is_empty() { "INPUT" } else { "GROUP" };
        self.write_command(path, &format!("{command}({quoted}{})", self.libraries))
    }

    /// Writes the script to `path` in a form that zig reads too. zig takes quotes for part of a
    /// name, so each input is named by a symlink beside the script. It does not find the system's
    /// libraries from a script, and does not need to, because it links those of Rust's `std`.
    ///
    /// zig keeps every shared library of a script as a dependency, unless the script says otherwise.
    /// It does say so unless `keep` is set.
    pub fn write_for_zig(&self, path: &Path, package: &str, keep: bool) -> Result<()> {
        let mut names = Vec::new();
        for input in &self.inputs {
            // The linker looks for the name in every crate's directory, so it must be this crate's.
            let name = format!("{package}-{}", files::name_of(input));
            let link = path.with_file_name(&name);
            if !link.exists() {
                files::symlink(input, &link).map_err(|cause| Error::io("create", &link, cause))?;
            }
            // zig searches the directories only for libraries.
            names.push(match input.extension().and_then(OsStr::to_str) {
                Some("o") => plain_text(&link)?.to_owned(),
                Some("a") => name,
                _ if keep => name,
                _ => format!("AS_NEEDED({name})"),
            });
        }
        self.write_command(path, &format!("GROUP({})", names.join(" ")))
    }

    fn write_command(&self, path: &Path, command: &str) -> Result<()> {
        let command = if self.inputs.is_empty() { "/* Nothing is linked. */" } else { command };
        files::write(path, format!("{command}\n"))
    }
}
