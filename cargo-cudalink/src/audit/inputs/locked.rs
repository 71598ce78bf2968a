//! Binds the files that are audited or bundled to `cudalink.lock`, for `--locked` and `--frozen`.
//!
//! The check observes the libraries that a file really loads. So it also holds for a file that was
//! built earlier, or by a crate that knows nothing of the lock.

use crate::audit::Case;
use crate::helper::catalog::{self, LibrarySpec};
use crate::helper::discover::Candidates;
use crate::helper::host::Host;
use crate::helper::needs::Needs;
use crate::helper::needs::coverage::locked_version;
use crate::helper::store::lock::{Lock, LockedSet};
use crate::helper::util::files;
use crate::loader::{Files, ObjectId};
use crate::project::cargo::{CargoFlags, DevDependencies, config, recall_as_built};
use crate::project::{Project, ProjectRequirements, Scope};
use crate::provision::install::{self, ByLock, NeedsOf};
use crate::provision::{locate_store, sets};
use crate::util::error::Failure;
use crate::util::events;
use crate::util::text::display_path;
use crate::vfs::MountKind;
use anyhow::{Result, bail};
use itertools::Itertools;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// The CUDA that a lock allows a command's files to use.
#[derive(Debug)]
pub struct LockedCuda {
    path: PathBuf,
    lock: Lock,
    /// The installed sets that the files may use, and the directories that outrank the lock. Their
    /// symlinks are resolved.
    allowed_dirs: Vec<PathBuf>,
    /// The platforms for which an entry is allowed, but its set is not installed.
    not_installed: Vec<String>,
}

impl LockedCuda {
    /// Prepares to check what cargo is about to build, and installs the locked set if it is
    /// missing. Fails if the lock does not serve the build. Returns `None` if no lock is binding.
    pub fn for_build(flags: &CargoFlags) -> Result<Option<Self>> {
        let Some((host, path)) = binding_lock(flags)? else { return Ok(None) };
        let mut requirements = requirements_of_build(flags)?;
        if requirements.needs.is_empty() {
            return Self::with_admitted_entries(&host, path, &requirements.needs).map(Some);
        }

        let ByLock::Selected(selection) =
            install::select_by_lock(&mut requirements, flags, NeedsOf::Project)?
        else {
            return Ok(None);
        };
        sets::record_use(&requirements.host, &selection, None, None);

        let roots = selection.installations().flat_map(|installation| &installation.roots);
        let allowed_dirs = roots.map(|root| files::real(root)).collect();
        Ok(Some(Self { lock: Lock::read(&path)?, path, allowed_dirs, not_installed: Vec::new() }))
    }

    /// Prepares to check files that are built already. They may be for any platform, and may use any
    /// major that `CUDALINK_CUDA_VERSION` and the features in `flags` admit. Returns `None` if no
    /// lock is binding.
    pub fn for_named_files(flags: &CargoFlags) -> Result<Option<Self>> {
        let Some((host, path)) = binding_lock(flags)? else { return Ok(None) };
        let mut needs = Needs::default();
        if flags.features.features.is_empty() {
            needs.apply_variables(&host)?;
        } else {
            needs = requirements_of_build(flags)?.needs;
        }
        Self::with_admitted_entries(&host, path, &needs).map(Some)
    }

    /// Allows the sets of all entries whose major `needs` admit, and the directories that a
    /// variable such as `LIBTORCH` names.
    fn with_admitted_entries(host: &Host, path: PathBuf, needs: &Needs) -> Result<Self> {
        let (lock, store) = (Lock::read(&path)?, locate_store(host)?);
        let variables = catalog::libraries().filter_map(|library| library.deciding_variable);
        let mut dirs: Vec<PathBuf> = variables.filter_map(|name| host.path(name)).collect();

        let mut not_installed = Vec::new();
        for (platform, entries) in &lock.platforms {
            let is_admitted =
                |entry: &&LockedSet| entry.major().is_none_or(|major| needs.admit_major(major));
            for entry in entries.iter().filter(is_admitted) {
                match store.sets(platform).with_packages(host, &entry.packages) {
                    Some(set) => dirs.push(set),
                    None => not_installed.push(platform.clone()),
                }
            }
        }
        let allowed_dirs = dirs.iter().map(|dir| files::real(dir)).collect();
        Ok(Self { path, lock, allowed_dirs, not_installed })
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

    /// Warns if the lock has a static library. Only a build's receipt says where such a library
    /// came from, and a file that was built earlier has none.
    pub fn warn_of_static_libraries(&self) {
        let names = self.entries().flat_map(|entry| &entry.names);
        let archives = names.filter(|name| name.starts_with("static ")).unique().join(", ");
        if !archives.is_empty() {
            events::warning(format!(
                "cannot tell whether the named files were linked with the locked {archives}; name no \
                 path, so that they are built now"
            ));
        }
    }

    fn entries(&self) -> impl Iterator<Item = &LockedSet> {
        self.lock.platforms.values().flatten()
    }

    /// Whether some entry has a package of the library.
    fn is_locked(&self, library: &LibrarySpec) -> bool {
        self.entries().any(|entry| locked_version(entry, library).is_some())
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
        let (artifact, lock) = (case.display_path(ObjectId::ROOT), display_path(&self.path));
        let problem = format!(
            "{artifact} uses {library}, which is not of the set that {lock} names, and --locked \
             forbids that"
        );

        let mut help =
            "build again with `cargo cudalink build --locked`, or run `cargo cudalink env \
                        --write`, so that all crates find the locked set"
                .to_owned();
        if self.lock.platforms.values().any(|entries| entries.len() > 1) {
            help += "; CUDALINK_CUDA_VERSION must name the major, both for the build and here";
        }
        if !self.not_installed.is_empty() {
            let platforms = self.not_installed.iter().unique().join(" and ");
            help += &format!(
                "; a copy is recognised only once `cargo cudalink install` has fetched its set, \
                 and a set for {platforms} is not installed"
            );
        }
        Failure::new(problem, help)
    }
}

/// Finds the lock that `--locked` makes binding, and returns it with the environment. There is none
/// without that flag, or if a variable such as `CUDALINK_ROOT` outranks the lock.
fn binding_lock(flags: &CargoFlags) -> Result<Option<(Host, PathBuf)>> {
    if !flags.is_locked() {
        return Ok(None);
    }
    let Some(manifest) = flags.manifest()? else { return Ok(None) };

    let host = config::host(flags, Some(files::dir_of(&manifest)))?;
    let lock = Candidates::new(&host, &Needs::default())?.lock;
    if host.platform.why_no_cuda().is_some() {
        return Ok(None);
    }
    Ok(lock.map(|lock| (host, lock.path)))
}

fn requirements_of_build(flags: &CargoFlags) -> Result<ProjectRequirements> {
    let graph = recall_as_built(flags, DevDependencies::Excluded)?;
    let mut requirements =
        ProjectRequirements::load(Project::new(Some(&graph), flags), Scope::WholeBuild)?;
    // Plain cargo has no second round, so the lock must serve what the sources suggest too.
    requirements.add_as_shared_libraries(requirements.clients.guessed_needs()?)?;
    Ok(requirements)
}

/// Whether the project decides which copy of a library is loaded. It does not for one that the
/// other machine provides: in an image or a sysroot, or through a wheel's requirements.
fn is_the_projects_choice(case: &Case<'_>, id: ObjectId) -> bool {
    let subject = case.subject;
    let is_in_image = subject.mount().is_some_and(|mount| mount.kind == MountKind::Root);
    let is_on_other_machine = subject.policy.sysroot.is_some() || is_in_image;
    subject.wheel.is_none() && (!is_on_other_machine || case.is_found_by_origin(id))
}
