//! Makes *shims*: directories in `CUDALINK_HOME/shims` with a few generated files that a build uses
//! alongside the toolkit, such as a wrapper script for nvcc or the linker.
//!
//! A shim is named by a hash of what it holds.

use crate::helper::host::Host;
use crate::helper::util::files;
use crate::provision::generated::{self, GeneratedKind};
use crate::util::text::stable_hash;
use anyhow::Result;
use std::path::{Path, PathBuf};

/// Returns the directory of a shim, and calls `fill` to write its files if it is missing or
/// damaged.
///
/// The directory is named `<kind>-<hash of key>`. `key` must include every input that affects what
/// `fill` writes. `key` must not be `Debug` output, which may change with the Rust release.
pub fn shim(
    host: &Host,
    kind: &str,
    key: &str,
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let hash = stable_hash(format!("{} {key}", env!("CARGO_PKG_VERSION")));
    generated::ensure(host, GeneratedKind::Shim, &format!("{kind}-{hash}"), Vec::new(), fill)
}

/// Writes an executable script for `/bin/sh`. `body` is all that follows the `#!` line.
pub fn write_script(path: &Path, body: &str) -> Result<()> {
    files::write(path, format!("#!/bin/sh\n{body}"))?;
    #[cfg(unix)]
    fs_err::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    Ok(())
}
