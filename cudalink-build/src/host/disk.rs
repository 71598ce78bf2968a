//! Looking at the disk. What is absent is watched, because its arrival could change the choice.

use super::Host;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fs, io};

/// Directories already listed: a system's `lib` is asked about once for each library.
#[derive(Default)]
pub(super) struct Listings(Mutex<HashMap<PathBuf, Arc<[String]>>>);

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

    /// The sorted names in `dir`; none if it does not exist.
    pub fn try_list(&self, dir: &Path) -> io::Result<Arc<[String]>> {
        let mut listings = self.listings.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(names) = listings.get(dir) {
            return Ok(names.clone());
        }
        let mut names: Vec<String> = match fs::read_dir(dir) {
            Ok(entries) => {
                entries.flatten().filter_map(|e| e.file_name().into_string().ok()).collect()
            }
            Err(e)
                if matches!(e.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
            {
                self.watch(dir);
                Vec::new()
            }
            Err(e) => return Err(e),
        };
        names.sort_unstable();
        Ok(listings.entry(dir.to_owned()).or_insert(names.into()).clone())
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
        entries.sort_by(|a, b| b.cmp(a));
        entries
    }

    pub fn read_text(&self, path: &Path) -> Option<String> {
        self.watch(path);
        super::files::read_text(path).ok()
    }
}
