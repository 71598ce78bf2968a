use super::shared::Passed;
use crate::cargo::{CargoFlags, Verbosity};
use crate::error::Failure;
use crate::helper::config::Needs;
use crate::helper::discover::{self, Selection};
use crate::helper::host::Host;
use crate::helper::version::Requirement;
use crate::install::{Outcome, install};
use crate::report::{self, PlainFormat};
use crate::requirements::ProjectRequirements;
use crate::text::display_path;
use anyhow::{Context, Result};
use serde_json::json;

#[derive(Debug, clap::Args)]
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
            [] => ProjectRequirements::merged(&cargo)?.context(Failure::new(
                "nothing here asks for CUDA",
                "name the libraries, as in `cargo cudalink install cudart`",
            ))?,
            names => ProjectRequirements::named_in_project(&cargo, names)?,
        };
        let usual = wish.needs.clone();
        // Names given in a project are meant for it, unless another release is asked for.
        if self.cuda.is_some() && !self.names.is_empty() {
            wish = ProjectRequirements::named(&cargo, &self.names)?;
        }
        wish.needs.cuda.narrow(&self.cuda.unwrap_or_default());
        let Outcome { set, selection, is_new } = install(&wish, &cargo)?;
        let cuda = selection.cuda.map(|cuda| cuda.to_string());
        if !verbosity.quiet {
            let what = format!(
                "{} (CUDA {}) in {}",
                wish.needs.summary_of_names(),
                cuda.as_deref().unwrap_or("unknown"),
                display_path(&set)
            );
            report::status(if is_new { "Installed" } else { "Fresh" }, what);
        }
        if let Some(why) = why_builds_may_differ(&wish.host, &usual, &selection) {
            report::warning(why);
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

fn why_builds_may_differ(host: &Host, needs: &Needs, installed: &Selection) -> Option<String> {
    let search = discover::search(host, needs).ok()?;
    match search.selection {
        Some(chosen) => chosen.cuda.filter(|_| chosen.cuda != installed.cuda).map(|other| {
            format!("builds here find CUDA {other} first; `cuda-version` decides which they take")
        }),
        None => search.restriction.map(|why| format!("builds will not look there, because {why}")),
    }
}
