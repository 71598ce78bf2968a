//! Chooses the GPUs that other crates compile their kernels for.
//!
//! The starting point is the [`Target`], which describes the machines that the program must run on.

use crate::helper::catalog::gpu::Gpu;
use crate::helper::catalog::releases;
use crate::helper::discover::Selection;
use crate::helper::host::Host;
use crate::helper::manifest::Origin;
use crate::helper::needs::{Architectures, Job, Target};
use crate::project::ProjectRequirements;
use crate::util::error::Failure;
use anyhow::{Result, bail};
use cudalink_build::Version;
use itertools::Itertools;
use std::path::Path;

/// The GPUs to compile kernels for: those of the target, adjusted to what the chosen nvcc supports.
#[derive(Debug)]
pub struct KernelGpus {
    /// The target that the GPUs were chosen for.
    pub target: Target,
    /// The GPUs, oldest first. The list is empty if there is no nvcc and the user has named no GPU.
    pub gpus: Vec<Gpu>,
    /// One sentence for each difference between `gpus` and the GPUs that the target names.
    pub warnings: Vec<String>,
}

impl KernelGpus {
    /// Chooses the GPUs. Fails if the build needs nvcc, and the chosen nvcc cannot compile for a
    /// GPU that the user has named.
    pub fn choose(requirements: &ProjectRequirements, selection: &Selection) -> Result<Self> {
        let target = requirements.target_for(Job::OtherCrates)?;
        let declared: Vec<Gpu> = target.declared().single_gpus().map(|(gpu, _)| gpu).collect();
        let (Some(nvcc), Some(cuda)) = (&selection.nvcc, selection.cuda) else {
            let gpus = declared.into_iter().sorted().dedup().collect();
            return Ok(Self { target, gpus, warnings: Vec::new() });
        };

        let mut supported = supported_gpus(&requirements.host, nvcc, cuda, &target);
        if requirements.needs.nvcc {
            refuse_unsupported(&target, &supported, cuda)?;
        } else {
            // No crate is known to run nvcc, so a GPU that nvcc does not support must not stop the
            // build.
            supported = supported.into_iter().chain(declared).sorted().dedup().collect();
        }

        let chosen = Architectures::choose(&target, &supported)?;
        let gpus = chosen.gpus();
        let warnings = if requirements.needs.nvcc { chosen.warnings } else { Vec::new() };
        Ok(Self { target, gpus, warnings })
    }

    /// Returns where the list of GPUs comes from, such as a flag or this machine. Returns `None` if
    /// the default GPUs are used.
    fn origin(&self) -> Option<&Origin> {
        self.target.gpus.first().map(|gpu| &gpu.origin)
    }

    /// Whether the GPUs are just those that were found in this machine.
    pub fn are_this_machines(&self) -> bool {
        matches!(self.origin(), Some(Origin::ThisMachine | Origin::ThisJetson(_)))
            && self.warnings.is_empty()
    }

    /// Returns a sentence that lists the GPUs and says where they come from. Returns `None` if
    /// there are no GPUs, or if the user has named them in a flag or a manifest and so knows them
    /// already.
    pub fn announcement(&self) -> Option<String> {
        if self.gpus.is_empty() {
            return None;
        }

        let source = match self.origin() {
            Some(Origin::Flag(_) | Origin::Key { .. } | Origin::Method(_)) => return None,
            Some(Origin::Variable(name) | Origin::OtherVariable(name)) => format!(", from {name}"),
            // A warning has said which GPU replaces this machine's own.
            Some(Origin::ThisMachine | Origin::ThisJetson(_)) if !self.warnings.is_empty() => {
                String::new()
            }
            Some(Origin::ThisMachine | Origin::ThisJetson(_)) => ", as in this machine".to_owned(),
            None if self.target.warnings.is_empty() => {
                " and later GPUs by default, as this machine has none".to_owned()
            }
            // Do not claim that this machine has no GPU, because detecting its GPUs failed.
            None => " and later GPUs by default".to_owned(),
        };
        Some(format!("kernels for {}{source}; --gpu names others", self.gpus.iter().join(", ")))
    }
}

/// Lists the GPUs that `nvcc` can compile for, oldest first. `cuda` is nvcc's CUDA release.
fn supported_gpus(host: &Host, nvcc: &Path, cuda: Version, target: &Target) -> Vec<Gpu> {
    // Running nvcc is slow, so use the catalog's list if it has every GPU of the target.
    let in_catalog = releases::gpus_of(cuda);
    let wanted: Vec<Gpu> = target.single_gpus().map(|(gpu, _)| Gpu::plain(gpu.number)).collect();
    if wanted.iter().all(|gpu| in_catalog.contains(gpu)) {
        return in_catalog;
    }

    if let Ok(listed) = Architectures::supported_by(host, nvcc) {
        return listed;
    }

    // nvcc could not be asked. Use the catalog's list, and assume that nvcc also supports any
    // requested GPU that is too new to be in the catalog.
    let newer_than_catalog = wanted
        .into_iter()
        .filter(|gpu| !releases::is_known_gpu(*gpu) && !releases::has_dropped(cuda.major(), *gpu));
    in_catalog.into_iter().chain(newer_than_catalog).sorted().dedup().collect()
}

/// Fails for the first GPU that the user has named and that is not among the `supported` ones.
fn refuse_unsupported(target: &Target, supported: &[Gpu], cuda: Version) -> Result<()> {
    for (gpu, origin) in target.declared().single_gpus() {
        if supported.contains(&Gpu::plain(gpu.number)) {
            continue;
        }

        let (release, which_other) = if releases::has_dropped(cuda.major(), gpu) {
            (cuda.truncated(1), "an older")
        } else {
            (cuda, "another")
        };
        bail!(Failure::new(
            format!("CUDA {release} cannot compile for {gpu} ({origin})"),
            format!("name other GPUs with --gpu, or use the nvcc of {which_other} CUDA")
        ));
    }
    Ok(())
}
