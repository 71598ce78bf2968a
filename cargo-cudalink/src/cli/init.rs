use super::shared::Passed;
use crate::cargo::{CargoFlags, Graph, Verbosity};
use crate::init::{self, HelperSource};
use crate::report;
use crate::text::display_path;
use anyhow::Result;

#[derive(Debug, clap::Args)]
pub struct Init {
    /// Say what would change, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    #[command(flatten)]
    source: HelperSource,
    #[command(flatten)]
    cargo: CargoFlags,
}

impl Init {
    pub fn run(self, verbosity: &Verbosity) -> Result<Passed> {
        let cargo = self.cargo.with(verbosity);
        let edits = init::plan(&cargo, &self.source, self.dry_run)?;
        if !self.dry_run {
            edits.apply()?;
            // Brings the lock file up to date, as `cargo add` does. A repository is left for the build to fetch.
            if !edits.changes.is_empty()
                && self.source.git.is_none()
                && !cargo.locked
                && !cargo.frozen
                && Graph::read(&cargo).is_err()
            {
                report::warning(
                    "the files were edited, but cargo cannot resolve the new dependency",
                );
            }
        }
        for change in edits.changes.iter().filter(|_| !verbosity.quiet) {
            let verb = if self.dry_run { "Would edit" } else { "Edited" };
            change.log.iter().for_each(|line| {
                report::status(verb, format_args!("{}: {line}", display_path(&change.path)))
            });
        }
        if edits.changes.is_empty() && !verbosity.quiet {
            report::status("Fresh", "the crate is set up already; nothing was changed");
        }
        edits.notes.iter().for_each(|note| report::status("Note", note));
        Ok(true)
    }
}
