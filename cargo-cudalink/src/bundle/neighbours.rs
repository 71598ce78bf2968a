//! The programs that earlier runs put in the same directory. They share its libraries, and may not
//! work with the ones that replace those.

use crate::audit::{self, Subject};
use crate::error::Failure;
use crate::fix::report_if_broken;
use crate::helper::host::files;
use crate::inputs::file;
use crate::text::display_path;
use anyhow::{Result, bail};
use std::fs;
use std::path::Path;
use std::rc::Rc;

/// `places` are the earlier files that stay in `dir`. They join the new ones in `staged`, which
/// then is what `dir` would become. `model` is any artifact, and stands for the machine.
pub fn ensure_none_breaks(
    model: &Subject,
    places: &[String],
    dir: &Path,
    staged: &Path,
) -> Result<()> {
    let model = Subject { policy: Rc::default(), ..model.clone() };
    let mut programs = Vec::new();

    for place in places.iter().filter(|it| it.starts_with("bin/") || it.starts_with("lib/")) {
        let (old, new) = (dir.join(place), staged.join(place));
        fs::create_dir_all(files::dir_of(&new))?;

        // A program's `$ORIGIN` is that of its real file, so a symlink would not do.
        if !old.is_symlink()
            && file::open_like(&model, &old).is_ok_and(|it| it.object.is_executable())
        {
            files::link_or_copy(&old, &new)?;
            programs.push((old, new));
        } else {
            files::symlink(&old.read_link().unwrap_or(old), &new).ok();
        }
    }

    for (old, new) in programs {
        if report_if_broken(&old, &model)?.is_none()
            && let Some(report) = report_if_broken(&new, &model)?
            && let Some(error) = audit::first_load_error(&report)
        {
            let problem =
                format!("its libraries would break {}: {}", display_path(old), error.message);
            bail!(Failure::new(
                problem,
                "bundle both programs in one run, or choose another --out"
            ));
        }
    }
    Ok(())
}
