//! Reports where an image conflicts with NVIDIA's container runtime, or relies on it.

use super::driver_floor::DRIVER_TOO_OLD;
use super::rule::Rule;
use crate::audit::advice::is_in_stored_cache;
use crate::audit::case::Case;
use crate::audit::code::Code;
use crate::audit::container_runtime::capabilities::{self, Capabilities, VARIABLE};
use crate::audit::container_runtime::requirements::{self, Met, Requirement};
use crate::audit::contents::sonames::Strings;
use crate::audit::finding::{Finding, Level};
use crate::audit::image_survey::ImageSurvey;
use crate::audit::vendor::{is_driver, is_from_nvidia};
use crate::helper::catalog::{self, DRIVER, Role, releases};
use crate::helper::util::files::name_of;
use crate::loader::{ObjectId, Via};
use anyhow::Result;
use itertools::Itertools;

pub static RULE: Rule = Rule::new(&[&CONTAINER_RUNTIME], check);

pub static CONTAINER_RUNTIME: Code = Code {
    number: 34,
    name: "container-runtime",
    level: "warning; a note for a library that is optional, or that only the runtime's cache has",
    summary: "The image's settings do not suit NVIDIA's container runtime.",
    explanation: "In hook mode, the runtime injects only the parts of the driver that \
        `NVIDIA_DRIVER_CAPABILITIES` names, and refuses a container whose `NVIDIA_*` variables it \
        cannot parse. CDI mode does neither. Both modes run `ldconfig`, which GKE and a plain \
        `docker run` do not.",
    fix: "Correct the variable in the Dockerfile.",
};

const CDI_DIFFERS: &str = "in CDI mode, the runtime ignores this variable";

fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    let Some(variables) = &case.process.environment().container_variables else {
        return Ok(Vec::new());
    };
    let capabilities = Capabilities::from_variables(variables);

    let mut findings: Vec<Finding> = stale_cache(case).into_iter().collect();
    findings.extend(plain_names(case));
    // The image as a whole gets the finding about a word that is no capability.
    if capabilities.unknown_words().is_empty() {
        let parts = wanted_driver_libraries(case).into_iter().sorted_by_key(|(.., level)| *level);
        for (name, requester, level) in parts.unique_by(|(name, ..)| capabilities::injecting(name))
        {
            let finding = case.finding_about(&name, &CONTAINER_RUNTIME, requester, String::new());
            findings.extend(not_injected(&capabilities, finding.level(level.max(Level::Warning))));
        }
    }
    Ok(findings)
}

/// Lists the driver's libraries that the process wants from the runtime, each with the object that
/// asks for it and the severity of its absence.
fn wanted_driver_libraries(case: &Case<'_>) -> Vec<(String, ObjectId, Level)> {
    let mut wanted = Vec::new();
    for request in case.failures() {
        let name = name_of(request.name.as_ref());
        if is_driver(&name) {
            let level = if case.is_required(request) { Level::Error } else { Level::Note };
            wanted.push((name.into_owned(), request.requester, level));
        }
    }

    // The CUDA runtime opens the driver, whether it is linked statically or not.
    let driver = DRIVER.driver_file_name(/* is_dll */ false);
    let uses_driver = |id: &ObjectId| {
        let name = case.process.name_of(*id);
        !is_driver(&name)
            && (is_from_nvidia(&name)
                || (*id == ObjectId::ROOT && case.process.root().mentions(&driver)))
    };
    let user = case.process.object_ids().find(uses_driver);
    wanted.extend(user.map(|id| (driver.clone(), id, Level::Error)));
    wanted
}

/// Completes a finding about a part of the driver, if the image lacks the capability for it.
fn not_injected(capabilities: &Capabilities<'_>, mut finding: Finding) -> Option<Finding> {
    let needed =
        capabilities::injecting(&finding.name).filter(|needed| !capabilities.has(needed))?;
    finding.message = format!(
        "in hook mode, {} needs the capability `{needed}`, which the image's {VARIABLE} lacks",
        finding.name
    );

    // See `container_opts` in libnvidia-container's `options.h`.
    if needed == "compute" && capabilities.has("video") {
        finding = finding.note("`video` brings it along today, but NVIDIA does not promise that");
    }
    Some(
        finding
            .note(CDI_DIFFERS)
            .help(format!("add `{}`", capabilities.instruction_with(&[needed]))),
    )
}

/// Warns if the artifact asks for a name such as `libnvidia-ml.so`. In hook mode the runtime makes
/// such a symlink only for libcuda; see `symlink_libraries` in libnvidia-container's `nvc_mount.c`.
fn plain_names(case: &Case<'_>) -> Vec<Finding> {
    if case.subject.is_vendors() {
        return Vec::new();
    }
    let (process, is_dll) = (&case.process, false);
    let strings = Strings::read(process.root());
    let is_requested = |name: &str| case.failures().any(|request| request.name == name);
    let has_link = |name: &str| {
        let mut dirs = process.dirs_searched_by(ObjectId::ROOT, name.as_ref()).into_iter();
        dirs.any(|place| process.files().link_target(&place.dir.join(name)).is_some())
    };

    let mut findings = Vec::new();
    for library in catalog::libraries().filter(|spec| spec.role == Role::Driver && **spec != DRIVER)
    {
        let (plain, soname) = (library.file_name(None, is_dll), library.driver_file_name(is_dll));
        let is_only_name = (is_requested(&plain) || strings.names_library(&plain))
            && !strings.names_library(&soname);
        if is_only_name && !has_link(&plain) {
            let artifact = process.name_of(ObjectId::ROOT);
            let message = format!(
                "{artifact} names {plain}, but in hook mode the runtime injects only {soname}"
            );
            let finding = case.finding_about(&plain, &CONTAINER_RUNTIME, ObjectId::ROOT, message);
            let help = format!(
                "open it as {soname}; or in the Dockerfile, make {plain} a symlink to that, in the directory of the system's libraries"
            );
            findings.push(finding.level(Level::Warning).help(help));
        }
    }
    findings
}

/// Lowers a finding about a file that would load as the driver, if only `/etc/ld.so.conf` leads to
/// that file. Hook mode gives `ldconfig` the host's directory as an argument, which puts it first.
pub(super) fn unless_outranked(case: &Case<'_>, id: ObjectId, finding: Finding) -> Finding {
    let (process, files) = (&case.process, case.process.files());
    let dir = files.real(process.objects[id].origin());
    let is_outranked = process.environment().is_container()
        && is_driver(&process.name_of(id))
        && case.found_via(id) == Some(Via::LdCache)
        && !process
            .dirs_searched_by(ObjectId::ROOT, "".as_ref())
            .iter()
            .any(|place| place.via == Via::Default && files.real(&place.dir) == dir);
    if !is_outranked {
        return finding;
    }
    finding
        .at_most(Level::Warning)
        .note("that may happen in CDI mode; in hook mode, the host's driver comes first")
}

/// Notes a library that is found only because the runtime runs `ldconfig`.
fn stale_cache(case: &Case<'_>) -> Option<Finding> {
    let process = &case.process;
    let needs_new_cache = |id: &ObjectId| {
        let Some(request) = process.first_request_for(*id) else { return false };
        let mut default_dirs =
            process.searched(request).into_iter().filter(|place| place.via == Via::Default);
        !default_dirs.any(|place| process.files().is_file(&place.dir.join(&request.name)))
            && !is_in_stored_cache(case, &request.name)
    };
    let mut from_cache =
        process.library_ids().filter(|id| case.found_via(*id) == Some(Via::LdCache));
    let id = from_cache.find(needs_new_cache)?;

    let message = format!(
        "{} is not in the image's ld.so.cache, so it is found only once `ldconfig` has run",
        process.name_of(id)
    );
    let finding = case.finding(&CONTAINER_RUNTIME, id, message).level(Level::Note);
    Some(
        finding
            .note("NVIDIA's container runtime runs that, but GKE and a plain `docker run` do not")
            .help("run `ldconfig` in the Dockerfile"),
    )
}

/// Returns the findings about the `NVIDIA_*` variables of an image as a whole.
pub fn check_image(image: &ImageSurvey) -> Vec<Finding> {
    let warning = |name: &str, message| {
        Finding::about_file(&CONTAINER_RUNTIME, name, &image.path, message).level(Level::Warning)
    };
    let capabilities = Capabilities::from_variables(&image.variables);

    let mut findings = Vec::new();
    if let Some(word) = capabilities.unknown_words().first() {
        let message = format!(
            "in hook mode, the container does not start: `{word}` in {VARIABLE} is no capability"
        );
        let help = format!(
            "separate them with commas, and write `all` or some of: {}",
            capabilities::all().join(", ")
        );
        findings.push(warning(VARIABLE, message).note(CDI_DIFFERS).help(help));
    } else {
        let programs = image.injected_programs.iter();
        findings.extend(
            programs.filter_map(|name| not_injected(&capabilities, warning(name, String::new()))),
        );
    }

    for requirement in requirements::from_variables(&image.variables) {
        // Without a driver to check, a new one still shows whether the first condition is valid.
        match (
            requirement.is_met_by(image.policy.driver().unwrap_or(releases::NEWEST_DRIVER)),
            image.policy.driver(),
        ) {
            (Err(condition), _) => {
                let variable = &requirement.variable;
                let message = format!(
                    "in hook mode, the container does not start: {variable} gives the invalid condition `{condition}`"
                );
                let help = "write a version as `12.4` and a condition as `cuda>=12.4`, or remove the variable";
                findings.push(warning(variable, message).note(CDI_DIFFERS).help(help));
            }
            (Ok(met @ (Met::No | Met::Perhaps)), Some(driver)) => {
                findings.push(refuses_driver(image, &requirement, driver, met))
            }
            (Ok(_), _) => {}
        }
    }
    findings
}

fn refuses_driver(
    image: &ImageSurvey,
    requirement: &Requirement,
    driver: u32,
    met: Met,
) -> Finding {
    let variable = &requirement.variable;
    let first = requirement.expression.split_whitespace().next().unwrap_or_default();
    let (level, outcome) = if met == Met::No {
        (Level::Warning, format!("does not start on driver {driver}"))
    } else {
        (
            Level::Note,
            format!("starts on driver {driver} only with the GPUs and versions that are listed"),
        )
    };

    let message = format!("in hook mode, the container {outcome}: {variable} asks for `{first}`");
    Finding::about_file(&DRIVER_TOO_OLD, variable, &image.path, message)
        .level(level)
        .note(CDI_DIFFERS)
        .help("start from an image for an older CUDA; or if the audit finds nothing else, add `ENV NVIDIA_DISABLE_REQUIRE=1`")
}
