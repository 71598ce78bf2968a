//! `cargo cudalink install`: gets the wheels that a project, or the command line, asks for.

use super::shared::Passed;
use crate::cargo::{CargoFlags, Verbosity};
use crate::error::Failure;
use crate::install::{install, why_builds_may_differ};
use crate::report::{self, PlainFormat};
use crate::requirements::ProjectRequirements;
use crate::terminal;
use anyhow::{Context, Result};
use clap::Args;
use cudalink_build::Requirement;

/// Get NVIDIA's wheels, through uv or pip
#[derive(Debug, Args)]
pub struct Install {
    /// Libraries such as cudart or 'cudnn >=9.1', and nvcc. With none, what the project asks for
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// The CUDA release, such as 12 or 12.9
    #[arg(long, value_name = "VERSION", value_parser = Requirement::of_cuda)]
    cuda: Option<Requirement>,
    /// How to print the result
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t)]
    message_format: PlainFormat,
    #[command(flatten)]
    cargo: CargoFlags,
}

impl Install {
    pub fn run(self, verbosity: &Verbosity) -> Result<Passed> {
        let cargo = self.cargo.with_verbosity(verbosity);
        let mut requirements = match self.names.as_slice() {
            [] => ProjectRequirements::of_project(&cargo)?.context(Failure::new(
                "nothing here asks for CUDA",
                "name the libraries, as in `cargo cudalink install cudart`",
            ))?,
            names => ProjectRequirements::named_in_project(&cargo, names)?,
        };
        let needs_of_builds = requirements.needs.clone();

        if let Some(cuda) = &self.cuda {
            // Names given in a project are meant for it, unless another release is asked for.
            if !self.names.is_empty() {
                requirements = ProjectRequirements::named(&cargo, &self.names)?;
            }
            requirements.needs.cuda.narrow(cuda);
        }
        let outcome = install(&requirements, &cargo)?;

        if !verbosity.quiet {
            let verb = if outcome.is_new { "Installed" } else { "Fresh" };
            terminal::status(verb, report::install::human(&outcome, &requirements.needs));
        }
        if let Some(why) =
            why_builds_may_differ(&requirements.host, &needs_of_builds, &outcome.selection)
        {
            terminal::warning(why);
        }
        if self.message_format == PlainFormat::Json {
            terminal::print_json(&report::install::json(&outcome))?;
        }
        Ok(true)
    }
}
