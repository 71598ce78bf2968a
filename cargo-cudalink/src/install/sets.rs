//! `install`: one matching set of wheels for what is asked.

use super::{Home, installer};
use crate::cargo::CargoFlags;
use crate::error::Failure;
use crate::helper::catalog::{self, Abi, Role, releases};
use crate::helper::config::{LibraryRequest, LinkMode, Needs};
use crate::helper::discover::remedy::{PackageRequest, newest_major};
use crate::helper::discover::sources::installed::{InstalledSets, read_names, write_names};
use crate::helper::discover::{self, Candidates, Installation, Selection};
use crate::helper::host::Host;
use crate::helper::version::Requirement;
use crate::requirements::ProjectRequirements;
use crate::{doctor, report};
use anyhow::{Context, Result, bail, ensure};
use cudalink_build::Version;
use std::path::{Path, PathBuf};

/// The first major whose wheels have a compiler.
const NVCC_SINCE: u32 = 13;

#[derive(Debug)]
pub struct Outcome {
    pub set: PathBuf,
    pub selection: Selection,
    pub is_new: bool,
}

pub fn install(wish: &ProjectRequirements, flags: &CargoFlags) -> Result<Outcome> {
    let host = &wish.host;
    if let Some(why) = host.target.why_no_cuda() {
        bail!(Failure::new(
            format!("there is no CUDA for {}: {why}", host.target.triple),
            "name another platform with --target"
        ));
    }
    let mut needs = install_requirements(wish)?;
    let home = Home::lock(host)?;
    let (sets, next) = InstalledSets::of(host).context("there is no home directory")?.list(host);
    let sets: Vec<(PathBuf, Vec<String>)> = sets
        .into_iter()
        .filter_map(|set| read_names(&set).ok().map(|names| (set, names)))
        .collect();
    // Add-ons are of use only beside a toolkit of their major.
    if needs
        .requests
        .iter()
        .all(|request| request.spec.role == Role::AddOn && request.spec.is_from_nvidia())
        && let Some(major) = toolkit_at_hand(host, &needs).filter(|major| fits(&needs, *major))
    {
        needs.cuda.narrow(&Requirement::within(Version::new(&[major])));
    }
    if let Some((set, selection)) =
        sets.iter().find_map(|(set, _)| Some((set, choose_in(host, set, &needs).ok()?)))
    {
        return Ok(Outcome { set: set.clone(), selection, is_new: false });
    }
    let asked = needs.clone();
    sets.iter().any(|(set, names)| carry_over(host, flags, set, names, &mut needs));
    let major = major_for(host, &needs)?;
    let libraries =
        needs.requests.iter().map(|request| (request.spec, request.version.clone())).collect();
    let requirements = PackageRequest { libraries, nvcc: needs.nvcc }.wheel_set(major, &needs.cuda);
    if !flags.verbosity.quiet {
        report::status("Installing", requirements.join(" "));
    }
    home.publish(&next, |staged| {
        installer::fetch(host, flags, &requirements, staged)?;
        choose_in(host, staged, &needs)
            .context("the wheels do not hold what was asked for, so nothing was changed")?;
        Ok(write_names(staged, &names(&needs))?)
    })?;
    Ok(Outcome { selection: choose_in(host, &next, &asked)?, set: next, is_new: true })
}

/// The wish, with what only an installer must heed.
fn install_requirements(wish: &ProjectRequirements) -> Result<Needs> {
    let mut needs = wish.needs.clone();
    let implied = wish.clients.needs()?.cuda;
    needs.cuda.narrow(&implied);
    for request in needs
        .requests
        .iter_mut()
        .filter(|request| request.spec.name == "torch" && request.version.is_any())
    {
        request.version = wish
            .clients
            .torch
            .flatten()
            .map(|expected| Requirement::within(expected.truncated(2)))
            .unwrap_or_default();
    }
    for major in catalog::KNOWN_MAJORS {
        if needs.requests.iter().any(|request| !may_be_in(request, Version::new(&[major]))) {
            needs.cuda.narrow(&Requirement::parse(&format!("!={major}"))?);
        }
    }
    if needs.nvcc {
        let no_nvcc = Failure::new(
            "the wheels for CUDA 12 and older have no nvcc",
            "use CUDA 13, conda's `cuda-nvcc`, or NVIDIA's toolkit",
        );
        ensure!(newest_major(&needs.cuda).is_none_or(|major| major >= NVCC_SINCE), no_nvcc);
        needs.cuda.narrow(&Requirement::parse(&format!(">={NVCC_SINCE}"))?);
    }
    // The driver is the machine's own; there is something to install only for linking it.
    needs
        .requests
        .retain(|request| request.spec.role != Role::Driver || request.mode == LinkMode::Link);
    ensure!(
        !needs.is_empty(),
        "there is nothing to install: only the driver is used, and that comes with the machine"
    );
    Ok(needs)
}

/// Whether a CUDA release may have the library, in a version that will do.
fn may_be_in(request: &LibraryRequest, cuda: Version) -> bool {
    let admits = |version| request.version.check(version) != Some(false);
    match (request.spec.name, request.spec.abi) {
        ("cudart" | "nvrtc" | "cupti", _) => admits(cuda),
        ("nvJitLink" | "nvfatbin", _) => cuda.major() >= 12 && admits(cuda),
        ("cudnn", _) => {
            cuda.major() < 13
                || (0..100).any(|minor| admits(Version::new(&[9, minor])))
                || request.version.majors().any(|major| major > 9)
        }
        (_, Abi::SameAsCuda) => admits(cuda.truncated(1)),
        _ => true,
    }
}

/// What a build would choose if this set were all there is.
fn choose_in(host: &Host, set: &Path, needs: &Needs) -> Result<Selection> {
    let alone = Host::new(
        [("CUDALINK_ROOT".into(), set.into())],
        host.target.clone(),
        host.project_dir.clone(),
    );
    let search = discover::search(&alone, needs)?;
    let reasons = || {
        search
            .rejected
            .iter()
            .flat_map(|attempt| &attempt.reasons)
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join("; ")
    };
    search
        .selection
        .clone()
        .filter(|selection| selection.installation.is_some())
        .with_context(reasons)
}

/// Toolkit libraries must come from one installation, so a new set has all of the last one that fits.
fn carry_over(
    host: &Host,
    flags: &CargoFlags,
    set: &Path,
    names: &[String],
    needs: &mut Needs,
) -> bool {
    let Ok(ProjectRequirements { needs: mut earlier, .. }) =
        ProjectRequirements::named(flags, names)
    else {
        return false;
    };
    // Add-ons are large, and serve from the set that they are in.
    earlier.requests.retain(|request| request.spec.role != Role::AddOn);
    let installed = std::sync::Arc::new(Installation::wheels(host, "", set)).releases(host);
    let serves = |release: &Version| {
        // A framework pins its own CUDA, which need not be that set's.
        needs.cuda.check(*release) == Some(true)
            && needs
                .requests
                .iter()
                .all(|request| request.spec.is_from_nvidia() && may_be_in(request, *release))
    };
    let Some(release) = installed.into_iter().find(serves) else { return false };
    needs.cuda.narrow(&Requirement::within(release));
    needs.nvcc |= earlier.nvcc;
    let kept: Vec<LibraryRequest> = earlier
        .requests
        .into_iter()
        .filter(|old| !needs.requests.iter().any(|new| new.spec == old.spec))
        .collect();
    needs.requests.extend(kept);
    true
}

fn fits(needs: &Needs, major: u32) -> bool {
    major >= catalog::KNOWN_MAJORS[0] && needs.cuda.check(Version::new(&[major])) != Some(false)
}

/// The major of the first toolkit that a build would see.
fn toolkit_at_hand(host: &Host, needs: &Needs) -> Option<u32> {
    let mut candidates = Candidates::new(host, needs).ok()?;
    let all = candidates.all().ok()?;
    all.iter().find_map(|installation| installation.releases(host).first().map(Version::major))
}

/// The newest major that fits, unless this machine's driver calls for an older one.
fn major_for(host: &Host, needs: &Needs) -> Result<u32> {
    let newest = newest_major(&needs.cuda)
        .with_context(|| format!("no CUDA release meets `{}`", needs.cuda))?;
    let of_driver = || releases::newest_major_for(doctor::driver(host)?.1?.major());
    Ok(of_driver().filter(|major| fits(needs, *major)).unwrap_or(newest))
}

fn names(needs: &Needs) -> Vec<String> {
    needs
        .requests
        .iter()
        .map(LibraryRequest::to_string)
        .chain(needs.nvcc.then(|| "nvcc".to_owned()))
        .collect()
}
