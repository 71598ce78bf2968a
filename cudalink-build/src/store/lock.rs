//! `cudalink.lock`: the exact packages that a workspace uses, for each platform and CUDA major.
//!
//! `cargo cudalink install` writes the lock, and builds only read it. It holds no paths and no
//! URLs, so that it works in every clone and with any mirror.

use crate::util::error::{Error, ErrorKind, Result};
use crate::util::text::{choose, printable};
use crate::util::toml_file::TomlFile;
use crate::util::version::Version;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

/// The lock's name, beside the workspace's `Cargo.toml`.
pub const FILE_NAME: &str = "cudalink.lock";

/// The variable that gives the lock's path to build scripts that cannot find the lock themselves.
pub const VARIABLE: &str = "CUDALINK_LOCK";

/// The format of a lock that has one entry for each platform. Such a lock is still written in this
/// format, because a project may build with an older `cudalink-build` than the command's.
const ONE_MAJOR_FORMAT: u32 = 1;
/// The format of a lock that has a compiler, or several entries for some platform.
const FORMAT: u32 = 2;

/// Joins the platform and the major in an entry's key, as in `x86_64-linux-cuda12`.
const MAJOR_IN_KEY: &str = "-cuda";
const HEADING: &str =
    "# `cargo cudalink install` writes this file. Commit it, and do not edit it.\n";
const SHA256_DIGITS: usize = 64;

/// The content of a lock file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lock {
    /// The entries of each platform, such as `x86_64-linux`, with the newest CUDA major first.
    pub platforms: BTreeMap<String, Vec<LockedSet>>,
    /// The compilers for an older glibc, by a name such as `x86_64-linux-gcc13-glibc2.28`.
    pub compilers: BTreeMap<String, LockedCompiler>,
}

/// A lock as it is written. The key of an entry is its platform, followed by its CUDA major if the
/// platform has several entries.
#[derive(Debug, Deserialize, Serialize)]
struct LockFile {
    format: u32,
    platforms: BTreeMap<String, LockedSet>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    compilers: BTreeMap<String, LockedCompiler>,
}

/// A C and C++ compiler from conda-forge, with the headers and libraries of one glibc.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct LockedCompiler {
    /// The packages, sorted by name.
    pub packages: Vec<LockedPackage>,
}

/// One *entry* of a lock: the packages for one platform and one CUDA major.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct LockedSet {
    pub source: PackageSource,
    /// The CUDA release, if it can be determined from the set's packages.
    pub cuda: Option<String>,
    /// The libraries and tools that the packages were chosen for, such as `cudart`, `static cufft`
    /// or `nvcc`.
    pub names: Vec<String>,
    /// The libraries and tools that were named on `install`'s command line, not in a manifest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub added: Vec<String>,
    /// The packages, sorted by name.
    pub packages: Vec<LockedPackage>,
}

/// One wheel or conda package.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub struct LockedPackage {
    pub name: String,
    pub version: String,
    /// A wheel's tags, or a conda package's build string.
    pub build: String,
    pub sha256: String,
}

/// The kind of packages that a set is made of.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "String", rename_all = "lowercase")]
pub enum PackageSource {
    Wheels,
    Conda,
}

impl Lock {
    /// Reads and checks a lock file.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&TomlFile::read(path)?)
    }

    /// Parses and checks a lock. The error for a damaged lock says how to restore it.
    pub fn parse(file: &TomlFile) -> Result<Self> {
        let damaged = |error: Error| match error.kind() {
            ErrorKind::NewerFormat => error,
            _ => error.with_help(
                "the lock is damaged, perhaps by a merge; restore it from version control, or \
                 delete it and run `cargo cudalink install`",
            ),
        };

        let content: LockFile = file.parse_stored(FORMAT).map_err(damaged)?;
        Self::from_content(content).map_err(|error| damaged(error.within(file.path().display())))
    }

    /// Checks the entries of a lock file, and groups them by platform.
    fn from_content(content: LockFile) -> Result<Self> {
        let mut lock = Self { compilers: content.compilers, ..Self::default() };
        for compiler in lock.compilers.values_mut() {
            compiler.packages.iter().try_for_each(LockedPackage::check)?;
            compiler.packages.sort();
        }

        for (key, mut entry) in content.platforms {
            entry.check()?;
            entry.packages.sort();

            let platform = key.split_once(MAJOR_IN_KEY).map_or(key.as_str(), |(name, _)| name);
            if lock.entries(platform).iter().any(|other| other.major() == entry.major()) {
                return Err(Error::config(format!("{platform} has one CUDA major twice")));
            }
            lock.insert(platform, entry);
        }
        Ok(lock)
    }

    /// The entries of a platform, with the newest CUDA major first.
    pub fn entries(&self, platform: &str) -> &[LockedSet] {
        self.platforms.get(platform).map_or(&[], Vec::as_slice)
    }

    /// Adds an entry, in place of the platform's entry for the same CUDA major.
    pub fn insert(&mut self, platform: &str, entry: LockedSet) {
        let entries = self.platforms.entry(platform.to_owned()).or_default();
        entries.retain(|other| other.major() != entry.major());
        entries.push(entry);
        entries.sort_by_key(|entry| Reverse(entry.major()));
    }

    /// Removes a platform's entry for a CUDA major.
    pub fn remove(&mut self, platform: &str, major: Option<u32>) {
        if let Some(entries) = self.platforms.get_mut(platform) {
            entries.retain(|entry| entry.major() != major);
        }
        self.platforms.retain(|_, entries| !entries.is_empty());
    }

    /// Renders the lock as the text of its file.
    pub fn to_text(&self) -> Result<String> {
        let mut content = LockFile {
            format: if self.compilers.is_empty() { ONE_MAJOR_FORMAT } else { FORMAT },
            platforms: BTreeMap::new(),
            compilers: self.compilers.clone(),
        };
        for (platform, entries) in &self.platforms {
            for entry in entries {
                let mut key = platform.clone();
                if entries.len() > 1
                    && let Some(major) = entry.major()
                {
                    key += &format!("{MAJOR_IN_KEY}{major}");
                    content.format = FORMAT;
                }
                content.platforms.insert(key, entry.clone());
            }
        }

        let text = toml::to_string(&content).map_err(|cause| Error::config(cause.to_string()))?;
        Ok(format!("{HEADING}{text}"))
    }
}

impl LockedSet {
    /// The CUDA major of the set, if the lock names one.
    pub fn major(&self) -> Option<u32> {
        self.release().map(|release| release.major())
    }

    /// The CUDA release of the set, if the lock names one.
    pub fn release(&self) -> Option<Version> {
        Version::exact(self.cuda.as_deref()?)
    }

    fn check(&self) -> Result<()> {
        if self.packages.is_empty() {
            return Err(Error::config("a platform has no packages"));
        }
        self.packages.iter().try_for_each(LockedPackage::check)
    }
}

impl LockedPackage {
    /// Makes a package with only a name and a version, which matches any build of that version.
    pub fn any_file(name: &str, version: &str) -> Self {
        let (name, version) = (name.to_owned(), version.to_owned());
        Self { name, version, build: String::new(), sha256: String::new() }
    }

    /// Whether the package is one exact file, rather than [any file](Self::any_file) of a version.
    pub fn is_file(&self) -> bool {
        !self.sha256.is_empty()
    }

    /// Checks that each field is well formed. The fields are passed as arguments to an installer,
    /// which must not mistake any of them for an option or a URL.
    pub fn check(&self) -> Result<()> {
        for word in [&self.name, &self.version, &self.build] {
            let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-+!".contains(c);
            if word.is_empty() || word.starts_with(['-', '.']) || !word.chars().all(is_plain) {
                let word = printable(word);
                return Err(Error::config(format!("`{word}` is no name, version or build")));
            }
        }

        let sha256 = &self.sha256;
        if sha256.len() != SHA256_DIGITS || !sha256.chars().all(|c| c.is_ascii_hexdigit()) {
            let problem = format!("the sha256 of {} is not {SHA256_DIGITS} hex digits", self.name);
            return Err(Error::config(problem));
        }
        Ok(())
    }
}

impl PackageSource {
    /// Reads `wheels` or `conda`.
    pub fn parse(text: &str) -> Result<Self> {
        choose("source", text, &[("wheels", Self::Wheels), ("conda", Self::Conda)])
    }
}

impl TryFrom<String> for PackageSource {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text).map_err(|error| error.message().to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text() -> String {
        format!(
            "{HEADING}format = 1\n\n[platforms.x86_64-linux]\nsource = \"wheels\"\ncuda = \"12.10\"\n\
             names = [\"cudart\"]\n\n[[platforms.x86_64-linux.packages]]\nname = \"a\"\n\
             version = \"1.0\"\nbuild = \"py3-none-any\"\nsha256 = \"{}\"\n",
            "0f".repeat(32)
        )
    }

    fn parse(text: &str) -> Result<Lock> {
        Lock::parse(&TomlFile::new(FILE_NAME, text))
    }

    #[test]
    fn it_is_written_as_it_was_read() {
        assert_eq!(parse(&text().replace('\n', "\r\n")).unwrap().to_text().unwrap(), text());
    }

    #[test]
    fn only_a_second_major_changes_the_format() {
        let mut lock = parse(&text()).unwrap();
        let twelve = lock.entries("x86_64-linux")[0].clone();
        lock.insert("x86_64-linux", LockedSet { cuda: Some("13.0".into()), ..twelve });

        let both = lock.to_text().unwrap();
        assert!(both.contains("format = 2\n\n[platforms.x86_64-linux-cuda12]"), "{both}");
        assert_eq!(parse(&both).unwrap(), lock);
        assert_eq!(lock.entries("x86_64-linux")[0].major(), Some(13));

        let merged = parse(&both.replace("13.0", "12.4")).unwrap_err();
        assert!(merged.message().contains("one CUDA major twice"), "{merged}");

        lock.remove("x86_64-linux", Some(13));
        assert_eq!(lock.to_text().unwrap(), text());
    }

    #[test]
    fn damage_is_named() {
        for (sound, damaged, message) in [
            ("format = 1", "", "cudalink.lock:1: `format` is missing"),
            ("format = 1", "format = 3", "cudalink.lock:2: it has format 3"),
            ("cuda =", "<<<<<<< HEAD\ncuda =", "cudalink.lock:6: it is not valid TOML"),
            ("\"wheels\"", "\"apt\"", "unknown source `apt`"),
            ("\"a\"", "\"--index-url=x\"", "cudalink.lock: `--index-url=x` is no name"),
            ("0f\"", "\"", "cudalink.lock: the sha256 of a is not 64 hex digits"),
        ] {
            let error = parse(&text().replace(sound, damaged)).unwrap_err();
            assert!(error.message().contains(message), "{error}");
            assert!(!error.help().is_empty() && !error.is_not_found());
        }
    }
}
