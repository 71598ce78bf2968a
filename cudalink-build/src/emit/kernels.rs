//! Compiles the kernels, and adds the directives that link them.

use super::directives::Directives;
use crate::discover::Selection;
use crate::host::Host;
use crate::kernels::{self, Compiled};
use crate::link::paths::plain_text;
use crate::needs::Needs;
use crate::util::error::Result;
use crate::util::files;
use std::path::Path;

/// Compiles and links the kernels of `needs`, if there are any. With `is_only_checked`, this only
/// writes their Rust declarations.
pub fn add(
    directives: &mut Directives,
    host: &Host,
    needs: &Needs,
    selection: Option<&Selection>,
    out_dir: &Path,
    is_only_checked: bool,
) -> Result<()> {
    let Some(settings) = &needs.kernels else { return Ok(()) };
    if is_only_checked {
        return kernels::declare(host, settings, out_dir);
    }

    let compiled = kernels::compile(host, settings, &needs.target_keys, selection, out_dir)?;
    link(directives, host, &compiled)
}

/// Adds the compiler's warnings, and the directives that link the kernels' archive together with
/// the device runtime and the C++ runtime that it needs.
fn link(directives: &mut Directives, host: &Host, compiled: &Compiled) -> Result<()> {
    for warning in &compiled.warnings {
        directives.warn(warning);
    }
    let Some(archive) = &compiled.archive else { return Ok(()) };

    let dir = files::dir_of(&archive.path);
    directives.link_search(plain_text(dir)?);
    directives.link_lib("static", &archive.name);
    directives.link_arg(plain_text(&archive.path)?);

    if let Some(device_runtime) = &archive.device_runtime {
        // Link a copy, to keep the toolkit's whole library directory off the search path.
        let private_copy = dir.join(&*files::name_of(device_runtime));
        files::link_or_copy(device_runtime, &private_copy)?;
        directives.link_lib("static", "cudadevrt");
        directives.link_arg(plain_text(&private_copy)?);
    }

    if !host.platform.is_msvc() {
        let cxx_runtime = if host.platform.triple.contains("apple") { "c++" } else { "stdc++" };
        directives.link_lib("dylib", cxx_runtime);
        directives.link_arg(format_args!("-l{cxx_runtime}"));
    }
    Ok(())
}
