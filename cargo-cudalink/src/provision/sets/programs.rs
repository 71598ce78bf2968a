//! Finds the built programs that load their libraries from the store, `CUDALINK_HOME`.

use crate::helper::store::Store;
use crate::helper::util::files;
use crate::loader::Files;
use crate::project::cargo::build_outputs::final_files;
use crate::project::lazy_loads::LazyLoads;
use crate::util::text::os_string;
use anyhow::{Result, bail};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// A program or a shared library, with the places in the store that it loads from.
#[derive(Debug)]
pub(super) struct StoreUser {
    pub path: PathBuf,
    /// The directories and libraries in the store, with their symlinks resolved.
    pub places: Vec<PathBuf>,
}

impl StoreUser {
    /// Finds the files that load from the store, in a target directory or a directory of programs.
    /// A directory that does not exist has none, but one that cannot be listed is an error.
    pub fn find_in(dir: &Path, store: &Store) -> Result<Vec<Self>> {
        let mut users = Vec::new();
        for entry in final_files(dir) {
            match entry {
                Ok(entry) if entry.file_type().is_file() => {
                    users.extend(Self::read(entry.into_path(), store));
                }
                Ok(_) => {}
                Err(error) if is_absence(&error) => {}
                Err(error) => bail!("cannot look for programs in {}: {error}", dir.display()),
            }
        }
        Ok(users)
    }

    /// Whether the file loads a library from a set. The set's path must have no symlinks.
    pub fn loads_from(&self, set: &Path) -> bool {
        self.places.iter().any(|place| place.starts_with(set))
    }

    /// Reads a file's rpath, and the paths of the libraries that it links or opens. Returns `None`
    /// if the file is no program or library, or if none of those paths points into the store.
    pub fn read(path: PathBuf, store: &Store) -> Option<Self> {
        let disk = Files::default();
        let object = disk.object(&path)?;
        let search_path = object.search_path().map(|entry| PathBuf::from(os_string(entry)));
        let needed = object.binary.needed().into_iter().map(|name| PathBuf::from(&*name));
        let lazy = LazyLoads::read(&object);
        let opened = lazy.files.iter().filter_map(|file| file.fallback.clone());
        let (store_dir, views_dir) = (files::real(&store.dir), files::real(&store.views_dir()));

        let mut places = Vec::new();
        for place in search_path.chain(needed).chain(opened).filter(|place| place.is_absolute()) {
            let place = files::real(&place);
            // A toolkit view is a tree of symlinks into sets, so follow each symlink in the
            // directory.
            if place.starts_with(&views_dir) {
                let names = files::names_in(&place).into_iter().flatten();
                places.extend(names.map(|name| files::real(&place.join(name))));
            }
            if place.starts_with(&store_dir) {
                places.push(place);
            }
        }
        (!places.is_empty()).then_some(Self { path, places })
    }
}

fn is_absence(error: &walkdir::Error) -> bool {
    let kind = error.io_error().map(std::io::Error::kind);
    matches!(kind, Some(ErrorKind::NotFound | ErrorKind::NotADirectory))
}
