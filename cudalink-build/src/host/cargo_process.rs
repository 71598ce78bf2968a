//! Reads from `/proc` where the cargo that runs this build script is working.
//!
//! See <https://man7.org/linux/man-pages/man5/proc_pid_cwd.5.html>.

use super::Host;
use std::path::PathBuf;

impl Host {
    /// The directory from which cargo looks for its workspace: that of its `--manifest-path`, or
    /// else its working directory. Returns `None` on a system without `/proc`.
    #[cfg(unix)]
    pub fn cargos_dir(&self) -> Option<PathBuf> {
        use crate::util::files;

        let process = PathBuf::from(format!("/proc/{}", std::os::unix::process::parent_id()));
        let working_dir = process.join("cwd").read_link().ok()?;
        let command_line = files::read_text(&process.join("cmdline")).ok()?;

        let command_line = command_line.replace("--manifest-path=", "--manifest-path\0");
        let mut from_flag = command_line.split('\0').skip_while(|word| *word != "--manifest-path");
        Some(match from_flag.nth(1) {
            Some(manifest) => files::real(files::dir_of(&working_dir.join(manifest))),
            None => working_dir,
        })
    }

    /// Returns `None`, because only Unix has `/proc`.
    #[cfg(not(unix))]
    pub fn cargos_dir(&self) -> Option<PathBuf> {
        None
    }
}
