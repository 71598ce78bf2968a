//! Deciding which binaries of an audited directory, its *members*, are judged on their own.
//!
//! If a program in the directory loads a library in the directory, the library is judged only as
//! part of that program. On its own the library might fail to load, because it may rely on the
//! program's rpath. The same applies to a library that another library loads.

use crate::audit::{Case, Level, Subject};
use crate::helper::util::files::name_of;
use crate::loader::{GroupId, Outcome};
use crate::vfs::FileId;
use rustc_hash::{FxHashMap, FxHashSet};
use std::path::{Path, PathBuf};

/// A record of which subjects load which others. A *position* is an index into the subjects.
#[derive(Debug)]
pub(super) struct Coverage<'s> {
    subjects: &'s [Subject],
    /// The position of each member, keyed by the member's directory and file ID.
    member_positions: FxHashMap<(&'s Path, FileId), usize>,
    /// For the position of a member, the positions of the members that load it.
    loaded_by: FxHashMap<usize, Vec<usize>>,
    /// The real paths of the bad files and dangling symlinks that made a load fail.
    reported: FxHashSet<PathBuf>,
}

impl<'s> Coverage<'s> {
    /// Makes the record for subjects of which none has been loaded yet.
    pub fn new(subjects: &'s [Subject]) -> Self {
        let mut member_positions = FxHashMap::default();
        for (position, subject) in subjects.iter().enumerate() {
            if let Some(dir) = &subject.dir {
                member_positions.insert((&**dir, subject.object.id), position);
            }
        }
        Self {
            subjects,
            member_positions,
            loaded_by: FxHashMap::default(),
            reported: FxHashSet::default(),
        }
    }

    /// Returns all positions in the order to load them. Files that some member lists in `DT_NEEDED`
    /// come last. By then most of them have been loaded through another member, which saves a slow
    /// load of their own.
    pub fn load_order(&self) -> Vec<usize> {
        let members = self.subjects.iter().filter(|subject| subject.dir.is_some());
        let needed_names: FxHashSet<String> =
            members.flat_map(|member| member.object.binary.needed()).collect();

        let mut order: Vec<usize> = (0..self.subjects.len()).collect();
        order.sort_by_cached_key(|&position| {
            needed_names.contains(&*name_of(&self.subjects[position].path))
        });
        order
    }

    /// Records which other members the subject at `position` loaded, and which files made it fail.
    /// `case` is the result of loading that subject.
    pub fn record(&mut self, position: usize, case: &Case<'_>) {
        let subject = &self.subjects[position];
        let Some(dir) = &subject.dir else { return };

        for library in case.process.libraries() {
            if let Some(&loaded) = self.member_positions.get(&(dir, library.object.id))
                && self.subjects[loaded].can_be_judged_through(subject)
                && !is_failing_option_in_package(case, library.group)
            {
                self.loaded_by.entry(loaded).or_default().push(position);
            }
        }
        self.record_failures(case);
    }

    /// Adds to `reported` each bad file and each symlink that the loader tried for a failed
    /// request.
    fn record_failures(&mut self, case: &Case<'_>) {
        let files = case.process.files();
        for request in case.failures() {
            if let Outcome::Bad { path, .. } = &request.outcome {
                self.reported.insert(files.real(path));
            }
            for searched in case.process.searched(request) {
                if files.link_target(&searched.dir.join(&request.name)).is_some() {
                    self.reported.insert(files.real(&searched.dir).join(&request.name));
                }
            }
        }
    }

    /// Whether a file or symlink made a load fail, so that a finding names it.
    pub fn is_reported(&self, real_path: &Path) -> bool {
        self.reported.contains(real_path)
    }

    /// Whether a member that was recorded so far loads the subject at `position`.
    pub fn is_loaded_by_another(&self, position: usize) -> bool {
        self.loaded_by.contains_key(&position)
    }

    /// Whether the subject at `position` needs no result of its own, because another member loads
    /// it. If two libraries load each other, only the earlier library keeps its result.
    pub fn is_judged_through_another(&self, position: usize) -> bool {
        self.members_loading(position).iter().any(|&other| {
            let is_mutual = self.members_loading(other).contains(&position);
            !is_mutual || other < position
        })
    }

    /// Lists the subjects that have no result of their own.
    pub fn judged_through_others(&self) -> Vec<&'s Subject> {
        let positions = (0..self.subjects.len()).filter(|own| self.is_judged_through_another(*own));
        positions.map(|position| &self.subjects[position]).collect()
    }

    fn members_loading(&self, position: usize) -> &[usize] {
        self.loaded_by.get(&position).map_or(&[], Vec::as_slice)
    }
}

/// Whether `group` is what an optional `dlopen` in a package loads, and fails. The package may still
/// depend on those files, so they are judged on their own too.
fn is_failing_option_in_package(case: &Case<'_>, group: GroupId) -> bool {
    case.severity(group) != Level::Error
        && case.faults().any(|request| request.group == group)
        && case.subject.owner().is_some()
}
