//! Looking at the disk. What is absent is watched, because its arrival could change the choice.

use super::{Host, files};
use crate::binary::{Binary, BinaryError};
use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// What is known of each path: every library's search asks about the same few.
#[derive(Debug, Default)]
pub(super) struct Seen(Mutex<HashMap<OsString, Arc<Facts>>>);

#[derive(Debug, Default)]
struct Facts {
    file_type: OnceLock<Option<std::fs::FileType>>,
    names: OnceLock<Arc<[String]>>,
    real: OnceLock<PathBuf>,
    binary: OnceLock<Result<Arc<Binary>, BinaryError>>,
}

impl Host {
    fn facts(&self, path: &Path) -> Arc<Facts> {
        let mut seen = self.seen.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(facts) = seen.get(path.as_os_str()) {
            return facts.clone();
        }
        let facts = Arc::<Facts>::default();
        seen.insert(path.into(), facts.clone());
        facts
    }

    pub fn is_dir(&self, path: &Path) -> bool {
        self.file_type(path).is_some_and(|file_type| file_type.is_dir())
    }

    pub fn is_file(&self, path: &Path) -> bool {
        self.file_type(path).is_some_and(|file_type| file_type.is_file())
    }

    fn file_type(&self, path: &Path) -> Option<std::fs::FileType> {
        let look = || {
            Some(path.metadata().inspect_err(|cause| self.missed(path, cause)).ok()?.file_type())
        };
        *self.facts(path).file_type.get_or_init(look)
    }

    fn missed(&self, path: &Path, cause: &io::Error) {
        if cause.kind() != io::ErrorKind::PermissionDenied {
            return self.watch(path);
        }
        let closed = path.ancestors().find(|dir| dir.exists()).unwrap_or(path);
        crate::text::push_unique(&mut self.inputs().unreadable, closed.to_owned());
    }

    pub fn binary(&self, path: &Path) -> Result<Arc<Binary>, BinaryError> {
        self.facts(path).binary.get_or_init(|| Binary::open(path).map(Arc::new)).clone()
    }

    /// The names in `dir`; none if it does not exist.
    pub fn try_list(&self, dir: &Path) -> io::Result<Arc<[String]>> {
        let facts = self.facts(dir);
        if let Some(names) = facts.names.get() {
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
            Err(e) => {
                self.missed(dir, &e);
                return Err(e);
            }
        };
        Ok(facts.names.get_or_init(|| names.into()).clone())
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

    /// As [`files::real`], without resolving a directory again for each of its entries.
    pub fn real(&self, path: &Path) -> PathBuf {
        let resolve = || match (path.parent(), path.file_name()) {
            (Some(dir), Some(name)) if cfg!(unix) && path.is_absolute() && !path.is_symlink() => {
                self.real(dir).join(name)
            }
            _ => files::real(path),
        };
        self.facts(path).real.get_or_init(resolve).clone()
    }

    pub fn read_text(&self, path: &Path) -> Option<String> {
        self.watch(path);
        files::read_text(path).ok()
    }
}
