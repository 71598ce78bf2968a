//! Compiled objects, keyed by content, shared between builds.
//!
//! `<key>/` holds a lock, and one entry for each set of headers that the same source and flags
//! were compiled with. An entry is one file, written by rename: a checksum, the paths of the
//! headers, the compiler's messages, and the object, separated by NULs.

use crate::config::table::{Document, Value};
use crate::error::{Error, Result};
use crate::host::files;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};

const FORMAT: u32 = 1;

pub fn hash(parts: &[&[u8]]) -> String {
    let mut hasher = DefaultHasher::new();
    for part in parts {
        hasher.write_usize(part.len());
        hasher.write(part);
    }
    format!("{:016x}", hasher.finish())
}

#[derive(Debug)]
pub struct Cache {
    dir: PathBuf,
}

#[derive(Debug, Default)]
pub struct Entry {
    pub headers: Vec<String>,
    pub messages: String,
    pub object: Vec<u8>,
}

/// The right to look at one key and to fill it. Other builds wait, and then find the entry.
#[derive(Debug)]
pub struct Slot {
    dir: PathBuf,
    _lock: File,
}

impl Cache {
    pub fn open(dir: &Path) -> Result<Self> {
        let marker = dir.join("cudalink-cache.toml");
        let check = |root: Value<'_>| {
            root.required("format")?;
            Ok(root.check_format(FORMAT))
        };
        match Document::read(&marker).and_then(|document| document.with_root(check)) {
            Ok(verdict) => verdict
                .map_err(|e| e.with_help("or point CUDALINK_KERNEL_CACHE at another directory"))?,
            // It is absent or damaged. Entries have checksums of their own.
            Err(_) => files::write(&marker, format!("format = {FORMAT}\n"))?,
        }
        Ok(Self { dir: dir.to_owned() })
    }

    pub fn lock(&self, key: &str) -> Result<Slot> {
        let dir = self.dir.join(key);
        let lock = fs::create_dir_all(&dir)
            .and_then(|()| File::options().create(true).append(true).open(dir.join("lock")));
        let lock = lock
            .and_then(|lock| lock.lock().map(|()| lock))
            .map_err(|cause| Error::io("lock", &dir, cause))?;
        Ok(Slot { dir, _lock: lock })
    }

    /// Only for a cache that no other build uses.
    pub fn keep_only(&self, keys: &[String]) {
        let others = self
            .dir
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| !keys.iter().any(|key| entry.file_name() == **key));
        others.for_each(|entry| _ = fs::remove_dir_all(entry.path()));
    }
}

impl Slot {
    /// The sound entry whose headers still have the fingerprint that it is named after.
    pub fn find(&self, fingerprint: impl Fn(&[String]) -> Option<String>) -> Option<Entry> {
        self.dir.read_dir().ok()?.flatten().find_map(|file| {
            let entry = decode(&fs::read(file.path()).ok()?)?;
            (file.file_name() == *fingerprint(&entry.headers)?).then_some(entry)
        })
    }

    pub fn store(&self, fingerprint: &str, entry: &Entry) -> Result<()> {
        let body = [
            entry.headers.join("\n").as_bytes(),
            entry.messages.replace('\0', "").as_bytes(),
            &entry.object,
        ]
        .join(&0);
        files::write(&self.dir.join(fingerprint), [hash(&[&body]).as_bytes(), &body].join(&0))
    }
}

fn decode(bytes: &[u8]) -> Option<Entry> {
    let (checksum, body) = bytes.split_at(bytes.iter().position(|byte| *byte == 0)?);
    let mut parts = Some(&body[1..])
        .filter(|body| hash(&[body]).as_bytes() == checksum)?
        .splitn(3, |byte| *byte == 0);
    let mut text = || parts.next().map(|part| String::from_utf8_lossy(part).into_owned());
    Some(Entry {
        headers: text()?.lines().map(str::to_owned).collect(),
        messages: text()?,
        object: parts.next()?.to_vec(),
    })
}
