//! Keeps nvcc away from an sccache that cannot run it.
//!
//! sccache reads and repeats the steps that nvcc would take, so a release of it fails with an nvcc that
//! came later. The cc crate sends nvcc through sccache wherever that is rustc's wrapper.

use super::probe;
use crate::build_env::env::{shim, write_script};
use crate::helper::host::Host;
use crate::helper::util::text::shell_word;
use crate::project::memos;
use crate::util::events;
use anyhow::Result;
use std::path::{Path, PathBuf};

const SCCACHE: &str = "sccache";

/// Returns the wrapper to give build scripts in place of the user's own. That is another program only
/// if the user's is an sccache which fails with `nvcc`.
pub fn for_build_scripts(
    host: &Host,
    users_wrapper: &Path,
    nvcc: &Path,
    host_compiler: Option<&Path>,
) -> Result<PathBuf> {
    let sccache =
        host.on_path(&users_wrapper.to_string_lossy()).filter(|path| path.ends_with(SCCACHE));
    let Some(sccache) = sccache else { return Ok(users_wrapper.to_owned()) };
    if can_run(host, &sccache, nvcc, host_compiler)? {
        return Ok(users_wrapper.to_owned());
    }

    events::status("Note", "this sccache fails with this nvcc, so kernels are compiled without it");
    let script = format!(
        "case $1 in *nvcc) exec \"$@\" ;; esac\nexec {} \"$@\"\n",
        shell_word(&sccache.to_string_lossy())
    );
    let dir = shim(host, SCCACHE, &script, |dir| write_script(&dir.join(SCCACHE), &script))?;
    Ok(dir.join(SCCACHE))
}

fn can_run(host: &Host, sccache: &Path, nvcc: &Path, host_compiler: Option<&Path>) -> Result<bool> {
    let key = format!("sccache {} {}", probe::describe_file(sccache), probe::describe_file(nvcc));
    if let Some(known) = memos::recall(host, &key) {
        return Ok(known);
    }

    let mut command = host.command(sccache);
    command.arg(nvcc).args(host_compiler.map(|path| format!("-ccbin={}", path.display())));
    command
        .args(["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_80,code=compute_80"]);
    let can_run = match probe::compile(command.args(["-c", "-o", "probe.o"]))? {
        Ok(()) => true,
        // One of nvcc's own programs was given something wrong.
        Err(output) if output.contains(" fatal") => false,
        // This may be a passing fault of sccache's server, which the build will show if it lasts.
        Err(_) => return Ok(true),
    };
    memos::store(host, &key, &can_run);
    Ok(can_run)
}
