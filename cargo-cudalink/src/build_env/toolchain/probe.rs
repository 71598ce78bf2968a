//! Has nvcc compile a small file, to find out whether it works with another program.

use crate::helper::util::files;
use anyhow::{Context, Result};
use std::path::Path;
use std::process::Command;

const SOURCE: &str = "#include <cmath>\n#include <string>\n__global__ void probe() {}\n";

/// Runs `command` on the file, in a temporary directory. The inner error holds what the command printed
/// when it failed.
pub fn compile(command: &mut Command) -> Result<Result<(), String>> {
    let scratch = tempfile::tempdir()?;
    files::write(&scratch.path().join("probe.cu"), SOURCE)?;

    let output = command.arg("probe.cu").current_dir(&scratch).output();
    let output =
        output.with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    Ok(if output.status.success() { Ok(()) } else { Err(printed) })
}

/// Describes a file so that the text changes when the file is replaced.
pub fn describe_file(path: &Path) -> String {
    let stamp = path.metadata().and_then(|file| Ok((file.len(), file.modified()?)));
    format!("{} {} {:?}", path.display(), files::real(path).display(), stamp.ok())
}
