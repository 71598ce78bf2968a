//! Reads from `/proc` where the cargo that runs this build script is working.
//!
//! See <https://man7.org/linux/man-pages/man5/proc_pid_cwd.5.html>.

use super::Host;
use std::path::PathBuf;

impl Host {
    /// The directory from which cargo looks for its workspace: the one that `--manifest-path` or
    /// `cargo install --path` names, or else its working directory. Returns `None` on a
    /// system without `/proc`.
    #[cfg(unix)]
    pub fn cargos_dir(&self) -> Option<PathBuf> {
        use crate::util::files;

        let process = PathBuf::from(format!("/proc/{}", std::os::unix::process::parent_id()));
        let working_dir = process.join("cwd").read_link().ok()?;
        let command_line = files::read_text(&process.join("cmdline")).ok()?;

        // What follows `--` is for another program.
        let command_line = command_line.replace("-path=", "-path\0");
        let words = command_line.split('\0').take_while(|word| *word != "--");
        let named = words.skip_while(|word| !["--manifest-path", "--path"].contains(word)).nth(1);

        let path = files::real(&working_dir.join(named.unwrap_or(".")));
        Some(if path.is_dir() { path } else { files::dir_of(&path).to_owned() })
    }

    /// Returns `None`, because only Unix has `/proc`.
    #[cfg(not(unix))]
    pub fn cargos_dir(&self) -> Option<PathBuf> {
        None
    }
}
