//! Works out which CUDA releases suit the requested libraries, the client crates and the target.
//!
//! *Client crates* are dependencies that use CUDA, such as cudarc. The *target* is the GPUs and
//! driver that the program must run on, and a [`Limit`] is one bound that the target puts on
//! versions. An *add-on* is a library that is released separately from the toolkit, such as cuDNN.

use crate::helper::catalog::{KNOWN_MAJORS, Role};
use crate::helper::manifest::LibraryRequest;
use crate::helper::needs::majors::{admits_major_or_later, admitted_majors, may_be_in};
use crate::helper::needs::{Limit, Needs};
use crate::helper::util::text::unique;
use crate::project::ProjectRequirements;
use crate::util::error::Failure;
use anyhow::{Result, bail, ensure};
use cudalink_build::{Requirement, Version};
use itertools::Itertools;

/// The libraries and tools to install, with the reasons for the bounds on their versions.
#[derive(Clone, Debug)]
pub struct Constraints {
    pub needs: Needs,
    /// A sentence for each bound, such as "CUDA 11 has no nvJitLink". The user is shown these.
    pub reasons: Vec<String>,
}

impl Constraints {
    /// Takes a project's needs, with the releases that its client crates accept.
    pub fn stated_by(requirements: &ProjectRequirements) -> Result<Self> {
        let platform = &requirements.host.platform;
        if let Some(why) = platform.why_no_cuda() {
            let problem = format!("there is no CUDA for {}: {why}", platform.triple);
            bail!(Failure::new(problem, "name another platform with --target"));
        }

        let needs = requirements.needs.clone();
        let mut constraints = Self { reasons: needs.cuda_origins.clone(), needs };
        constraints.constrain_by_clients(requirements)?;
        Ok(constraints)
    }

    /// Narrows the constraints to the releases that have every library, and that suit the target
    /// which the project declares. Fails if no release is left.
    pub fn narrowed(&self) -> Result<Self> {
        if self.needs.are_contradictory() && !self.reasons.is_empty() {
            let needs = Needs { cuda_origins: self.reasons.clone(), ..self.needs.clone() };
            bail!(Failure::new(needs.describe_contradiction(), Needs::CONTRADICTION_HELP));
        }

        let mut constraints = self.clone();
        constraints.constrain_by_libraries()?;
        constraints.leave_out_driver()?;
        ensure!(
            !admitted_majors(&constraints.needs.cuda).is_empty(),
            "no CUDA release meets `{}`{}",
            constraints.needs.cuda,
            constraints.reasons.iter().map(|reason| format!("\n{reason}")).join("")
        );

        for limit in constraints.needs.target.declared().release_limits(&constraints.needs) {
            if !constraints.try_limit(&limit) && limit.is_strict() {
                bail!(constraints.conflict_with(&limit));
            }
        }
        Ok(constraints)
    }

    /// Applies a limit, unless that would leave no version. Returns whether the limit was applied.
    pub fn try_limit(&mut self, limit: &Limit) -> bool {
        let mut narrowed = self.needs.clone();
        limit.narrow(&mut narrowed);

        let is_possible = !admitted_majors(&narrowed.cuda).is_empty()
            && narrowed.requests.iter().all(|request| admits_major_or_later(&request.version, 0));
        if is_possible {
            self.needs = narrowed;
            self.reasons.push(limit.reason.clone());
        }
        is_possible
    }

    /// Makes the error for a limit that cannot be met together with these constraints.
    pub fn conflict_with(&self, limit: &Limit) -> Failure {
        let mut lines = vec![format!("no release of {} suits the machine", self.needs.summary())];
        lines.extend(self.reasons.iter().chain([&limit.reason]).cloned());
        Failure::new(lines.join("\n"), "change one of these settings")
    }

    /// Narrows CUDA to the releases that the client crates accept. If a library is requested in any
    /// version and a client crate expects a particular one, pins the library to that `major.minor`.
    fn constrain_by_clients(&mut self, requirements: &ProjectRequirements) -> Result<()> {
        let Needs { cuda: accepted, cuda_origins, .. } = requirements.clients.needs()?;
        self.needs.cuda.narrow(&accepted);
        if !cuda_origins.is_empty() {
            self.reasons = unique([self.reasons.as_slice(), &cuda_origins].concat());
        } else if !accepted.is_any() {
            self.reasons.push(format!("the project's dependencies accept CUDA {accepted}"));
        }

        for expected in requirements.clients.expected_releases() {
            for request in &mut self.needs.requests {
                if request.spec == expected.library && request.version.is_any() {
                    request.version = Requirement::within(expected.version.truncated(2));
                }
            }
        }
        Ok(())
    }

    /// Rules out the CUDA releases that lack a requested library or component.
    fn constrain_by_libraries(&mut self) -> Result<()> {
        let Self { needs, reasons } = self;
        for major in KNOWN_MAJORS {
            let cuda = Version::new(&[major]);
            if let Some(missing) = needs.requests.iter().find(|request| !may_be_in(request, cuda)) {
                reasons.push(format!("CUDA {major} has no {missing}"));
                needs.cuda.narrow(&format!("!={major}").parse()?);
            }
        }

        for component in &needs.components {
            if let Some(first) = component.first_release {
                reasons.push(format!("CUDA has {} from {first} on", component.name));
                needs.cuda.narrow(&Requirement::at_least(first.parse()?));
            }
        }
        Ok(())
    }

    /// Drops the driver's libraries, which come with the machine, unless the build links them.
    /// Fails if nothing is left to install.
    fn leave_out_driver(&mut self) -> Result<()> {
        self.needs
            .requests
            .retain(|request| request.spec.role != Role::Driver || request.links_driver());
        ensure!(
            !self.needs.is_empty(),
            "there is nothing to install: only the driver is used, and that comes with the machine"
        );
        Ok(())
    }

    /// Narrows CUDA to the `major` of a toolkit that is on this machine, if the constraints admit
    /// it. An add-on works only with a toolkit of its own major.
    pub fn constrain_by_toolkit(&mut self, major: Option<u32>) {
        if let Some(major) = major
            && admitted_majors(&self.needs.cuda).contains(&major)
        {
            self.needs.cuda.narrow(&Requirement::within_major(major));
            self.reasons.push(format!("the toolkit that builds find here is CUDA {major}"));
        }
    }
}

/// Whether a request is for an add-on from NVIDIA, such as cuDNN, rather than for a part of the
/// toolkit or for a framework.
pub fn is_nvidia_add_on(request: &LibraryRequest) -> bool {
    request.spec.role == Role::AddOn && request.spec.is_from_nvidia()
}
