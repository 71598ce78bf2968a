//! `cargo cudalink env`: prints or stores the variables that other build scripts read.

use super::shared::Passed;
use crate::cargo::{CargoFlags, Verbosity};
use crate::helper::gpu::Gpu;
use crate::report::settings::{Syntax, render};
use crate::requirements::ProjectRequirements;
use crate::text::display_path;
use crate::{env, terminal};
use anyhow::{Result, ensure};
use clap::Args;

/// Print settings that point other build scripts at the same installation
#[derive(Debug, Args)]
pub struct Env {
    /// Libraries that the installation must have. With none, what the project asks for
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// What will read the settings
    #[arg(long, value_enum, default_value_t)]
    format: Syntax,
    /// The GPU that dependencies compile kernels for
    #[arg(long, value_name = "GPU", value_parser = Gpu::parse)]
    gpu: Option<Gpu>,
    /// Merge the settings into the project's .cargo/config.toml instead of printing them
    #[arg(long, conflicts_with = "library_path")]
    write: bool,
    /// Set LD_LIBRARY_PATH too, for programs that cannot be linked again
    #[arg(long)]
    library_path: bool,
    #[command(flatten)]
    cargo: CargoFlags,
}

impl Env {
    pub fn run(self, verbosity: &Verbosity) -> Result<Passed> {
        let cargo = self.cargo.with_verbosity(verbosity);
        let requirements = requirements(&cargo, &self.names)?;
        let selection = requirements.select()?;

        for warning in requirements.warnings(&selection) {
            terminal::warning(warning);
        }
        if requirements.clients.compile_kernels() && self.gpu.is_none() {
            terminal::warning(
                "a dependency compiles kernels, and asks nvidia-smi for the GPU unless --gpu \
                 names one",
            );
        }

        let mut settings = env::for_build_scripts(&requirements, &selection, self.gpu)?;
        if self.library_path {
            ensure!(
                self.format != Syntax::Cargo,
                "cargo sets the library path itself, so --library-path is for the other formats"
            );
            settings.push(env::library_path_setting(&requirements.host, &selection, &cargo)?);
        }

        if self.write {
            terminal::status(
                "Edited",
                display_path(env::write_to_cargo_config(&cargo, &settings)?),
            );
        } else {
            terminal::print(&render(&settings, self.format)?)?;
        }
        Ok(true)
    }
}

fn requirements(cargo: &CargoFlags, names: &[String]) -> Result<ProjectRequirements> {
    if !names.is_empty() {
        return ProjectRequirements::named_in_project(cargo, names);
    }
    match ProjectRequirements::of_project(cargo)? {
        Some(project) => Ok(project),
        None => ProjectRequirements::of_any_runtime(cargo),
    }
}
