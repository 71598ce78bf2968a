//! Where everything is in `CUDALINK_HOME`.

use super::sets::InstalledSets;
use crate::host::Host;
use std::path::PathBuf;

/// The *store*: the directory `CUDALINK_HOME`. Each method gives the path of one entry in it.
#[derive(Clone, Debug)]
pub struct Store {
    pub dir: PathBuf,
}

impl Store {
    /// Finds the store, which defaults to `cudalink` in cargo's home. Returns `None` if
    /// `CUDALINK_HOME` is unset and cargo's home is unknown.
    pub fn locate(host: &Host) -> Option<Self> {
        let dir = match host.setting_path("CUDALINK_HOME") {
            Some(dir) => dir,
            None => host.cargo_home()?.join("cudalink"),
        };
        Some(Self { dir })
    }

    /// `sets`, which has a directory for each platform.
    pub fn sets_dir(&self) -> PathBuf {
        self.dir.join("sets")
    }

    /// The sets of a platform such as `x86_64-linux`, in `sets/<platform>/<number>`.
    pub fn sets(&self, platform: &str) -> InstalledSets {
        InstalledSets {
            dir: self.sets_dir().join(platform),
            removed_dir: self.dir.join("removed").join(platform),
        }
    }

    /// Lists every set as its platform and its directory, by platform and then oldest first.
    pub fn all_sets(&self, host: &Host) -> Vec<(String, PathBuf)> {
        let mut platforms = host.disk.list(&self.sets_dir()).to_vec();
        platforms.sort();

        let mut sets = Vec::new();
        for platform in platforms {
            for dir in self.sets(&platform).list(host).into_iter().rev() {
                sets.push((platform.clone(), dir));
            }
        }
        sets
    }

    /// `projects`, which has a record of each project that uses sets.
    pub fn projects_dir(&self) -> PathBuf {
        self.dir.join("projects")
    }

    /// `uses/<platform>/<number>`, which has a record of each command that uses or has used a set.
    pub fn uses_dir(&self, platform: &str, number: &str) -> PathBuf {
        self.dir.join("uses").join(platform).join(number)
    }

    /// `uses/generated`, which records who uses each toolkit view and shim.
    pub fn generated_uses_dir(&self) -> PathBuf {
        self.dir.join("uses").join("generated")
    }

    /// `toolkits`, which has the *toolkit views*: directories that present the chosen files in the
    /// layout of NVIDIA's toolkit.
    pub fn views_dir(&self) -> PathBuf {
        self.dir.join("toolkits")
    }

    /// `shims`, which has generated helper files, such as wrapper scripts and empty archives.
    pub fn shims_dir(&self) -> PathBuf {
        self.dir.join("shims")
    }

    /// `compilers`, which has the C and C++ compilers that were installed from conda-forge.
    pub fn compilers_dir(&self) -> PathBuf {
        self.dir.join("compilers")
    }

    /// `memos`, which caches what takes time to find out, such as a project's dependency graph.
    pub fn memos_dir(&self) -> PathBuf {
        self.dir.join("memos")
    }

    /// `unfinished`, where a directory is filled before it is moved into place.
    pub fn staging_dir(&self) -> PathBuf {
        self.dir.join("unfinished")
    }

    /// `downloads/<hash>`, which a command locks while it fetches the packages with this hash.
    pub fn download_lock_file(&self, hash: &str) -> PathBuf {
        self.dir.join("downloads").join(hash)
    }

    /// `lock`, which a command locks for the moment in which it changes the store.
    pub fn lock_file(&self) -> PathBuf {
        self.dir.join("lock")
    }
}
