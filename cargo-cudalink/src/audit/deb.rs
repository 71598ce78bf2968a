//! The dependencies of a Debian package, as the audited machine's dpkg knows them.

use crate::helper::host::FileSource;
use crate::helper::util::files::name_of;
use crate::loader::Files;
use crate::vfs::archive::deb::{names_in_field, parse_dependencies};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::OnceCell;
use std::path::{Path, PathBuf};

const DPKG_DIR: &str = "/var/lib/dpkg";

/// The dependencies of an audited Debian package.
#[derive(Debug)]
pub struct DebRequirements {
    /// The packages that the audited package depends on, and that the audited machine lacks. Any of
    /// them may hold any library. For `a | b`, both are listed if neither is installed.
    pub absent: Vec<String>,
    /// The installed packages that the audited package depends on, at any depth.
    installed: FxHashSet<String>,
    /// The files of those packages, by their names.
    files: OnceCell<FxHashMap<String, Vec<PathBuf>>>,
}

impl DebRequirements {
    /// Looks up `dependencies` on a machine. Each inner list holds alternatives.
    pub fn resolve(dependencies: &[Vec<String>], machine: &Files) -> Self {
        let status = machine.text(&machine.rooted(&Path::new(DPKG_DIR).join("status")));

        // A package answers to its own name, and to those that it provides.
        let mut records: FxHashMap<String, Vec<&str>> = FxHashMap::default();
        for record in status.split("\n\n").filter(|record| record.contains(" ok installed")) {
            for name in [names_in_field(record, "Package"), names_in_field(record, "Provides")]
                .concat()
                .concat()
            {
                records.entry(name).or_default().push(record);
            }
        }

        let mut installed = FxHashSet::default();
        let mut pending = dependencies.concat();
        while let Some(name) = pending.pop() {
            for record in records.get(&name).into_iter().flatten() {
                if installed.insert(names_in_field(record, "Package").concat().concat()) {
                    pending.extend(parse_dependencies(record).concat());
                }
            }
        }

        let unmet = dependencies
            .iter()
            .filter(|names| !names.iter().any(|name| records.contains_key(name)));
        Self { absent: unmet.flatten().cloned().collect(), installed, files: OnceCell::new() }
    }

    /// Whether the file at `real_path` on `machine` belongs to an installed dependency.
    pub(super) fn dependency_has(&self, machine: &Files, real_path: &Path) -> bool {
        let files = self.files.get_or_init(|| self.list_files(machine));
        let mut namesakes = files.get(&*name_of(real_path)).into_iter().flatten();
        namesakes.any(|path| machine.real(&machine.rooted(path)) == real_path)
    }

    /// Reads dpkg's lists of files, which have names such as `libc6:amd64.list`.
    fn list_files(&self, machine: &Files) -> FxHashMap<String, Vec<PathBuf>> {
        let dir = machine.rooted(&Path::new(DPKG_DIR).join("info"));

        let mut files: FxHashMap<String, Vec<PathBuf>> = FxHashMap::default();
        for list in machine.names_in(&dir) {
            let package = list.strip_suffix(".list").and_then(|name| name.split(':').next());
            if package.is_some_and(|package| self.installed.contains(package)) {
                for path in machine.text(&dir.join(list)).lines().map(Path::new) {
                    files.entry(name_of(path).into_owned()).or_default().push(path.to_owned());
                }
            }
        }
        files
    }
}
