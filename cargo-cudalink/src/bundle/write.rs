//! Putting a planned bundle in its directory, and auditing it there.

use super::output_dir::OutputDir;
use super::plan::Bundle;
use super::stage;
use crate::audit::{Exception, Policy, Report, rules};
use crate::inputs::{Inputs, directory};
use crate::signals;
use anyhow::{Context, Result};
use indicatif::ProgressBar;
use std::path::Path;
use std::rc::Rc;

/// What an earlier bundle wrote in `dir`, and this one has no use for.
pub fn leftovers(bundle: &Bundle<'_>, dir: &Path) -> Result<Vec<String>> {
    let mut places = OutputDir::open(dir)?.earlier_places();
    places.retain(|place| !bundle.files.contains_key(place) && !bundle.aliases.contains_key(place));
    Ok(places)
}

/// Nothing is written if any file of the user's is in the way.
pub fn write(mut bundle: Bundle<'_>, dir: &Path, progress: ProgressBar) -> Result<Report> {
    let mut out = OutputDir::open(dir)?;
    out.remove_unfinished_copies();
    let scratch =
        signals::temporary(tempfile::tempdir).context("cannot make a temporary directory")?;
    stage::edit_copies(&mut bundle, scratch.path())?;

    let mut files = Vec::from_iter(&bundle.files);
    files.retain(|(place, file)| !out.has_copy(place, &file.source));
    let mut aliases = Vec::from_iter(&bundle.aliases);
    aliases.retain(|(place, target)| {
        !bundle.files.contains_key(*place) && !out.has_symlink(place, target)
    });

    for place in files.iter().map(|(place, _)| place).chain(aliases.iter().map(|(place, _)| place))
    {
        out.ensure_replaceable(place)?;
    }

    progress.set_length(files.iter().map(|(_, file)| file.size).sum());
    for (place, file) in files {
        out.put_copy(place, &file.source, &progress)?;
    }
    for (place, target) in aliases {
        out.put_symlink(place, target)?;
    }
    audit(&bundle, &out.dir)
}

fn audit(bundle: &Bundle<'_>, dir: &Path) -> Result<Report> {
    let (_, first) = bundle.artifacts.first().context("there is nothing to bundle")?;
    let mut inputs = Inputs::new(first.subject.installations.clone());

    for (place, case) in &bundle.artifacts {
        let mut policy = Policy { portable: true, ..case.subject.policy.for_loading() };
        for code in [&rules::MISSING_LIBRARY, &rules::MISSING_DLOPEN, &rules::NOT_PORTABLE] {
            let excluded = bundle.excluded.iter();
            policy.allow.extend(excluded.map(|name| Exception::implied(code, name, "--exclude")));
        }
        directory::add_one_member(
            &mut inputs,
            Rc::new(case.subject.machine.afresh()),
            dir,
            &dir.join(place),
            policy,
        )?;
    }
    inputs.audit()
}
