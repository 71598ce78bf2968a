//! Works out which CUDA majors can meet a build's needs.

use super::build::Needs;
use crate::catalog::{Abi, KNOWN_MAJORS};
use crate::manifest::LibraryRequest;
use crate::util::requirement::Requirement;
use crate::util::version::Version;

/// Minor versions below this number are tried when testing a requirement. No release of CUDA or an
/// add-on has had a minor version this high.
const MINOR_LIMIT: u32 = 100;

impl Needs {
    /// The advice that goes with [`Self::describe_contradiction`].
    pub const CONTRADICTION_HELP: &str = "change one of these; if they are features for different \
        CUDA releases, turn on only one at a time, which may take --no-default-features";

    /// Whether some release of a CUDA major has the needed libraries and tools, meets the
    /// requirement on CUDA, and runs on the declared target.
    pub fn admit_major(&self, major: u32) -> bool {
        let mut cuda = self.cuda.clone();
        for limit in self.target.declared().release_limits(self) {
            if limit.is_strict() {
                cuda.narrow(&limit.versions);
            }
        }
        for component in &self.components {
            if let Some(first) = component.first_release.and_then(Version::exact) {
                cuda.narrow(&Requirement::at_least(first));
            }
        }

        let release = Version::new(&[major]);
        admits_major(&cuda, major)
            && self.requests.iter().all(|request| may_be_in(request, release))
    }

    /// Whether the settings ask for versions that no CUDA release has together, as `cudart 12` and
    /// `cudart 13` do.
    pub fn are_contradictory(&self) -> bool {
        let has_every_library =
            |major| self.requests.iter().all(|request| may_be_in(request, Version::new(&[major])));
        let in_requests = self.requests.iter().flat_map(|request| named_majors(&request.version));
        let mut majors =
            KNOWN_MAJORS.into_iter().chain(named_majors(&self.cuda)).chain(in_requests);

        !majors.any(|major| admits_major(&self.cuda, major) && has_every_library(major))
            || self.requests.iter().any(|request| !admits_major_or_later(&request.version, 0))
    }

    /// Says what contradictory needs ask for, with a line for each setting or feature behind them.
    pub fn describe_contradiction(&self) -> String {
        let origins = self.cuda_origins.join("\n");
        format!("no CUDA release meets all of {}\n{origins}", self.summary())
    }
}

/// Lists the known CUDA majors that have a release which meets `cuda`, newest first.
///
/// If there is none, falls back to one major that the catalog does not know, taken from the
/// requirement's own bounds. For example, `>=20` gives `[20]`.
pub fn admitted_majors(cuda: &Requirement) -> Vec<u32> {
    let known: Vec<u32> =
        KNOWN_MAJORS.into_iter().rev().filter(|major| admits_major(cuda, *major)).collect();
    if !known.is_empty() {
        return known;
    }

    let oldest_known = KNOWN_MAJORS[0];
    let unknown =
        named_majors(cuda).find(|major| *major > oldest_known && admits_major(cuda, *major));
    unknown.into_iter().collect()
}

/// Whether a requirement admits any release of one major.
fn admits_major(requirement: &Requirement, major: u32) -> bool {
    minor_releases(major).any(|release| requirement.matches(release))
}

/// Whether a requirement may admit a release of the major `first`, or of a later major.
pub fn admits_major_or_later(requirement: &Requirement, first: u32) -> bool {
    named_majors(requirement)
        .chain([first])
        .filter(|major| *major >= first)
        .flat_map(minor_releases)
        .any(|release| requirement.may_match(release))
}

/// Yields each major in a requirement's bounds, and the major after it. The next major matters for
/// a bound such as `>14`, whose first match is 15.
fn named_majors(requirement: &Requirement) -> impl Iterator<Item = u32> {
    requirement.majors().flat_map(|major| [major, major.saturating_add(1)])
}

/// Yields every `major.minor` that may ever exist.
pub(super) fn minor_releases(major: u32) -> impl Iterator<Item = Version> {
    (0..MINOR_LIMIT).map(move |minor| Version::new(&[major, minor]))
}

/// Whether a CUDA release may have the requested library, in a version that the request admits.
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

    // An add-on has its own versions, and its old majors were not built for newer CUDA majors. So
    // the request must admit a version at least as new as the oldest one built for `cuda`.
    (spec.oldest_releases.iter())
        .filter(|oldest| cuda.major() >= oldest.cuda_major)
        .all(|oldest| admits_major_or_later(version, oldest.own_major))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_that_exclude_each_other_are_contradictory() {
        let is_contradictory = |names: &[&str]| {
            let names: Vec<String> = names.iter().map(|name| name.to_string()).collect();
            Needs::from_names(&names).unwrap().are_contradictory()
        };
        assert!(is_contradictory(&["cudart 12", "cudart 13"]));
        assert!(is_contradictory(&["cudart 13", "cublas 12"]));
        assert!(is_contradictory(&["cudnn 8", "cudnn 9"]));
        assert!(!is_contradictory(&["cudart 12", "cudnn 8"]));
        assert!(!is_contradictory(&["cudart 27", "cufft 11.2.1.3"]));
    }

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
            let request = &Needs::from_names(&[name.to_owned()]).unwrap().requests[0];
            let possible = KNOWN_MAJORS
                .into_iter()
                .filter(|major| may_be_in(request, Version::new(&[*major])));
            assert_eq!(possible.collect::<Vec<_>>(), majors, "{name}");
        }
    }
}
