//! What the chosen libraries load in turn, and whether they can find it by themselves.
//!
//! A *companion* is a library that nobody asked for, but that a chosen library links or loads with
//! `dlopen`. The program's rpath may have to cover the companions too.

use super::candidates::Candidates;
use super::evidence;
use super::installation::Installation;
use super::lookup::{self, LocatedLibrary};
use super::selection::{Companion, Reach, Selection};
use crate::binary::Binary;
use crate::catalog::{self, DlopenNeed, FileName, LibrarySpec, Naming, Opens, Role};
use crate::host::Host;
use crate::manifest::{LibraryRequest, LinkMode};
use crate::util::files;
use crate::util::text::push_unique;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Finds the companions of a selection, by following every `DT_NEEDED` entry and every known
/// `dlopen`, breadth first. If no installation has a `DT_NEEDED` library, a warning is added to
/// `candidates.remarks`.
pub(super) fn find(
    host: &Host,
    selection: &Selection,
    candidates: &mut Candidates<'_>,
) -> Vec<Companion> {
    let mut finder = Finder { host, selection, candidates };
    let mut companions = Vec::new();

    let mut queue = Vec::new();
    for chosen in selection.shared_libraries() {
        queue.push(Visit {
            path: chosen.found.path.clone(),
            owner: &chosen.found,
            is_opened: chosen.request.mode != LinkMode::Link,
        });
    }

    let mut next = 0;
    while let Some(visit) = queue.get(next).cloned() {
        next += 1;
        // Skip a file that cannot be parsed, because its dependencies cannot be read.
        let Ok(binary) = host.disk.binary(&visit.path) else { continue };

        for Load { path, reach, is_opened } in finder.loads_of(&visit, &binary) {
            record(&mut companions, &visit, &path, reach);

            let is_opened = is_opened || visit.is_opened;
            if !queue.iter().any(|queued| queued.covers(&path, is_opened)) {
                queue.push(Visit { path, is_opened, ..visit });
            }
        }
    }
    companions
}

/// Adds the companion at `path`. If it is listed already, its entry keeps the worse `reach`.
fn record(companions: &mut Vec<Companion>, requester: &Visit<'_>, path: &Path, reach: Reach) {
    match companions.iter_mut().find(|known| known.path == path) {
        Some(known) => {
            known.reach = known.reach.max(reach);
            push_unique(&mut known.requesters, requester.path.clone());
        }
        None => companions.push(Companion {
            path: path.to_owned(),
            requesters: vec![requester.path.clone()],
            reach,
        }),
    }
}

/// A library in the queue, whose own dependencies are to be followed.
#[derive(Clone, Debug)]
struct Visit<'a> {
    path: PathBuf,
    /// The chosen library at the start of the chain of loads that ends in this file.
    owner: &'a LocatedLibrary,
    /// Whether the file, or any file on the way to it, is loaded with `dlopen`.
    is_opened: bool,
}

impl Visit<'_> {
    /// Whether this visit makes another visit to `path` unnecessary. A file that was reached
    /// through `DT_NEEDED` entries must be visited again when it is reached through `dlopen`,
    /// because fewer rpaths then apply.
    fn covers(&self, path: &Path, is_opened: bool) -> bool {
        self.path == path && (self.is_opened || !is_opened)
    }

    /// Determines whose rpath this file needs in order to find the library `wanted`. `binary` is
    /// this file's content. The rules are in <https://man7.org/linux/man-pages/man8/ld.so.8.html>.
    fn reach(&self, binary: &Binary, wanted: &Path) -> Reach {
        // A DLL has no search path of its own.
        if binary.elf().is_none() {
            return Reach::Inherited;
        }

        let runpath = binary.runpath_text();
        let search_path = runpath.clone().or_else(|| binary.rpath_text());
        if search_path.is_some_and(|entries| self.finds_in(&entries, wanted)) {
            Reach::Own
        } else if runpath.is_some() {
            Reach::Blocked
        } else if self.is_opened {
            Reach::Executable
        } else {
            Reach::Inherited
        }
    }

    /// Whether a directory of this file's own search path has a file named like `wanted`.
    fn finds_in(&self, search_path: &str, wanted: &Path) -> bool {
        let origin = files::dir_of(&self.path).to_string_lossy();
        search_path.split(':').any(|entry| {
            let expanded = entry.replace("${ORIGIN}", &origin).replace("$ORIGIN", &origin);
            let dir = Path::new(&expanded);
            dir.is_absolute() && dir.join(&*files::name_of(wanted)).is_file()
        })
    }
}

/// One file that a visited file links or opens.
#[derive(Debug)]
struct Load {
    path: PathBuf,
    reach: Reach,
    /// Whether the load is a `dlopen`, as opposed to a `DT_NEEDED` entry.
    is_opened: bool,
}

/// Resolves the names that a library links or opens to files in the candidate installations.
#[derive(Debug)]
struct Finder<'a, 'h> {
    host: &'a Host,
    selection: &'a Selection,
    candidates: &'a mut Candidates<'h>,
}

impl Finder<'_, '_> {
    /// The files that a visited file links, and then the files that the catalog knows it to open.
    fn loads_of(&mut self, visit: &Visit<'_>, binary: &Binary) -> Vec<Load> {
        let mut loads = Vec::new();
        for name in binary.needed() {
            if let Some(path) = self.linked_file(visit, binary, &name) {
                loads.push(Load { reach: visit.reach(binary, &path), path, is_opened: false });
            }
        }

        let Some(own_name) = FileName::from_path(&visit.path) else { return loads };
        for opens in catalog::dlopens_of(own_name) {
            if let Some(path) = self.opened_file(visit, binary, opens) {
                let is_by_path = opens.naming == Naming::BesideOpener;
                let reach = if is_by_path { Reach::Own } else { visit.reach(binary, &path) };
                loads.push(Load { path, reach, is_opened: true });
            }
        }
        loads
    }

    /// Resolves the `DT_NEEDED` entry `name`. Returns `None` for the driver and the system's
    /// libraries, and for a library that is missing.
    fn linked_file(&mut self, visit: &Visit<'_>, binary: &Binary, name: &str) -> Option<PathBuf> {
        let parsed = FileName::parse(name)?;
        let spec = parsed.library().filter(|spec| spec.role != Role::Driver);
        if let Some(path) = spec.and_then(|spec| self.in_chosen_installations(visit, binary, spec))
        {
            return Some(path);
        }

        // Accept a file in the same directory. For a framework such as PyTorch, any file there is
        // the framework's own. NVIDIA's libraries may share their directory with all of conda, so
        // for them accept only files that the catalog knows.
        let beside = visit.path.with_file_name(name);
        if beside.is_file() && (!visit.owner.spec.is_from_nvidia() || parsed.is_in_catalog()) {
            return Some(beside);
        }

        let spec = spec?;
        // If the file's own rpath finds a copy elsewhere, the program's rpath need not cover it.
        if visit.reach(binary, name.as_ref()) == Reach::Own {
            return None;
        }
        let path = self.in_any_candidate(visit, spec);
        if path.is_none() {
            let warning = format!(
                "{} needs {name}, which no installation has; run `cargo cudalink install {}`",
                files::name_of(&visit.path),
                spec.name
            );
            push_unique(&mut self.candidates.remarks.warnings, warning);
        }
        path
    }

    /// Resolves a `dlopen` that the catalog describes. Returns `None` for the driver, and for a
    /// file that is missing.
    fn opened_file(
        &mut self,
        visit: &Visit<'_>,
        binary: &Binary,
        opens: &Opens,
    ) -> Option<PathBuf> {
        let Some(spec) = catalog::by_name(opens.opened) else {
            return self.part_beside(&visit.path, opens);
        };
        if spec.role == Role::Driver {
            return None;
        }

        let path = self.in_chosen_installations(visit, binary, spec);
        // Search the other installations only for an add-on such as cuDNN. A toolkit library must
        // get what it opens from its own installation.
        if path.is_none() && visit.owner.spec.role == Role::AddOn {
            return self.in_any_candidate(visit, spec);
        }
        path
    }

    /// Finds a file that is not a catalog library itself, but part of one, such as `libcudnn_ops`.
    /// It is looked for beside `opener`, and a file with the same soname number as `opener` is
    /// preferred.
    fn part_beside(&self, opener: &Path, opens: &Opens) -> Option<PathBuf> {
        let names = self.host.disk.list(files::dir_of(opener));
        let parts = evidence::siblings_among(opener, &names, opens.opened);
        let openers_abi = evidence::abi_in_name(opener);
        let with_same_abi = parts.iter().find(|part| evidence::abi_in_name(part) == openers_abi);
        let part = with_same_abi.or(parts.first())?;

        if opens.need == DlopenNeed::Always {
            self.host.disk.watch(part);
        }
        Some(part.clone())
    }

    /// Finds a library in the installations that the selection uses already.
    ///
    /// The copy that the selection chose comes first. Then come the copy that the visited file's
    /// own rpath finds, the toolkit's copy, and any other copy in the visited file's installation.
    fn in_chosen_installations(
        &self,
        visit: &Visit<'_>,
        binary: &Binary,
        spec: &'static LibrarySpec,
    ) -> Option<PathBuf> {
        for chosen in self.selection.shared_libraries() {
            if chosen.found.spec == spec {
                return Some(chosen.found.path.clone());
            }
            if chosen.found.spec.linked_with.contains(&spec.name) {
                return self.copy_in(&chosen.found.installation, visit, spec);
            }
        }

        let own = self.copy_in(&visit.owner.installation, visit, spec);
        match &self.selection.installation {
            Some(toolkit) if !Arc::ptr_eq(toolkit, &visit.owner.installation) => {
                let finds_own =
                    own.as_ref().is_some_and(|path| visit.reach(binary, path) == Reach::Own);
                if finds_own { own } else { self.copy_in(toolkit, visit, spec).or(own) }
            }
            _ => own,
        }
    }

    /// Finds a library in the first candidate that has it. If listing the next candidate fails, the
    /// library is treated as not found.
    fn in_any_candidate(
        &mut self,
        visit: &Visit<'_>,
        spec: &'static LibrarySpec,
    ) -> Option<PathBuf> {
        let mut index = 0;
        while let Ok(Some(installation)) = self.candidates.get(index) {
            if let Some(path) = self.copy_in(&installation, visit, spec) {
                return Some(path);
            }
            index += 1;
        }
        None
    }

    /// Finds an installation's copy of a library, for the CUDA major of the visited file. A copy
    /// that is rejected counts as absent.
    fn copy_in(
        &self,
        installation: &Arc<Installation>,
        visit: &Visit<'_>,
        spec: &'static LibrarySpec,
    ) -> Option<PathBuf> {
        let request = LibraryRequest::new(spec, LinkMode::Link);
        let cuda_major = visit.owner.cuda_major.or(self.selection.cuda_major());
        let found = lookup::find(self.host, installation, &request, cuda_major).ok()?;
        Some(found.path)
    }
}
