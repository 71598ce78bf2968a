//! A file to audit, and what is known of where it came from.

use super::alternatives::Choice;
use super::deb::DebRequirements;
use super::packages::{Owner, PackageIndex};
use super::policy::Policy;
use super::possible_starts::PossibleStarts;
use super::vendor::is_vendor_file;
use super::wheel::UnpackedWheel;
use crate::helper::store::receipt::Receipt;
use crate::helper::util::files::name_of;
use crate::loader::{LoaderSystem, Object};
use crate::project::cargo::BuildFacts;
use crate::project::installation_index::InstallationIndex;
use crate::vfs::{Mount, MountKind};
use memchr::memmem;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// A file to audit, with the machine that it is loaded on and the policy that it is judged by.
#[derive(Clone, Debug)]
pub struct Subject {
    pub path: PathBuf,
    pub object: Rc<Object>,
    /// The model of the machine on which the file would start.
    pub machine: Rc<LoaderSystem>,
    /// The CUDA installations in which to look for a library that the file lacks.
    pub installations: Rc<InstallationIndex>,
    /// The cache of installed packages that all subjects share.
    pub packages: Rc<PackageIndex>,
    pub policy: Rc<Policy>,
    /// Whether the file's policy comes from the cargo package that builds it, and differs from the
    /// policy of the audited directory.
    pub has_own_policy: bool,
    /// What cargo reported about the build, if cargo has just built the file.
    pub facts: Option<Rc<BuildFacts>>,
    /// The audited directory or unpacked wheel that the file is a member of.
    pub dir: Option<Rc<Path>>,
    /// The wheel that the file was unpacked from.
    pub wheel: Option<Rc<UnpackedWheel>>,
    /// The dependencies of the Debian package that holds the file.
    pub deb: Option<Rc<DebRequirements>>,
    /// The ways in which the file may start, if it is in an image.
    pub starts: Option<Rc<PossibleStarts>>,
    /// Set if an image's script starts the file only under some condition.
    pub choice: Option<Rc<Choice>>,
    /// Whether to assume that the file opens every existing library whose name is in its strings.
    /// `bundle` sets this.
    pub opens_what_it_names: bool,
}

impl Subject {
    /// Returns the receipts of the file's package and of its dependencies. A receipt records which
    /// libraries a build script chose.
    pub fn receipts(&self) -> &[Receipt] {
        self.facts.as_ref().map_or(&[], |facts| &facts.receipts)
    }

    /// Returns the receipt that the build script of the file's own package wrote.
    pub fn own_receipt(&self) -> Option<&Receipt> {
        let facts = self.facts.as_ref()?;
        facts.receipt_of(&facts.package)
    }

    /// Whether auditing `loading_file`, which loads this file, makes a separate audit of this file
    /// unnecessary. A separate audit is needed only if this file has a policy of its own that
    /// differs from the policy of `loading_file`.
    pub fn can_be_judged_through(&self, loading_file: &Self) -> bool {
        !self.has_own_policy || self.policy == loading_file.policy
    }

    /// Whether the file at `path` is in the same audited directory or Debian package as this file.
    pub fn ships_with(&self, path: &Path) -> bool {
        if self.deb.is_some() {
            return self.is_installed_with(path);
        }
        self.dir.as_ref().is_some_and(|dir| self.machine.files.is_inside(path, dir))
    }

    /// Whether the file at `path` is in the same image or Debian package as this file. Both files
    /// then have fixed absolute paths.
    pub fn is_installed_with(&self, path: &Path) -> bool {
        match self.mount_kind_at(&self.path) {
            None | Some(MountKind::Directory) => false,
            own_kind => own_kind == self.mount_kind_at(path),
        }
    }

    fn mount_kind_at(&self, path: &Path) -> Option<MountKind> {
        let files = &self.machine.files;
        files.mount_of(&files.real(path)).map(|mount| mount.kind)
    }

    /// Returns the archive, package or image that holds the file.
    pub fn mount(&self) -> Option<&Mount> {
        self.machine.files.mount_of(&self.path)
    }

    /// Whether the file is part of a container image, rather than only audited against one.
    pub fn is_in_image(&self) -> bool {
        self.machine.environment.is_container()
            && self.mount().is_some_and(|mount| mount.kind == MountKind::Root)
    }

    /// Finds the Python or conda package that the file belongs to.
    pub fn owner(&self) -> Option<Owner> {
        self.packages.owner_of(&self.machine, &self.path)
    }

    /// Whether the file was installed from a package index or a conda channel. The files of an
    /// audited wheel are taken for the user's own.
    pub fn is_someone_elses(&self) -> bool {
        self.facts.is_none()
            && self.wheel.is_none()
            && (self.owner().is_some_and(|owner| owner.is_from_index())
                || self.packages.conda_owner_of(&self.machine, &self.path).is_some())
    }

    /// Whether the user can build the file again with cargo, so that advice about Rust fits.
    pub fn is_users_rust(&self) -> bool {
        // rustc notes its version in an ELF file, and the standard library's panics name its source.
        let comment = self.object.binary.section(".comment").unwrap_or_default();
        let is_rust = memmem::find(comment, b"rustc").is_some() || self.object.mentions("/rustc/");
        self.facts.is_some() || (is_rust && !self.is_vendors() && !self.is_someone_elses())
    }

    /// Whether `name` is the file's name or its soname.
    pub fn is_named(&self, name: &str) -> bool {
        name_of(&self.path) == name || self.object.soname.as_deref() == Some(name.as_ref())
    }

    /// Whether the file is from NVIDIA or a framework, so that the user cannot rebuild it.
    pub fn is_vendors(&self) -> bool {
        is_vendor_file(&self.machine.files, &self.path, &self.object)
    }
}
