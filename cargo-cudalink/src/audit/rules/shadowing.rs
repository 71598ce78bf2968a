//! `env-shadowing`.

use crate::audit::{Case, Code, Finding, Level, shown};
use crate::loader::{Flavor, Options, Via};
use anyhow::Result;
use std::path::{Path, PathBuf};

/// rustup adds the toolchain's directory to the variable for every cargo subcommand.
pub fn is_users_library_dir(dir: &Path) -> bool {
    dir.is_absolute() && !dir.iter().any(|part| part == "toolchains" || part == "rustlib")
}

pub fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    let process = &case.process;
    let variable = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let library_path: Vec<PathBuf> = variable
        .as_encoded_bytes()
        .split(|byte| b":;".contains(byte))
        .map(|dir| crate::binary::os_string(dir).into())
        .filter(|dir: &PathBuf| is_users_library_dir(dir) && dir.is_dir())
        .collect();
    if library_path.is_empty()
        || process.flavor() == Flavor::Windows
        || process.files().sysroot.is_some()
    {
        return Ok(Vec::new());
    }
    let shadowed = Case::load(case.subject, &Options { library_path, ..Options::default() })?;
    let swap = |other: usize| {
        let loaded = &shadowed.process.objects[other];
        let usual = process.answering(&shadowed.process.requests[loaded.request?].name)?;
        let is_swapped = shadowed.found_via(other)?.0 == Via::LibraryPath
            && process.objects[usual].object.id != loaded.object.id;
        let name = process.name_of(usual);
        let message = format!(
            "with this shell's LD_LIBRARY_PATH, {} loads in place of {}",
            shadowed.show(other),
            case.show(usual)
        );
        let finding =
            || case.finding(Code::EnvShadowing, usual, &name, message).level(Level::Warning);
        is_swapped
            .then(|| finding().help(format!("take {} off LD_LIBRARY_PATH", shown(&loaded.origin))))
    };
    Ok((1..shadowed.process.objects.len()).filter_map(swap).collect())
}
