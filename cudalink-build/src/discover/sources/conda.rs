//! conda and pixi environments, and the wheels inside them.

use super::{activated, python};
use crate::discover::Installation;
use crate::error::{Error, Result};
use crate::host::Host;
use std::path::Path;

pub fn environment(host: &Host, origin: &str, prefix: &Path) -> Vec<Installation> {
    let wheels = python::sites_in(host, prefix)
        .into_iter()
        .map(|site| Installation::wheels(host, origin, &site));
    [Installation::conda(host, origin, prefix)].into_iter().chain(wheels).collect()
}

pub fn active(host: &Host) -> Vec<Installation> {
    activated(
        host.path("CONDA_PREFIX")
            .map(|prefix| environment(host, "CONDA_PREFIX", &prefix))
            .unwrap_or_default(),
    )
}

/// In a package build the active environment holds the compilers, and `PREFIX` the libraries.
pub fn package_build(host: &Host) -> Result<Vec<Installation>> {
    let prefix = host.path("PREFIX").ok_or_else(|| {
        Error::config("CONDA_BUILD is 1, but PREFIX is not set")
            .with_help("unset CONDA_BUILD outside a conda package build")
    })?;
    let mut found = environment(host, "PREFIX", &prefix);
    found[0].tools = host.path("BUILD_PREFIX");
    Ok(found)
}
