//! How a container of an image starts. See [`config.md`] of the OCI's image specification.
//!
//! [`config.md`]: https://github.com/opencontainers/image-spec/blob/main/config.md

use crate::helper::util::files::with_slashes;
use serde::Deserialize;
use std::path::{Path, PathBuf};

/// The `PATH` that Docker gives a container whose image sets none.
const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// The command, variables, user and directory that an image's containers start with. Every field is
/// optional, because Docker writes `null` for what is not set.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct ImageConfig {
    user: Option<String>,
    env: Option<Vec<String>>,
    entrypoint: Option<Vec<String>>,
    cmd: Option<Vec<String>>,
    working_dir: Option<String>,
}

impl ImageConfig {
    /// Returns the image's `User`, in the form `user` or `user:group`. An empty text means root.
    pub(super) fn user(&self) -> &str {
        self.user.as_deref().unwrap_or_default()
    }

    /// Whether the container's user is root.
    pub fn runs_as_root(&self) -> bool {
        ["", "0", "root"].contains(&self.user().split(':').next().unwrap_or_default())
    }

    /// Returns the program to start and its arguments: the `Entrypoint`, followed by the `Cmd`.
    pub fn command(&self) -> Vec<String> {
        let entrypoint = self.entrypoint.as_deref().unwrap_or_default();
        let cmd = self.cmd.as_deref().unwrap_or_default();

        // `ENTRYPOINT [""]` clears the entry point of the base image.
        if entrypoint == [""] { cmd.to_vec() } else { [entrypoint, cmd].concat() }
    }

    /// Lists the name and the value of each environment variable that the image sets.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.env.iter().flatten().filter_map(|assignment| assignment.split_once('='))
    }

    /// Returns the container's `PATH`. If the image sets that variable twice, the last value is
    /// used.
    pub fn path_variable(&self) -> &str {
        match self.variables().filter(|(name, _)| *name == "PATH").last() {
            Some((_, value)) => value,
            None => DEFAULT_PATH,
        }
    }

    /// Returns the directory that a container starts in, as an absolute path in the container.
    pub fn working_dir(&self) -> PathBuf {
        let dir = Path::new("/").join(self.working_dir.as_deref().unwrap_or_default());
        with_slashes(&dir).into()
    }
}
