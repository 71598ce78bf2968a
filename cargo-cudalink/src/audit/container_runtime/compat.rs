//! The [forward-compatibility driver] of an image, with which a newer CUDA runs on the data-centre
//! GPUs of a host whose driver is older.
//!
//! The runtime turns it on as [its `cudacompat` hook] decides.
//!
//! [forward-compatibility driver]: https://docs.nvidia.com/deploy/cuda-compatibility/forward-compatibility.html
//! [its `cudacompat` hook]: https://github.com/NVIDIA/nvidia-container-toolkit/tree/main/cmd/nvidia-cdi-hook/cudacompat

use crate::helper::catalog::FileName;
use crate::helper::catalog::releases::LOWEST_DRIVER_BRANCH;
use crate::helper::host::FileSource;
use crate::helper::util::files::dir_of;
use crate::loader::{Files, Object};
use serde::Deserialize;
use std::path::Path;

/// The directory in which the runtime looks for the driver.
pub const DIR: &str = "/usr/local/cuda/compat";

/// The names of the directories that hold such a driver, in NVIDIA's packages and in conda's.
const DIR_NAMES: [&str; 2] = ["compat", "cuda-compat"];

const NOTE_SECTION: &str = ".note.cuda.fwd_compatibility";

/// The forward-compatibility driver in [`DIR`].
#[derive(Debug)]
pub struct CompatDriver {
    pub branch: u32,
    /// The host's branches that it works with. Older releases do not list them.
    pub host_branches: Option<Vec<u32>>,
}

impl CompatDriver {
    /// Finds the driver that the runtime would turn on for a host with the branch `host_branch`.
    pub fn for_host(files: &Files, host_branch: u32) -> Option<Self> {
        let dir = files.rooted(DIR.as_ref());
        let driver = files.names_in(&dir).iter().find_map(|name| {
            let branch = FileName::parse(name).filter(|name| name.has_stem("cuda"))?.abi()?;
            let object = files.object(&dir.join(name))?;
            (branch >= LOWEST_DRIVER_BRANCH)
                .then(|| Self { branch, host_branches: listed_branches(&object) })
        })?;

        let is_listed =
            driver.host_branches.as_ref().is_none_or(|listed| listed.contains(&host_branch));
        (is_listed && host_branch < driver.branch).then_some(driver)
    }
}

/// Reads the host's branches from the JSON in the library's ELF note.
fn listed_branches(library: &Object) -> Option<Vec<u32>> {
    #[derive(Deserialize)]
    struct Note {
        driver: Vec<u32>,
    }

    let mut texts = library.binary.section(NOTE_SECTION)?.split(|byte| *byte == 0);
    texts.find_map(|text| serde_json::from_slice::<Note>(text).ok()).map(|note| note.driver)
}

/// Whether a file is in a directory for such a driver, or one level below it as in `compat/lib`.
pub fn is_in_compat_dir(real_path: &Path) -> bool {
    let mut nearest_dirs = dir_of(real_path).ancestors().take(2);
    nearest_dirs.any(|dir| DIR_NAMES.iter().any(|name| dir.ends_with(name)))
}
