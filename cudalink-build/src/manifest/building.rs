//! Finds the workspace that a package is being built for, and reads its `Cargo.lock`.
//!
//! Cargo tells a build script only about the script's own package, which may be a dependency from
//! anywhere.

use crate::host::Host;
use crate::util::toml_file::TomlFile;
use serde::Deserialize;
use std::path::{Path, PathBuf};

/// A workspace whose `Cargo.lock` lists the package that is being built.
#[derive(Debug)]
pub struct BuildingWorkspace {
    pub root: PathBuf,
    /// The name of the package that is being built.
    package: String,
    lock: CargoLock,
}

/// The parts of `Cargo.lock` that matter here.
#[derive(Debug, Deserialize)]
struct CargoLock {
    package: Vec<LockedCrate>,
}

#[derive(Debug, Deserialize)]
struct LockedCrate {
    name: String,
    /// Each entry is a name, which a version may follow.
    #[serde(default)]
    dependencies: Vec<String>,
}

impl BuildingWorkspace {
    /// Yields the workspaces that may be building the host's package, the likeliest first: those
    /// around the directory that cargo works in, around `PWD` and around `OUT_DIR`. Outside a build
    /// script there are none.
    pub fn candidates(host: &Host) -> impl Iterator<Item = Self> {
        let package = host.unwatched_var("CARGO_PKG_NAME").unwrap_or_default().to_string_lossy();
        let mut starts = Vec::new();
        if let Some(out_dir) = host.unwatched_var("OUT_DIR") {
            starts.extend(host.cargos_dir());
            starts.extend(host.unwatched_var("PWD").map(PathBuf::from));
            starts.push(out_dir.into());
        }
        starts.into_iter().filter_map(move |start| Self::around(&start, &package))
    }

    /// Reads the nearest `Cargo.lock` above `start`. Returns `None` if that does not list `package`.
    /// A lock that cannot be read is treated alike, because cargo cannot be building with it.
    fn around(start: &Path, package: &str) -> Option<Self> {
        let root = start.ancestors().find(|dir| dir.join("Cargo.lock").is_file())?;
        let lock: CargoLock = TomlFile::read(&root.join("Cargo.lock")).ok()?.parse().ok()?;
        let lists_package = lock.package.iter().any(|locked| locked.name == package);
        lists_package.then(|| Self { root: root.to_owned(), package: package.to_owned(), lock })
    }

    /// Whether another package depends on the one that is being built.
    pub fn has_dependents(&self) -> bool {
        self.another_package_depends_on(&self.package)
    }

    /// Whether another package uses this crate too.
    pub fn has_other_users_of_helper(&self) -> bool {
        self.another_package_depends_on(env!("CARGO_PKG_NAME"))
    }

    fn another_package_depends_on(&self, name: &str) -> bool {
        let others = self.lock.package.iter().filter(|locked| locked.name != self.package);
        let mut dependencies = others.flat_map(|locked| &locked.dependencies);
        dependencies.any(|entry| entry.split(' ').next() == Some(name))
    }
}
