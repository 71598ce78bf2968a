//! Binds the files that are audited or bundled to `cudalink.lock`, for `--locked` and `--frozen`.
//!
//! The check observes the libraries that a file really loads. So it also holds for a file that was
//! built earlier, or by a crate that knows nothing of the lock.

use crate::audit::Case;
use crate::helper::catalog::{self, LibrarySpec};
use crate::helper::discover::sources::LockStatus;
use crate::helper::discover::{Candidates, Selection};
use crate::helper::host::Host;
use crate::helper::needs::Needs;
use crate::helper::needs::coverage::{entry_for, locked_version};
use crate::helper::store::InstalledSets;
use crate::helper::store::lock::LockedSet;
use crate::helper::util::files;
use crate::loader::{Files, ObjectId};
use crate::project::cargo::{CargoFlags, DevDependencies, config, recall_as_built};
use crate::project::{Project, ProjectRequirements, Scope};
use crate::provision::install::{self, ByLock, NeedsOf};
use crate::provision::sets;
use crate::util::error::Failure;
use crate::util::text::display_path;
use crate::vfs::MountKind;
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// The CUDA that a lock allows a command's files to use.
#[derive(Debug)]
pub struct LockedCuda {
    lock: LockStatus,
    /// The entries that the files may use.
    entries: Vec<LockedSet>,
    /// The installed sets of those entries, and the directories that outrank the lock. Their
    /// symlinks are resolved.
    allowed_dirs: Vec<PathBuf>,
}

impl LockedCuda {
    /// Prepares to check what cargo is about to build, and installs the locked set if it is missing.
    /// Fails if the lock does not serve the build. Returns `None` if no lock is binding.
    pub fn for_build(flags: &CargoFlags) -> Result<Option<Self>> {
        let Some(any_entry) = Self::for_named_files(flags)? else { return Ok(None) };

        let graph = recall_as_built(flags, DevDependencies::Excluded)?;
        let project = Project::new(Some(&graph), flags);
        let mut requirements = ProjectRequirements::load(project, Scope::WholeBuild)?;
        if requirements.needs.is_empty() {
            return Ok(Some(any_entry));
        }

        let ByLock::Selected(selection) =
            install::select_by_lock(&mut requirements, flags, NeedsOf::Project)?
        else {
            return Ok(None);
        };
        sets::record_use(&requirements.host, &selection, None, None);
        Ok(Some(any_entry.narrowed_to(&selection, &requirements.needs)))
    }

    /// Prepares to check files that are built already. Their features are not known, so they may
    /// use any entry that `CUDALINK_CUDA_VERSION` admits. Returns `None` if no lock is binding.
    pub fn for_named_files(flags: &CargoFlags) -> Result<Option<Self>> {
        let Some(manifest) = flags.manifest()?.filter(|_| flags.is_locked()) else {
            return Ok(None);
        };
        let host = config::host(flags, Some(files::dir_of(&manifest)))?;
        if host.platform.why_no_cuda().is_some() {
            return Ok(None);
        }

        let mut needs = Needs::default();
        needs.apply_variables(&host)?;
        let Some(lock) = Candidates::new(&host, &needs)?.lock else { return Ok(None) };

        let mut entries = lock.entries.clone();
        entries.retain(|entry| entry.major().is_none_or(|major| needs.admit_major(major)));
        let allowed_dirs = allowed_dirs(&host, &entries);
        Ok(Some(Self { lock, entries, allowed_dirs }))
    }

    /// Allows only the entry that `needs` take, and the installations of `selection`.
    fn narrowed_to(self, selection: &Selection, needs: &Needs) -> Self {
        let entries = entry_for(&self.lock.entries, needs).into_iter().cloned().collect();
        let roots = selection.installations().flat_map(|installation| &installation.roots);
        Self { entries, allowed_dirs: roots.map(|root| files::real(root)).collect(), ..self }
    }

    /// Fails if a case links or loads a library that the lock has, from anywhere else.
    pub fn ensure_is_used_by(&self, case: &Case<'_>) -> Result<()> {
        for library in case.subject.receipts().iter().flat_map(|receipt| &receipt.libraries) {
            if let Some(path) = &library.path
                && self.is_locked(catalog::lookup(&library.name)?)
                && !self.is_in_allowed_dir(path)
            {
                bail!(self.failure(case, &display_path(path)));
            }
        }

        for id in case.process.object_ids() {
            let loaded = &case.process.objects[id];
            if case.family_of(id).is_some_and(|library| self.is_locked(library))
                && is_the_projects_choice(case, id)
                && !self.is_in_allowed_dir(&loaded.path)
                && !self.has_copy_of(case, id)
            {
                bail!(self.failure(case, &case.display_path(id)));
            }
        }
        Ok(())
    }

    /// Whether some entry for the platform has a package of the library.
    fn is_locked(&self, library: &LibrarySpec) -> bool {
        self.lock.entries.iter().any(|entry| locked_version(entry, library).is_some())
    }

    fn is_in_allowed_dir(&self, path: &Path) -> bool {
        let path = files::real(path);
        self.allowed_dirs.iter().any(|dir| path.starts_with(dir))
    }

    /// Whether a loaded library has the same content as a locked file, as one in a bundle does.
    fn has_copy_of(&self, case: &Case<'_>, id: ObjectId) -> bool {
        let content = case.process.objects[id].object.bytes();
        let mut entries = self.allowed_dirs.iter().flat_map(WalkDir::new).flatten();
        entries.any(|entry| {
            entry.metadata().is_ok_and(|metadata| metadata.len() == content.len() as u64)
                && Files::default().object(entry.path()).is_some_and(|own| own.bytes() == content)
        })
    }

    fn failure(&self, case: &Case<'_>, library: &str) -> Failure {
        let (artifact, lock) = (case.display_path(ObjectId::ROOT), display_path(&self.lock.path));
        let problem = format!(
            "{artifact} uses {library}, which is not of the set that {lock} names, and --locked \
             forbids that"
        );

        let help = if self.entries.is_empty() || self.allowed_dirs.is_empty() {
            "run `cargo cudalink install`, and build again"
        } else if self.lock.entries.len() > 1 {
            "the lock has several CUDA majors; set CUDALINK_CUDA_VERSION, so that all crates take \
             the same one, run `cargo cudalink install`, and build again"
        } else {
            "build again with `cargo cudalink build --locked`, or run `cargo cudalink env --write`, \
             so that all crates find the locked set"
        };
        Failure::new(problem, help)
    }
}

/// Lists the installed sets of some entries, and the directories that a variable such as `LIBTORCH`
/// names.
fn allowed_dirs(host: &Host, entries: &[LockedSet]) -> Vec<PathBuf> {
    let variables = catalog::libraries().filter_map(|library| library.deciding_variable);
    let mut dirs: Vec<PathBuf> = variables.filter_map(|name| host.path(name)).collect();
    if let Some(sets) = InstalledSets::locate(host) {
        dirs.extend(entries.iter().filter_map(|entry| sets.with_packages(host, &entry.packages)));
    }
    dirs.iter().map(|dir| files::real(dir)).collect()
}

/// Whether the project decides which copy of a library is loaded. It does not for one that the
/// other machine provides: in an image or a sysroot, or through a wheel's requirements.
fn is_the_projects_choice(case: &Case<'_>, id: ObjectId) -> bool {
    let subject = case.subject;
    let is_in_image = subject.mount().is_some_and(|mount| mount.kind == MountKind::Root);
    let is_on_other_machine = subject.policy.sysroot.is_some() || is_in_image;
    subject.wheel.is_none() && (!is_on_other_machine || case.is_found_by_origin(id))
}
