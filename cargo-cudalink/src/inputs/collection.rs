//! The files that one command judges, and which of them are judged by themselves.

use crate::audit::{self, Case, Policy, Report, Subject};
use crate::helper::binary::BinaryError;
use crate::helper::host::files;
use crate::installation_index::InstallationIndex;
use crate::loader::{FileId, LoadOptions, Machine, Outcome};
use crate::text::display_path;
use anyhow::{Result, bail, ensure};
use rustc_hash::{FxHashMap, FxHashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

#[derive(Debug)]
pub struct Inputs {
    pub(super) subjects: Vec<Subject>,
    /// Members of directories that should be binaries and are not, with what is wrong.
    pub(super) damaged: Vec<(PathBuf, BinaryError)>,
    /// Each member of a directory, by its file and the real directory that holds it.
    pub(super) known_members: FxHashSet<(FileId, PathBuf)>,
    pub(super) installations: Rc<InstallationIndex>,
    /// By sysroot.
    machines: FxHashMap<Option<PathBuf>, Rc<Machine>>,
}

impl Inputs {
    pub fn new(installations: Rc<InstallationIndex>) -> Self {
        Self {
            subjects: Vec::new(),
            damaged: Vec::new(),
            known_members: FxHashSet::default(),
            installations,
            machines: FxHashMap::default(),
        }
    }

    pub(super) fn machine_for(&mut self, policy: &Policy) -> Result<Rc<Machine>> {
        if let Some(known) = self.machines.get(&policy.sysroot) {
            return Ok(known.clone());
        }

        let mut sysroot = None;
        if let Some(dir) = &policy.sysroot {
            let dir = std::path::absolute(dir)?;
            ensure!(dir.is_dir(), "the sysroot {} is not a directory", display_path(&dir));
            // The root directory is this machine, and no other.
            sysroot = Some(files::real(&dir)).filter(|dir| dir.parent().is_some());
        }

        let machine = Rc::new(Machine::new(sysroot));
        self.machines.insert(policy.sysroot.clone(), machine.clone());
        Ok(machine)
    }

    pub fn audit(&self) -> Result<Report> {
        audit::judge(&self.cases()?)
    }

    /// Loads each subject. A directory's library that another member loads is judged through that
    /// member, and has no case of its own.
    pub fn cases(&self) -> Result<Vec<Case<'_>>> {
        let cases = self.load_unless_reached()?;
        self.refuse_unreported_damage(&cases)?;

        let covered = covered_by_another(&cases);
        let cases =
            cases.into_iter().enumerate().filter(|(position, _)| !covered.contains(position));
        Ok(cases.map(|(_, case)| case).collect())
    }

    /// Loading is slow, so this starts with the members that no other needs, and skips those that
    /// they reach. The result is in the order of the subjects.
    fn load_unless_reached(&self) -> Result<Vec<Case<'_>>> {
        let members = self.subjects.iter().filter(|subject| subject.dir.is_some());
        let needed: FxHashSet<String> = members.flat_map(|it| it.object.binary.needed()).collect();
        let mut order = Vec::from_iter(self.subjects.iter().enumerate());
        order.sort_by_cached_key(|(_, subject)| needed.contains(&*files::name_of(&subject.path)));

        let mut reached = FxHashSet::default();
        let mut cases = Vec::new();
        for (position, subject) in order {
            if subject.dir.as_ref().is_some_and(|dir| reached.contains(&(dir, subject.object.id))) {
                continue;
            }

            let case = audit::load(subject, &LoadOptions::default())?;
            if let Some(dir) = &subject.dir {
                reached.extend(case.process.libraries().iter().map(|it| (dir, it.object.id)));
            }
            cases.push((position, case));
        }

        cases.sort_by_key(|(position, _)| *position);
        Ok(cases.into_iter().map(|(_, case)| case).collect())
    }

    /// A damaged file that a loader stops at becomes a finding. Any other cannot be judged.
    fn refuse_unreported_damage(&self, cases: &[Case<'_>]) -> Result<()> {
        let stops_a_loader = |damaged: &Path| {
            cases.iter().flat_map(Case::failures).any(|request| match &request.outcome {
                Outcome::Bad { path, .. } => files::real(path) == files::real(damaged),
                _ => false,
            })
        };

        for (path, why) in &self.damaged {
            if !stops_a_loader(path) {
                let in_wheel =
                    self.subjects.iter().find_map(|it| it.wheel.as_ref()?.member_path(path));
                bail!("cannot audit {}: {why}", display_path(in_wheel.as_ref().unwrap_or(path)));
            }
        }
        Ok(())
    }
}

/// The positions of the cases that another member of their directory loads. Of libraries that load
/// each other, the first stands for all.
fn covered_by_another(cases: &[Case<'_>]) -> FxHashSet<usize> {
    let mut positions = FxHashMap::default();
    for (position, case) in cases.iter().enumerate() {
        if let Some(dir) = &case.subject.dir {
            positions.insert((dir, case.subject.object.id), position);
        }
    }

    let mut covered = FxHashSet::default();
    for (position, case) in cases.iter().enumerate() {
        let Some(dir) = &case.subject.dir else { continue };
        for library in case.process.libraries() {
            let Some(&other) = positions.get(&(dir, library.object.id)) else { continue };
            let is_mutual = cases[other].process.object_of_file(case.subject.object.id).is_some();
            if !is_mutual || position < other {
                covered.insert(other);
            }
        }
    }
    covered
}
