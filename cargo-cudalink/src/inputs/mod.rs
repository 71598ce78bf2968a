//! From what the user names to the files that are judged.

pub mod wheel;

use crate::audit::{Case, InstallationIndex, Policy, Subject};
use crate::cargo::{self, BuildFlags, CargoFlags, Owners};
use crate::helper::binary::BinaryError;
use crate::helper::catalog::FileName;
use crate::helper::host::files;
use crate::loader::{FileId, LoadOptions, Machine, Opened, Outcome};
use crate::text::display_path;
use anyhow::{Context, Result, anyhow, bail, ensure};
use rustc_hash::{FxHashMap, FxHashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use wheel::Wheel;

#[derive(Debug, Default)]
pub struct Inputs {
    pub subjects: Vec<Subject>,
    /// Files in directories that should be binaries and are not, with what is wrong.
    damaged: Vec<(PathBuf, BinaryError)>,
    machines: FxHashMap<Option<PathBuf>, Rc<Machine>>,
    seen: FxHashSet<(FileId, PathBuf)>,
}

impl Inputs {
    /// With no path, builds the project.
    pub fn gather(
        paths: &[PathBuf],
        flags: &CargoFlags,
        build: &BuildFlags,
        policy: &Policy,
        installations: &InstallationIndex,
    ) -> Result<Self> {
        let mut inputs = Self::default();
        if paths.is_empty() {
            for built in cargo::build(flags, build)? {
                let policy = Rc::new(policy.with_manifest(&built.facts.manifest)?);
                let mut subject = inputs.subject(&built.path, &policy)?;
                let is_extension = built.facts.receipts.first().is_some_and(|own| own.wheel)
                    && !subject.object.is_executable();
                let first = subject.object.search_path().next().filter(|_| is_extension);
                if let Some(up) = first.map(|entry| memchr::memmem::find_iter(entry, "../").count())
                {
                    let (wheel, installed) = Wheel::around(&built.path, up, installations)?;
                    subject = Subject {
                        wheel: Some(Rc::new(wheel)),
                        ..inputs.subject(&installed, &policy)?
                    };
                }
                inputs.subjects.push(Subject { facts: Some(built.facts), ..subject });
            }
            return Ok(inputs);
        }
        let mut owners = Owners::new(flags)?;
        let mut policies = FxHashMap::from_iter([(None, Rc::new(policy.clone()))]);
        for path in paths {
            let path = std::path::absolute(path)
                .with_context(|| format!("cannot use the path `{}`", path.display()))?;
            let manifest = owners.manifest_for(&path);
            if let Some(file) = manifest.as_ref().filter(|_| !policies.contains_key(&manifest)) {
                policies.insert(manifest.clone(), Rc::new(policy.with_manifest(file)?));
            }
            inputs.add(&path, &policies[&manifest], installations)?;
        }
        Ok(inputs)
    }

    pub fn of_path(path: &Path, policy: Policy, installations: &InstallationIndex) -> Result<Self> {
        let mut inputs = Self::default();
        inputs.add(&std::path::absolute(path)?, &Rc::new(policy), installations).map(|()| inputs)
    }

    /// Adds one file as a member of a directory, whatever else is in there.
    pub fn add_member(&mut self, dir: &Path, path: &Path, policy: Policy) -> Result<()> {
        let subject = self.subject(path, &Rc::new(policy))?;
        self.subjects.push(Subject { dir: Some(dir.into()), ..subject });
        Ok(())
    }

    fn add(
        &mut self,
        path: &Path,
        policy: &Rc<Policy>,
        installations: &InstallationIndex,
    ) -> Result<()> {
        if path.extension().is_some_and(|extension| extension == "whl") && path.is_file() {
            let wheel = Rc::new(
                Wheel::install(path, installations)
                    .with_context(|| format!("cannot audit {}", display_path(path)))?,
            );
            self.add_dir(wheel.site(), policy, Some(&wheel), path)
        } else if self.machine(policy)?.files.is_dir(path) {
            self.add_dir(path, policy, None, path)
        } else {
            let subject = self.subject(path, policy)?;
            self.subjects.push(subject);
            Ok(())
        }
    }

    fn machine(&mut self, policy: &Policy) -> Result<Rc<Machine>> {
        if let Some(known) = self.machines.get(&policy.sysroot) {
            return Ok(known.clone());
        }
        let sysroot = policy.sysroot.as_deref().map(std::path::absolute).transpose()?;
        ensure!(
            sysroot.as_ref().is_none_or(|dir| dir.is_dir()),
            "the sysroot {} is not a directory",
            display_path(sysroot.unwrap_or_default())
        );
        let machine =
            Machine::new(sysroot.map(|dir| files::real(&dir)).filter(|dir| dir.parent().is_some()));
        Ok(self.machines.entry(policy.sysroot.clone()).or_insert(Rc::new(machine)).clone())
    }

    fn subject(&mut self, path: &Path, policy: &Rc<Policy>) -> Result<Subject> {
        let machine = self.machine(policy)?;
        // A path into the sysroot must be spelled as the sysroot is, for its symlinks to stay inside.
        let respelled = machine.files.sysroot.as_ref().and_then(|root| {
            let dir = path.ancestors().filter(|dir| files::real(dir) == *root).last()?;
            Some(root.join(path.strip_prefix(dir).ok()?))
        });
        let path = &respelled.unwrap_or_else(|| path.to_owned());
        let why = match machine.files.open(path) {
            Opened::Object(object) if object.is_cut_short() => "it is truncated".to_owned(),
            Opened::Object(object) if object.is_loadable() => {
                return Ok(Subject {
                    path: path.clone(),
                    object,
                    machine,
                    policy: policy.clone(),
                    facts: None,
                    dir: None,
                    wheel: None,
                });
            }
            Opened::Object(_) => "it is neither a program nor a shared library".to_owned(),
            Opened::Damaged { why, .. } | Opened::Failed(why) => why.to_string(),
            Opened::Absent => why_absent(path),
        };
        Err(anyhow!("cannot audit {}: {why}", display_path(path)))
    }

    fn add_dir(
        &mut self,
        dir: &Path,
        policy: &Rc<Policy>,
        wheel: Option<&Rc<Wheel>>,
        named: &Path,
    ) -> Result<()> {
        let (machine, before) = (self.machine(policy)?, (self.subjects.len(), self.damaged.len()));
        let shared: Rc<Path> = dir.into();
        let mut members = Vec::new();
        for entry in walkdir::WalkDir::new(dir).sort_by_file_name() {
            let entry = entry.with_context(|| format!("cannot audit {}", display_path(named)))?;
            if !entry.file_type().is_dir()
                && (wheel.is_none() || !entry.path_is_symlink())
                && may_be_binary(entry.path(), &machine)
            {
                members.push((entry.path_is_symlink(), entry.into_path()));
            }
        }
        // A file is judged under its own name rather than under a link to it.
        members.sort_by_key(|(is_link, _)| *is_link);
        for (_, path) in members {
            match machine.files.open(&path) {
                Opened::Object(object) if object.is_loadable() => {
                    let is_new = self
                        .seen
                        .insert((object.id, files::dir_of(&machine.files.real(&path)).to_owned()));
                    let subject = Subject {
                        dir: Some(shared.clone()),
                        wheel: wheel.cloned(),
                        ..self.subject(&path, policy)?
                    };
                    self.subjects.extend(is_new.then_some(subject));
                }
                // A linker script named like a library is ordinary, though not under a soname.
                Opened::Damaged { head, why }
                    if head.starts_with(b"\x7fELF")
                        || (is_named_like_binary(&path)
                            && (!matches!(why, BinaryError::Text)
                                || files::name_of(&path).contains(".so."))
                            && !matches!(why, BinaryError::Directory)) =>
                {
                    self.damaged.push((path, why));
                }
                Opened::Absent if path.exists() => {
                    bail!("cannot audit {}: {}", display_path(&path), why_absent(&path))
                }
                _ => {}
            }
        }
        let has_members = before != (self.subjects.len(), self.damaged.len())
            || self.subjects.iter().any(|subject| subject.path.starts_with(dir));
        ensure!(
            has_members,
            "nothing to audit: {} holds no program or shared library",
            display_path(named)
        );
        Ok(())
    }

    /// In the order given, without the members of a directory that an earlier load has reached.
    fn load_topmost(&self) -> Result<Vec<Case<'_>>> {
        let members = self.subjects.iter().filter(|subject| subject.dir.is_some());
        let needed: FxHashSet<String> =
            members.flat_map(|subject| subject.object.binary.needed()).collect();
        let mut order: Vec<_> = self.subjects.iter().enumerate().collect();
        order.sort_by_cached_key(|(_, subject)| needed.contains(&*files::name_of(&subject.path)));
        let (mut reached, mut cases) = (FxHashSet::default(), Vec::new());
        for (at, subject) in order {
            if !reached.contains(&(subject.dir.as_ref(), subject.object.id)) {
                let case = Case::load(subject, &LoadOptions::default())?;
                let loaded = case.process.objects.iter().skip(1).filter(|_| subject.dir.is_some());
                reached.extend(loaded.map(|loaded| (subject.dir.as_ref(), loaded.object.id)));
                cases.push((at, case));
            }
        }
        cases.sort_by_key(|(at, _)| *at);
        Ok(cases.into_iter().map(|(_, case)| case).collect())
    }

    /// Loads each subject. Of a directory's libraries, only those remain that no other member loads.
    pub fn cases(&self) -> Result<Vec<Case<'_>>> {
        let cases = self.load_topmost()?;
        let stopped_at = |path: &Path| {
            let mut outcomes =
                cases.iter().flat_map(|case| case.failures()).map(|request| &request.outcome);
            outcomes.any(|outcome| matches!(outcome, Outcome::Bad { path: bad, .. } if files::real(bad) == files::real(path)))
        };
        if let Some((path, why)) = self.damaged.iter().find(|(path, _)| !stopped_at(path)) {
            let wheel =
                self.subjects.iter().find_map(|subject| subject.wheel.as_ref()?.member_path(path));
            bail!("cannot audit {}: {why}", display_path(wheel.as_ref().unwrap_or(path)));
        }
        let members: FxHashMap<_, usize> = cases
            .iter()
            .enumerate()
            .filter_map(|(at, case)| {
                Some(((case.subject.dir.as_ref()?, case.subject.object.id), at))
            })
            .collect();
        let mut is_covered = vec![false; cases.len()];
        for (at, case) in cases.iter().enumerate() {
            let loaded =
                case.process.objects.iter().skip(1).filter_map(|loaded| {
                    members.get(&(case.subject.dir.as_ref()?, loaded.object.id))
                });
            // Of libraries that load each other, the first stands for all.
            for &member in loaded {
                is_covered[member] |=
                    at < member || cases[member].process.index_of(case.subject.object.id).is_none();
            }
        }
        Ok(cases
            .into_iter()
            .zip(is_covered)
            .filter(|(_, is_covered)| !is_covered)
            .map(|(case, _)| case)
            .collect())
    }
}

fn why_absent(path: &Path) -> String {
    match (path.read_link(), std::fs::File::open(path)) {
        (Ok(target), _) if !path.exists() => {
            format!("it is a dangling symlink to {}", target.display())
        }
        (_, Err(cause)) if cause.kind() != std::io::ErrorKind::NotFound => cause.to_string(),
        _ => "it does not exist".to_owned(),
    }
}

fn is_named_like_binary(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    FileName::parse(&files::name_of(path)).is_some()
        || ["so", "exe", "pyd", "node"].iter().any(|known| extension == *known)
}

/// Reads four bytes, so that a tree of headers and scripts is not mapped file by file.
fn may_be_binary(named: &Path, machine: &Machine) -> bool {
    let (path, mut magic) = (&machine.files.real(named), [0; 4]);
    let mut read = || std::io::Read::read(&mut std::fs::File::open(path)?, &mut magic);
    is_named_like_binary(named) || (path.is_file() && (read().is_err() || magic == *b"\x7fELF"))
}
