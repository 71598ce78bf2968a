//! Crates that look for CUDA with find_cuda_helper or cuda-config, as cust does.

use super::build::Crate;
use super::chosen::{ChosenInstallation, Variable};
use super::facts::ClientFacts;
use crate::helper::catalog::DRIVER;
use crate::util::path_list;
use anyhow::Result;

/// Detects a crate whose build script depends on find_cuda_helper or cuda-config.
pub fn detect(krate: &Crate<'_>) -> Result<Option<ClientFacts>> {
    if !krate.builds_with("find_cuda_helper") && !krate.builds_with("cuda-config") {
        return Ok(None);
    }

    let mut facts = ClientFacts::default();
    // Guess only the driver, which find_cuda_helper's `include_cuda()` links. The crate's own build
    // script names any other library, and `linked_by_hand` detects that.
    krate.add_guesses(&[&DRIVER], &mut facts.needs)?;
    facts.quirks.searches_by_itself = true;
    Ok(Some(facts))
}

/// Sets `CUDA_LIBRARY_PATH`, which on Linux lists toolkit roots.
///
/// On Windows the variable names a library directory instead, so it is left unset there.
/// find_cuda_helper and cuda-config then use `CUDA_PATH`.
pub fn variables(chosen: &ChosenInstallation<'_>) -> Result<Vec<Variable>> {
    let Some(toolkit) = chosen.toolkit else { return Ok(Vec::new()) };
    if chosen.host.platform.is_windows() {
        return Ok(Vec::new());
    }

    let mut roots = vec![&toolkit.root];
    roots.extend(&toolkit.stand_ins);
    Ok(vec![("CUDA_LIBRARY_PATH", path_list::join("CUDA_LIBRARY_PATH", roots)?)])
}
