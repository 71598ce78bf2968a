//! The file system as the audited machine sees it.
//!
//! The artifacts of one audit ask about the same few directories and libraries, so every answer is
//! remembered, and each file is mapped and parsed once.

use super::object::{FileId, Object};
use crate::error::Failure;
use crate::helper::binary::{Binary, BinaryError, Bytes};
use crate::helper::host::files::{self, dir_of};
use crate::limits;
use goblin::elf64::header::SIZEOF_EHDR;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::{OnceCell, RefCell};
use std::ffi::{OsStr, OsString};
use std::io::ErrorKind::{NotADirectory, NotFound, OutOfMemory, PermissionDenied};
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use std::{fs, io};

/// The size of a directory with a few hundred entries. Listing a larger one costs more than trying
/// each name in it.
const LARGEST_LISTED_DIR: u64 = 16 << 10;

/// A longer path is resolved in one step, which bounds the recursion.
const LONGEST_PATH_BY_PARTS: usize = 512;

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
    opened_by_path: RefCell<FxHashMap<OsString, Opened>>,
    objects_by_id: RefCell<FxHashMap<FileId, Rc<Object>>>,
    dirs_by_path: RefCell<FxHashMap<OsString, Option<Rc<Dir>>>>,
    dirs_by_id: RefCell<FxHashMap<FileId, Rc<Dir>>>,
    real_paths: RefCell<FxHashMap<OsString, PathBuf>>,
    /// The first file that there was no memory to map.
    unmapped: OnceCell<PathBuf>,
}

/// One directory, by whichever path. Most names that a loader tries are absent, and one listing
/// tells that for them all.
#[derive(Debug, Default)]
pub struct Dir {
    /// Its path, unless it is too large to list.
    path_to_list: Option<PathBuf>,
    listing: OnceCell<Option<FxHashSet<OsString>>>,
    /// Without a listing, the names that were tried in vain.
    lacking: RefCell<FxHashSet<OsString>>,
}

impl Dir {
    pub fn may_have(&self, name: &OsStr) -> bool {
        match self.listing.get_or_init(|| self.list()) {
            Some(names) => names.contains(name),
            None => !self.lacking.borrow().contains(name),
        }
    }

    fn list(&self) -> Option<FxHashSet<OsString>> {
        let entries = fs::read_dir(self.path_to_list.as_ref()?).ok()?;
        entries.map(|entry| Some(entry.ok()?.file_name())).collect()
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
        if let Some(root) = &self.sysroot
            && let Ok(inside) = path.strip_prefix(root)
        {
            return resolve_in_root(root, inside);
        }
        Ok(path.to_owned())
    }

    /// `path` with every symlink resolved, or as it is if it leads nowhere.
    pub fn real(&self, path: &Path) -> PathBuf {
        if let Some(known) = self.real_paths.borrow().get(path.as_os_str()) {
            return known.clone();
        }

        let real = self.real_from_parent(path).unwrap_or_else(|| match self.confined(path) {
            Ok(confined) => files::real(&confined),
            Err(_) => path.to_owned(),
        });
        self.real_paths.borrow_mut().insert(path.into(), real.clone());
        real
    }

    /// Many libraries share few directories, so this resolves each directory only once.
    fn real_from_parent(&self, path: &Path) -> Option<PathBuf> {
        let is_plain = cfg!(unix) && self.sysroot.is_none() && path.is_absolute();
        if !is_plain || path.as_os_str().len() >= LONGEST_PATH_BY_PARTS {
            return None;
        }

        let mut parts = path.components();
        match parts.next_back()? {
            Component::ParentDir if self.is_dir(path) => {
                Some(dir_of(&self.real(parts.as_path())).to_owned())
            }
            Component::Normal(name) => {
                let in_real_dir = self.real(parts.as_path()).join(name);
                (!in_real_dir.is_symlink()).then_some(in_real_dir)
            }
            _ => None,
        }
    }

    /// Whether `path` is in or below `dir`, once the symlinks of both are resolved.
    pub fn is_inside(&self, path: &Path, dir: &Path) -> bool {
        self.real(path).starts_with(self.real(dir))
    }

    pub fn is_dir(&self, path: &Path) -> bool {
        self.dir(path).is_some()
    }

    pub(super) fn dir(&self, path: &Path) -> Option<Rc<Dir>> {
        if let Some(known) = self.dirs_by_path.borrow().get(path.as_os_str()) {
            return known.clone();
        }

        let dir = self.open_dir(path);
        self.dirs_by_path.borrow_mut().insert(path.into(), dir.clone());
        dir
    }

    fn open_dir(&self, path: &Path) -> Option<Rc<Dir>> {
        let path = self.confined(path).ok()?;
        let metadata = fs::metadata(&path).ok().filter(fs::Metadata::is_dir)?;

        let mut dirs = self.dirs_by_id.borrow_mut();
        let dir = dirs.entry(file_id(&path, &metadata)).or_insert_with(|| {
            let path_to_list = (metadata.len() <= LARGEST_LISTED_DIR).then_some(path);
            Rc::new(Dir { path_to_list, ..Dir::default() })
        });
        Some(dir.clone())
    }

    pub fn list(&self, dir: &Path) -> Vec<OsString> {
        let Ok(entries) = self.confined(dir).and_then(fs::read_dir) else { return Vec::new() };
        entries.flatten().map(|entry| entry.file_name()).collect()
    }

    pub fn read(&self, path: &Path) -> Option<Bytes> {
        let bytes = Bytes::open(&self.confined(path).ok()?);
        bytes.inspect_err(|cause| self.record_failure(path, cause)).ok()
    }

    pub fn object(&self, path: &Path) -> Option<Rc<Object>> {
        match self.open(path) {
            Opened::Object(object) => Some(object),
            _ => None,
        }
    }

    pub fn open(&self, path: &Path) -> Opened {
        if let Some(known) = self.opened_by_path.borrow().get(path.as_os_str()) {
            return known.clone();
        }

        let opened = match self.confined(path).and_then(|path| self.parse(&path)) {
            Ok(opened) => opened,
            Err(cause) if matches!(cause.kind(), NotFound | NotADirectory | PermissionDenied) => {
                self.record_miss(path);
                return Opened::Absent;
            }
            Err(cause) => {
                self.record_failure(path, &cause);
                Opened::Failed(cause.into())
            }
        };
        self.opened_by_path.borrow_mut().insert(path.into(), opened.clone());
        opened
    }

    fn parse(&self, path: &Path) -> io::Result<Opened> {
        let metadata = fs::metadata(path)?;
        if !metadata.is_file() {
            let why =
                if metadata.is_dir() { BinaryError::Directory } else { BinaryError::SpecialFile };
            return Ok(Opened::Damaged { head: Vec::new(), why });
        }

        let id = file_id(path, &metadata);
        if let Some(object) = self.objects_by_id.borrow().get(&id) {
            return Ok(Opened::Object(object.clone()));
        }

        let bytes = Bytes::of_regular_file(&fs::File::open(path)?)?;
        let head = bytes[..bytes.len().min(SIZEOF_EHDR)].to_vec();
        let mut object = match Binary::parse(bytes) {
            Ok(binary) => Object::new(binary, id),
            Err(why) => return Ok(Opened::Damaged { head, why }),
        };
        object.is_privileged = is_privileged(&metadata);

        let object = Rc::new(object);
        self.objects_by_id.borrow_mut().insert(id, object.clone());
        Ok(Opened::Object(object))
    }

    fn record_miss(&self, path: &Path) {
        if let Some(Some(dir)) = self.dirs_by_path.borrow().get(dir_of(path).as_os_str()) {
            dir.lacking.borrow_mut().extend(path.file_name().map(OsStr::to_owned));
        }
    }

    fn record_failure(&self, path: &Path, cause: &io::Error) {
        if cause.kind() == OutOfMemory {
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
}

/// Resolves a path as after `chroot`: neither `..` nor an absolute symlink leads out of `root`.
fn resolve_in_root(root: &Path, path: &Path) -> io::Result<PathBuf> {
    let mut resolved = root.to_owned();
    let mut rest = path.to_owned();
    let mut links_followed = 0;

    loop {
        let mut parts = rest.components();
        let Some(part) = parts.next() else { return Ok(resolved) };
        let mut after = parts.as_path().to_owned();

        match part {
            Component::RootDir | Component::Prefix(_) => resolved = root.to_owned(),
            Component::ParentDir if resolved != root => resolved = dir_of(&resolved).to_owned(),
            Component::ParentDir | Component::CurDir => {}
            Component::Normal(name) => {
                let next = resolved.join(name);
                if !fs::symlink_metadata(&next)?.is_symlink() {
                    resolved = next;
                } else if links_followed < limits::SYMLINKS {
                    after = fs::read_link(next)?.join(after);
                    links_followed += 1;
                } else {
                    return Err(io::Error::other("too many levels of symbolic links"));
                }
            }
        }
        rest = after;
    }
}

#[cfg(unix)]
fn file_id(_: &Path, metadata: &fs::Metadata) -> FileId {
    use std::os::unix::fs::MetadataExt;
    FileId(metadata.dev(), metadata.ino())
}

#[cfg(not(unix))]
fn file_id(path: &Path, metadata: &fs::Metadata) -> FileId {
    use std::hash::BuildHasher;
    let name = files::real(path).into_os_string().to_ascii_lowercase();
    FileId(rustc_hash::FxBuildHasher.hash_one(name), metadata.len())
}

/// Linux honours the setgid bit only if the group may execute the file.
#[cfg(unix)]
fn is_privileged(metadata: &fs::Metadata) -> bool {
    const SETUID: u32 = 0o4000;
    const SETGID_AND_EXECUTABLE: u32 = 0o2010;

    let mode = std::os::unix::fs::MetadataExt::mode(metadata);
    mode & SETUID != 0 || mode & SETGID_AND_EXECUTABLE == SETGID_AND_EXECUTABLE
}

#[cfg(not(unix))]
fn is_privileged(_: &fs::Metadata) -> bool {
    false
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn no_path_leads_out_of_a_sysroot() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        files::write(&root.join("etc/passwd"), "").unwrap();
        files::symlink("/etc".as_ref(), &root.join("absolute")).unwrap();
        files::symlink("loop".as_ref(), &root.join("loop")).unwrap();

        for path in ["absolute/passwd", "../../etc/passwd", "absolute/../../etc/./passwd"] {
            assert_eq!(resolve_in_root(root, path.as_ref()).unwrap(), root.join("etc/passwd"));
        }
        assert!(resolve_in_root(root, "loop".as_ref()).is_err());
    }
}
