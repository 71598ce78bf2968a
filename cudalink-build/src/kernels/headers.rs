//! The headers that an object was compiled from.
//!
//! A cache is shared between checkouts, and each must check its own copies of the headers. So paths
//! are stored in *portable* form, in which a name such as `<project>` stands for a directory that
//! differs between checkouts.

use super::cache::hash;
use crate::host::Host;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

const GENERATED: &str = "<generated>";
const TOOLKIT: &str = "<toolkit>";

/// A header may have been included as `a.h` or as `dir/a.h`. Deeper names are not considered.
const MAX_INCLUDE_DEPTH: usize = 2;

#[derive(Debug)]
pub struct Headers {
    /// Each placeholder with its directory, innermost first.
    placeholders: Vec<(&'static str, String)>,
    /// The user's include directories.
    include_dirs: Vec<PathBuf>,
    hashes: Mutex<HashMap<PathBuf, Option<String>>>,
    started: SystemTime,
}

impl Headers {
    pub fn new(
        project: &Path,
        out_dir: &Path,
        generated: &Path,
        toolkit: Option<&Path>,
        include_dirs: Vec<PathBuf>,
    ) -> Self {
        let dirs = [
            (GENERATED, Some(generated)),
            ("<out>", Some(out_dir)),
            (TOOLKIT, toolkit),
            ("<project>", Some(project)),
        ];

        let mut placeholders = Vec::new();
        for (name, dir) in dirs {
            // Replacing the root directory would replace every slash.
            if let Some(dir) = dir.filter(|dir| dir.parent().is_some()) {
                placeholders.push((name, dir.to_string_lossy().into_owned()));
            }
        }
        placeholders.sort_by_key(|(_, dir)| Reverse(dir.len()));

        Self { placeholders, include_dirs, hashes: Mutex::default(), started: SystemTime::now() }
    }

    pub fn portable(&self, text: &str) -> String {
        self.placeholders.iter().fold(text.to_owned(), |text, (name, dir)| text.replace(dir, name))
    }

    /// The reverse of [`Self::portable`].
    pub fn local(&self, text: &str) -> String {
        self.placeholders.iter().fold(text.to_owned(), |text, (name, dir)| text.replace(name, dir))
    }

    /// The prerequisites in a makefile that the compiler wrote. The generated files are left out,
    /// because the cache's key covers them.
    pub fn in_depfile(&self, text: &str) -> Vec<String> {
        // A NUL stands for an escaped space while the list is split.
        let (_target, prerequisites) = text.split_once(": ").unwrap_or_default();
        let unescaped = prerequisites
            .replace("\\\r\n", " ")
            .replace("\\\n", " ")
            .replace("\\ ", "\0")
            .replace("\\#", "#")
            .replace("$$", "$");

        let mut headers: Vec<String> = unescaped
            .split_ascii_whitespace()
            .map(|path| self.portable(&path.replace('\0', " ")))
            .filter(|path| !path.starts_with(GENERATED))
            .collect();
        headers.sort();
        headers.dedup();
        headers
    }

    /// A hash of the headers' content, and of whether the user's directories hold a file that could
    /// be found in place of one. It is `None` if a header is gone.
    pub fn fingerprint(&self, headers: &[String], source_dir: &Path) -> Option<String> {
        let mut facts = String::new();
        for header in headers {
            let path = PathBuf::from(self.local(header));
            facts += &format!("{header} {}", self.content_hash(&path)?);

            for ancestor in path.ancestors().skip(1).take(MAX_INCLUDE_DEPTH) {
                let included_as = path.strip_prefix(ancestor).ok()?;
                for dir in self.include_dirs.iter().map(PathBuf::as_path).chain([source_dir]) {
                    facts.push(if dir.join(included_as).exists() { '+' } else { '-' });
                }
            }
        }
        Some(hash(&[facts.as_bytes()]))
    }

    pub fn content_hash(&self, path: &Path) -> Option<String> {
        let read_and_hash = || std::fs::read(path).ok().map(|content| hash(&[&content]));
        let mut hashes = self.hashes.lock().unwrap_or_else(PoisonError::into_inner);
        hashes.entry(path.to_owned()).or_insert_with(read_and_hash).clone()
    }

    /// Whether one was saved during this build, so that the compiler may have read other content.
    pub fn changed_meanwhile(&self, headers: &[String]) -> bool {
        let modified = |header| std::fs::metadata(self.local(header)).ok()?.modified().ok();
        let mut times = headers.iter().filter_map(|header| modified(header));
        times.any(|time| (self.started..SystemTime::now()).contains(&time))
    }

    /// Watches the user's headers. The toolkit's and the system's change only with their packages.
    pub fn watch(&self, host: &Host, headers: &[String]) {
        for header in headers {
            if ![TOOLKIT, "/usr/include", "/usr/lib"].iter().any(|dir| header.starts_with(dir)) {
                host.disk.watch(&host.project_dir.join(self.local(header)));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_depfile_is_read_into_portable_paths() {
        let [project, out, generated] = ["/my app", "/my app/out", "/my app/out/k"].map(Path::new);
        let headers = Headers::new(project, out, generated, Some("/".as_ref()), Vec::new());
        let depfile = "a.o : /my\\ app/out/k/a.cu /my\\ app/b\\#.h \\\n /my\\ app/out/c.h /usr/d.h";

        assert_eq!(headers.in_depfile(depfile), ["/usr/d.h", "<out>/c.h", "<project>/b#.h"]);
        assert_eq!(headers.local("<out>/c.h"), "/my app/out/c.h");
    }
}
