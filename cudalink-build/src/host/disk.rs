//! Looking at the disk. What is absent is watched, because its arrival could change the choice.

use super::{Host, files};
use crate::order;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fs, io};

/// Directories already listed: a system's `lib` is asked about once for each library.
#[derive(Default)]
pub(super) struct Listings {
    names: Mutex<HashMap<OsString, Arc<[String]>>>,
    real_dirs: Mutex<HashMap<OsString, OsString>>,
}

impl Host {
    pub fn is_dir(&self, path: &Path) -> bool {
        self.metadata(path).is_some_and(|metadata| metadata.is_dir())
    }

    pub fn is_file(&self, path: &Path) -> bool {
        self.metadata(path).is_some_and(|metadata| metadata.is_file())
    }

    fn metadata(&self, path: &Path) -> Option<fs::Metadata> {
        fs::metadata(path).inspect_err(|_| self.watch(path)).ok()
    }

    /// The names in `dir`; none if it does not exist.
    pub fn try_list(&self, dir: &Path) -> io::Result<Arc<[String]>> {
        let mut listings = self.listings.names.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(names) = listings.get(dir.as_os_str()) {
            return Ok(names.clone());
        }
        let names = match files::names_in(dir) {
            Ok(names) => names,
            Err(e)
                if matches!(e.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
            {
                self.watch(dir);
                Vec::new()
            }
            Err(e) => return Err(e),
        };

        Ok(listings.entry(dir.into()).or_insert(names.into()).clone())
    }

    pub fn list(&self, dir: &Path) -> Arc<[String]> {
        self.try_list(dir).unwrap_or_default()
    }

    /// The entries of `dir` named `prefix` and a version, newest first.
    pub fn versioned(&self, dir: &Path, prefix: &str) -> Vec<(crate::Version, PathBuf)> {
        let parse = |name: &String| {
            Some((crate::Version::leading(name.strip_prefix(prefix)?)?, dir.join(name)))
        };
        let mut entries: Vec<_> = self.list(dir).iter().filter_map(parse).collect();
        order::sort_by(&mut entries, |a, b| b.cmp(a));
        entries
    }

    /// As [`files::real`], without resolving the directory again for each of its files.
    pub fn real(&self, file: &Path) -> PathBuf {
        let (Some(name), false) = (file.file_name(), file.is_symlink()) else {
            return files::real(file);
        };
        let (mut known, dir) = (
            self.listings.real_dirs.lock().unwrap_or_else(PoisonError::into_inner),
            files::dir_of(file),
        );
        Path::new(known.entry(dir.into()).or_insert_with(|| files::real(dir).into())).join(name)
    }

    pub fn read_text(&self, path: &Path) -> Option<String> {
        self.watch(path);
        files::read_text(path).ok()
    }
}
