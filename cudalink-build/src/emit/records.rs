//! Records which libraries a build chose, so that dependents and `cargo cudalink` can find out
//! later.
//!
//! A *set* is a group of packages that `cargo cudalink install` put into `CUDALINK_HOME`.

use crate::discover::{Selection, Source};
use crate::host::Host;
use crate::manifest::{Driver, LinkMode, Rpath};
use crate::needs::Needs;
use crate::store::receipt::{Receipt, ReceiptEntry};
use crate::store::{Store, find_lock, lock, use_mark};
use crate::util::error::Result;
use crate::util::files;
use crate::util::toml_file::TomlFile;
use serde::Deserialize;
use std::path::{Path, PathBuf};

/// Makes the receipt, which lists the libraries that a package chose. Dependents' build scripts and
/// the audit read it.
pub fn receipt(package: &str, needs: &Needs, selection: &Selection) -> Receipt {
    let mut libraries = Vec::new();
    for request in &needs.requests {
        let found = selection.library(request.spec);
        libraries.push(ReceiptEntry {
            name: request.spec.name.to_owned(),
            linked: request.mode == LinkMode::Link,
            statically: request.statically,
            keep: request.keep,
            path: found.map(|found| found.path.clone()),
            roots: found.map(|found| found.installation.roots.clone()).unwrap_or_default(),
        });
    }

    let toolkit = selection.installation.as_ref();
    Receipt {
        toolkit: toolkit.map(|installation| installation.roots.clone()).unwrap_or_default(),
        lazy_driver: needs.driver == Driver::Lazy,
        lazy: needs.lazy,
        pinned: needs.rpath == Some(Rpath::Pinned),
        wheel: needs.rpath == Some(Rpath::Wheel),
        libraries,
        ..Receipt::new(package, selection.cuda)
    }
}

/// Marks the installed sets that this build uses, so that `uninstall --unused` keeps them. A set
/// needs no mark if `uninstall` can learn of its use in another way.
pub fn mark_unrecorded_sets(host: &Host, selection: &Selection, out_dir: &Path) -> Result<()> {
    // `cargo cudalink` started this build, and records the sets itself.
    if host.unwatched_var(use_mark::RECORDED_VARIABLE).is_some() {
        return Ok(());
    }

    for set in selection.installations().filter(|found| found.source == Source::Installed) {
        // `uninstall` reads the lock of each recorded project, and the programs in that project's
        // target directories.
        let is_traceable = set.origin == lock::FILE_NAME && is_in_recorded_dir(host, out_dir)?;
        if !is_traceable {
            use_mark::set(set.root());
        }
    }
    Ok(())
}

/// The keys of a project's record in `CUDALINK_HOME` that a build script reads.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct RecordedDirs {
    root: PathBuf,
    #[serde(default)]
    target_dirs: Vec<PathBuf>,
}

/// Whether `CUDALINK_HOME` has a record of the project whose lock this build uses, and `out_dir` is
/// in one of that project's known target directories.
fn is_in_recorded_dir(host: &Host, out_dir: &Path) -> Result<bool> {
    let (Some(lock), Some(store)) = (find_lock(host)?, Store::locate(host)) else {
        return Ok(false);
    };
    let root = files::real(files::dir_of(&lock));
    let Some(mut target_dirs) = recorded_target_dirs(host, &store, &root) else { return Ok(false) };

    target_dirs.push(root.join("target"));
    let out_dir = files::real(out_dir);
    Ok(target_dirs.iter().any(|dir| out_dir.starts_with(files::real(dir))))
}

/// Reads the target directories from the record of the project at `root`. A record that cannot be
/// read is passed over. The set then gets the mark, which can only keep it longer.
fn recorded_target_dirs(host: &Host, store: &Store, root: &Path) -> Option<Vec<PathBuf>> {
    let dir = store.projects_dir();
    for name in host.disk.list(&dir).iter() {
        let record = TomlFile::read(&dir.join(name)).and_then(|file| file.parse::<RecordedDirs>());
        if let Ok(record) = record
            && record.root == root
        {
            return Some(record.target_dirs);
        }
    }
    None
}
