//! The sets that `cargo cudalink install` keeps in `CUDALINK_HOME/sets/<platform>/<number>`.
//!
//! A set appears whole, by a rename, and never changes: built programs point into it.

use crate::config::table::Document;
use crate::discover::{Installation, Source};
use crate::error::{Error, Result};
use crate::host::{Host, files};
use crate::text::{join, quoted};
use std::path::{Path, PathBuf};

const FORMAT: u32 = 1;
pub(super) const DESCRIPTION: &str = "cudalink-set.toml";

#[derive(Debug)]
pub struct InstalledSets {
    pub dir: PathBuf,
}

impl InstalledSets {
    pub fn of(host: &Host) -> Option<Self> {
        Some(Self { dir: host.cudalink_home()?.join("sets").join(host.target.platform()) })
    }

    /// Every set's directory, newest first, and the one that the next set will get.
    pub fn list(&self, host: &Host) -> (Vec<PathBuf>, PathBuf) {
        let numbered = host.versioned(&self.dir, "");
        let next = numbered.first().map_or(1, |(number, _)| number.major().saturating_add(1));
        (numbered.into_iter().map(|(_, dir)| dir).collect(), self.dir.join(next.to_string()))
    }
}

/// The names that a set was installed for, such as `cudart` or `cudnn >=9.1`.
pub fn read_names(set: &Path) -> Result<Vec<String>> {
    Document::read(&set.join(DESCRIPTION))?.with_root(|root| {
        root.check_format(FORMAT)?;
        Ok(root.required("names")?.texts()?.into_iter().map(str::to_owned).collect())
    })
}

pub fn write_names(set: &Path, names: &[String]) -> std::result::Result<(), Error> {
    let names = join(names.iter().map(|name| quoted(name)), ", ");
    files::write(&set.join(DESCRIPTION), format!("format = {FORMAT}\nnames = [{names}]\n"))
}

pub(super) fn newest_first(host: &Host, warnings: &mut Vec<String>) -> Result<Vec<Installation>> {
    let Some((sets, next)) = InstalledSets::of(host).map(|sets| sets.list(host)) else {
        return Ok(Vec::new());
    };
    host.watch(&next);
    let mut found = Vec::new();
    for set in sets {
        host.watch(&set.join(DESCRIPTION));
        match read_names(&set) {
            Ok(_) => found.push(Installation {
                source: Source::Installed,
                ..Installation::wheels(host, "cargo cudalink install", &set)
            }),
            Err(error) => warnings.push(format!(
                "ignoring an installed set: {}",
                error.to_string().replace('\n', "; ")
            )),
        }
    }
    Ok(found)
}
