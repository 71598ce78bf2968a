//! What the user should install, worked out from the attempts that were rejected.

use super::installation::{Installation, Layout};
use super::rejection::{Attempt, Rejection};
use super::remedy::{PackageRequest, newest_major};
use super::selection::Selection;
use crate::catalog::Role;
use crate::catalog::releases::FIRST_WHEELS_WITH_NVCC;
use crate::host::Host;
use crate::manifest::LibraryRequest;
use crate::needs::Needs;
use crate::util::requirement::Requirement;
use crate::util::text::push_unique;
use crate::util::version::Version;
use std::sync::Arc;

/// A minor number higher than any real one. It represents the newest minor of a CUDA major.
const MINOR_BEYOND_ANY: u32 = 99;

/// Suggests what to do when no candidate fits, one suggestion in each string. `is_restricted` says
/// that a variable kept the search from some of the usual places.
pub(super) fn remedies(
    host: &Host,
    needs: &Needs,
    rejected: &[Attempt],
    is_restricted: bool,
) -> Vec<String> {
    let mut remedies = Vec::new();

    // Prefer to suggest packages for an environment that has some CUDA already, because the user
    // probably means to use that one. Otherwise suggest them for an active environment.
    let with_cuda = rejected.iter().filter(|attempt| attempt.cuda.is_some());
    let active = rejected.iter().filter(|attempt| attempt.installation.is_active);
    if let Some(command) =
        with_cuda.chain(active).find_map(|attempt| package_manager_command(host, needs, attempt))
    {
        remedies.push(format!("run `{command}`"));
    }

    if needs.nvcc && rejected.iter().any(is_wheels_without_nvcc) {
        remedies.push(
            "the wheels for CUDA 12 and older have no nvcc; CUDA 13's wheels, conda's `cuda-nvcc` \
             and NVIDIA's toolkit have one"
                .to_owned(),
        );
    }

    let mut reasons = rejected.iter().flat_map(|attempt| &attempt.reasons);
    if reasons.any(|reason| matches!(reason, Rejection::LacksArchive(..))) {
        remedies.push(
            "most static archives come only with NVIDIA's toolkit and conda's `-static` packages"
                .to_owned(),
        );
    }

    if !rejected.iter().any(has_manual_downloads) {
        remedies.extend(downloads(needs));
    }

    let install = install_command(host, needs, rejected);
    match (is_restricted, remedies.is_empty()) {
        (false, true) => remedies.push(format!("run `{install}`")),
        (false, false) => remedies.push(format!("or run `{install}`")),
        (true, true) => remedies.push(format!(
            "lift that restriction, or add what is lacking; `{install}` fetches the packages"
        )),
        // Do not add `install` as an alternative, because a restricted search might not look where
        // it puts the packages.
        (true, false) => {}
    }
    remedies
}

/// Whether an attempt found every needed library that must be downloaded by hand.
fn has_manual_downloads(attempt: &Attempt) -> bool {
    let mut wanted = attempt.reasons.iter().filter_map(Rejection::wanted_library);
    // An attempt without a release stopped before it had looked for add-ons.
    attempt.cuda.is_some() && wanted.all(|spec| spec.download_page.is_none())
}

/// Says where to download each needed library that `cargo cudalink install` may be unable to get.
pub fn downloads(needs: &Needs) -> Vec<String> {
    let mut sentences = Vec::new();
    for LibraryRequest { spec, .. } in &needs.requests {
        if let Some(page) = spec.download_page
            && let Some(variable) = spec.root_variables.first()
        {
            let sentence = format!(
                "the usual indexes have no package of {}; get it from {page}, and name its \
                 directory in {variable}",
                spec.title()
            );
            push_unique(&mut sentences, sentence);
        }
    }
    sentences
}

/// The command that installs what a project asks for.
pub(super) fn project_install_command(host: &Host) -> String {
    with_platform_flag(host, "cargo cudalink install".to_owned())
}

/// Adds `--target` to a command, if the build is for another platform than this machine's.
fn with_platform_flag(host: &Host, command: String) -> String {
    if host.platform.is_foreign() {
        format!("{command} --target {}", host.platform.triple)
    } else {
        command
    }
}

/// Makes a warning for each active environment that has some CUDA and was not chosen.
pub(super) fn unused_environment_warnings(
    host: &Host,
    needs: &Needs,
    rejected: &[Attempt],
    selection: &Selection,
) -> Vec<String> {
    let Some(chosen) = &selection.installation else { return Vec::new() };

    let mut warnings = Vec::new();
    for attempt in rejected {
        let installation = &attempt.installation;
        let has_some_cuda = attempt.cuda.is_some() || major_of_add_ons(installation).is_some();
        if !installation.is_active || !has_some_cuda || Arc::ptr_eq(installation, chosen) {
            continue;
        }

        let mut warning = format!("using {chosen}, and not the active environment {attempt}");
        if let Some(command) = package_manager_command(host, needs, attempt) {
            warning += &format!(". To use it, run `{command}`");
        }
        push_unique(&mut warnings, warning);
    }
    warnings
}

/// The pip, uv, conda or pixi command that would install what a rejected attempt lacks, if there is
/// such a command.
fn package_manager_command(host: &Host, needs: &Needs, attempt: &Attempt) -> Option<String> {
    if !attempt.is_curable() {
        return None;
    }
    let cuda = attempt.cuda.or_else(|| likely_release(&attempt.installation, needs))?;
    missing_packages(needs, attempt).command_for(host, &attempt.installation, cuda)
}

/// The `cargo cudalink install` command to suggest. If some toolkit lacks only add-ons, the command
/// installs just those, for that toolkit's major. Otherwise it installs everything.
fn install_command(host: &Host, needs: &Needs, rejected: &[Attempt]) -> String {
    let complete_toolkit = rejected
        .iter()
        .filter(|attempt| lacks_only_add_ons(attempt))
        .find_map(|attempt| Some((attempt, attempt.cuda?)));

    let command = match complete_toolkit {
        Some((attempt, cuda)) => missing_packages(needs, attempt)
            .cudalink_command(&Requirement::within(cuda.truncated(1))),
        None => PackageRequest::for_all(needs).cudalink_command(&needs.cuda),
    };
    with_platform_flag(host, command)
}

fn lacks_only_add_ons(attempt: &Attempt) -> bool {
    attempt.reasons.iter().all(|reason| matches!(reason, Rejection::NoAddOn { .. }))
}

/// The packages that the installation of a rejected attempt lacks.
fn missing_packages(needs: &Needs, attempt: &Attempt) -> PackageRequest {
    // An attempt without a release stopped before it had looked at everything, so its reasons are
    // incomplete. Assume then that everything is missing, except add-ons such as cuDNN in an
    // environment that has packages, where they may be installed already.
    let stopped_early = attempt.cuda.is_none();
    let has_packages = !attempt.installation.packages.is_empty();

    let mut libraries = Vec::new();
    for request in &needs.requests {
        let may_be_there = request.spec.role == Role::AddOn && has_packages;
        if attempt.wants_library(request.spec) || (stopped_early && !may_be_there) {
            libraries.push(request);
        }
    }

    let lacks_nvcc =
        needs.nvcc && (stopped_early || attempt.reasons.contains(&Rejection::LacksNvcc));
    let mut packages = PackageRequest::new(libraries, lacks_nvcc);
    for &component in &needs.components {
        if stopped_early || attempt.reasons.contains(&Rejection::LacksComponent(component)) {
            packages.components.push(component);
        }
    }
    packages
}

/// Picks the CUDA release to install into an environment without a toolkit. The major is the one
/// that the environment's add-ons were built for, if the project accepts it. Otherwise it is the
/// newest major that the project accepts.
fn likely_release(installation: &Installation, needs: &Needs) -> Option<Version> {
    let major = match major_of_add_ons(installation) {
        Some(major) if needs.cuda.may_match(Version::new(&[major])) => major,
        _ => newest_major(&needs.cuda)?,
    };

    // Return the bare major if the project accepts any later minor. If the project has an upper
    // bound such as `<=12.4`, return the newest minor within that bound.
    let mut releases = (0..=MINOR_BEYOND_ANY).rev().map(|minor| Version::new(&[major, minor]));
    let newest = releases.find(|release| needs.cuda.matches(*release))?;
    Some(if newest.minor() == Some(MINOR_BEYOND_ANY) { newest.truncated(1) } else { newest })
}

/// The CUDA major in the name of an installed wheel, such as `nvidia-cudnn-cu12`.
fn major_of_add_ons(installation: &Installation) -> Option<u32> {
    installation.packages.iter().find_map(|package| package.cuda_suffix())
}

/// Whether an attempt tried a site-packages for CUDA 12 or older, whose wheels have no nvcc.
fn is_wheels_without_nvcc(attempt: &Attempt) -> bool {
    attempt.installation.layout == Layout::Wheels
        && attempt.cuda.is_some_and(|cuda| cuda.major() < FIRST_WHEELS_WITH_NVCC)
}
