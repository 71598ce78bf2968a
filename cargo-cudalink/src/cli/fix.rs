use super::shared::Passed;
use crate::audit::{InstallationIndex, Policy, is_vendor_file};
use crate::cargo::{BuildFlags, CargoFlags, Verbosity};
use crate::error::Failure;
use crate::fix::repair::{Fixed, fix};
use crate::inputs::Inputs;
use crate::report::{self, Format};
use crate::text::display_path;
use anyhow::{Context, Result, ensure};
use std::path::PathBuf;

#[derive(Debug, clap::Args)]
pub struct Fix {
    /// Programs, libraries, or directories of them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// A library that the file opens at run time
    #[arg(long, value_name = "NAME")]
    load: Vec<String>,
    /// Say what would change, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Path to Cargo.toml, whose project's environments are searched
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
}

impl Fix {
    pub fn run(self, verbosity: &Verbosity) -> Result<Passed> {
        let cargo = CargoFlags { manifest_path: self.manifest_path, ..CargoFlags::default() };
        let (installations, policy) =
            (InstallationIndex::new(&cargo), Policy { load: self.load, ..Policy::default() });
        let inputs =
            Inputs::gather(&self.paths, &cargo, &BuildFlags::default(), &policy, &installations)?;
        let mut passed = true;
        for subject in inputs
            .cases()?
            .iter()
            .map(|case| case.subject)
            .filter(|subject| subject.dir.is_none() || !is_vendor_file(&subject.path))
        {
            ensure!(
                subject.wheel.is_none(),
                Failure::new("cannot fix a wheel", "set `rpath = \"wheel\"` and build it again")
            );
            let name = display_path(&subject.path);
            match fix(subject, &installations, self.dry_run)
                .with_context(|| format!("cannot fix {name}, which is unchanged"))?
            {
                Fixed::Beyond(audit) => {
                    report::audit(&audit, Format::Human, true)?;
                    report::warning(format_args!(
                        "{name} is unchanged: no search path on this machine would make it load"
                    ));
                    passed = false;
                }
                _ if verbosity.quiet => {}
                Fixed::Unchanged => report::status("Fresh", format_args!("{name} loads as it is")),
                Fixed::Changed(lines) => {
                    lines.iter().for_each(|line| {
                        report::status(
                            if self.dry_run { "Would fix" } else { "Fixed" },
                            format_args!("{name}: {line}"),
                        )
                    });
                }
            }
        }
        Ok(passed)
    }
}
