//! A directory as an input. Its programs and libraries, the *members*, ship together. Each member
//! is either judged, or reported as not checked.

use super::collection::{DamagedMember, InputPurpose, Inputs};
use super::file_types::{
    describe_other_system, first_bytes, is_named_like_binary, is_named_like_program,
    should_be_binary,
};
use super::walk::{self, SymlinkedDirs};
use super::{file, recorded, unpack};
use crate::audit::packages::environment_above;
use crate::audit::vendor::is_cuda_library;
use crate::audit::{
    DebRequirements, DeletedLibrary, Policy, PossibleStarts, Subject, Unjudged, UnpackedWheel,
    WhyUnjudged,
};
use crate::helper::util::files::{dir_of, name_of};
use crate::loader::{LoaderSystem, Opened};
use crate::util::draft::UNFINISHED_PREFIX;
use crate::util::text::display_path;
use crate::vfs::archive::{ArchiveFormat, UnreadFormat};
use anyhow::{Context, Result, bail};
use goblin::elf::header::ELFMAG;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// A set of files that ship together: a directory, or what an archive, a package or a wheel unpacks
/// to. Its methods add members to the inputs.
#[derive(Debug)]
pub(super) struct Directory {
    path: Rc<Path>,
    policy: Rc<Policy>,
    machine: Rc<LoaderSystem>,
    /// Whether the directory is in an archive. If so, its members must be opened on `machine`,
    /// which has the archive mounted, even if a member's policy names another sysroot.
    is_packed: bool,
    /// The wheel that was unpacked into the directory.
    wheel: Option<Rc<UnpackedWheel>>,
    /// The dependencies of the Debian package, if the files are from such a package.
    pub deb: Option<Rc<DebRequirements>>,
    /// The ways in which the files may start, if they are in an image.
    pub starts: Option<Rc<PossibleStarts>>,
}

/// Adds the members of a directory on the disk.
pub(super) fn add(inputs: &mut Inputs, path: &Path, policy: &Rc<Policy>) -> Result<()> {
    Directory::on_disk(inputs, path, policy)?.add_all_or_entries(inputs)
}

/// Adds the members of a wheel that has been unpacked.
pub(super) fn add_unpacked_wheel(
    inputs: &mut Inputs,
    wheel: Rc<UnpackedWheel>,
    policy: &Rc<Policy>,
) -> Result<()> {
    let dir = Directory::on_disk(inputs, wheel.prefix(), policy)?;
    Directory { wheel: Some(wheel), ..dir }.add_all(inputs)
}

/// Adds the file at `path` as a member of `dir`, without the other files in that directory.
pub fn add_one_member(
    inputs: &mut Inputs,
    machine: Rc<LoaderSystem>,
    dir: &Path,
    path: &Path,
    policy: Policy,
) -> Result<()> {
    let subject = file::open_subject_on(inputs, machine, path, &Rc::new(policy))
        .with_context(|| format!("cannot audit {}", display_path(path)))?;
    inputs.subjects.push(Subject { dir: Some(dir.into()), ..subject });
    Ok(())
}

impl Directory {
    fn on_disk(inputs: &mut Inputs, path: &Path, policy: &Rc<Policy>) -> Result<Self> {
        let machine = inputs.machine_for(policy)?;
        Ok(Self { is_packed: false, ..Self::packed(path, policy, machine) })
    }

    /// Describes a directory in an archive, a package or an image that `machine` has mounted.
    pub fn packed(path: &Path, policy: &Rc<Policy>, machine: Rc<LoaderSystem>) -> Self {
        Self {
            path: path.into(),
            policy: policy.clone(),
            machine,
            is_packed: true,
            wheel: None,
            deb: None,
            starts: None,
        }
    }

    /// Adds the members that `--entry` names, or all members if that flag is not given.
    pub fn add_all_or_entries(&self, inputs: &mut Inputs) -> Result<()> {
        if inputs.entries.is_empty() {
            self.add_all(inputs)
        } else {
            self.add_entries(inputs, &self.path)
        }
    }

    /// Adds all members, including those in subdirectories.
    pub fn add_all(&self, inputs: &mut Inputs) -> Result<()> {
        self.add_below(inputs, &self.path)
    }

    /// Adds the files and directories that `--entry` names. Each value is a path relative to `top`.
    pub fn add_entries(&self, inputs: &mut Inputs, top: &Path) -> Result<()> {
        for entry in inputs.entries.clone() {
            // Collecting the components drops `.` and repeated slashes.
            let path: PathBuf = top.join(entry.trim_start_matches('/')).components().collect();
            if self.machine.files.is_dir(&path) {
                self.add_below(inputs, &path)?;
            } else {
                self.add_subject(inputs, &path).with_context(|| {
                    format!("cannot audit `{entry}` in {}", display_path(&self.path))
                })?;
            }
        }
        Ok(())
    }

    fn add_below(&self, inputs: &mut Inputs, dir: &Path) -> Result<()> {
        let files = &self.machine.files;
        let is_plain_dir = self.wheel.is_none() && !self.is_packed;
        let symlinked_dirs = if is_plain_dir && inputs.purpose == InputPurpose::Judge {
            SymlinkedDirs::Enter
        } else {
            SymlinkedDirs::Skip
        };

        let mut listing = walk::list(files, dir, symlinked_dirs)?;
        if let Some(wheel) = &self.wheel {
            listing.files.retain(|path| wheel.holds(path));
        } else {
            self.add_deleted_libraries(inputs, dir, &listing.files);
        }

        for link in &listing.links_upwards {
            self.add_unjudged(inputs, link, WhyUnjudged::LinkUpwards);
        }
        self.add_members(inputs, &listing.files)
    }

    /// Records the libraries below `dir` that a package's record lists, and that are gone. `paths`
    /// are the files below `dir`.
    pub fn add_deleted_libraries(&self, inputs: &mut Inputs, dir: &Path, paths: &[PathBuf]) {
        if inputs.purpose != InputPurpose::Judge {
            return;
        }
        for (owner, path) in recorded::deleted_below(&inputs.packages, &self.machine, dir, paths) {
            let (dir, policy) = (self.path.clone(), self.policy.clone());
            inputs.deleted.push(DeletedLibrary { path, owner, dir, policy });
        }
    }

    /// Adds each binary and wheel among `paths`, and records the files that cannot be checked. Data
    /// files are ignored.
    pub fn add_members(&self, inputs: &mut Inputs, paths: &[PathBuf]) -> Result<()> {
        for path in paths {
            self.add_member(inputs, path)
                .with_context(|| format!("cannot audit {}", display_path(self.shown_path(path))))?;
        }
        Ok(())
    }

    fn add_member(&self, inputs: &mut Inputs, path: &Path) -> Result<()> {
        let files = &self.machine.files;

        // The half-written copy that an interrupted edit left behind must not be edited itself.
        if inputs.purpose != InputPurpose::Judge && name_of(path).starts_with(UNFINISHED_PREFIX) {
            return Ok(());
        }
        if let Some(target) = files.dangling_target(path) {
            let link = files.in_real_dir(path);
            let may_be_binary = is_named_like_binary(path)
                || (is_named_like_program(path) && !self.is_in_environment(path));
            let why = WhyUnjudged::DanglingLink { link, target, may_be_binary };
            self.add_unjudged(inputs, path, why);
            return Ok(());
        }
        if self.wheel.is_none() && unpack::is_wheel(files, path) {
            return self.add_wheel(inputs, path);
        }

        // Read only the first bytes here, to avoid mapping every header and script in the tree.
        let head = first_bytes(files, path)?;
        let unread_format = UnreadFormat::detect(path, &head);
        if unread_format.is_some() || ArchiveFormat::from_extension(path).is_some() {
            inputs.unopened_archives.push(self.shown_path(path));
            match unread_format {
                Some(format) if head.starts_with(ELFMAG) => {
                    self.add_unjudged(inputs, path, WhyUnjudged::PackedProgram(format));
                }
                // An archive in a subdirectory is most likely a program's data.
                _ if dir_of(path) != &*self.path => {}
                _ => self.add_unjudged(inputs, path, WhyUnjudged::Archive),
            }
        } else if let Some(kind) = describe_other_system(path, &head) {
            let is_needed = self.is_always_loaded_by_wheel(inputs, path);
            self.add_unjudged(inputs, path, WhyUnjudged::OtherSystem { kind, is_needed });
        } else if head.starts_with(ELFMAG) || is_named_like_binary(path) {
            self.add_binary(inputs, path)?;
        }
        Ok(())
    }

    /// Whether a file is in a wheel whose tags name an architecture, and importing the wheel's
    /// Python package always loads the file.
    fn is_always_loaded_by_wheel(&self, inputs: &Inputs, path: &Path) -> bool {
        let is_for_one_arch = self.wheel.as_ref().is_some_and(|wheel| wheel.tags.names_arch);
        is_for_one_arch
            && inputs
                .packages
                .owner_of(&self.machine, path)
                .is_some_and(|owner| owner.always_loads(path))
    }

    /// Whether a file is in a virtual or conda environment that is audited as a whole.
    fn is_in_environment(&self, path: &Path) -> bool {
        environment_above(&self.machine.files, path)
            .is_some_and(|root| root.starts_with(&self.path))
    }

    /// Whether a file is in someone else's package, and neither one of CUDA's libraries nor a file
    /// that the package always loads.
    fn is_dispensable_in_environment(&self, inputs: &Inputs, path: &Path) -> bool {
        let Some(owner) = inputs.packages.owner_of(&self.machine, path) else { return false };
        self.wheel.is_none()
            && owner.is_from_index()
            && self.machine.files.is_inside(&owner.site.dir, &self.path)
            && !is_cuda_library(&name_of(path))
            && !owner.always_loads(path)
    }

    /// Adds a file that starts like an ELF file, or is named like a binary.
    fn add_binary(&self, inputs: &mut Inputs, path: &Path) -> Result<()> {
        let files = &self.machine.files;
        match files.open(path) {
            Opened::Object(object) if object.is_loadable() && object.is_for_another_os() => {
                let kind = "an ELF file for another system than Linux";
                let why = WhyUnjudged::OtherSystem { kind, is_needed: false };
                self.add_unjudged(inputs, path, why);
            }
            Opened::Object(object) if object.is_loadable() => {
                let real_dir = dir_of(&files.real(path)).to_owned();
                let is_new = inputs.known_members.insert((object.id, real_dir));
                if is_new {
                    self.add_subject(inputs, path)?;
                }
            }
            Opened::Damaged { head, why } if should_be_binary(path, &head, &why) => {
                if self.is_dispensable_in_environment(inputs, path) {
                    self.add_unjudged(inputs, path, WhyUnjudged::Damaged(why.to_string()));
                    return Ok(());
                }
                inputs.damaged.push(DamagedMember {
                    real_path: files.real(path),
                    shown_path: self.shown_path(path),
                    why,
                });
            }
            // Nothing loads an object file or a linker script.
            Opened::Object(_) | Opened::Damaged { .. } => {}
            Opened::Failed(why) => bail!(why),
            Opened::Absent => bail!(file::why_absent(files, path)),
        }
        Ok(())
    }

    /// Unpacks a wheel that is in the directory, and has it wait for the other wheels.
    fn add_wheel(&self, inputs: &mut Inputs, path: &Path) -> Result<()> {
        if inputs.purpose != InputPurpose::Judge {
            return Ok(());
        }

        let policy = inputs.policies.for_member(path, &self.policy)?;
        match unpack::install(inputs, &self.machine.files, path) {
            Ok(wheel) => inputs.waiting_wheels.push((wheel, policy)),
            // A pure Python wheel has no binaries, so its damage must not stop the whole audit.
            Err(cause) if name_of(path).ends_with("-any.whl") => {
                self.add_unjudged(inputs, path, WhyUnjudged::Damaged(cause.to_string()));
            }
            Err(cause) => return Err(cause),
        }
        Ok(())
    }

    fn add_subject(&self, inputs: &mut Inputs, path: &Path) -> Result<()> {
        let policy = inputs.policies.for_member(path, &self.policy)?;
        let machine =
            if self.is_packed { self.machine.clone() } else { inputs.machine_for(&policy)? };

        let subject = Subject {
            dir: Some(self.path.clone()),
            wheel: self.wheel.clone(),
            deb: self.deb.clone(),
            starts: self.starts.clone(),
            has_own_policy: policy != self.policy,
            ..file::open_subject_on(inputs, machine, path, &policy)?
        };
        inputs.subjects.push(subject);
        Ok(())
    }

    fn add_unjudged(&self, inputs: &mut Inputs, path: &Path, why: WhyUnjudged) {
        inputs.unjudged.push(Unjudged {
            path: self.shown_path(path),
            why,
            policy: self.policy.clone(),
        });
    }

    /// Returns the path to show the user. For a file from a wheel or an archive, this is a path
    /// such as `app.whl/app/ext.so`.
    fn shown_path(&self, path: &Path) -> PathBuf {
        let in_wheel = self.wheel.as_ref().and_then(|wheel| wheel.member_path(path));
        in_wheel.unwrap_or_else(|| self.machine.files.shown_path(path))
    }
}
