//! What one build needs: the settings with names looked up, and with features, variables and the
//! choices of dependencies applied.

use super::kernels::Kernels;
use super::modes::{Driver, Rpath};
use super::request::{LibraryRequest, LinkMode};
use crate::catalog::Role;
use crate::error::{Error, Result};
use crate::host::Host;
use crate::requirement::Requirement;
use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct Needs {
    pub cuda: Requirement,
    pub requests: Vec<LibraryRequest>,
    pub nvcc: bool,
    pub kernels: Option<Kernels>,
    pub optional: bool,
    pub driver: Driver,
    pub rpath: Option<Rpath>,
    /// The roots of each installation that a dependency chose from, with that dependency's name.
    pub inherited: Vec<(String, Vec<PathBuf>)>,
}

impl Needs {
    /// Adds a request, or merges it with an earlier one for the same library.
    pub fn add(&mut self, new: LibraryRequest) -> Result<()> {
        let Some(known) = self.requests.iter_mut().find(|known| known.spec == new.spec) else {
            self.requests.push(new);
            return Ok(());
        };

        if let (Some(one), Some(other)) = (&known.inherited, &new.inherited)
            && one != other
        {
            let (one, other) = (one.display(), other.display());
            return Err(Error::config(format!("dependencies chose both {one} and {other}"))
                .with_help("set CUDALINK_ROOT, so that all choose alike"));
        }

        known.version.narrow(&new.version);
        known.keep |= new.keep;
        known.statically |= new.statically;
        known.inherited = known.inherited.take().or(new.inherited);
        if new.mode == LinkMode::Link {
            known.mode = LinkMode::Link;
        }
        Ok(())
    }

    /// Adds the libraries, the compiler and the bounds on the release that `other` needs.
    pub fn merge(&mut self, other: Self) -> Result<()> {
        self.cuda.narrow(&other.cuda);
        self.nvcc |= other.nvcc;
        for request in other.requests {
            self.add(request)?;
        }
        Ok(())
    }

    pub fn apply_variables(&mut self, host: &Host) -> Result<()> {
        if let Some(cuda) = host.parse_setting("CUDALINK_CUDA_VERSION", Requirement::of_cuda)? {
            self.cuda.narrow(&cuda);
        }
        if let Some(rpath) = host.parse_setting("CUDALINK_RPATH", Rpath::parse)? {
            self.rpath = Some(rpath);
        }
        Ok(())
    }

    pub fn of_role(&self, role: Role) -> impl Iterator<Item = &LibraryRequest> {
        self.requests.iter().filter(move |request| request.spec.role == role)
    }

    pub fn is_empty(&self) -> bool {
        self.requests.is_empty() && !self.nvcc
    }

    /// Reads like "cudart, cudnn >=9.1 for CUDA 12".
    pub fn summary(&self) -> String {
        let names = self.summary_of_names();
        if self.cuda.is_any() { names } else { format!("{names} for CUDA {}", self.cuda) }
    }

    /// Reads like "static cudart, cudnn >=9.1, nvcc".
    pub fn summary_of_names(&self) -> String {
        let mut names = Vec::new();
        for request in &self.requests {
            let qualifier = if request.statically { "static " } else { "" };
            names.push(format!("{qualifier}{request}"));
        }
        if self.nvcc {
            names.push("nvcc".to_owned());
        }
        names.join(", ")
    }
}
