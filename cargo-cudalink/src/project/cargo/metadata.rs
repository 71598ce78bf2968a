//! Asks `cargo metadata` for the [`Graph`] of a workspace.

use super::as_built::read_as_built;
use super::config;
use super::flags::CargoFlags;
use super::graph::{DevDependencies, Graph};
use anyhow::{Result, bail};
use cargo_metadata::Metadata;

/// Whether the user sees cargo's progress and errors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stderr {
    Shown,
    Hidden,
}

impl Graph {
    /// Reads the graph with the CUDA feature of each selected package turned on. Returns `None`
    /// outside a project.
    ///
    /// The CUDA feature is the one that the `feature` key of the package's table names. It is
    /// turned on because a user who asks about CUDA is interested in the build that uses CUDA.
    pub fn read_with_cuda_on(flags: &CargoFlags) -> Result<Option<Self>> {
        if flags.manifest()?.is_none() {
            return Ok(None);
        }
        let graph = Self::read(flags)?;

        let mut with_features = flags.clone();
        for package in graph.selected(flags)? {
            if let Some(feature) = graph.build_settings(package)?.feature
                && package.features.contains_key(&feature)
                && graph.resolved(package).is_some_and(|resolved| !resolved.has_feature(&feature))
            {
                with_features = with_features.with_feature(&package.name, &feature);
            }
        }

        // `cargo metadata` unifies the features of all members, and one that is not selected may
        // ask for another CUDA major.
        if graph.selected(flags)?.len() < graph.metadata.workspace_members.len() {
            return read_as_built(&with_features, DevDependencies::Excluded).map(Some);
        }
        if with_features.features == flags.features {
            return Ok(Some(graph));
        }
        Self::read(&with_features).map(Some)
    }

    /// Works like [`read_with_cuda_on`](Self::read_with_cuda_on), but also returns `None` if cargo
    /// cannot describe the project. Cargo has then printed why.
    ///
    /// This is for a command that was given the names of libraries, and so needs no project.
    pub fn read_if_cargo_can(flags: &CargoFlags) -> Result<Option<Self>> {
        match Self::read_with_cuda_on(flags) {
            Err(error) if error.is::<CargoFailed>() => Ok(None),
            outcome => outcome,
        }
    }

    /// Asks cargo for the graph of all members, with the features that the flags turn on.
    pub fn read(flags: &CargoFlags) -> Result<Self> {
        Self::new(read_metadata(flags, Stderr::Shown)?)
    }
}

/// Runs `cargo metadata` for the platform that is being built for.
pub(super) fn read_metadata(flags: &CargoFlags, stderr: Stderr) -> Result<Metadata> {
    let triple = config::host(flags, None)?.platform.triple;
    let mut command = flags.metadata_command(&["--filter-platform", &triple]);
    match command.verbose(stderr == Stderr::Shown).exec() {
        Ok(metadata) => Ok(metadata),
        Err(cargo_metadata::Error::CargoMetadata { .. }) => bail!(CargoFailed),
        Err(cause) => Err(cause.into()),
    }
}

/// The error when `cargo metadata` fails. Cargo has printed the cause.
#[derive(Debug)]
struct CargoFailed;

impl std::fmt::Display for CargoFailed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("`cargo metadata` failed")
    }
}
