//! Lists this machine's CUDA installations, to find a library that a program fails to load.

use crate::helper::catalog;
use crate::helper::discover::{Candidates, Installation, lookup};
use crate::helper::host::Host;
use crate::helper::needs::Needs;
use crate::helper::util::platform::{Os, Platform};
use crate::helper::util::text::unique;
use crate::loader::Object;
use crate::project::cargo::{CargoFlags, config};
use crate::project::local_driver;
use anyhow::Result;
use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

/// A cache of this machine's installations for each platform. Listing them is slow, so a platform's
/// list is made only when it is first asked for.
#[derive(Debug, Default)]
pub struct InstallationIndex {
    flags: CargoFlags,
    /// The lists that have been made, one for each platform.
    cache: RefCell<Vec<Rc<Installations>>>,
    /// The cache of [`Self::driver_branch`], with the message if finding it failed.
    driver_branch: OnceCell<Result<Option<u32>, String>>,
}

/// All the installations that a build for one platform would consider.
#[derive(Debug)]
pub struct Installations {
    /// The environment in which the installations were found.
    pub host: Host,
    /// The installations, in search order.
    pub list: Vec<Arc<Installation>>,
}

impl InstallationIndex {
    /// Makes an empty index. `flags` determine which project and which cargo configuration it uses.
    pub fn new(flags: &CargoFlags) -> Self {
        Self { flags: flags.clone(), ..Self::default() }
    }

    /// Finds the branch of this machine's driver, such as 550, or says why that failed.
    pub fn driver_branch(&self) -> Result<Option<u32>, &str> {
        let branch = self.driver_branch.get_or_init(|| {
            match local_driver::detect_branch(&config::process_host(Path::new("."))) {
                Ok(branch) => Ok(branch.map(|branch| branch.value)),
                Err(cause) => Err(cause.message().to_owned()),
            }
        });
        branch.as_ref().copied().map_err(String::as_str)
    }

    /// Returns the root of the system's directories: `CUDALINK_SYSROOT`, or else `/`.
    ///
    /// The variable is read directly. Making a [`Host`] means reading cargo's configuration, which
    /// is too slow to do in every audit on a machine without a driver.
    pub fn system_root(&self) -> PathBuf {
        match std::env::var_os("CUDALINK_SYSROOT") {
            Some(root) if !root.is_empty() => root.into(),
            _ => "/".into(),
        }
    }

    /// Lists the installations for the platform that `object` runs on.
    pub fn for_object(&self, object: &Object) -> Result<Rc<Installations>> {
        let (os, arch) = object.binary.platform();
        let os = if os == Os::Windows { "windows" } else { "linux" };
        self.for_target(Platform::new(arch.name(), os))
    }

    /// Lists the installations for the platform `target`.
    pub fn for_target(&self, target: Platform) -> Result<Rc<Installations>> {
        for cached in self.cache.borrow().iter() {
            if cached.host.platform == target {
                return Ok(cached.clone());
            }
        }

        let manifest = self.flags.manifest()?;
        let mut host = config::host(&self.flags, manifest.as_deref().and_then(Path::parent))?;
        host.platform = target;
        let list = Candidates::new(&host, &Needs::default())?.all()?.to_vec();

        let installations = Rc::new(Installations { host, list });
        self.cache.borrow_mut().push(installations.clone());
        Ok(installations)
    }
}

impl Installations {
    /// Returns the directories that have any release of a library, in search order. `file_name`
    /// identifies the library, so `libcudnn.so.9` and `libcudnn_graph.so.9` both mean cuDNN. The
    /// result is empty if the library is not in the catalog.
    pub fn dirs_for(&self, file_name: &str) -> Vec<PathBuf> {
        let Some(spec) = catalog::family_of(file_name) else { return Vec::new() };

        let copies = self
            .list
            .iter()
            .flat_map(|installation| lookup::copies(&self.host, installation, spec));
        unique(copies.flatten().map(|copy| copy.dir().to_owned()))
    }
}
