//! `show`: what built files need, and whether this machine has it.

use super::gpus::{GpuListing, ListedGpu};
use crate::audit::limits::{self, CudaLibrary, GpuSupport, Limit};
use crate::audit::{Case, Level, is_on_this_machine};
use crate::helper::catalog::gpu::Gpu;
use crate::helper::host::Host;
use crate::loader::ObjectId;
use crate::project::local_driver::{self, LocalDriver};
use anyhow::Result;
use cudalink_build::Version;
use itertools::Itertools;
use std::path::PathBuf;

/// What one artifact needs of a machine.
#[derive(Debug)]
pub struct ArtifactNeeds {
    pub path: PathBuf,
    pub uses_cuda: bool,
    /// The CUDA release, if a file shows it. A runtime that is linked statically does not.
    pub cuda: Option<Limit<Version>>,
    pub gpus: GpuSupport,
    /// The oldest GPU that NVIDIA's libraries run on. It is given only for an artifact without GPU
    /// code of its own.
    pub oldest_gpu: Option<Limit<Gpu>>,
    /// The oldest driver with which the audit passes.
    pub driver: Option<Limit<u32>>,
    /// The oldest driver with which the audit has no warning either, if that is a later one.
    pub recommended_driver: Option<Limit<u32>>,
    pub glibc: Option<Limit<Version>>,
    pub libraries: Vec<CudaLibrary>,
}

/// What this machine has, and where that falls short.
#[derive(Debug, Default)]
pub struct MachineCheck {
    pub driver: Option<u32>,
    pub gpus: Vec<ListedGpu>,
    pub glibc: Option<Version>,
    /// A sentence for each need that the machine does not meet.
    pub unmet: Vec<String>,
    /// A sentence for each need that could not be checked.
    pub unknown: Vec<String>,
}

impl ArtifactNeeds {
    /// Works out the needs of a loaded artifact.
    pub fn from_case(case: &Case<'_>) -> Result<Self> {
        let gpus = limits::gpu_support(case)?;
        let driver = limits::oldest_driver(case, Level::Error)?;
        let mut recommended_driver = limits::oldest_driver(case, Level::Warning)?;
        recommended_driver
            .take_if(|later| driver.as_ref().is_some_and(|own| own.value == later.value));

        Ok(Self {
            path: case.path_of(ObjectId::ROOT),
            uses_cuda: limits::uses_cuda(case),
            cuda: limits::cuda_release(case),
            oldest_gpu: if gpus.files.is_empty() { limits::oldest_gpu(case)? } else { None },
            gpus,
            driver,
            recommended_driver,
            glibc: limits::oldest_glibc(case),
            libraries: limits::cuda_libraries(case),
        })
    }
}

impl MachineCheck {
    /// Compares this machine with the needs of `cases`. `errors` say why their audit finds that
    /// they do not load.
    pub fn run(host: &Host, cases: &[Case<'_>], errors: Vec<String>) -> Result<Self> {
        let GpuListing { gpus, problem } = GpuListing::detect(host);
        let glibc = cases
            .iter()
            .filter(|case| is_on_this_machine(case))
            .find_map(|case| case.process.glibc_minor());
        let mut check = Self {
            gpus,
            glibc: glibc.map(|minor| Version::new(&[2, minor])),
            unmet: errors,
            ..Self::default()
        };

        let driver = local_driver::detect_branch(host);
        check.driver = driver.as_ref().ok().and_then(|driver| Some(driver.as_ref()?.value));
        if cases.iter().any(|case| !is_on_this_machine(case) && !case.subject.is_in_image()) {
            check.unknown.push("the files are for another system".to_owned());
            return Ok(check);
        }

        let cuda_users: Vec<&Case<'_>> =
            cases.iter().filter(|case| limits::uses_cuda(case)).collect();
        if cuda_users.is_empty() {
            return Ok(check);
        }
        match driver {
            Ok(Some(driver)) => check.compare_driver(&cuda_users, driver.value)?,
            Ok(None) if LocalDriver::find(host).is_some() => {
                check.unknown.push("the driver does not tell its version".to_owned());
            }
            Ok(None) => check.unmet.push("it has no NVIDIA driver".to_owned()),
            Err(cause) => check.unknown.push(cause.message().to_owned()),
        }
        match problem {
            Some(problem) => check.unknown.push(problem),
            None => check.compare_gpus(&cuda_users)?,
        }

        check.unmet = check.unmet.into_iter().unique().collect();
        check.unknown = check.unknown.into_iter().unique().collect();
        Ok(check)
    }

    /// Whether the machine meets the needs. Returns `None` if that is not known.
    pub fn meets_needs(&self) -> Option<bool> {
        if self.unmet.is_empty() { self.unknown.is_empty().then_some(true) } else { Some(false) }
    }

    fn compare_driver(&mut self, cases: &[&Case<'_>], driver: u32) -> Result<()> {
        if cases.iter().any(|case| limits::hides_cuda_release(case)) {
            self.unknown.push(
                "the release of a static CUDA runtime is not known, nor the driver that it needs"
                    .to_owned(),
            );
        }
        for case in cases {
            self.unmet.extend(limits::why_not_with(case, driver, &self.architectures())?);
        }
        Ok(())
    }

    fn compare_gpus(&mut self, cases: &[&Case<'_>]) -> Result<()> {
        let architectures = self.architectures();
        if self.gpus.is_empty() && self.driver.is_none() {
            self.unmet.push("no GPU was found".to_owned());
        } else if architectures.is_empty() {
            self.unknown.push("nvidia-smi names no GPU's architecture".to_owned());
        }

        for (case, gpu) in cases.iter().cartesian_product(architectures) {
            self.unmet.extend(limits::why_not_on(case, gpu)?.map(|finding| finding.message));
        }
        Ok(())
    }

    fn architectures(&self) -> Vec<Gpu> {
        let names = self.gpus.iter().filter_map(|gpu| gpu.architecture.as_deref());
        names.filter_map(|name| Gpu::parse(name).ok()).unique().collect()
    }
}
