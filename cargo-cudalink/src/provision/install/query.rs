//! Turns constraints into queries for packages, and decides between wheels and conda-forge.

use super::constraints::Constraints;
use crate::helper::catalog::releases::{
    FIRST_CONDA_MAJOR, FIRST_WHEELS_WITH_NVCC, FIRST_WHEELS_WITH_STATIC_CUDART,
};
use crate::helper::catalog::{CUDART, HEADERS};
use crate::helper::discover::remedy::PackageRequest;
use crate::helper::needs::majors::admitted_majors;
use crate::helper::needs::{Needs, Target};
use crate::helper::store::lock::{LockedPackage, PackageSource};
use crate::util::error::Failure;
use anyhow::{Result, bail};
use cudalink_build::{Requirement, Version};

/// What a package tool is asked for, within one CUDA major.
#[derive(Clone, Debug)]
pub struct PackageQuery {
    pub source: PackageSource,
    /// The CUDA major.
    pub major: u32,
    pub constraints: Constraints,
    /// Previously chosen packages. Each keeps its version, if the package is still needed.
    pub kept: Vec<LockedPackage>,
    /// Whether some of the `kept` packages may no longer be needed, because a name was dropped.
    pub drops_unneeded: bool,
}

impl PackageQuery {
    /// Lists the queries to try, newest CUDA major first.
    ///
    /// `local` has the GPUs and driver that were detected on this machine. Their limits on versions
    /// are applied only if they do not conflict with `constraints`. `from` is the source of
    /// packages that the user insists on.
    pub fn list(
        constraints: &Constraints,
        local: &Target,
        from: Option<PackageSource>,
    ) -> Result<Vec<Self>> {
        let mut constraints = constraints.clone();
        // Apply this machine's limits, unless a framework such as PyTorch is requested, which pins
        // its own CUDA release.
        if constraints.needs.requests.iter().all(|request| request.spec.is_from_nvidia()) {
            for limit in local.release_limits(&constraints.needs) {
                constraints.try_limit(&limit);
            }
        }

        // The older majors are only fallbacks, so an error is reported only for the newest major.
        let mut queries = Vec::new();
        for major in admitted_majors(&constraints.needs.cuda) {
            match Self::for_major(&constraints, local, from, major) {
                Ok(query) => queries.push(query),
                Err(error) if queries.is_empty() => return Err(error),
                Err(_) => break,
            }
            // Wheels need no fallback, because they exist for every release. conda-forge may lack a
            // package for the newest release.
            if queries[0].source == PackageSource::Wheels {
                break;
            }
        }
        Ok(queries)
    }

    /// Makes the query for one CUDA major. Fails if the libraries of that major do not suit the
    /// declared target, or if no allowed source has them.
    fn for_major(
        constraints: &Constraints,
        local: &Target,
        from: Option<PackageSource>,
        major: u32,
    ) -> Result<Self> {
        let mut constraints = constraints.clone();
        apply_library_limits(&mut constraints, local, major)?;
        let source = choose_source(&mut constraints, from, major)?;

        if constraints.reasons.is_empty() {
            let reason = "it is the newest, and no `gpus` or `min-driver` rules it out";
            constraints.reasons.push(reason.to_owned());
        }
        Ok(Self { source, major, constraints, kept: Vec::new(), drops_unneeded: false })
    }

    /// Returns the libraries and tools that the query must provide, with their versions.
    pub fn needs(&self) -> &Needs {
        &self.constraints.needs
    }

    /// Returns the libraries, components and tools to get packages for.
    pub fn packages(&self) -> PackageRequest {
        let mut packages = PackageRequest::for_all(self.needs());
        // The runtime's headers `#include` files from two other packages, so add those packages.
        if self.needs().requests.iter().any(|request| *request.spec == CUDART) {
            packages.components.push(&HEADERS);
        }
        packages
    }

    /// Formats the requirements to give to uv or pip.
    pub fn wheel_requirements(&self) -> Vec<String> {
        self.packages().wheel_set(self.major, &self.needs().cuda)
    }

    /// Describes the query, as in "nvcc for CUDA 12, because ...".
    pub fn summary_with_reasons(&self) -> String {
        let Constraints { needs, reasons } = &self.constraints;
        let summary = format!("{} for CUDA {}", needs.summary_of_names(), self.major);
        if reasons.is_empty() {
            summary
        } else {
            format!("{summary}, because {}", reasons.join(", and "))
        }
    }

    /// Returns the CUDA releases that the query admits.
    pub fn cuda(&self) -> Requirement {
        let mut cuda = Requirement::within_major(self.major);
        cuda.narrow(&self.needs().cuda);
        cuda
    }
}

/// Narrows separately released libraries, such as cuDNN, to the versions for CUDA `major` that suit
/// the target which the user has declared. Where possible, the versions also suit this machine,
/// which is `local`. Fails if no version suits the declared target.
fn apply_library_limits(constraints: &mut Constraints, local: &Target, major: u32) -> Result<()> {
    for limit in constraints.needs.target.declared().library_limits(&constraints.needs, major) {
        if !constraints.try_limit(&limit) {
            bail!(constraints.conflict_with(&limit));
        }
    }

    // Skip this machine's limits if it cannot run this CUDA major at all, since an older library
    // would not help.
    let broken = local.broken_limits(&constraints.needs, Version::new(&[major]), |_| None);
    let runs_here = !broken.iter().any(|limit| limit.is_strict());
    if runs_here {
        for limit in local.library_limits(&constraints.needs, major) {
            constraints.try_limit(&limit);
        }
    }
    Ok(())
}

/// Chooses the source that `from` names. The default is wheels, or conda-forge if the wheels lack
/// something. What they lack is added to `constraints.reasons`.
fn choose_source(
    constraints: &mut Constraints,
    from: Option<PackageSource>,
    major: u32,
) -> Result<PackageSource> {
    let lacking = lacking_in_wheels(&constraints.needs, major);
    let source = match (from, &lacking) {
        (Some(PackageSource::Wheels), Some(lacking)) => {
            let problem = format!("the wheels for CUDA {major} have no {lacking}");
            bail!(Failure::new(problem, "conda-forge may have it; leave out `--from wheels`"));
        }
        (Some(PackageSource::Conda), _) | (None, Some(_)) => PackageSource::Conda,
        (_, None) => PackageSource::Wheels,
    };

    if source == PackageSource::Conda && major < FIRST_CONDA_MAJOR {
        let what = lacking.as_deref().unwrap_or("packages with headers");
        let reasons = constraints.reasons.join("\n");
        let problem =
            format!("neither wheels nor conda-forge have {what} for CUDA {major}\n{reasons}");
        let help =
            "install NVIDIA's toolkit from https://developer.nvidia.com/cuda-toolkit-archive";
        bail!(Failure::new(problem.trim_end(), help));
    }

    if let Some(lacking) = lacking {
        constraints.reasons.push(format!("the wheels for CUDA {major} have no {lacking}"));
    }
    Ok(source)
}

/// Names the first needed tool or static library that the wheels of a CUDA major do not have.
pub fn lacking_in_wheels(needs: &Needs, major: u32) -> Option<String> {
    if needs.nvcc && major < FIRST_WHEELS_WITH_NVCC {
        return Some("nvcc".to_owned());
    }

    // The runtime is the only library that wheels have as a static archive, and only in later
    // releases.
    let first = Version::new(&FIRST_WHEELS_WITH_STATIC_CUDART);
    let has_static_runtime =
        major > first.major() || (major == first.major() && needs.cuda.matches(first));
    let mut static_requests = needs.requests.iter().filter(|request| request.statically);
    let lacking = static_requests.find(|request| *request.spec != CUDART || !has_static_runtime)?;
    Some(format!("static {}", lacking.spec.name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::helper::manifest::{Origin, Sourced};
    use PackageSource::{Conda, Wheels};

    fn queries(name: &str, cuda: &str, local_driver: Option<u32>) -> Vec<(PackageSource, String)> {
        let mut needs = Needs::from_names(&[name.to_owned()]).unwrap();
        needs.cuda = cuda.parse().unwrap();
        let local = Target {
            driver: local_driver.map(|value| Sourced { value, origin: Origin::ThisMachine }),
            ..Target::default()
        };

        let queries =
            PackageQuery::list(&Constraints { needs, reasons: Vec::new() }, &local, None).unwrap();
        queries.iter().map(|query| (query.source, query.cuda().to_string())).collect()
    }

    #[test]
    fn conda_is_for_what_wheels_lack() {
        assert_eq!(queries("nvcc", "*", None), [(Wheels, "13".into())]);
        assert_eq!(queries("nvcc", "12", None), [(Conda, "12".into())]);
        assert_eq!(queries("static cudart", "12", None), [(Wheels, "12".into())]);
        assert_eq!(queries("static cudart", "12.4", None), [(Conda, "12, 12.4".into())]);
        assert_eq!(
            queries("static cufft", "*", None),
            [(Conda, "13".into()), (Conda, "12".into())]
        );
    }

    #[test]
    fn this_machine_steers_only_where_the_project_leaves_room() {
        assert_eq!(queries("nvcc", "*", Some(550)), [(Conda, "12, <13, <=12.4".into())]);
        assert_eq!(queries("nvcc", "13", Some(550)), [(Wheels, "13".into())]);
    }
}
