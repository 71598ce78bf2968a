use super::Passed;
use crate::audit::shown;
use crate::helper::discover::{self, Search, Selection};
use crate::helper::version::Requirement;
use crate::install::{Outcome, install};
use crate::project::{CargoFlags, Verbosity, Wish};
use crate::report::{self, PlainFormat};
use anyhow::{Context, Result};
use serde_json::json;

#[derive(clap::Args)]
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
        let cargo = self.cargo.with(verbosity);
        let mut wish = match &self.names[..] {
            [] => Wish::merged(&cargo)?.context("nothing here asks for CUDA\nhelp: name the libraries, as in `cargo cudalink install cudart`")?,
            names => Wish::named_in_project(&cargo, names)?,
        };
        let usual = wish.needs.clone();
        // Names given in a project are meant for it, unless another release is asked for.
        if let Some(cuda) = self.cuda {
            if !self.names.is_empty() {
                wish.needs.cuda = Requirement::default();
            }
            wish.needs.cuda.narrow(&cuda);
        }
        let Outcome { set, selection, is_new } = install(&wish, &cargo)?;
        let cuda = selection.cuda.map(|cuda| cuda.to_string());
        if !verbosity.quiet {
            let what = format!(
                "{} (CUDA {}) in {}",
                wish.needs.summary_of_names(),
                cuda.as_deref().unwrap_or("unknown"),
                shown(&set)
            );
            report::status(if is_new { "Installed" } else { "Fresh" }, what);
        }
        match discover::search(&wish.host, &usual) {
            Ok(Search { selection: Some(Selection { cuda: Some(other), .. }), .. })
                if Some(other) != selection.cuda =>
            {
                report::warning(format_args!(
                    "builds here find CUDA {other} first; `cuda-version` decides which they take"
                ))
            }
            Ok(Search { restriction: Some(why), selection: chosen, .. })
                if chosen.as_ref().is_none_or(|_| !why.contains("SOURCES")) =>
            {
                report::warning(format_args!("builds will not look there, because {why}"))
            }
            _ => {}
        }
        if self.message_format == PlainFormat::Json {
            let libraries = selection.libraries.iter().map(|chosen| json!({ "name": chosen.found.spec.name, "path": chosen.found.path.to_string_lossy() }));
            report::print_json(
                &json!({ "schema": 1, "path": set.to_string_lossy(), "new": is_new, "cuda": cuda, "libraries": libraries.collect::<Vec<_>>() }),
            )?;
        }
        Ok(true)
    }
}
