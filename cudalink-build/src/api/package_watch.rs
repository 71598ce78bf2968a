//! Restores cargo's default rule for rerunning a build script, for scripts that rely on that rule.
//!
//! By default, cargo reruns a script when any file of its package changes. Printing any `rerun-if`
//! line turns that rule off, and `setup()` prints several. See
//! <https://doc.rust-lang.org/cargo/reference/build-scripts.html#change-detection>.

use crate::emit::Directives;
use crate::host::Host;
use crate::link::paths::plain_text;
use crate::util::files;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// A directory that contains one of these names is not watched, because it is a build directory, a
/// Python environment or another package.
const SKIPPED_DIR_MARKERS: [&str; 4] = ["CACHEDIR.TAG", "pyvenv.cfg", "conda-meta", "Cargo.toml"];

/// The guard that [`watch_package`] returns. Dropping it asks cargo to rerun the build script
/// whenever a file of the package changes.
#[derive(Debug)]
#[must_use = "keep it in a variable until the end of `main`"]
pub struct PackageWatch {
    package_dir: PathBuf,
    out_dir: Option<PathBuf>,
    /// When the build script started, by the file system's clock.
    start: SystemTime,
}

/// Makes cargo rerun the build script whenever a file of the package changes. That is cargo's
/// default, but the `rerun-if` lines that [`setup`](crate::setup) prints turn the default off.
///
/// ```no_run
/// let _watch = cudalink_build::watch_package();
/// cudalink_build::setup();
/// // Compile C sources, read data files, and so on.
/// ```
///
/// Hidden files, build directories, nested packages and the files that the script itself writes are
/// not watched.
pub fn watch_package() -> PackageWatch {
    let host = Host::from_build_script();
    let out_dir = host.unwatched_var("OUT_DIR").map(PathBuf::from);
    let start = out_dir.as_deref().and_then(file_system_time).unwrap_or_else(SystemTime::now);
    PackageWatch { package_dir: host.project_dir, out_dir, start }
}

/// Does what [`watch_package`] does, on behalf of a build script that has run since `start`.
#[cfg(feature = "command")]
pub fn watch_package_since(start: SystemTime) {
    let host = Host::from_build_script();
    let out_dir = host.unwatched_var("OUT_DIR").map(PathBuf::from);
    drop(PackageWatch { package_dir: host.project_dir, out_dir, start });
}

/// Reads the current time from a new file, because the file system's clock lags behind the
/// system's. Returns `None` if the file cannot be written.
fn file_system_time(out_dir: &Path) -> Option<SystemTime> {
    let stamp = out_dir.join("cudalink-start");
    files::write(&stamp, "").ok()?;
    modified(&stamp)
}

impl Drop for PackageWatch {
    fn drop(&mut self) {
        let mut directives = Directives::default();
        for path in self.inputs_in(&self.package_dir).paths {
            if let Ok(text) = plain_text(&path) {
                directives.add("rerun-if-changed", text);
            }
        }
        directives.print();
    }
}

/// What to watch in one directory.
#[derive(Debug)]
struct WatchedInputs {
    paths: Vec<PathBuf>,
    /// Whether every entry below the directory is an input. If so, the directory itself can be
    /// watched, and cargo then notices new files too.
    has_only_inputs: bool,
}

impl PackageWatch {
    /// Collects the fewest paths that cover every input below `dir`. Cargo watches a directory
    /// recursively, so a subdirectory that holds only inputs is listed as one path.
    fn inputs_in(&self, dir: &Path) -> WatchedInputs {
        let mut inputs = WatchedInputs { paths: Vec::new(), has_only_inputs: true };
        // If the directory cannot be listed, treat it as holding only inputs, so that cargo watches
        // it whole.
        let Ok(mut names) = files::names_in(dir) else { return inputs };
        names.sort();

        for name in names {
            let path = dir.join(&name);
            if name.starts_with('.') || name == "Cargo.lock" || !self.is_input(&path) {
                inputs.has_only_inputs = false;
            } else if path.is_dir() && !path.is_symlink() {
                let below = self.inputs_in(&path);
                if below.has_only_inputs && self.predates_this_run(&path) {
                    inputs.paths.push(path);
                } else {
                    inputs.has_only_inputs = false;
                    inputs.paths.extend(below.paths);
                }
            } else {
                inputs.paths.push(path);
            }
        }
        inputs
    }

    /// Whether `path` is a source of the package, and not something that the build writes. If an
    /// output were watched, cargo would rerun the script on every build.
    fn is_input(&self, path: &Path) -> bool {
        if !path.is_dir() {
            return self.predates_this_run(path);
        }
        let holds_out_dir = self.out_dir.as_ref().is_some_and(|out_dir| out_dir.starts_with(path));
        !holds_out_dir && !SKIPPED_DIR_MARKERS.iter().any(|marker| path.join(marker).exists())
    }

    /// Whether `path` was last modified before the build script started, so that the script cannot
    /// have written it.
    fn predates_this_run(&self, path: &Path) -> bool {
        modified(path).is_some_and(|time| time < self.start)
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}
