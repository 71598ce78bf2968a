//! The file system as the audited machine sees it. Each file is mapped and parsed once.

use super::{FileId, Object};
use crate::error::Failure;
use crate::helper::binary::{Binary, BinaryError, Bytes};
use crate::helper::host::files::dir_of;
use crate::limits;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::{OnceCell, RefCell};
use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use std::{fs, io};

#[derive(Clone, Debug)]
pub enum Opened {
    Object(Rc<Object>),
    /// Not there, or not readable. Loaders look further.
    Absent,
    /// It cannot be opened for another reason, such as a loop of symlinks.
    Failed(BinaryError),
    /// Not a sound binary. Its first bytes decide whether a loader skips it.
    Damaged {
        head: Vec<u8>,
        why: BinaryError,
    },
}

#[derive(Debug, Default)]
pub struct Files {
    /// Another machine's root. Paths stay those of this machine, and so start with it.
    pub sysroot: Option<PathBuf>,
    by_path: RefCell<FxHashMap<OsString, Opened>>,
    by_id: RefCell<FxHashMap<FileId, Rc<Object>>>,
    dirs: RefCell<FxHashMap<OsString, Option<Rc<Dir>>>>,
    dirs_by_id: RefCell<FxHashMap<FileId, Rc<Dir>>>,
    real_paths: RefCell<FxHashMap<OsString, PathBuf>>,
    /// The first file that there was no memory to map.
    unmapped: OnceCell<PathBuf>,
}

/// One directory, by whichever path. Most names that a loader tries are absent, and one listing
/// tells that for them all.
#[derive(Debug)]
pub struct Dir {
    /// Absent if listing it would cost more than it saves.
    to_list: Option<PathBuf>,
    names: OnceCell<Option<FxHashSet<OsString>>>,
    /// Without a listing, the names that were tried in vain.
    lacking: RefCell<FxHashSet<OsString>>,
}

impl Dir {
    pub fn may_have(&self, name: &OsStr) -> bool {
        let list = || {
            let entries = fs::read_dir(self.to_list.as_ref()?).ok()?;
            entries.map(|entry| Some(entry.ok()?.file_name())).collect()
        };
        match self.names.get_or_init(list) {
            Some(names) => names.contains(name),
            None => !self.lacking.borrow().contains(name),
        }
    }
}

impl Files {
    pub fn new(sysroot: Option<PathBuf>) -> Self {
        Self { sysroot, ..Self::default() }
    }

    /// Where an absolute path of the audited machine is on this one.
    pub fn rooted(&self, absolute: &Path) -> PathBuf {
        match &self.sysroot {
            Some(root) => root.join(absolute.strip_prefix("/").unwrap_or(absolute)),
            None => absolute.to_owned(),
        }
    }

    /// A path that this machine's kernel resolves as the audited machine's would resolve `path`.
    fn confined(&self, path: &Path) -> io::Result<PathBuf> {
        let Some((root, inside)) =
            self.sysroot.as_ref().and_then(|root| Some((root, path.strip_prefix(root).ok()?)))
        else {
            return Ok(path.to_owned());
        };
        let (mut resolved, mut rest, mut links) = (root.clone(), inside.to_owned(), 0);
        loop {
            let mut parts = rest.components();
            let Some(part) = parts.next() else { return Ok(resolved) };
            let mut after = parts.as_path().to_owned();
            match part {
                Component::RootDir | Component::Prefix(_) => resolved.clone_from(root),
                Component::ParentDir if resolved != *root => _ = resolved.pop(),
                Component::ParentDir | Component::CurDir => {}
                Component::Normal(name)
                    if !fs::symlink_metadata(resolved.join(name))?.is_symlink() =>
                {
                    resolved.push(name)
                }
                Component::Normal(_) if links == limits::SYMLINKS => {
                    return Err(io::Error::other("too many levels of symbolic links"));
                }
                Component::Normal(name) => {
                    (after, links) = (fs::read_link(resolved.join(name))?.join(after), links + 1)
                }
            }
            rest = after;
        }
    }

    fn resolve(&self, path: &Path) -> PathBuf {
        self.confined(path)
            .map_or_else(|_| path.to_owned(), |path| crate::helper::host::files::real(&path))
    }

    /// `path` with every symlink resolved, or as it is if it leads nowhere. Its ancestors are
    /// remembered too, because many libraries share few directories.
    pub fn real(&self, path: &Path) -> PathBuf {
        /// Bounds the recursion.
        const SHORT: usize = 512;
        if let Some(known) = self.real_paths.borrow().get(path.as_os_str()) {
            return known.clone();
        }

        let (mut parts, is_plain) = (
            path.components(),
            cfg!(unix)
                && self.sysroot.is_none()
                && path.is_absolute()
                && path.as_os_str().len() < SHORT,
        );
        let real = match parts.next_back().filter(|_| is_plain) {
            Some(Component::ParentDir) if self.is_dir(path) => {
                dir_of(&self.real(parts.as_path())).to_owned()
            }
            Some(Component::Normal(name)) => {
                let below = self.real(parts.as_path()).join(name);
                if below.is_symlink() { self.resolve(path) } else { below }
            }
            _ => self.resolve(path),
        };
        self.real_paths.borrow_mut().insert(path.into(), real.clone());
        real
    }

    pub fn is_dir(&self, path: &Path) -> bool {
        self.dir(path).is_some()
    }

    pub fn dir(&self, path: &Path) -> Option<Rc<Dir>> {
        /// In bytes, as the file system gives it: a few hundred entries.
        const WORTH_LISTING: u64 = 16 << 10;
        if let Some(known) = self.dirs.borrow().get(path.as_os_str()) {
            return known.clone();
        }
        let open = |path: PathBuf| {
            let metadata = fs::metadata(&path).ok().filter(fs::Metadata::is_dir)?;

            let list = || {
                Rc::new(Dir {
                    to_list: (metadata.len() <= WORTH_LISTING).then(|| path.clone()),
                    names: OnceCell::new(),
                    lacking: RefCell::default(),
                })
            };
            Some(
                self.dirs_by_id
                    .borrow_mut()
                    .entry(identity(&path, &metadata).0)
                    .or_insert_with(list)
                    .clone(),
            )
        };
        self.dirs
            .borrow_mut()
            .entry(path.into())
            .or_insert(self.confined(path).ok().and_then(open))
            .clone()
    }

    pub fn read(&self, path: &Path) -> Option<Bytes> {
        Bytes::open(&self.confined(path).ok()?)
            .inspect_err(|cause| self.note_failure(path, cause))
            .ok()
    }

    pub fn list(&self, dir: &Path) -> Vec<OsString> {
        let entries = self.confined(dir).and_then(fs::read_dir).into_iter().flatten().flatten();
        entries.map(|entry| entry.file_name()).collect()
    }

    pub fn open(&self, path: &Path) -> Opened {
        if let Some(known) = self.by_path.borrow().get(path.as_os_str()) {
            return known.clone();
        }
        let opened = match self.confined(path).and_then(|path| self.map(&path)) {
            Ok(opened) => opened,
            Err(cause) => match cause.kind() {
                io::ErrorKind::NotFound
                | io::ErrorKind::NotADirectory
                | io::ErrorKind::PermissionDenied => {
                    self.note_miss(path);
                    return Opened::Absent;
                }
                _ => {
                    self.note_failure(path, &cause);
                    Opened::Failed(cause.into())
                }
            },
        };
        self.by_path.borrow_mut().insert(path.into(), opened.clone());
        opened
    }

    fn note_failure(&self, path: &Path, cause: &io::Error) {
        if cause.kind() == io::ErrorKind::OutOfMemory {
            self.unmapped.get_or_init(|| path.to_owned());
        }
    }

    /// A file that could not be read for want of memory makes any verdict worthless.
    pub fn ensure_all_were_read(&self) -> anyhow::Result<()> {
        let Some(path) = self.unmapped.get() else { return Ok(()) };
        anyhow::bail!(Failure::new(
            format!("there is no memory to map {}", path.display()),
            "raise `ulimit -v`; mapped libraries count against it"
        ))
    }

    fn note_miss(&self, path: &Path) {
        if let Some(Some(dir)) = self.dirs.borrow().get(dir_of(path).as_os_str()) {
            dir.lacking.borrow_mut().extend(path.file_name().map(OsStr::to_owned));
        }
    }

    pub fn object(&self, path: &Path) -> Option<Rc<Object>> {
        match self.open(path) {
            Opened::Object(object) => Some(object),
            _ => None,
        }
    }

    fn map(&self, path: &Path) -> io::Result<Opened> {
        let metadata = fs::metadata(path)?;
        if !metadata.is_file() {
            let why =
                if metadata.is_dir() { BinaryError::Directory } else { BinaryError::SpecialFile };
            return Ok(Opened::Damaged { head: Vec::new(), why });
        }
        let (id, is_privileged) = identity(path, &metadata);
        if let Some(object) = self.by_id.borrow().get(&id) {
            return Ok(Opened::Object(object.clone()));
        }
        Ok(match Binary::parse(Bytes::open(path)?) {
            Ok(binary) => {
                let mut object = Object::new(binary, id);
                object.is_privileged = is_privileged;
                let object = self.by_id.borrow_mut().entry(id).or_insert(Rc::new(object)).clone();
                Opened::Object(object)
            }
            Err(why) => {
                Opened::Damaged { head: Bytes::open(path)?.iter().take(64).copied().collect(), why }
            }
        })
    }
}

#[cfg(unix)]
fn identity(_: &Path, metadata: &fs::Metadata) -> (FileId, bool) {
    use std::os::unix::fs::MetadataExt;
    (
        FileId(metadata.dev(), metadata.ino()),
        metadata.mode() & 0o4000 != 0 || metadata.mode() & 0o2010 == 0o2010,
    )
}

#[cfg(not(unix))]
fn identity(path: &Path, metadata: &fs::Metadata) -> (FileId, bool) {
    use std::hash::BuildHasher;
    let name = crate::helper::host::files::real(path).into_os_string().to_ascii_lowercase();
    (FileId(rustc_hash::FxBuildHasher.hash_one(name), metadata.len()), false)
}
