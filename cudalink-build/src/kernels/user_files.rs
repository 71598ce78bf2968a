//! Watches and hashes the sources and headers that the user may edit. The toolkit's and the
//! system's headers are left out, because they change only when a package is updated.

use super::digest::digest;
use super::preprocessed::Preprocessed;
use crate::host::Host;
use crate::util::files;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const SYSTEM_DIRS: [&str; 2] = ["/usr/include", "/usr/lib"];

/// One source, the headers it includes that belong to neither the system nor the toolkit, and the
/// files that its assembler reads.
#[derive(Debug)]
pub struct UserFiles {
    /// The source and its headers.
    sources: Vec<PathBuf>,
    for_assembler: Vec<PathBuf>,
}

impl UserFiles {
    /// Selects the user's files from the files that `source` includes. System headers, files below
    /// `toolkit` and files below `generated_dir` are left out.
    pub fn new(
        source: &Preprocessed,
        project_dir: &Path,
        toolkit: Option<&Path>,
        generated_dir: &Path,
    ) -> Self {
        let mut excluded_dirs = SYSTEM_DIRS.map(Path::new).to_vec();
        excluded_dirs.push(generated_dir);
        // Do not exclude the toolkit's root if the project is below it. A distribution's toolkit
        // has the root `/usr`, and the project may be in `/usr/src/app`.
        if let Some(toolkit) = toolkit
            && !project_dir.starts_with(toolkit)
        {
            excluded_dirs.push(toolkit);
        }

        let mut sources = Vec::new();
        for path in &source.files {
            // `is_file` is needed because a line marker may name something that is not a file, such
            // as `<built-in>` or any text from a `#line` directive.
            if !excluded_dirs.iter().any(|dir| path.starts_with(dir)) && path.is_file() {
                sources.push(path.clone());
            }
        }
        Self { sources, for_assembler: source.assembler_files.paths.iter().cloned().collect() }
    }

    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.sources.iter().chain(&self.for_assembler)
    }

    /// Hashes the content of the files. Their paths do not affect the hash.
    ///
    /// The preprocessor's output is not enough for the cache's key. It lacks comments and spacing,
    /// which show in warnings and in debug information.
    pub fn digest(&self) -> String {
        let sources: BTreeSet<String> = self.sources.iter().map(|path| digest_of(path)).collect();
        // These keep their order, because no other hash would show that two have swapped their data.
        let for_assembler = self.for_assembler.iter().map(|path| digest_of(path));
        sources.into_iter().chain(for_assembler).collect()
    }

    /// Whether any of the files was saved or removed between `start` and now.
    pub fn changed_since(&self, start: SystemTime) -> bool {
        self.paths().any(|path| match path.metadata().and_then(|metadata| metadata.modified()) {
            Ok(modified) => (start..SystemTime::now()).contains(&modified),
            Err(_) => true,
        })
    }

    /// Asks cargo to rerun the build script when one of the files changes. Their directories inside
    /// the package are watched too, because a new header there may shadow one in use.
    pub fn watch(&self, host: &Host, out_dir: &Path) {
        for path in self.paths() {
            host.disk.watch(path);

            // Skip a directory that has Rust files, or each edit to them would rerun the build
            // script.
            let dir = files::dir_of(path);
            if dir.starts_with(&host.project_dir)
                && !host.disk.list(dir).iter().any(|name| name.ends_with(".rs"))
            {
                watch_dir(host, dir, out_dir);
            }
        }
    }
}

/// Hashes a file's content. A file that has just been removed counts as empty, and
/// [`UserFiles::changed_since`] then keeps the result out of the cache.
fn digest_of(path: &Path) -> String {
    digest(&[&fs::read(path).unwrap_or_default()])
}

/// Asks cargo for a rerun when anything in `dir` changes. A directory that contains `out_dir` is
/// not watched, because every build changes it.
pub fn watch_dir(host: &Host, dir: &Path, out_dir: &Path) {
    if !host.disk.real(out_dir).starts_with(host.disk.real(dir)) {
        host.disk.watch(dir);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_is_the_users_even_if_the_project_is_below_the_toolkits_root() {
        let dir = tempfile::tempdir().unwrap();
        let usr = dir.path().join("usr");
        let header = usr.join("src/app/kernels/scale.h");
        files::write(&header, "").unwrap();
        let source = Preprocessed {
            digest: String::new(),
            files: [header.clone()].into(),
            assembler_files: Default::default(),
        };
        let generated_dir = dir.path().join("out");

        let below_root = UserFiles::new(&source, &usr.join("src/app"), Some(&usr), &generated_dir);
        assert_eq!(below_root.sources, [header]);

        let elsewhere =
            UserFiles::new(&source, &dir.path().join("app"), Some(&usr), &generated_dir);
        assert!(elsewhere.sources.is_empty());
    }
}
