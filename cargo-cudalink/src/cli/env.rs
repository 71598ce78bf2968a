use super::shared::Passed;
use crate::audit::{self, Case, InstallationIndex, Level, Policy, rules};
use crate::cargo::{CargoFlags, Verbosity};
use crate::env::settings;
use crate::helper::gpu::Gpu;
use crate::inputs::Inputs;
use crate::loader::LoadOptions;
use crate::report::settings::{Syntax, render};
use crate::requirements::ProjectRequirements;
use crate::{init, report};
use anyhow::{Result, bail, ensure};
use std::path::PathBuf;

#[derive(Debug, clap::Args)]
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
        let cargo = self.cargo.with(verbosity);
        let wish = match &self.names[..] {
            [] => ProjectRequirements::merged(&cargo)?
                .map_or_else(|| ProjectRequirements::of_any_runtime(&cargo), Ok)?,
            names => ProjectRequirements::named_in_project(&cargo, names)?,
        };
        let selection = wish.select()?;
        wish.warnings(&selection).iter().for_each(report::warning);
        if wish.clients.needs_nvcc && self.gpu.is_none() {
            report::warning(
                "a dependency compiles kernels, and asks nvidia-smi for the GPU unless --gpu names one",
            );
        }
        let mut settings = settings::for_build_scripts(&wish, &selection, self.gpu)?;
        if self.write {
            let file = init::set_in_config(&cargo, &settings)?;
            report::status("Edited", crate::text::display_path(file));
            return Ok(true);
        }
        if self.library_path {
            ensure!(
                self.format != Syntax::Cargo,
                "cargo sets the library path itself, so --library-path is for the other formats"
            );
            let dirs = settings::library_dirs(&wish, &selection);
            let libraries = selection.libraries.iter().filter(|chosen| !chosen.request.statically);
            libraries.into_iter().try_for_each(|chosen| {
                ensure_loads(&chosen.found.path, &dirs, &InstallationIndex::new(&cargo))
            })?;
            settings.push(settings::library_path(&wish, &dirs)?);
        }
        report::print(&render(&settings, self.format)?).map(|()| true)
    }
}

fn ensure_loads(
    library: &std::path::Path,
    dirs: &[PathBuf],
    installations: &InstallationIndex,
) -> Result<()> {
    let inputs = Inputs::of_path(library, Policy::default(), installations)?;
    let case = Case::load(
        &inputs.subjects[0],
        &LoadOptions { library_path: dirs.to_vec(), ..LoadOptions::default() },
    )?;
    let report = audit::judge(&[case], installations)?;
    match report.findings().find(|(_, finding)| {
        finding.level == Level::Error && finding.code != &rules::BUILD_DIR_PATH
    }) {
        Some((_, finding)) => bail!(
            "{} would not load with that path: {}",
            library.display(),
            finding.lines().join("\n")
        ),
        None => Ok(()),
    }
}
