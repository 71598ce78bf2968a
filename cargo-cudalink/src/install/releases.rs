//! Which CUDA releases have wheels for what is asked.

use crate::error::Failure;
use crate::helper::catalog::releases::{FIRST_WHEELS_WITH_NVCC, newest_major_for};
use crate::helper::catalog::{Abi, KNOWN_MAJORS, Role};
use crate::helper::config::{LibraryRequest, Needs};
use crate::helper::discover::remedy::newest_major;
use crate::helper::discover::{Candidates, release};
use crate::helper::host::Host;
use crate::installed_driver::InstalledDriver;
use crate::requirements::ProjectRequirements;
use anyhow::{Context, Result, bail, ensure};
use cudalink_build::{Requirement, Version};

/// No add-on has had a minor version this high.
const MINOR_LIMIT: u32 = 100;

/// Narrows the requirements to the releases that the client crates accept, and whose wheels have
/// every library.
pub fn install_requirements(requirements: &ProjectRequirements) -> Result<Needs> {
    let mut needs = requirements.needs.clone();
    needs.cuda.narrow(&requirements.clients.needs()?.cuda);
    for expected in requirements.clients.expected_releases() {
        for request in &mut needs.requests {
            if request.spec == expected.library && request.version.is_any() {
                request.version = Requirement::within(expected.version.truncated(2));
            }
        }
    }

    for major in KNOWN_MAJORS {
        if !needs.requests.iter().all(|request| may_be_in(request, Version::new(&[major]))) {
            needs.cuda.narrow(&format!("!={major}").parse()?);
        }
    }
    if needs.nvcc {
        if newest_major(&needs.cuda).is_some_and(|major| major < FIRST_WHEELS_WITH_NVCC) {
            let help = "use CUDA 13, conda's `cuda-nvcc`, or NVIDIA's toolkit";
            bail!(Failure::new("the wheels for CUDA 12 and older have no nvcc", help));
        }
        needs.cuda.narrow(&format!(">={FIRST_WHEELS_WITH_NVCC}").parse()?);
    }
    for first in needs.components.iter().filter_map(|component| component.first_release) {
        needs.cuda.narrow(&format!(">={first}").parse()?);
    }

    // The driver is the machine's own. There is something to install only for linking it.
    needs.requests.retain(|request| request.spec.role != Role::Driver || request.links_driver());
    ensure!(
        !needs.is_empty(),
        "there is nothing to install: only the driver is used, and that comes with the machine"
    );
    Ok(needs)
}

/// Whether a CUDA release may have the library, in a version that will do.
pub fn may_be_in(request: &LibraryRequest, cuda: Version) -> bool {
    let LibraryRequest { spec, version, .. } = request;
    if spec.first_cuda_major.is_some_and(|first| cuda.major() < first) {
        return false;
    }
    if spec.follows_cuda_version {
        return version.may_match(cuda);
    }
    if matches!(spec.abi, Abi::SameAsCuda) {
        return version.may_match(cuda.truncated(1));
    }

    let mut limits = spec.oldest_releases.iter().filter(|oldest| cuda.major() >= oldest.cuda_major);
    limits.all(|oldest| admits_from_major(version, oldest.own_major))
}

/// Whether a requirement admits a release of this major or a later one.
fn admits_from_major(requirement: &Requirement, major: u32) -> bool {
    (0..MINOR_LIMIT).any(|minor| requirement.may_match(Version::new(&[major, minor])))
        || requirement.majors().any(|named| named > major)
}

/// NVIDIA's add-ons are of use only beside a toolkit of their major. So if they are all that is
/// asked for, this keeps to the first toolkit that a build would see.
pub fn match_toolkit_at_hand(host: &Host, needs: &mut Needs) {
    let is_add_on = |it: &LibraryRequest| it.spec.role == Role::AddOn && it.spec.is_from_nvidia();
    if needs.requests.iter().all(is_add_on)
        && needs.tool_names().is_empty()
        && let Some(major) = major_at_hand(host, needs)
        && will_do(needs, major)
    {
        needs.cuda.narrow(&Requirement::within_major(major));
    }
}

fn major_at_hand(host: &Host, needs: &Needs) -> Option<u32> {
    let mut candidates = Candidates::new(host, needs).ok()?;
    let mut installations = candidates.all().ok()?.iter();
    installations.find_map(|it| release::releases(host, it).first().map(Version::major))
}

/// The newest major that will do, unless this machine's driver calls for an older one.
pub fn major_to_install(host: &Host, needs: &Needs) -> Result<u32> {
    let newest = newest_major(&needs.cuda)
        .with_context(|| format!("no CUDA release meets `{}`", needs.cuda))?;

    let driver = InstalledDriver::find(host).and_then(|driver| driver.version);
    let for_driver = driver.and_then(|version| newest_major_for(version.major()));
    Ok(for_driver.filter(|major| will_do(needs, *major)).unwrap_or(newest))
}

fn will_do(needs: &Needs, major: u32) -> bool {
    major >= KNOWN_MAJORS[0] && needs.cuda.may_match(Version::new(&[major]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::requirements::needs_of_names;

    #[test]
    fn a_librarys_version_limits_the_cuda_majors() {
        for (name, majors) in [
            ("cudart", &[11, 12, 13][..]),
            ("nvrtc 12.4", &[12]),
            ("nvJitLink", &[12, 13]),
            ("cublas <13", &[11, 12]),
            ("cufft 11.2", &[11, 12, 13]),
            ("cudnn 8", &[11, 12]),
            ("cudnn >=9.1", &[11, 12, 13]),
        ] {
            let request = &needs_of_names(&[name.to_owned()]).unwrap().requests[0];
            let possible =
                KNOWN_MAJORS.into_iter().filter(|it| may_be_in(request, Version::new(&[*it])));
            assert_eq!(Vec::from_iter(possible), majors, "{name}");
        }
    }
}
