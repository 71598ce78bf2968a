//! `env-shadowing`.

use crate::audit::{Case, Finding, Level, is_driver};
use crate::loader::{LoadOptions, LoaderKind, ObjectId, Via};
use crate::text::display_path;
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
        .map(|dir| crate::text::os_string(dir).into())
        .filter(|dir: &PathBuf| is_users_library_dir(dir) && dir.is_dir())
        .collect();
    if library_path.is_empty()
        || process.loader_kind() == LoaderKind::Windows
        || process.files().sysroot.is_some()
    {
        return Ok(Vec::new());
    }
    let shadowed =
        Case::load(case.subject, &LoadOptions { library_path, ..LoadOptions::default() })?;
    let swap = |other: ObjectId| {
        let loaded = &shadowed.process.objects[other];
        let usual = process.object_named(&shadowed.process.requests[loaded.request?].name)?;
        let is_swapped = shadowed.found_via(other)?.0 == Via::LibraryPath
            && process.objects[usual].object.id != loaded.object.id;
        let name = process.name_of(usual);
        let message = format!(
            "with this shell's LD_LIBRARY_PATH, {} loads in place of {}",
            shadowed.display_path(other),
            case.display_path(usual)
        );
        let finding =
            || case.finding(&super::ENV_SHADOWING, usual, &name, message).level(Level::Warning);
        is_swapped.then(|| {
            finding().help(format!("take {} off LD_LIBRARY_PATH", display_path(&loaded.origin)))
        })
    };
    // With no driver here there is nothing to swap, but the stub would hide the real one elsewhere.
    let stub = |other: ObjectId| {
        let (loaded, name) = (&shadowed.process.objects[other], shadowed.process.name_of(other));
        let is_stub = shadowed.found_via(other)?.0 == Via::LibraryPath
            && is_driver(&name)
            && super::is_stub(&loaded.object);
        let message = format!(
            "with this shell's LD_LIBRARY_PATH, the stub {} loads in place of the driver",
            shadowed.display_path(other)
        );
        let finding = case
            .finding(&super::ENV_SHADOWING, ObjectId::ROOT, &name, message)
            .level(Level::Warning);
        is_stub.then(|| {
            finding.help(format!("take {} off LD_LIBRARY_PATH", display_path(&loaded.origin)))
        })
    };
    Ok(shadowed
        .process
        .library_ids()
        .filter_map(|other| swap(other).or_else(|| stub(other)))
        .collect())
}
