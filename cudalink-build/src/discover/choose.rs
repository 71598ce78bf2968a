//! The rules that choose one coherent set of libraries from the candidates.
//!
//! The candidates are the installations in search order, and the first that fits wins. All of the
//! toolkit's libraries must come from one release in that one installation. An *add-on*, a
//! separately released library such as cuDNN, may come from any installation, but must be built for
//! the same CUDA major.

use super::candidates::Candidates;
use super::driver;
use super::installation::Installation;
use super::lookup::{self, LocatedLibrary};
use super::rejection::{Attempt, Rejection};
use super::selection::{ChosenLibrary, Selection};
use super::{evidence, layout, release, sources};
use crate::catalog::Role;
use crate::host::Host;
use crate::manifest::LibraryRequest;
use crate::needs::Needs;
use crate::util::error::Result;
use crate::util::text::push_unique;
use crate::util::version::Version;
use std::sync::Arc;

/// Either what was looked for, or the reasons for rejecting a candidate. The search goes on after a
/// rejection, whereas an error in the crate's `Result` ends it.
type Verdict<T> = std::result::Result<T, Vec<Rejection>>;

/// Tries the candidates in order, and records why each one is rejected.
#[derive(Debug)]
pub(super) struct Chooser<'a> {
    host: &'a Host,
    needs: &'a Needs,
    pub candidates: Candidates<'a>,
    /// The attempts that have failed so far, in order.
    pub rejected: Vec<Attempt>,
}

impl<'a> Chooser<'a> {
    /// Prepares a search. This fails if `CUDALINK_SOURCES` or the lock is invalid.
    pub fn new(host: &'a Host, needs: &'a Needs) -> Result<Self> {
        Ok(Self { host, needs, candidates: Candidates::new(host, needs)?, rejected: Vec::new() })
    }

    /// Returns the first selection that meets the needs, or `None` if no candidate provides one.
    pub fn choose(&mut self) -> Result<Option<Selection>> {
        if self.host.platform.why_no_cuda().is_some() {
            return Ok(None);
        }

        if self.needs_toolkit() || self.leading_add_on().is_some() {
            let selection = self.first_that_fits()?;
            if selection.is_some() {
                return Ok(selection);
            }
        }
        Ok(self.driver_alone())
    }

    /// Whether the build needs a tool, a toolkit library, or a stub to link the driver against.
    fn needs_toolkit(&self) -> bool {
        let mut requests = self.needs.requests.iter();
        self.needs_tools()
            || requests.any(|request| request.spec.role == Role::Toolkit || request.links_driver())
    }

    /// Whether the build needs nvcc or a component.
    fn needs_tools(&self) -> bool {
        !self.needs.tool_names().is_empty()
    }

    /// The add-on that decides the CUDA major in a build that needs nothing from the toolkit. This
    /// is the first add-on that was requested. Returns `None` if the build needs the toolkit.
    fn leading_add_on(&self) -> Option<&'a LibraryRequest> {
        if self.needs_toolkit() { None } else { self.needs.with_role(Role::AddOn).next() }
    }

    /// Tries the candidates in order. If a variable such as `LIBTORCH` names the installation of
    /// the leading add-on, only that installation is tried.
    fn first_that_fits(&mut self) -> Result<Option<Selection>> {
        if let Some(leader) = self.leading_add_on()
            && let Some(installation) = sources::required_installation(self.host, leader.spec)?
        {
            return self.try_installation(&installation);
        }

        let mut index = 0;
        while let Some(installation) = self.candidates.get(index)? {
            index += 1;
            if let Some(selection) = self.try_installation(&installation)? {
                return self.longest_standing(selection, index).map(Some);
            }
        }
        Ok(None)
    }

    /// Returns `first_fit`, unless a toolkit from the candidate at `index` on has been fitting for
    /// longer.
    ///
    /// Another project may have just brought the add-on that completes an early candidate. A build
    /// that has been using a later candidate must not move because of that.
    fn longest_standing(&mut self, first_fit: Selection, mut index: usize) -> Result<Selection> {
        let rejected_before = self.rejected.len();
        let mut best = first_fit;
        while latest_arrival(&best) > 0
            && let Some(installation) = self.candidates.get(index)?
            && installation.arrival < latest_arrival(&best)
        {
            if let Some(selection) = self.try_installation(&installation)?
                && latest_arrival(&selection) < latest_arrival(&best)
            {
                best = selection;
            }
            index += 1;
        }
        self.rejected.truncate(rejected_before);
        Ok(best)
    }

    /// Tries each CUDA release that an installation holds, and records each release that fails.
    fn try_installation(&mut self, installation: &Arc<Installation>) -> Result<Option<Selection>> {
        let releases = self.releases_to_try(installation);
        if releases.is_empty() {
            let reasons = self.why_no_release(installation);
            self.reject(installation, None, reasons);
        }

        for cuda in releases {
            match self.try_release(installation, cuda)? {
                Ok(selection) => return Ok(Some(selection)),
                Err(reasons) => self.reject(installation, cuda, reasons),
            }
        }
        Ok(None)
    }

    fn reject(
        &mut self,
        installation: &Arc<Installation>,
        cuda: Option<Version>,
        reasons: Vec<Rejection>,
    ) {
        let attempt = Attempt { installation: installation.clone(), cuda, reasons };
        log::debug!("rejected {attempt}");
        self.rejected.push(attempt);
    }

    /// The CUDA releases to try in an installation, preferred first. An entry is `None` for a copy
    /// of the [leading add-on](Self::leading_add_on) whose CUDA major is unknown.
    fn releases_to_try(&self, installation: &Arc<Installation>) -> Vec<Option<Version>> {
        let mut releases = release::releases(self.host, installation);
        if let Some(leader) = self.leading_add_on() {
            return self.releases_of_add_on(installation, leader, releases);
        }

        if releases.is_empty() {
            let specs = self.needs.with_role(Role::Toolkit).map(|request| request.spec);
            releases = release::guess_from_sonames(self.host, installation, specs);
        }
        releases.into_iter().map(Some).collect()
    }

    /// The CUDA releases that an installation's copies of an add-on were built for. Only the major
    /// can be read from an add-on, so the minor is taken from the entry of `toolkit_releases` that
    /// has the same major, if there is one.
    fn releases_of_add_on(
        &self,
        installation: &Arc<Installation>,
        add_on: &LibraryRequest,
        toolkit_releases: Vec<Version>,
    ) -> Vec<Option<Version>> {
        let mut releases = Vec::new();
        for found in lookup::copies(self.host, installation, add_on.spec).into_iter().flatten() {
            releases.push(found.cuda_major.map(|major| release_of_major(major, &toolkit_releases)));
        }
        releases.dedup();
        if !releases.is_empty() {
            return releases;
        }

        // There is no usable shared copy. Unless the add-on is missing altogether, try the
        // toolkit's releases anyway, so that a static archive is found or a damaged file is
        // reported.
        match lookup::find(self.host, installation, add_on, None) {
            Err(Rejection::Lacks(_)) => Vec::new(),
            _ => toolkit_releases.into_iter().map(Some).collect(),
        }
    }

    /// The reasons for rejecting an installation that has no release to try. Missing or damaged
    /// libraries are listed if there are any, because that is more useful than "no CUDA toolkit
    /// here".
    fn why_no_release(&self, installation: &Arc<Installation>) -> Vec<Rejection> {
        let role = if self.needs_toolkit() { Role::Toolkit } else { Role::AddOn };
        let reasons: Vec<Rejection> = self
            .needs
            .with_role(role)
            .filter_map(|request| lookup::find(self.host, installation, request, None).err())
            .collect();

        match installation.root().read_dir() {
            Err(cause) => vec![Rejection::unusable(installation.root(), cause)],
            Ok(_) if reasons.is_empty() => vec![Rejection::NoCuda],
            Ok(_) => reasons,
        }
    }

    /// Tries to meet all needs with one release of an installation, and add-ons from anywhere.
    fn try_release(
        &mut self,
        installation: &Arc<Installation>,
        cuda: Option<Version>,
    ) -> Result<Verdict<Selection>> {
        if let Some(found) = cuda
            && !self.admits(found)
        {
            let wanted = self.needs.cuda.clone();
            return Ok(Err(vec![Rejection::CudaVersion { found, wanted }]));
        }

        let mut selection =
            Selection { installation: Some(installation.clone()), cuda, ..Selection::default() };
        let cuda_major = selection.cuda_major();
        let mut reasons = self.add_toolkit_libraries(installation, &mut selection);
        reasons.extend(self.add_tools(installation, &mut selection));

        for request in self.needs.with_role(Role::AddOn) {
            match self.find_add_on(installation, request, cuda_major)? {
                Ok(found) => {
                    selection.warnings.extend(add_on_warnings(&found, installation, cuda_major));
                    selection.libraries.push(ChosenLibrary { request: request.clone(), found });
                }
                Err(near_misses) => {
                    reasons.push(Rejection::NoAddOn {
                        spec: request.spec,
                        cuda_major,
                        near_misses,
                    });
                }
            }
        }

        Ok(if reasons.is_empty() { Ok(selection) } else { Err(reasons) })
    }

    /// Whether a release meets the project's requirement on the CUDA version.
    fn admits(&self, release: Version) -> bool {
        if self.needs_toolkit() {
            self.needs.cuda.matches(release)
        } else {
            // An add-on works with every minor of the major that it was built for.
            self.needs.cuda.may_match(release.truncated(1))
        }
    }

    /// Adds the toolkit's libraries and the driver's stubs to a selection. Returns a rejection for
    /// each library or stub that is missing or does not fit.
    fn add_toolkit_libraries(
        &self,
        toolkit: &Arc<Installation>,
        selection: &mut Selection,
    ) -> Vec<Rejection> {
        let host = self.host;
        let major = selection.cuda_major();
        let mut reasons = Vec::new();

        for request in self.needs.with_role(Role::Toolkit) {
            match lookup::find(host, toolkit, request, major) {
                Ok(found) => {
                    selection.libraries.push(ChosenLibrary { request: request.clone(), found });
                }
                Err(reason) => reasons.push(reason),
            }
        }

        for request in self.needs.requests.iter().filter(|request| request.links_driver()) {
            match major.and_then(|major| driver::source(host, toolkit, request.spec, major)) {
                Some(source) => selection.drivers.push((request.clone(), source)),
                None => reasons.push(Rejection::Lacks(request.spec)),
            }
        }
        reasons
    }

    /// Adds nvcc to a selection, and checks for the components. Returns a rejection for each tool
    /// that is needed and missing.
    fn add_tools(&self, toolkit: &Installation, selection: &mut Selection) -> Vec<Rejection> {
        let major = selection.cuda_major();
        let mut reasons = Vec::new();

        selection.nvcc = major.and_then(|major| layout::nvcc(self.host, toolkit, major));
        if selection.nvcc.is_none() {
            let device_linked = selection.found().find(|found| found.needs_device_link.is_some());
            if self.needs.nvcc {
                reasons.push(Rejection::LacksNvcc);
            } else if let Some(library) = device_linked {
                reasons.push(Rejection::LacksDeviceLinker(library.spec));
            }
        }

        for component in &self.needs.components {
            if !layout::has_component(self.host, toolkit, component, major) {
                reasons.push(Rejection::LacksComponent(component));
            }
        }
        reasons
    }

    /// Finds an add-on in the toolkit's own installation, or else in the first candidate that has
    /// it. The rejections are those of the copies that exist but do not fit.
    fn find_add_on(
        &mut self,
        toolkit: &Arc<Installation>,
        request: &LibraryRequest,
        cuda_major: Option<u32>,
    ) -> Result<Verdict<LocatedLibrary>> {
        if let Some(installation) = sources::required_installation(self.host, request.spec)? {
            let outcome = lookup::find(self.host, &installation, request, cuda_major);
            return Ok(outcome.map_err(|reason| vec![reason]));
        }

        let mut near_misses = Vec::new();
        let mut next = Some(toolkit.clone());
        let mut index = 0;
        while let Some(installation) = next {
            match lookup::find(self.host, &installation, request, cuda_major) {
                Ok(found) => return Ok(Ok(found)),
                Err(Rejection::Lacks(_)) => {}
                Err(reason) => push_unique(&mut near_misses, reason),
            }
            next = self.candidates.get(index)?;
            index += 1;
        }
        Ok(Err(near_misses))
    }

    /// Chooses this machine's installed driver, for a build that needs nothing but the driver. Such
    /// a build works without a toolkit.
    fn driver_alone(&self) -> Option<Selection> {
        let requests = &self.needs.requests;
        if self.needs_tools() || requests.iter().any(|request| request.spec.role != Role::Driver) {
            return None;
        }

        let mut selection = Selection::default();
        for request in requests.iter().filter(|request| request.links_driver()) {
            let source = driver::source_without_toolkit(self.host, request.spec)?;
            selection.drivers.push((request.clone(), source));
        }
        Some(selection)
    }
}

/// The [arrival](Installation::arrival) of the newest project's set that a selection uses, or 0.
fn latest_arrival(selection: &Selection) -> usize {
    selection.installations().map(|installation| installation.arrival).max().unwrap_or(0)
}

/// The release in `releases` that has this major, or else the major alone.
fn release_of_major(major: u32, releases: &[Version]) -> Version {
    let with_minor = releases.iter().copied().find(|release| release.major() == major);
    with_minor.unwrap_or(Version::new(&[major]))
}

/// Warnings about an add-on that is accepted, but may not be what the user wants.
fn add_on_warnings(
    found: &LocatedLibrary,
    toolkit: &Arc<Installation>,
    cuda_major: Option<u32>,
) -> Vec<String> {
    let path = found.path.display();
    let mut warnings = Vec::new();

    // Warn if an NVIDIA library is from another installation than the toolkit, and its CUDA major
    // is unknown.
    if let Some(major) = cuda_major
        && found.cuda_major.is_none()
        && found.spec.is_from_nvidia()
        && !Arc::ptr_eq(&found.installation, toolkit)
    {
        warnings.push(format!(
            "nothing tells which CUDA {path} was built for; taking it to fit CUDA {major}"
        ));
    }

    // A framework such as libtorch keeps its GPU code in a separate file, which CPU builds lack.
    if let Some(split) = &found.spec.split
        && evidence::siblings(&found.path, split.gpu_part).is_empty()
    {
        warnings.push(format!("{path} is a build of {} without CUDA", found.spec.title()));
    }
    warnings
}
