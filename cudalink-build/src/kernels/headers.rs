//! The headers that an object was compiled from, named so that another checkout finds its own.

use super::cache::hash;
use crate::host::Host;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

#[derive(Debug)]
pub struct Headers {
    /// Directories that differ between checkouts, with the names that stand for them, innermost first.
    places: Vec<(&'static str, String)>,
    /// The user's include directories.
    searched: Vec<PathBuf>,
    hashes: Mutex<HashMap<PathBuf, Option<String>>>,
    started: SystemTime,
}

impl Headers {
    pub fn new(
        project: &Path,
        out_dir: &Path,
        generated: &Path,
        toolkit: Option<&Path>,
        searched: Vec<PathBuf>,
    ) -> Self {
        let places = [
            ("<generated>", Some(generated)),
            ("<out>", Some(out_dir)),
            ("<toolkit>", toolkit),
            ("<project>", Some(project)),
        ];
        let mut places: Vec<_> = places
            .into_iter()
            .filter_map(|(name, dir)| Some((name, dir?.to_string_lossy().into_owned())))
            .filter(|(_, dir)| dir.len() > 1)
            .collect();
        places.sort_by_key(|(_, dir)| std::cmp::Reverse(dir.len()));
        Self { places, searched, hashes: Mutex::default(), started: SystemTime::now() }
    }

    pub fn portable(&self, text: &str) -> String {
        self.places.iter().fold(text.to_owned(), |text, (name, dir)| text.replace(dir, name))
    }

    pub fn local(&self, text: &str) -> String {
        self.places.iter().fold(text.to_owned(), |text, (name, dir)| text.replace(name, dir))
    }

    /// The prerequisites in a makefile that the compiler wrote. What we generate is in the key already.
    pub fn in_depfile(&self, text: &str) -> Vec<String> {
        let rule = text.split_once(": ").map_or("", |(_, prerequisites)| prerequisites);
        let joined = rule
            .replace("\\\r\n", " ")
            .replace("\\\n", " ")
            .replace("\\ ", "\0")
            .replace("\\#", "#")
            .replace("$$", "$");
        let paths =
            joined.split_ascii_whitespace().map(|path| self.portable(&path.replace('\0', " ")));
        let mut headers: Vec<String> =
            paths.filter(|path| !path.starts_with("<generated>")).collect();
        headers.sort();
        headers.dedup();
        headers
    }

    /// Their content, and whether the user's directories hold a file that could come before one.
    pub fn fingerprint(&self, headers: &[String], source_dir: &Path) -> Option<String> {
        let mut facts = String::new();
        for header in headers {
            let path = PathBuf::from(self.local(header));
            facts += &format!("{header} {}", self.content_hash(&path)?);
            for tail in
                path.ancestors().skip(1).take(2).filter_map(|dir| path.strip_prefix(dir).ok())
            {
                facts.extend(
                    self.searched
                        .iter()
                        .map(PathBuf::as_path)
                        .chain([source_dir])
                        .map(|dir| if dir.join(tail).exists() { '+' } else { '-' }),
                );
            }
        }
        Some(hash(&[facts.as_bytes()]))
    }

    pub fn content_hash(&self, path: &Path) -> Option<String> {
        let mut hashes = self.hashes.lock().unwrap_or_else(PoisonError::into_inner);
        hashes
            .entry(path.to_owned())
            .or_insert_with(|| std::fs::read(path).ok().map(|content| hash(&[&content])))
            .clone()
    }

    /// Whether one was saved during this build, so that the compiler may have read other content.
    pub fn changed_meanwhile(&self, headers: &[String]) -> bool {
        let modified = |header: &String| {
            std::fs::metadata(self.local(header)).and_then(|metadata| metadata.modified()).ok()
        };
        headers
            .iter()
            .filter_map(modified)
            .any(|time| (self.started..SystemTime::now()).contains(&time))
    }

    /// The toolkit's and the system's change only with their packages.
    pub fn watch(&self, host: &Host, headers: &[String]) {
        let users = headers.iter().filter(|header| {
            !header.starts_with("<toolkit>")
                && !header.starts_with("/usr/include")
                && !header.starts_with("/usr/lib")
        });
        users.for_each(|header| host.watch(&host.project_dir.join(self.local(header))));
    }
}
