//! A directory that may hold the user's own files. Only what an earlier run wrote is replaced.

use crate::error::Failure;
use crate::helper::binary::Bytes;
use crate::helper::config::table::Document;
use crate::helper::host::files;
use crate::helper::text::quoted;
use crate::text::display_path;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

const FORMAT: u32 = 1;
const LEDGER: &str = ".cudalink-bundle.toml";

const HALF_COPY: &str = ".cudalink-copying-";

#[derive(Debug)]
pub struct OutputDir {
    pub dir: PathBuf,
    /// Each file written so far, with its size and time, which tell whether the user has changed it.
    written: BTreeMap<String, String>,
}

impl OutputDir {
    pub fn open(dir: &Path) -> Result<Self> {
        ensure!(!dir.exists() || dir.is_dir(), "{} is not a directory", display_path(dir));
        let ledger = dir.join(LEDGER);
        let read = || {
            Document::read(&ledger)?.with_root(|root| {
                root.check_format(FORMAT)?;
                root.required("files")?
                    .entries()?
                    .into_iter()
                    .map(|entry| Ok((entry.key().to_owned(), entry.text()?.to_owned())))
                    .collect()
            })
        };
        Ok(Self {
            dir: std::path::absolute(dir)?,
            written: if ledger.exists() { read()? } else { BTreeMap::new() },
        })
    }

    /// The files of earlier runs that are still there.
    pub fn names(&self) -> Vec<String> {
        self.written.keys().filter(|name| self.dir.join(name).exists()).cloned().collect()
    }

    /// A run that was killed leaves the file that it was copying.
    pub fn remove_half_copies(&self) {
        let entries = ["bin", "lib"]
            .into_iter()
            .filter_map(|dir| self.dir.join(dir).read_dir().ok())
            .flatten()
            .flatten();
        for entry in
            entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(HALF_COPY))
        {
            let _ = std::fs::remove_file(entry.path());
        }
    }

    /// Whether `name` already has the content of `source`. It is an error if it is someone else's.
    pub fn has(&self, name: &str, source: &Path) -> Result<bool> {
        let path = self.dir.join(name);
        let Ok(metadata) = path.symlink_metadata() else { return Ok(false) };
        if metadata.is_file() && is_same(&path, source) {
            return Ok(true);
        }
        self.ensure_ours(name).map(|()| false)
    }

    pub fn ensure_ours(&self, name: &str) -> Result<()> {
        let path = self.dir.join(name);
        let is_ours = stamp(&path).is_none_or(|stamp| self.written.get(name) == Some(&stamp));
        ensure!(
            is_ours,
            Failure::new(
                format!(
                    "{} is in the way, and is not what an earlier bundle wrote",
                    display_path(&path)
                ),
                "move it, or choose another --out"
            )
        );
        Ok(())
    }

    /// Lets `write` make the file, and records it as ours.
    pub fn put(&mut self, name: &str, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let path = self.dir.join(name);
        std::fs::create_dir_all(files::dir_of(&path))
            .with_context(|| format!("cannot create {}", display_path(files::dir_of(&path))))?;
        write(&path)?;
        self.written.extend(stamp(&path).map(|stamp| (name.to_owned(), stamp)));
        let entries: String = self
            .written
            .iter()
            .map(|(name, stamp)| format!("{} = {}\n", quoted(name), quoted(stamp)))
            .collect();
        Ok(files::write(
            &self.dir.join(LEDGER),
            format!("format = {FORMAT}\n\n[files]\n{entries}"),
        )?)
    }
}

pub fn is_same(one: &Path, other: &Path) -> bool {
    Bytes::open(one).ok().zip(Bytes::open(other).ok()).is_some_and(|(one, other)| *one == *other)
}

fn stamp(path: &Path) -> Option<String> {
    let metadata = path.symlink_metadata().ok()?;
    let seconds = metadata
        .modified()
        .ok()
        .and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok())
        .unwrap_or_default()
        .as_secs();
    Some(path.read_link().map_or_else(
        |_| format!("{} {seconds}", metadata.len()),
        |target| format!("-> {}", target.display()),
    ))
}

/// Copies under a temporary name, then renames.
pub fn copy(from: &Path, to: &Path, progress: Option<&dyn Fn(u64)>) -> Result<()> {
    const CHUNK: u64 = 16 << 20;
    let write = || {
        let (source, mut temporary) = (
            File::open(from)?,
            tempfile::Builder::new().prefix(HALF_COPY).tempfile_in(files::dir_of(to))?,
        );
        while let copied @ 1.. =
            std::io::copy(&mut std::io::Read::take(&source, CHUNK), temporary.as_file_mut())?
        {
            progress.into_iter().for_each(|progress| progress(copied));
        }
        temporary.as_file().set_permissions(source.metadata()?.permissions())?;
        temporary.persist(to).map(drop).map_err(std::io::Error::from)
    };
    write().with_context(|| format!("cannot write {}", display_path(to)))
}
