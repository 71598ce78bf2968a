//! The usual ways to get CUDA, for someone who builds a crate and has never heard of cudalink.

use super::remedy::{PackageRequest, newest_major};
use crate::catalog::releases::FIRST_WHEELS_WITH_NVCC;
use crate::host::Host;
use crate::needs::Needs;
use crate::util::files;
use crate::util::text::{join, shell_word};
use std::path::Path;

/// Lists the ways to get what `needs` asks for, one in each string. The list is empty if no CUDA
/// could help.
pub fn usual_ways(host: &Host, needs: &Needs) -> Vec<String> {
    let Some(major) = newest_major(&needs.cuda) else { return Vec::new() };
    if host.platform.why_no_cuda().is_some() || needs.are_contradictory() {
        return Vec::new();
    }

    let mut ways = vec![format!("to get `cargo cudalink`, run `{}`", command_to_get_cudalink())];
    // pip and conda install for this machine, and the packages below have no further archives.
    let packages = PackageRequest::for_all(needs);
    if !host.platform.is_foreign() && !packages.needs_archives() {
        if !needs.nvcc || major >= FIRST_WHEELS_WITH_NVCC {
            let wheels = as_words(&packages.wheel_set(major, &needs.cuda));
            ways.push(format!("or with pip, in an active venv: `pip install {wheels}`"));
        }
        ways.push(format!(
            "or with conda, in an active environment: `conda install -c conda-forge {}`",
            as_words(&packages.conda_set(host, major))
        ));
    }
    ways.push("or install NVIDIA's CUDA toolkit, and set CUDA_HOME to its directory".to_owned());
    ways
}

fn as_words(packages: &[String]) -> String {
    join(packages.iter().map(|package| shell_word(package)), " ")
}

/// The command that installs `cargo-cudalink` from where this crate came from: a checkout that has
/// both crates, or else the registry.
fn command_to_get_cudalink() -> String {
    let in_checkout = files::dir_of(Path::new(env!("CARGO_MANIFEST_DIR"))).join("cargo-cudalink");
    if in_checkout.is_dir() {
        format!("cargo install --locked --path {}", shell_word(&in_checkout.to_string_lossy()))
    } else {
        "cargo install --locked cargo-cudalink".to_owned()
    }
}
