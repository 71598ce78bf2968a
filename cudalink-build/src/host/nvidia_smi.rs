//! Running nvidia-smi.
//!
//! nvidia-smi can take seconds, so its output is cached in memory for each list of arguments. The
//! output is never stored on disk, because there is no way to know when it is out of date.

use super::environment::Host;
use crate::util::error::{Error, Result};
use crate::util::text::printable;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::sync::{Mutex, PoisonError};

/// The directory where WSL puts the driver's libraries and nvidia-smi. Not every shell has this
/// directory on its `PATH`.
pub const WSL_DRIVER_DIR: &str = "usr/lib/wsl/lib";

/// The file beside the nvidia-smi that `cargo cudalink build` gives to build scripts. That one tells
/// the target's GPUs, and says nothing of this machine.
pub const STAND_IN_MARKER: &str = "cudalink-stand-in";

/// The exit status with which nvidia-smi says "No devices were found".
const EXIT_NO_DEVICE: i32 = 6;

static OUTPUTS: Mutex<BTreeMap<(PathBuf, Vec<String>), Output>> = Mutex::new(BTreeMap::new());

/// Queries comma-separated `fields` such as `name,compute_cap`, and returns one line for each GPU.
pub fn query(host: &Host, fields: &str) -> Result<Vec<String>> {
    let text = run(host, &[&format!("--query-gpu={fields}"), "--format=csv,noheader"])?;
    Ok(text.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect())
}

/// Runs nvidia-smi, and returns what it printed. The result is empty if nvidia-smi is not installed
/// or finds no GPU.
pub fn run(host: &Host, arguments: &[&str]) -> Result<String> {
    let Some(program) = find(host) else { return Ok(String::new()) };
    let output = run_cached(host, &program, arguments)?;

    let printed = String::from_utf8_lossy(&output.stdout);
    if output.status.success() {
        return Ok(printed.into_owned());
    }
    if output.status.code() == Some(EXIT_NO_DEVICE) {
        return Ok(String::new());
    }

    let mut problem = format!("nvidia-smi failed ({})", output.status);
    if let Some(first_line) = printed.trim().lines().next() {
        problem += &format!(": {}", printable(first_line));
    }
    Err(Error::tool(problem))
}

fn run_cached(host: &Host, program: &Path, arguments: &[&str]) -> Result<Output> {
    let command_line = (program.to_owned(), arguments.iter().map(ToString::to_string).collect());
    let mut outputs = OUTPUTS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(output) = outputs.get(&command_line) {
        return Ok(output.clone());
    }

    let output = host.command(program).args(arguments).output();
    let output = output.map_err(|cause| Error::tool(format!("cannot run nvidia-smi: {cause}")))?;
    outputs.insert(command_line, output.clone());
    Ok(output)
}

/// Finds nvidia-smi on `PATH` or in WSL's driver directory.
///
/// `PATH` is not watched. It often differs between an editor and a shell, and cargo would recompile
/// the kernels whenever the user switched between the two.
fn find(host: &Host) -> Option<PathBuf> {
    let all = which::which_in_all("nvidia-smi", host.unwatched_var("PATH"), &host.project_dir);
    let on_path = all.into_iter().flatten().find(|path| !is_stand_in(path));
    let in_wsl = host.system_path(WSL_DRIVER_DIR).join("nvidia-smi");
    on_path.or(in_wsl.is_file().then_some(in_wsl))
}

fn is_stand_in(program: &Path) -> bool {
    program.with_file_name(STAND_IN_MARKER).exists()
}
