//! Where on this machine a library that does not resolve can be found. Searched only after a miss.

use crate::cargo::{CargoFlags, config};
use crate::helper::catalog::FileName;
use crate::helper::config::Needs;
use crate::helper::discover::{Candidates, Installation};
use crate::helper::host::Host;
use crate::helper::target::{Os, Target};
use crate::helper::text::push_unique;
use crate::loader::Object;
use anyhow::Result;
use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

#[derive(Debug)]
pub struct InstallationIndex {
    flags: CargoFlags,
    searched: RefCell<Vec<Rc<Installations>>>,
}

/// Everything that a build for one platform would consider.
#[derive(Debug)]
pub struct Installations {
    pub host: Host,
    pub list: Vec<Arc<Installation>>,
}

impl InstallationIndex {
    pub fn new(flags: &CargoFlags) -> Self {
        Self { flags: flags.clone(), searched: RefCell::default() }
    }

    pub fn for_object(&self, object: &Object) -> Result<Rc<Installations>> {
        let (os, arch) = object.binary.platform();
        self.for_target(Target::of(
            arch.name(),
            if os == Os::Windows { "windows" } else { "linux" },
        ))
    }

    pub fn for_target(&self, target: Target) -> Result<Rc<Installations>> {
        if let Some(known) = self.searched.borrow().iter().find(|known| known.host.target == target)
        {
            return Ok(known.clone());
        }
        let manifest = self.flags.manifest()?;
        let mut host =
            config::host(&self.flags, manifest.as_ref().and_then(|manifest| manifest.parent()))?;
        host.target = target;
        let list = Candidates::new(&host, &Needs::default())?.all()?.to_vec();
        let installations = Rc::new(Installations { host, list });
        self.searched.borrow_mut().push(installations.clone());
        Ok(installations)
    }
}

impl Installations {
    /// The directories, in search order, that hold any release of the library that `name` is part of.
    pub fn dirs_for(&self, name: &str) -> Vec<PathBuf> {
        let mut dirs = Vec::new();
        if let Some(spec) = FileName::parse(name).and_then(|name| name.family()) {
            let installations = self
                .list
                .iter()
                .flat_map(|installation| installation.copies(&self.host, spec))
                .flatten();
            installations.for_each(|found| push_unique(&mut dirs, found.dir().to_owned()));
        }
        dirs
    }
}
