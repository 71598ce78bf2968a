//! llama-cpp-2, whose `llama-cpp-sys-2` builds llama.cpp and ggml with CMake.

use super::build::Build;
use super::chosen::{ChosenInstallation, Variable};
use super::facts::ClientFacts;
use super::ggml;
use super::quirks::BuildQuirks;
use super::row::Row;
use crate::helper::catalog;
use anyhow::Result;

pub const PACKAGE: &str = "llama-cpp-sys-2";

const ROW: Row = Row { packages: &[PACKAGE], ..ggml::ROW };

/// Detects llama.cpp with CUDA, and whether it is built as shared libraries.
pub fn detect(build: &Build<'_>) -> Result<Option<ClientFacts>> {
    let Some(mut facts) = ROW.detect(build)? else { return Ok(None) };

    // The feature `dynamic-backends` enables `dynamic-link` too.
    if ROW.crates_in(build).iter().any(|llama| llama.has_feature("dynamic-link")) {
        let globs = ["libggml*.so", "libllama*.so", "libmtmd*.so"];
        facts.quirks.libraries_beside_program = globs.map(|glob| (PACKAGE, glob)).to_vec();
    } else {
        facts.quirks.links_archives = true;
    }
    Ok(Some(facts))
}

/// Returns CMake settings for llama.cpp. Its build script turns each variable that starts with
/// `CMAKE_` into a CMake definition.
pub fn variables(chosen: &ChosenInstallation<'_>, quirks: &BuildQuirks) -> Result<Vec<Variable>> {
    let mut variables = Vec::new();

    // Hide NCCL from CMake unless NCCL was chosen. Some releases of llama-cpp-sys-2 compile against
    // any NCCL that CMake finds, but then do not link it.
    if chosen.selection.nvcc.is_some() {
        let has_nccl = chosen.selection.library(catalog::lookup("nccl")?).is_some();
        let value = if has_nccl { "OFF" } else { "ON" };
        variables.push(("CMAKE_DISABLE_FIND_PACKAGE_NCCL", value.into()));
    }

    // Make the soname `libllama.so` instead of the default `libllama.so.0`, because the build
    // script puts only `libllama.so` beside the program.
    if !quirks.libraries_beside_program.is_empty() {
        variables.push(("CMAKE_PLATFORM_NO_VERSIONED_SONAME", "ON".into()));
    }
    Ok(variables)
}
