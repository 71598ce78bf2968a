//! Compiled objects, keyed by content and shared between builds.
//!
//! ```text
//! cudalink-cache.toml    the number of the format
//! <key>/lock             held while a build looks at this key or fills it
//! <key>/<fingerprint>    one entry for each set of headers that the source was compiled with
//! ```
//!
//! The key covers what is known before compiling: the source, the flags and the compilers. Only the
//! compiler can tell which headers a source includes, so each entry lists its headers and is named
//! after a fingerprint of their content.
//!
//! Caches outlive releases. A change to [`hash`] or to what is hashed makes stored entries miss.

use crate::error::{Error, ErrorKind, Result};
use crate::host::files;
use crate::toml_file::{self, TomlFile};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hasher};
use std::io;
use std::path::{Path, PathBuf};

const FORMAT: u32 = 1;
const MARKER_FILE: &str = "cudalink-cache.toml";
const LOCK_FILE: &str = "lock";

/// Separates the fields of an entry's file.
const SEPARATOR: u8 = 0;

/// Sixteen hex digits. Lengths are hashed too, so that `["ab", "c"]` differs from `["a", "bc"]`.
pub fn hash(parts: &[&[u8]]) -> String {
    let mut hasher = DefaultHasher::new();
    for part in parts {
        hasher.write_usize(part.len());
        hasher.write(part);
    }
    format!("{:016x}", hasher.finish())
}

#[derive(Debug, Deserialize, Serialize)]
struct Marker {
    format: u32,
}

#[derive(Debug)]
pub struct Cache {
    dir: PathBuf,
}

impl Cache {
    /// Creates the cache if need be. A cache of a later format is refused and left untouched.
    pub fn open(dir: &Path) -> Result<Self> {
        let marker = dir.join(MARKER_FILE);
        match TomlFile::read(&marker).and_then(|file| file.parse_stored::<Marker>(FORMAT)) {
            Ok(_) => {}
            Err(error) if error.kind() == ErrorKind::NewerFormat => {
                return Err(error.with_help("or point CUDALINK_KERNEL_CACHE at another directory"));
            }
            // The marker is absent or damaged. The entries have checksums of their own.
            Err(_) => toml_file::write(&marker, &Marker { format: FORMAT })?,
        }
        Ok(Self { dir: dir.to_owned() })
    }

    /// Waits until no other build is using `key`.
    pub fn lock(&self, key: &str) -> Result<Slot> {
        let dir = self.dir.join(key);
        let lock = lock_dir(&dir).map_err(|cause| Error::io("lock", &dir, cause))?;
        Ok(Slot { dir, _lock: lock })
    }

    /// Deletes every other key. This is safe only for a cache that no other build uses.
    pub fn keep_only(&self, keys: &[String]) {
        let Ok(children) = self.dir.read_dir() else { return };
        for child in children.flatten() {
            if !keys.iter().any(|key| child.file_name() == key.as_str()) {
                // This fails on the marker, which is a file and must stay.
                let _ = fs::remove_dir_all(child.path());
            }
        }
    }
}

fn lock_dir(dir: &Path) -> io::Result<File> {
    fs::create_dir_all(dir)?;
    let file = File::options().create(true).append(true).open(dir.join(LOCK_FILE))?;
    file.lock()?;
    Ok(file)
}

/// The right to look at one key and to fill it. Other builds wait, and then find the entry.
#[derive(Debug)]
pub struct Slot {
    dir: PathBuf,
    _lock: File,
}

impl Slot {
    /// The undamaged entry whose headers still have the fingerprint that the entry is named after.
    pub fn find(&self, fingerprint: impl Fn(&[String]) -> Option<String>) -> Option<Entry> {
        for file in self.dir.read_dir().ok()?.flatten() {
            if let Ok(bytes) = fs::read(file.path())
                && let Some(entry) = Entry::decode(&bytes)
                && fingerprint(&entry.headers).is_some_and(|name| file.file_name() == name.as_str())
            {
                return Some(entry);
            }
        }
        None
    }

    /// Writes by rename, so that a killed build leaves no partial entry.
    pub fn store(&self, fingerprint: &str, entry: &Entry) -> Result<()> {
        files::write(&self.dir.join(fingerprint), entry.encode())
    }
}

/// The outcome of one run of a compiler. Paths are in portable form, as `headers.rs` explains.
#[derive(Debug, Default, PartialEq)]
pub struct Entry {
    pub headers: Vec<String>,
    /// What the compiler printed, so that a hit repeats the warnings.
    pub messages: String,
    pub object: Vec<u8>,
}

impl Entry {
    /// Four fields: a checksum of the rest, the headers one a line, the messages, and the object.
    fn encode(&self) -> Vec<u8> {
        let headers = self.headers.join("\n");
        let messages = self.messages.replace(char::from(SEPARATOR), "");
        let body = [headers.as_bytes(), messages.as_bytes(), &self.object].join(&SEPARATOR);
        [hash(&[&body]).as_bytes(), &body].join(&SEPARATOR)
    }

    /// Returns `None` for a damaged entry, and for any other file.
    fn decode(bytes: &[u8]) -> Option<Self> {
        let (checksum, body) = split_field(bytes)?;
        if hash(&[body]).as_bytes() != checksum {
            return None;
        }

        let (headers, rest) = split_field(body)?;
        let (messages, object) = split_field(rest)?;
        Some(Self {
            headers: String::from_utf8_lossy(headers).lines().map(str::to_owned).collect(),
            messages: String::from_utf8_lossy(messages).into_owned(),
            object: object.to_vec(),
        })
    }
}

/// The first field, and what follows its separator.
fn split_field(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let end = memchr::memchr(SEPARATOR, bytes)?;
    Some((&bytes[..end], &bytes[end + 1..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry() -> Entry {
        Entry {
            headers: vec!["<project>/a.cu".to_owned(), "<project>/a.h".to_owned()],
            messages: "a warning\n".to_owned(),
            object: b"\x7fELF\0\0".to_vec(),
        }
    }

    #[test]
    fn a_damaged_entry_is_not_read() {
        let mut bytes = entry().encode();
        assert_eq!(Entry::decode(&bytes), Some(entry()));

        bytes.pop();
        assert_eq!(Entry::decode(&bytes), None);
        assert_eq!(Entry::decode(b""), None);
    }

    #[test]
    fn an_entry_is_found_only_while_its_headers_are_unchanged() {
        let dir = tempfile::tempdir().unwrap();
        let slot = Cache::open(dir.path()).unwrap().lock("key").unwrap();
        slot.store("before", &entry()).unwrap();

        assert_eq!(slot.find(|_| Some("before".to_owned())), Some(entry()));
        assert_eq!(slot.find(|_| Some("after".to_owned())), None);
        assert_eq!(slot.find(|_| None), None);
    }

    #[test]
    fn a_damaged_marker_is_replaced_and_a_later_one_is_refused() {
        let dir = tempfile::tempdir().unwrap();
        let marker = dir.path().join(MARKER_FILE);

        files::write(&marker, "form").unwrap();
        Cache::open(dir.path()).unwrap();
        assert_eq!(files::read_text(&marker).unwrap(), "format = 1\n");

        files::write(&marker, "format = 2").unwrap();
        assert_eq!(Cache::open(dir.path()).unwrap_err().kind(), ErrorKind::NewerFormat);
        assert_eq!(files::read_text(&marker).unwrap(), "format = 2");
    }

    #[test]
    fn pruning_keeps_the_used_keys_and_the_marker() {
        let dir = tempfile::tempdir().unwrap();
        let cache = Cache::open(dir.path()).unwrap();
        for key in ["used", "unused"] {
            cache.lock(key).unwrap();
        }

        cache.keep_only(&["used".to_owned()]);

        let mut names = files::names_in(dir.path()).unwrap();
        names.sort();
        assert_eq!(names, [MARKER_FILE, "used"]);
    }
}
