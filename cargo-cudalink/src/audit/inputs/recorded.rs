//! Comparing an audited directory with the records of the packages in it.

use crate::audit::packages::{Owner, PackageIndex};
use crate::helper::util::files::dir_of;
use crate::loader::LoaderSystem;
use itertools::Itertools;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// Lists the libraries below `dir` that a record has and that are gone, each with its package.
/// `paths` are the files below `dir`.
pub fn deleted_below(
    index: &PackageIndex,
    machine: &Rc<LoaderSystem>,
    dir: &Path,
    paths: &[PathBuf],
) -> Vec<(Owner, PathBuf)> {
    let files = &machine.files;
    let real_dir = files.real(dir);

    // `dir` may hold sites, or be one package of a site.
    let inside = paths.iter().filter_map(|path| site_of_record(path)).map(|site| files.real(site));
    let around = index.site_above(files, &real_dir);

    let mut deleted = Vec::new();
    for site_dir in inside.chain(around).unique() {
        let site = index.site(machine, &site_dir);
        for package in &site.packages {
            for path in package.deleted_libraries(files) {
                if path.starts_with(&real_dir) {
                    deleted.push((Owner::new(&site, package), path.clone()));
                }
            }
        }
    }
    deleted
}

/// Returns the site that a wheel's `RECORD` or a file in `conda-meta` describes a package of.
fn site_of_record(path: &Path) -> Option<&Path> {
    let dir = dir_of(path);
    let is_wheels =
        path.ends_with("RECORD") && dir.extension().is_some_and(|ending| ending == "dist-info");
    (is_wheels || dir.ends_with("conda-meta")).then(|| dir_of(dir))
}
