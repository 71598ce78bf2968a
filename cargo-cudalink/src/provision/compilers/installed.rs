//! The compilers that are in the store.

use crate::helper::store::Store;
use crate::helper::store::lock::{self, Lock, LockedPackage};
use crate::helper::util::files;
use crate::helper::util::toml_file::{self, TomlFile};
use crate::provision::sets;
use anyhow::{Context, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const FORMAT: u32 = 1;
const DESCRIPTION_FILE: &str = "cudalink-compiler.toml";

/// One gcc, with the headers and libraries of one glibc.
#[derive(Debug)]
pub struct InstalledCompiler {
    /// The conda environment that has the compiler.
    pub dir: PathBuf,
    pub(super) description: Description,
}

/// The content of [`DESCRIPTION_FILE`].
#[derive(Debug, Deserialize, Serialize)]
pub(super) struct Description {
    format: u32,
    /// The name of the request that the compiler was installed for.
    pub name: String,
    /// gcc's name for the platform, such as `x86_64-conda-linux-gnu`.
    triple: String,
    pub packages: Vec<LockedPackage>,
}

impl InstalledCompiler {
    /// Describes the compiler that has just been installed into `dir`, in a file there.
    pub(super) fn describe(
        dir: &Path,
        name: String,
        triple: String,
        packages: Vec<LockedPackage>,
    ) -> Result<Self> {
        let description = Description { format: FORMAT, name, triple, packages };
        toml_file::write(&dir.join(DESCRIPTION_FILE), &description)?;
        Ok(Self { dir: dir.to_owned(), description })
    }

    /// Lists the compilers of a store. One that a later release has installed is left out.
    pub fn all_in(store: &Store) -> Vec<Self> {
        let names = files::names_in(&store.compilers_dir()).into_iter().flatten().sorted();
        names.filter_map(|name| Self::read(store.compilers_dir().join(name)).ok()).collect()
    }

    /// Lists the compilers that the lock of no known project names.
    pub fn unused_in(store: &Store) -> Result<Vec<Self>> {
        let mut compilers = Self::all_in(store);
        for root in sets::project_roots(store)? {
            let path = root.join(lock::FILE_NAME);
            if !compilers.is_empty() && path.exists() {
                for locked in Lock::read(&path)?.compilers.values() {
                    compilers.retain(|compiler| compiler.description.packages != locked.packages);
                }
            }
        }
        Ok(compilers)
    }

    fn read(dir: PathBuf) -> Result<Self> {
        let description = TomlFile::read(&dir.join(DESCRIPTION_FILE))?.parse_stored(FORMAT)?;
        Ok(Self { dir, description })
    }

    /// Returns the path of a program such as `g++`.
    pub fn program(&self, name: &str) -> PathBuf {
        self.dir.join("bin").join(format!("{}-{name}", self.description.triple))
    }

    /// Returns the directory that has glibc's headers and libraries.
    pub fn sysroot(&self) -> PathBuf {
        self.dir.join(&self.description.triple).join("sysroot")
    }

    /// Finds the directory of gcc's own libraries, such as libstdc++.
    pub fn runtime_dir(&self) -> Result<PathBuf> {
        let parent = self.dir.join("lib/gcc").join(&self.description.triple);
        let version = files::names_in(&parent)?.into_iter().next();
        Ok(parent.join(version.with_context(|| format!("{} is empty", parent.display()))?))
    }
}
