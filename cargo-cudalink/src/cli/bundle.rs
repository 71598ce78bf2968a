use super::shared::{Artifacts, Passed};
use crate::audit::Policy;
use crate::bundle;
use crate::cargo::Verbosity;
use crate::helper::text::printable;
use crate::report::progress::{Progress, size};
use crate::report::{self, Format};
use crate::text::display_path;
use anyhow::Result;
use std::path::PathBuf;

#[derive(Debug, clap::Args)]
#[command(mut_arg("exclude", |arg| arg.value_name("GLOB").help_heading(None).help("Leave out libraries whose names match")))]
pub struct Bundle {
    /// The directory that gets bin/ and lib/
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// A library that the artifact opens at run time
    #[arg(long, value_name = "NAME")]
    load: Vec<String>,
    /// The root of the machine that it is for
    #[arg(long, value_name = "DIR")]
    sysroot: Option<PathBuf>,
    /// List what would be copied, and write nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    #[command(flatten)]
    artifacts: Artifacts,
}

impl Bundle {
    pub fn run(mut self, verbosity: &Verbosity) -> Result<Passed> {
        // `--exclude` names libraries here, and with --workspace packages too.
        let workspace = &mut self.artifacts.cargo.workspace;
        let excluded = workspace
            .exclude
            .iter()
            .map(|pattern| glob::Pattern::new(pattern))
            .collect::<Result<Vec<_>, _>>()?;
        workspace.exclude.retain(|name| workspace.workspace && !name.contains(['.', '*']));
        let policy = Policy { load: self.load, sysroot: self.sysroot, ..Policy::default() };
        let (inputs, installations) = self.artifacts.gather(&policy, verbosity)?;
        let bundle = match bundle::Bundle::plan(&inputs, &excluded, &installations)? {
            Ok(bundle) => bundle,
            Err(lacking) => return report::audit(&lacking, Format::Human, true).map(|()| false),
        };
        bundle.warnings.iter().for_each(report::warning);
        if let leftovers @ [_, ..] = &bundle.leftovers(&self.out)?[..] {
            report::warning(format_args!(
                "an earlier bundle's files stay in {}: {}",
                display_path(&self.out),
                leftovers.join(", ")
            ));
        }
        let lines = bundle.files.iter().map(|(name, item)| {
            format!("{:>10}  {}\n", size(item.size).to_string(), printable(name))
        });
        let listing: String = lines.filter(|_| !verbosity.quiet).collect();
        let total = format!(
            "{} in {}, {}",
            report::count(bundle.files.len(), "file"),
            display_path(&self.out),
            size(bundle.size())
        );
        if self.dry_run {
            report::print(&listing)?;
            report::status("Would write", total);
            return Ok(true);
        }
        let progress = Progress::new(verbosity.quiet);
        let audit =
            bundle.write(&self.out, &|done, total| progress.show(done, total), &installations)?;
        drop(progress);
        report::print(&listing)?;
        if !verbosity.quiet {
            report::status("Bundled", total);
        }
        report::audit(&audit, Format::Human, verbosity.quiet)?;
        Ok(audit.passed)
    }
}
