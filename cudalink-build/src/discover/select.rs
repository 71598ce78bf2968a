//! The choosing rules: toolkit libraries from one installation, add-ons for the same CUDA major.

use super::{
    Candidates, Companion, DriverSource, Installation, LocatedLibrary, Rejection, companions,
    installed_driver, sources,
};
use crate::Version;
use crate::catalog::{LibrarySpec, Role};
use crate::config::{LibraryRequest, LinkMode, Needs};
use crate::error::Result;
use crate::host::Host;
use crate::text::push_unique;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct ChosenLibrary {
    pub request: LibraryRequest,
    pub found: LocatedLibrary,
}

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Absent only where the driver alone is wanted and no toolkit is installed.
    pub installation: Option<Arc<Installation>>,
    pub cuda: Option<Version>,
    pub libraries: Vec<ChosenLibrary>,
    pub drivers: Vec<(LibraryRequest, DriverSource)>,
    pub companions: Vec<Companion>,
    pub nvcc: Option<PathBuf>,
    pub warnings: Vec<String>,
}

/// One release of one installation that lost.
#[derive(Debug)]
pub struct Attempt {
    pub installation: Arc<Installation>,
    pub cuda: Option<Version>,
    pub reasons: Vec<Rejection>,
}

#[derive(Debug)]
pub struct Search {
    pub rejected: Vec<Attempt>,
    pub selection: Option<Selection>,
    pub restriction: Option<String>,
    pub warnings: Vec<String>,
}

/// `Err` means that the search broke; finding nothing is a `Search` without a selection.
pub fn search(host: &Host, needs: &Needs) -> Result<Search> {
    let mut chooser =
        Chooser { host, needs, candidates: Candidates::new(host, needs)?, rejected: Vec::new() };
    let mut selection = chooser.first_that_fits()?.or_else(|| driver_alone(host, needs));
    let Chooser { mut candidates, rejected, .. } = chooser;
    if selection.is_none() {
        for dir in &host.inputs().unreadable {
            candidates.warnings.push(format!("there is no permission to read {}", dir.display()));
        }
    }
    if let Some(selection) = &mut selection {
        selection.companions = companions::of(host, selection, &mut candidates);
        selection.warnings.extend(candidates.warnings.iter().cloned());
        selection.warnings.extend(super::report::passed_over(host, needs, &rejected, selection));
    }
    Ok(Search {
        rejected,
        selection,
        restriction: candidates.restriction,
        warnings: candidates.warnings,
    })
}

#[derive(Debug)]
struct Chooser<'a> {
    host: &'a Host,
    needs: &'a Needs,
    candidates: Candidates<'a>,
    rejected: Vec<Attempt>,
}

type Verdict<T> = std::result::Result<T, Vec<Rejection>>;

impl Chooser<'_> {
    fn first_that_fits(&mut self) -> Result<Option<Selection>> {
        if self.host.target.why_no_cuda().is_some() {
            return Ok(None);
        }
        let only_add_ons = !self.needs.nvcc
            && self.needs.requests.iter().all(|r| r.spec.role != Role::Toolkit && !links_driver(r));
        let leader = self.needs.of_role(Role::AddOn).next().filter(|_| only_add_ons);
        if only_add_ons && leader.is_none() {
            return Ok(None);
        }
        let decided =
            leader.map(|request| sources::deciding(self.host, request.spec)).transpose()?.flatten();
        for index in 0.. {
            let next = match &decided {
                Some(installation) => (index == 0).then(|| installation.clone()),
                None => self.candidates.get(index)?,
            };
            let Some(installation) = next else { break };
            let releases = self.releases(&installation, leader);
            for cuda in releases.clone().unwrap_or_default() {
                match self.try_release(&installation, cuda, leader.is_some())? {
                    Ok(selection) => return Ok(Some(selection)),
                    Err(reasons) => self.rejected.push(Attempt {
                        installation: installation.clone(),
                        cuda,
                        reasons,
                    }),
                }
            }
            if let Err(reasons) = releases {
                self.rejected.push(Attempt { installation, cuda: None, reasons });
            }
        }
        Ok(None)
    }

    /// With no toolkit library asked for, the first add-on decides the major.
    fn releases(
        &self,
        installation: &Arc<Installation>,
        leader: Option<&LibraryRequest>,
    ) -> Verdict<Vec<Option<Version>>> {
        let host = self.host;
        let known = installation.releases(host);
        let specs: Vec<&'static LibrarySpec> =
            self.needs.of_role(Role::Toolkit).map(|request| request.spec).collect();
        let mut releases: Vec<Option<Version>> = match leader {
            Some(leader) => {
                let release = |major| {
                    known
                        .iter()
                        .copied()
                        .find(|known| known.major() == major)
                        .unwrap_or(Version::new(&[major]))
                };
                let mut built_for: Vec<_> = installation
                    .copies(host, leader.spec)
                    .into_iter()
                    .flatten()
                    .map(|found| found.cuda_major.map(release))
                    .collect();
                if built_for.is_empty() {
                    built_for.extend(known.iter().map(|release| Some(*release)).filter(|_| {
                        !matches!(installation.find(host, leader, None), Err(Rejection::Lacks(_)))
                    }));
                }
                built_for
            }
            None if known.is_empty() => {
                installation.releases_by_soname(host, &specs).into_iter().map(Some).collect()
            }
            None => known.iter().copied().map(Some).collect(),
        };
        releases.dedup();
        if !releases.is_empty() {
            return Ok(releases);
        }
        // Something that is there but damaged says more than "nothing here".
        let wanted = self.needs.requests.iter().filter(|request| {
            request.spec.role == if leader.is_some() { Role::AddOn } else { Role::Toolkit }
        });
        let mut reasons: Vec<Rejection> =
            wanted.filter_map(|request| installation.find(host, request, None).err()).collect();
        if let Err(cause) = installation.root().read_dir() {
            reasons = vec![Rejection::Unusable {
                path: installation.root().to_owned(),
                cause: cause.to_string(),
            }];
        }
        Err(if reasons.is_empty() { vec![Rejection::NoCuda] } else { reasons })
    }

    fn try_release(
        &mut self,
        installation: &Arc<Installation>,
        cuda: Option<Version>,
        is_add_on_only: bool,
    ) -> Result<Verdict<Selection>> {
        let (host, needs) = (self.host, self.needs);
        // An add-on serves every minor of its major.
        let fits = |found: Version| {
            if is_add_on_only {
                needs.cuda.check(found.truncated(1)) != Some(false)
            } else {
                needs.cuda.check(found) == Some(true)
            }
        };
        if let Some(found) = cuda.filter(|found| !fits(*found)) {
            return Ok(Err(vec![Rejection::CudaVersion { found, wanted: needs.cuda.clone() }]));
        }
        let major = cuda.map(|version| version.major());
        let nvcc = major.and_then(|major| installation.nvcc(host, major));
        let mut selection = Selection {
            installation: Some(installation.clone()),
            cuda,
            nvcc,
            ..Selection::default()
        };
        let mut reasons = Vec::new();
        for request in needs.of_role(Role::Toolkit) {
            match installation.find(host, request, major) {
                Ok(found) => {
                    selection.libraries.push(ChosenLibrary { request: request.clone(), found })
                }
                Err(reason) => reasons.push(reason),
            }
        }
        for request in needs.requests.iter().filter(|request| links_driver(request)) {
            match major.and_then(|major| installation.driver_source(host, request.spec, major)) {
                Some(source) => selection.drivers.push((request.clone(), source)),
                None => reasons.push(Rejection::Lacks(request.spec)),
            }
        }
        if needs.nvcc && selection.nvcc.is_none() {
            reasons.push(Rejection::LacksNvcc);
        }
        let has_toolkit = reasons.is_empty();
        for request in needs.of_role(Role::AddOn) {
            match self.add_on(installation, request, major)? {
                Ok(found) if has_toolkit => {
                    selection.warnings.extend(super::report::unknown_major(
                        &found,
                        installation,
                        major,
                    ));
                    selection.warnings.extend(super::report::cpu_only(&found));
                    selection.libraries.push(ChosenLibrary { request: request.clone(), found });
                }
                Ok(_) => {}
                Err(near) => {
                    reasons.push(Rejection::NoAddOn { spec: request.spec, cuda_major: major, near })
                }
            }
        }
        Ok(if reasons.is_empty() { Ok(selection) } else { Err(reasons) })
    }

    fn add_on(
        &mut self,
        toolkit: &Arc<Installation>,
        request: &LibraryRequest,
        major: Option<u32>,
    ) -> Result<Verdict<LocatedLibrary>> {
        if let Some(installation) = sources::deciding(self.host, request.spec)? {
            return Ok(installation.find(self.host, request, major).map_err(|reason| vec![reason]));
        }
        let mut near = Vec::new();
        let (mut next, mut index) = (Some(toolkit.clone()), 0);
        while let Some(installation) = next {
            match installation.find(self.host, request, major) {
                Ok(found) => return Ok(Ok(found)),
                Err(Rejection::Lacks(_)) => {}
                Err(reason) => crate::text::push_unique(&mut near, reason),
            }
            next = self.candidates.get(index)?;
            index += 1;
        }
        Ok(Err(near))
    }
}

fn links_driver(request: &LibraryRequest) -> bool {
    request.spec.role == Role::Driver && request.mode == LinkMode::Link
}

/// A program that uses nothing but the driver needs no toolkit where the driver is installed.
fn driver_alone(host: &Host, needs: &Needs) -> Option<Selection> {
    let is_enough =
        !needs.nvcc && needs.requests.iter().all(|request| request.spec.role == Role::Driver);
    let linked = needs.requests.iter().filter(|request| links_driver(request));
    let drivers = linked.map(|request| {
        Some((request.clone(), DriverSource::Installed(installed_driver(host, request.spec)?)))
    });
    let drivers = drivers.filter(|_| is_enough).collect::<Option<_>>()?;
    (is_enough && host.target.why_no_cuda().is_none())
        .then(|| Selection { drivers, ..Selection::default() })
}

impl Selection {
    /// Every shared library that a program loads from this choice.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        let shared = self
            .libraries
            .iter()
            .filter(|chosen| !chosen.request.statically)
            .map(|chosen| &chosen.found.path);
        shared
            .chain(self.companions.iter().map(|c| &c.path))
            .for_each(|path| push_unique(&mut paths, path.clone()));
        paths
    }

    pub fn library(&self, name: &str) -> Option<&ChosenLibrary> {
        self.libraries.iter().find(|chosen| chosen.found.spec.name == name)
    }
}
