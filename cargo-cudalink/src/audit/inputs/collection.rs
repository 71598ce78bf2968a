//! The files that one command judges, and the order in which they are loaded.
//!
//! Each file is a [`Subject`]. Loading a subject gives a [`Case`]: the file with all the libraries
//! that it loads.

use super::coverage::Coverage;
use super::locked::LockedCuda;
use super::policies::Policies;
use super::sysroot;
use crate::audit::packages::PackageIndex;
use crate::audit::{
    self, Case, DeletedLibrary, ImageSurvey, Policy, Report, StartProblem, Subject, Unexamined,
    Unjudged, UnpackedWheel, WhyUnjudged,
};
use crate::helper::binary::BinaryError;
use crate::loader::{LoadOptions, LoaderSystem};
use crate::project::installation_index::InstallationIndex;
use crate::util::text::display_path;
use crate::vfs::image::ImageSelector;
use crate::vfs::{FileId, VirtualLinks};
use anyhow::{Result, bail};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

/// What a command will do with its inputs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum InputPurpose {
    /// Reading the files, as `audit` and `tree` do.
    #[default]
    Judge,
    /// Editing the files, as `fix` does. Within a directory, wheels are skipped, and symlinks to
    /// directories are not followed.
    Fix,
    /// Copying and editing the files, as `bundle` does. The same files are skipped as with `Fix`. A
    /// library is also assumed to be loaded if a file merely has the library's name in its strings.
    Bundle,
}

/// A file in an audited directory that should be a valid binary, but is not.
#[derive(Debug)]
pub(super) struct DamagedMember {
    pub real_path: PathBuf,
    /// The path to show in messages. For a file in a wheel or an archive, it starts with the path
    /// of that wheel or archive.
    pub shown_path: PathBuf,
    pub why: BinaryError,
}

/// Everything that one command judges, with the caches that those files share.
#[derive(Debug, Default)]
pub struct Inputs {
    pub(super) purpose: InputPurpose,
    /// What `--target` and `--no-verify` say about reading an image.
    pub(super) image_selector: ImageSelector,
    /// The values of `--entry`.
    pub(super) entries: Vec<String>,
    pub(super) subjects: Vec<Subject>,
    pub(super) images: Vec<ImageSurvey>,
    pub(super) damaged: Vec<DamagedMember>,
    pub(super) unjudged: Vec<Unjudged>,
    pub(super) deleted: Vec<DeletedLibrary>,
    /// The archives in audited directories, at any depth. They are not opened.
    pub(super) unopened_archives: Vec<PathBuf>,
    /// The file ID and the real directory of each binary that was added from a directory. This
    /// ensures that a library with several names in one directory is judged only once.
    pub(super) known_members: FxHashSet<(FileId, PathBuf)>,
    pub(super) installations: Rc<InstallationIndex>,
    pub(super) packages: Rc<PackageIndex>,
    pub(super) policies: Policies,
    /// The CUDA that the files must use, if `--locked` binds them to the project's lock.
    pub(super) locked: Option<LockedCuda>,
    /// The machines that were opened so far. The key `None` is the machine that runs the audit.
    machines_by_sysroot: FxHashMap<Option<PathBuf>, Rc<LoaderSystem>>,
    /// In-memory symlinks that make the installed CUDA packages appear beside each unpacked wheel.
    /// All machines in `machines_by_sysroot` share these symlinks.
    pub(super) links: VirtualLinks,
    /// The wheels whose members are added once all wheels are unpacked, so that they can serve each
    /// other.
    pub(super) waiting_wheels: Vec<(Rc<UnpackedWheel>, Rc<Policy>)>,
    /// The unpacked wheels, which are deleted when they are dropped. This field comes last, because
    /// Windows may refuse to delete a file that is still mapped.
    pub(super) wheels: Vec<Rc<UnpackedWheel>>,
}

impl Inputs {
    /// Makes an empty set of inputs, which looks for missing libraries in `installations`.
    pub fn new(installations: Rc<InstallationIndex>) -> Self {
        Self { installations, ..Self::default() }
    }

    /// Returns the machine that a file with this policy starts on: the policy's sysroot, or else
    /// this machine. Each sysroot is opened once.
    pub(super) fn machine_for(&mut self, policy: &Policy) -> Result<Rc<LoaderSystem>> {
        if let Some(known) = self.machines_by_sysroot.get(&policy.sysroot) {
            return Ok(known.clone());
        }

        let mut machine = match &policy.sysroot {
            Some(path) => sysroot::open(path, &self.image_selector)?,
            None => LoaderSystem::default(),
        };
        machine.files.storage.links = self.links.clone();

        let machine = Rc::new(machine);
        self.machines_by_sysroot.insert(policy.sysroot.clone(), machine.clone());
        Ok(machine)
    }

    /// Loads and examines every subject, and returns the findings for all inputs.
    pub fn audit(&self) -> Result<Report> {
        let mut coverage = Coverage::new(&self.subjects);
        let examined = self.map_cases(&mut coverage, |case| {
            self.ensure_lock_is_kept(&case)?;
            audit::examine(&case)
        });

        // Check this before `examined?`. If a file changed during the audit, that change is the
        // likely cause of any other error.
        for machine in self.machines_by_sysroot.values() {
            machine.files.read_log.ensure_none_changed()?;
        }

        let unjudged: Vec<&Unjudged> =
            self.unjudged.iter().filter(|file| !is_reported_link(file, &coverage)).collect();
        let covered = coverage.judged_through_others();
        let rest = Unexamined { covered, unjudged, deleted: &self.deleted, images: &self.images };
        Ok(audit::conclude(examined?, &rest))
    }

    /// Fails if `--locked` is given, and a case uses another CUDA than the project's lock names.
    pub fn ensure_lock_is_kept(&self, case: &Case<'_>) -> Result<()> {
        self.locked.as_ref().map_or(Ok(()), |locked| locked.ensure_is_used_by(case))
    }

    /// Whether one of the inputs is an image whose containers would certainly not start.
    pub fn has_image_that_cannot_start(&self) -> bool {
        self.images.iter().any(|image| image.start_problems.iter().any(StartProblem::is_certain))
    }

    /// Loads every subject, except for the libraries that another subject of the same directory
    /// loads. Those libraries are part of the other subject's case.
    pub fn cases(&self) -> Result<Vec<Case<'_>>> {
        self.map_cases(&mut Coverage::new(&self.subjects), Ok)
    }

    /// Loads one subject at a time, passes its case to `convert`, and keeps only the result. The
    /// results are in the order of the subjects.
    fn map_cases<'s, T>(
        &'s self,
        coverage: &mut Coverage<'_>,
        convert: impl Fn(Case<'s>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut results = BTreeMap::new();
        for position in coverage.load_order() {
            if !coverage.is_loaded_by_another(position) {
                let case = audit::load(&self.subjects[position], &LoadOptions::default())?;
                coverage.record(position, &case);
                results.insert(position, convert(case)?);
            }
        }
        self.refuse_unreported_damage(coverage)?;

        // Drop the result for any library that was loaded on its own before another subject turned
        // out to load it.
        results.retain(|position, _| !coverage.is_judged_through_another(*position));
        Ok(results.into_values().collect())
    }

    /// Fails if a damaged file has no finding, so that the file does not pass unnoticed. A damaged
    /// file gets a finding only if the loader tries to load it for another file.
    fn refuse_unreported_damage(&self, coverage: &Coverage<'_>) -> Result<()> {
        for DamagedMember { real_path, shown_path, why } in &self.damaged {
            if !coverage.is_reported(real_path) {
                bail!("cannot audit {}: {why}", display_path(shown_path));
            }
        }
        Ok(())
    }

    /// Counts the subjects, wheels, images, and damaged or deleted files that were added.
    pub(super) fn count(&self) -> usize {
        self.subjects.len()
            + self.waiting_wheels.len()
            + self.images.len()
            + self.damaged.len()
            + self.deleted.len()
    }
}

/// Whether `file` is a dangling symlink that has a finding already, because the loader tried it.
fn is_reported_link(file: &Unjudged, coverage: &Coverage<'_>) -> bool {
    match &file.why {
        WhyUnjudged::DanglingLink { link, .. } => coverage.is_reported(link),
        _ => false,
    }
}
